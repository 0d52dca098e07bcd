//! The conversation in the shape that every provider accepts: it starts and ends on the user's side, no role comes
//! twice in a row, nothing is empty, and each call has an id of its own.
//!
//! A turn depends only on the messages up to it, so a longer history gives the same turns and then more.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::Value;

use super::Request;
use crate::protocol::{Image, Message, Origin, Reply, ToolCall};

const GO_ON: &str = "Continue.";
const NO_OUTPUT: &str = "(no output)";
const RESULT_IMAGE: &str = "The image from the tool result above:";
const IMAGE_LEFT_OUT: &str = "(An image is left out here: you cannot see images.)";
const LONGEST_NAME: usize = 64;

pub enum Turn<'a> {
    User(UserTurn<'a>),
    Assistant(AssistantTurn<'a>),
}

/// The results of the calls before it, then what the user says. Few providers take an image inside a result, so
/// those are among the user's.
#[derive(Default)]
pub struct UserTurn<'a> {
    pub results: Vec<CallResult<'a>>,
    pub texts: Vec<Cow<'a, str>>,
    pub images: Vec<&'a Image>,
}

pub struct CallResult<'a> {
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub text: &'a str,
    pub failed: bool,
}

#[derive(Default)]
pub struct AssistantTurn<'a> {
    pub text: Cow<'a, str>,
    pub calls: Vec<Call<'a>>,
    /// Empty unless it came from this endpoint.
    pub reasoning: &'a str,
    /// Absent unless it came from this very model.
    pub native: Option<&'a Value>,
    pub same_model: bool,
    pub prefix_changed: bool,
}

pub struct Call<'a> {
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub arguments: &'a str,
    /// Absent unless it came from this endpoint.
    pub extra_content: Option<&'a Value>,
    /// The id that its result names.
    logged_id: &'a str,
}

impl Call<'_> {
    pub fn parsed_arguments(&self) -> Value {
        serde_json::from_str(self.arguments).unwrap_or_else(|_| Value::Object(Default::default()))
    }
}

pub fn turns<'a>(request: &'a Request<'a>, reader: &Origin, takes_images: bool) -> Vec<Turn<'a>> {
    // Some providers refuse calls in a request that offers no tools, and models copy them.
    let calls_as_text = request.tools.is_empty();
    let mut history = History {
        reader,
        takes_images,
        calls_as_text,
        turns: Vec::new(),
        ids: HashSet::new(),
        user: UserTurn::default(),
    };
    for message in request.messages {
        match message {
            Message::User { text, images } => history.say(Cow::Borrowed(text), images),
            Message::Assistant { reply, prefix_changed } => history.reply(reply, *prefix_changed),
            Message::Tool { id, text, failed, images } => history.result(id, text, *failed, images),
        }
    }
    history.end_user_turn();
    history.turns
}

struct History<'a, 'r> {
    reader: &'r Origin,
    takes_images: bool,
    calls_as_text: bool,
    turns: Vec<Turn<'a>>,
    ids: HashSet<Cow<'a, str>>,
    /// The turn that is being gathered.
    user: UserTurn<'a>,
}

fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}

impl<'a> History<'a, '_> {
    fn say(&mut self, text: Cow<'a, str>, images: &'a [Image]) {
        self.user.texts.extend(Some(text).filter(|text| !is_blank(text)));
        if self.takes_images {
            self.user.images.extend(images);
        } else if !images.is_empty() {
            self.user.texts.push(IMAGE_LEFT_OUT.into());
        }
    }

    fn result(&mut self, id: &str, text: &'a str, failed: bool, images: &'a [Image]) {
        let text = if is_blank(text) { NO_OUTPUT } else { text };
        let calls = if let Some(Turn::Assistant(turn)) = self.turns.last() { &turn.calls[..] } else { &[] };
        match calls.iter().find(|call| call.logged_id == id) {
            Some(call) => {
                self.user.results.push(CallResult { id: call.id.clone(), name: call.name.clone(), text, failed })
            }
            None => self.user.texts.push(format!("[Tool result]\n{text}").into()),
        }
        if !images.is_empty() {
            self.say(RESULT_IMAGE.into(), images);
        }
    }

    fn end_user_turn(&mut self) {
        if self.user.results.is_empty() && self.user.texts.is_empty() {
            self.user.texts.push(GO_ON.into());
        }
        self.turns.push(Turn::User(std::mem::take(&mut self.user)));
    }

    fn reply(&mut self, reply: &'a Reply, prefix_changed: bool) {
        if is_blank(&reply.text) && reply.calls.is_empty() {
            return;
        }
        self.end_user_turn();
        let text = if is_blank(&reply.text) { "" } else { &reply.text };
        let mut turn = AssistantTurn { text: text.into(), prefix_changed, ..AssistantTurn::default() };
        if self.calls_as_text {
            let described = reply.calls.iter().map(|call| format!("\n[Called {} with {}]", call.name, call.arguments));
            turn.text.to_mut().extend(described);
        } else {
            let same_endpoint = reply.origin.endpoint == self.reader.endpoint;
            turn.calls = reply.calls.iter().map(|call| self.call(call, same_endpoint)).collect();
            turn.reasoning = if same_endpoint { &reply.reasoning } else { "" };
            turn.same_model = reply.origin == *self.reader;
            turn.native = reply.native.as_ref().filter(|_| turn.same_model);
        }
        self.turns.push(Turn::Assistant(turn));
    }

    fn call(&mut self, call: &'a ToolCall, same_endpoint: bool) -> Call<'a> {
        let mut id = Cow::Borrowed(if same_endpoint { call.id.as_str() } else { "" });
        let mut number = self.ids.len();
        // Nine letters and digits is the one form that all providers take.
        while id.is_empty() || !self.ids.insert(id.clone()) {
            id = format!("c{number:08}").into();
            number += 1;
        }
        let extra_content = call.extra_content.as_ref().filter(|_| same_endpoint);
        Call { id, name: valid_name(&call.name), arguments: &call.arguments, extra_content, logged_id: &call.id }
    }
}

/// A model may invent any name, and providers refuse to read most of them back.
fn valid_name(name: &str) -> Cow<'_, str> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if name.len() <= LONGEST_NAME && name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(allowed) {
        return name.into();
    }
    "_".chars().chain(name.chars().filter(|c| allowed(*c))).take(LONGEST_NAME).collect()
}
