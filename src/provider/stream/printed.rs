//! Calls that a model printed as text, because its server did not recognise them.

use serde_json::{Map, Value};

use super::CALL_LIMIT;
use super::calls::name_apart;
use crate::protocol::{ToolCall, ToolSpec};

const OPENERS: [&str; 4] = ["<tool_call>", "<function=", "[TOOL_REQUEST]", "<｜DSML｜"];
/// Tags around calls. Models leave out some of them, and none says anything.
const WRAPPERS: [&str; 8] = [
    "<tool_call>",
    "</tool_call>",
    "[TOOL_REQUEST]",
    "[END_TOOL_REQUEST]",
    "<｜DSML｜function_calls>",
    "</｜DSML｜function_calls>",
    "<｜DSML｜tool_calls>",
    "</｜DSML｜tool_calls>",
];
/// Each try may read to the end of the reply.
const MOST_TRIES: usize = 8;

/// How one family of models writes a call with tags. Each pair opens and closes something.
struct Dialect {
    name: [&'static str; 2],
    key: [&'static str; 2],
    value: [&'static str; 2],
    end: &'static str,
}

const QWEN: Dialect =
    Dialect { name: ["<function=", ">"], key: ["<parameter=", ">"], value: ["", "</parameter>"], end: "</function>" };
const DEEPSEEK: Dialect = Dialect {
    name: ["<｜DSML｜invoke name=\"", "\">"],
    key: ["<｜DSML｜parameter name=\"", ">"],
    value: ["", "</｜DSML｜parameter>"],
    end: "</｜DSML｜invoke>",
};
/// Its name stands bare after `<tool_call>`.
const GLM: Dialect = Dialect {
    name: ["", ""],
    key: ["<arg_key>", "</arg_key>"],
    value: ["<arg_value>", "</arg_value>"],
    end: "</tool_call>",
};

/// The text before the calls, and the calls. They must name offered tools, start a line outside any code block and
/// end the reply; plain JSON must be the whole reply. Anything else is a quotation.
pub fn printed_calls<'a>(text: &'a str, tools: &[ToolSpec]) -> Option<(&'a str, Vec<ToolCall>)> {
    let whole = text.trim();
    let fenced = whole.strip_prefix("```").and_then(|code| code.strip_suffix("```"));
    let bare = fenced.map_or(whole, |code| code.trim_start_matches("json").trim());
    if let Some(calls) = bare.starts_with('{').then(|| Cursor(bare).calls(tools)).flatten() {
        return Some(("", calls));
    }
    // A wrapper just before it was opened in the middle of a sentence.
    let is_quoted = |start: &usize| OPENERS.iter().any(|opener| text[..*start].trim_end().ends_with(opener));
    let mut starts = openers(text).take(MOST_TRIES).filter(|start| !is_quoted(start));
    starts.find_map(|start| Some((text[..start].trim_end(), Cursor(&text[start..]).calls(tools)?)))
}

/// Arguments that arrived as tags inside a real call.
pub fn tagged_arguments(written: &str, tool: &ToolSpec) -> Option<String> {
    let mut cursor = Cursor(written);
    cursor.skip_wrappers();
    cursor.between(QWEN.name);
    let arguments = cursor.arguments(&QWEN, tool)?;
    cursor.eat(QWEN.end);
    cursor.skip_wrappers();
    (cursor.0.trim().is_empty() && !arguments.is_empty()).then(|| Value::from(arguments).to_string())
}

fn openers(text: &str) -> impl Iterator<Item = usize> {
    let (mut offset, mut fence) = (0, None::<&str>);
    let first = text.len() - text.trim_start().len();
    text.split_inclusive('\n').filter_map(move |line| {
        let (start, trimmed) = (offset, line.trim_start());
        offset += line.len();
        let marks = ['`', '~'].map(|mark| &trimmed[..trimmed.len() - trimmed.trim_start_matches(mark).len()]);
        if let Some(marks) = marks.into_iter().find(|marks| marks.len() >= 3) {
            fence = match fence {
                Some(open) => (!marks.starts_with(open) || trimmed.trim_end() != marks).then_some(open),
                None => Some(marks),
            };
        }
        let line = if start <= first { trimmed } else { line };
        (fence.is_none() && OPENERS.iter().any(|opener| line.starts_with(opener))).then_some(start)
    })
}

/// The text that is still to be read.
#[derive(Clone, Copy)]
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn eat(&mut self, tag: &str) -> bool {
        self.0.trim_start().strip_prefix(tag).map(|rest| self.0 = rest).is_some()
    }

    fn skip_wrappers(&mut self) {
        while WRAPPERS.iter().any(|wrapper| self.eat(wrapper)) {}
    }

    fn between(&mut self, [open, close]: [&str; 2]) -> Option<&'a str> {
        let inside = if open.is_empty() { self.0 } else { self.0.trim_start().strip_prefix(open)? };
        let (inside, rest) = inside.split_once(close)?;
        self.0 = rest;
        Some(inside)
    }

