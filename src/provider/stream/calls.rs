//! Puts calls together from their pieces, however a server numbers them.

use std::collections::HashSet;

use serde_json::Value;

use super::{CALL_LIMIT, printed};
use crate::protocol::{Delta, ToolCall, ToolSpec};

const CUT_OFF: &str = "Not run: the arguments were cut off, probably at the output limit. \
    Do the work in smaller pieces, such as a short file first and edits after it.";

/// An empty or null field is absent.
pub struct CallPiece<'a> {
    pub index: Option<u64>,
    pub id: &'a str,
    pub name: &'a str,
    /// More of the JSON text, or the whole object.
    pub arguments: &'a Value,
    pub extra_content: &'a Value,
}

impl<'a> CallPiece<'a> {
    pub fn arguments(index: u64, arguments: &'a Value) -> Self {
        Self { index: Some(index), id: "", name: "", arguments, extra_content: &Value::Null }
    }
}

#[derive(Default)]
pub struct Calls(Vec<(Option<u64>, ToolCall)>);

impl Calls {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The call that `piece` continues. Another id or name starts a new one, since some servers give all one index.
    fn continued(&self, piece: &CallPiece) -> Option<usize> {
        let by_index = |(index, _): &(_, ToolCall)| piece.index.is_none() || *index == piece.index;
        let by_id = self.0.iter().rposition(|call| !piece.id.is_empty() && call.1.id == piece.id && by_index(call));
        let position = by_id.or_else(|| self.0.iter().rposition(by_index))?;
        let agrees = |known: &str, new: &str| known.is_empty() || new.is_empty() || known == new;
        let call = &self.0[position].1;
        (agrees(&call.id, piece.id) && agrees(&call.name, piece.name)).then_some(position)
    }

    /// Returns the bytes that were added.
    pub fn add(&mut self, piece: CallPiece) -> usize {
        // Gemini sends a signature on its own, for the call before it.
        let is_bare =
            piece.id.is_empty() && piece.name.is_empty() && piece.arguments.as_str().unwrap_or_default().is_empty();
        let previous = self.len().checked_sub(1).filter(|_| is_bare && !piece.extra_content.is_null());
        let position = self.continued(&piece).or(previous).unwrap_or_else(|| {
            self.0.push((piece.index, ToolCall::default()));
            self.len() - 1
        });
        let call = &mut self.0[position].1;
        let size = |call: &ToolCall| call.id.len() + call.name.len() + call.arguments.len();
        let before = size(call);
        for (known, new) in [(&mut call.id, piece.id), (&mut call.name, piece.name)] {
            if known.is_empty() {
                known.push_str(new);
            }
        }
        match piece.arguments {
            Value::Null => {}
            Value::String(text) => call.arguments.push_str(text),
            whole => call.arguments.push_str(&whole.to_string()),
        }
        if piece.extra_content.is_null() {
            return size(call) - before;
        }
        call.extra_content = Some(piece.extra_content.clone());
        size(call) - before + piece.extra_content.to_string().len()
    }

    pub fn clear_arguments(&mut self, whole: &CallPiece) {
        if let Some(position) = self.continued(whole).filter(|_| !whole.arguments.is_null() && whole.arguments != "") {
            self.0[position].1.arguments.clear();
        }
    }

    pub fn progress(&self) -> Option<Delta> {
        self.0.last().map(|(_, call)| Delta::Calling { tool: call.name.clone(), bytes: call.arguments.len() })
    }

    pub fn finish(self, cut_off: bool, tools: &[ToolSpec]) -> Vec<ToolCall> {
        let (mut calls, count) = (Vec::new(), self.len());
        for (position, (_, mut call)) in self.0.into_iter().enumerate() {
            let written = std::mem::take(&mut call.arguments);
            if call.name.is_empty() && written.is_empty() {
                continue;
            }
            let never_began = cut_off && position + 1 == count && written.trim().is_empty();
            let from_tags = || printed::tagged_arguments(&written, tools.iter().find(|tool| tool.name == call.name)?);
            let parsed = if never_began {
                Err(CUT_OFF.to_owned())
            } else {
                objects(&written, CALL_LIMIT - calls.len().min(CALL_LIMIT))
            };
            match parsed.or_else(|fault| from_tags().filter(|_| !cut_off).map(|object| vec![object]).ok_or(fault)) {
                Ok(objects) => calls.extend(objects.into_iter().map(|arguments| ToolCall {
                    arguments,
                    extra_content: call.extra_content.take(),
                    ..call.clone()
                })),
                Err(fault) => calls.push(ToolCall { arguments: "{}".to_owned(), fault: Some(fault), ..call }),
            }
        }
        name_apart(&mut calls);
        calls
    }
}

/// The objects in a call's arguments, as they were written: more than one where a gateway glued calls together.
/// Broken JSON is never repaired, since a guess could write half a file.
fn objects(written: &str, most: usize) -> Result<Vec<String>, String> {
    let mut values = serde_json::Deserializer::from_str(written).into_iter::<Value>();
    let (mut objects, mut start) = (Vec::new(), 0);
    while let Some(value) = values.next() {
        match value {
            Ok(Value::Null) => {}
            // Some gateways open every call with one.
            Ok(Value::Object(fields)) if fields.is_empty() => {}
            Ok(Value::Object(_)) if objects.len() < most => {
                objects.push(written[start..values.byte_offset()].trim().to_owned())
            }
            Ok(Value::String(inner)) if serde_json::from_str(&inner).is_ok_and(|inner: Value| inner.is_object()) => {
                objects.push(inner)
            }
            Ok(_) => return Err("Not run: the arguments must be one JSON object.".to_owned()),
            Err(error) if error.is_eof() => return Err(CUT_OFF.to_owned()),
            Err(error) => {
                return Err(format!("Not run: the arguments are not valid JSON ({error}). Send the call again."));
            }
        }
        start = values.byte_offset();
    }
    Ok(if objects.is_empty() { vec!["{}".to_owned()] } else { objects })
}

/// Invents an id for each call that has none of its own.
pub fn name_apart(calls: &mut [ToolCall]) {
    let mut taken = HashSet::new();
    let mut invented = (0..).map(|number| format!("call{number:05}"));
    for call in calls {
        while call.id.is_empty() || !taken.insert(call.id.clone()) {
            call.id = invented.next().unwrap_or_default();
        }
    }
}
