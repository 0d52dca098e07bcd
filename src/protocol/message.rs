//! What a model reads and writes, in no particular wire format.

use std::borrow::Cow;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::is_default;

/// A view into the log. Each call is followed by its result; user messages may be neighbours.
#[derive(Debug, Clone)]
pub enum Message<'log> {
    User {
        text: Cow<'log, str>,
        images: &'log [Image],
    },
    /// `prefix_changed`: something before this reply was summarised, pruned or replaced after it was made.
    Assistant {
        reply: &'log Reply,
        prefix_changed: bool,
    },
    Tool {
        id: &'log str,
        text: &'log str,
        failed: bool,
        images: &'log [Image],
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema with only the keywords that every provider takes.
    pub parameters: Value,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub text: String,
    #[serde(skip_serializing_if = "is_default")]
    pub reasoning: String,
    #[serde(skip_serializing_if = "is_default")]
    pub calls: Vec<ToolCall>,
    pub origin: Origin,
    /// What only the wire format understands, such as signed thinking. It goes back to the same origin alone.
    #[serde(skip_serializing_if = "is_default")]
    pub native: Option<Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub usage: Option<Usage>,
    /// The output limit or the user ended it early.
    #[serde(skip_serializing_if = "is_default")]
    pub cut_off: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub endpoint: String,
    pub model: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolCall {
    /// The provider's id, unique within its reply.
    pub id: String,
    pub name: String,
    /// Always a valid JSON object, because providers refuse a history with anything else.
    pub arguments: String,
    /// Why the arguments that the model sent were unusable, in words for the model. Such a call never runs.
    #[serde(skip_serializing_if = "is_default")]
    pub fault: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub extra_content: Option<Value>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// The whole prompt, cached tokens included.
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.cached += other.cached;
        self.output += other.output;
    }
}

/// A piece of a reply in progress.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Delta {
    Text {
        text: String,
    },
    Reasoning {
        text: String,
    },
    /// The model is writing a call's arguments, `bytes` of them so far.
    Calling {
        tool: String,
        bytes: usize,
    },
    /// The attempt failed: forget what it streamed. The next one starts after the wait.
    Retrying {
        attempt: u32,
        wait_ms: u64,
        reason: String,
    },
}