    /// Reads calls up to the very end.
    fn calls(mut self, tools: &[ToolSpec]) -> Option<Vec<ToolCall>> {
        let mut calls = Vec::new();
        self.skip_wrappers();
        while calls.is_empty() || !self.0.trim_start().is_empty() {
            let (tool, arguments) = self.call(tools).filter(|_| calls.len() < CALL_LIMIT)?;
            let arguments = Value::from(arguments).to_string();
            calls.push(ToolCall { name: tool.name.clone(), arguments, ..ToolCall::default() });
            self.skip_wrappers();
        }
        name_apart(&mut calls);
        Some(calls)
    }

    fn call<'t>(&mut self, tools: &'t [ToolSpec]) -> Option<(&'t ToolSpec, Map<String, Value>)> {
        let offered = |name: &str| tools.iter().find(|tool| tool.name == name.trim());
        if self.0.trim_start().starts_with('{') {
            let mut values = serde_json::Deserializer::from_str(self.0).into_iter::<Map<String, Value>>();
            let mut call = values.next()?.ok()?;
            self.0 = &self.0[values.byte_offset()..];
            let arguments = match call.remove("arguments").or_else(|| call.remove("parameters"))? {
                Value::String(encoded) => serde_json::from_str(&encoded),
                arguments => serde_json::from_value(arguments),
            };
            // With a description it is the definition of a tool.
            return offered(call.get("name")?.as_str()?)
                .zip(arguments.ok())
                .filter(|_| !call.contains_key("description"));
        }
        let (dialect, name) =
            match [&QWEN, &DEEPSEEK].into_iter().find_map(|dialect| Some((dialect, self.between(dialect.name)?))) {
                Some(tagged) => tagged,
                None => {
                    let (name, rest) = self.0.split_at(self.0.find('<')?);
                    self.0 = rest;
                    (&GLM, name)
                }
            };
        let tool = offered(name)?;
        let arguments = self.arguments(dialect, tool)?;
        self.eat(dialect.end).then_some((tool, arguments))
    }

    fn arguments(&mut self, dialect: &Dialect, tool: &ToolSpec) -> Option<Map<String, Value>> {
        let mut arguments = Map::new();
        while let Some(key) = self.between(dialect.key) {
            // DeepSeek adds attributes after the name.
            let key = key.split('"').next()?.trim();
            let mut value = self.between(dialect.value)?;
            if dialect.end == QWEN.end {
                value = value.strip_prefix('\n').unwrap_or(value);
                value = value.strip_suffix('\n').unwrap_or(value);
            }
            arguments.insert(key.to_owned(), typed(value, &tool.parameters["properties"][key]["type"]));
        }
        Some(arguments)
    }
}

/// Values are raw text, so only the schema tells `"42"` from `42`.
fn typed(value: &str, kind: &Value) -> Value {
    let is = |wanted| kind == wanted || kind.as_array().is_some_and(|kinds| kinds.iter().any(|kind| kind == wanted));
    let parsed = match () {
        () if kind.is_null() || is("string") => None,
        () if is("boolean") => value.trim().to_lowercase().parse().ok().map(Value::Bool),
        () => serde_json::from_str(value).ok(),
    };
    parsed.unwrap_or_else(|| value.into())
}
