//! The four wire formats. Each writes a request and reads the events of a reply.

mod anthropic;
mod chat;
mod ollama;
mod responses;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Request;
use super::failure::{Cause, Failure};
use super::history::{Call, Turn};
use super::stream::Draft;
use crate::config::providers::{ProviderOverride, Replay, Wire};
use crate::protocol::{Image, ToolSpec};
use crate::t;

/// All that goes into one request.
pub struct Prompt<'a> {
    pub request: &'a Request<'a>,
    pub model: &'a str,
    pub turns: Vec<Turn<'a>>,
    pub options: &'a ProviderOverride,
    pub replay: Replay,
    pub max_output: Option<u64>,
    pub window: Option<u64>,
}

pub struct Body {
    pub required: Value,
    /// Fields that the request can do without, should a server refuse them. A null one is not sent.
    pub optional: Value,
}

/// Reads the events of one reply into a draft.
pub trait Reader: Send {
    fn event(&mut self, event: &str, draft: &mut Draft) -> Result<(), Failure>;

    /// Reads a reply that was not streamed.
    fn document(&mut self, document: &str, draft: &mut Draft) -> Result<(), Failure> {
        self.event(document, draft)
    }

    /// What must go back to the model beside the text and the calls.
    fn native(&mut self) -> Option<Value>;
}

impl Wire {
    pub(super) fn route(self) -> &'static str {
        match self {
            Self::Chat => "chat/completions",
            Self::Responses => "responses",
            Self::Anthropic => "messages",
            Self::Ollama => "api/chat",
        }
    }

    pub(super) fn body(self, prompt: &Prompt) -> Body {
        match self {
            Self::Chat => chat::body(prompt),
            Self::Responses => responses::body(prompt),
            Self::Anthropic => anthropic::body(prompt),
            Self::Ollama => ollama::body(prompt),
        }
    }

    pub(super) fn reader(self) -> Box<dyn Reader> {
        match self {
            Self::Chat => Box::<chat::Events>::default(),
            Self::Responses => Box::<responses::Events>::default(),
            Self::Anthropic => Box::<anthropic::Events>::default(),
            Self::Ollama => Box::new(ollama::Events),
        }
    }
}

impl Prompt<'_> {
    /// Null without tools, since an empty list is refused.
    fn tools(&self, describe: impl Fn(&ToolSpec, Value) -> Value) -> Value {
        let tools = self.request.tools.iter().map(|tool| describe(tool, tool.parameters.clone()));
        if self.request.tools.is_empty() { Value::Null } else { tools.collect() }
    }

    fn system(&self) -> Option<&str> {
        Some(self.request.system).filter(|system| !system.is_empty())
    }

    fn cache_key(&self) -> Option<&str> {
        self.options.cache_key.unwrap_or_default().then_some(self.request.cache_key)
    }
}

/// Like `json!` for an object, but it moves the values where that would copy them, and leaves out null ones.
macro_rules! object {
    ($($name:literal: $value:expr),* $(,)?) => {{
        let fields = [$(($name, serde_json::Value::from($value))),*].into_iter().filter(|field| !field.1.is_null());
        serde_json::Value::Object(fields.map(|(name, value)| (name.to_owned(), value)).collect())
    }};
}
use object;

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> u64 {
    // Bounded, so that sums of what a server claims cannot overflow.
    value.as_u64().unwrap_or_default().min(u32::MAX.into())
}

fn append(field: &mut Value, piece: &str) {
    match field {
        Value::String(text) => text.push_str(piece),
        _ => *field = piece.into(),
    }
}

fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.base64)
}

fn function_tool(tool: &ToolSpec, parameters: Value) -> Value {
    let function = object! {"name": &*tool.name, "description": &*tool.description, "parameters": parameters};
    object! {"type": "function", "function": function}
}

fn parse<'a, T: Deserialize<'a>>(event: &'a str) -> Result<T, Failure> {
    serde_json::from_str(event).map_err(|error| Failure::new(Cause::Busy, t!("provider.garbled", error = error)))
}

fn error_event(error: &Value) -> Failure {
    Failure::from_event(&json!({"error": error}).to_string())
}

/// Replays a reply's saved `items` in their order. Those of type `slot` only mark where a call stood, because the
/// calls themselves are kept once, in their checked form.
fn fill_slots(items: &[Value], slot: &str, calls: &[Call], write: impl Fn(&Call, &Value) -> Value) -> Vec<Value> {
    let mut calls = calls.iter();
    let fill = |item: &Value| {
        if item["type"] == slot { calls.next().map(|call| write(call, item)) } else { Some(item.clone()) }
    };
    let mut filled: Vec<_> = items.iter().filter_map(fill).collect();
    filled.extend(calls.map(|call| write(call, &Value::Null)));
    filled
}
