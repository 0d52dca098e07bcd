//! What the model is told to answer, in no particular wire format.

use std::time::Duration;

use serde_json::json;

#[derive(Debug, Clone, Default)]
pub struct Scripted {
    pub(super) thinking: String,
    pub(super) text: String,
    /// Names and arguments.
    pub(super) calls: Vec<(String, String)>,
    pub(super) status: u16,
    /// Sent as it is, in place of a stream.
    pub(super) body: Option<Vec<u8>>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) ending: Ending,
    pub(super) pace: Option<Duration>,
    pub(super) usage: Option<[u64; 3]>,
    pub(super) cut_off: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Ending {
    #[default]
    Whole,
    Stalled,
    Dropped,
}

pub fn says(text: impl Into<String>) -> Scripted {
    Scripted { text: text.into(), status: 200, ..Scripted::default() }
}

/// `arguments` is a `json!` value, or a string that is sent as it is.
pub fn calls(name: &str, arguments: impl ToString) -> Scripted {
    Scripted { calls: vec![(name.to_owned(), arguments.to_string())], ..says("") }
}

pub fn runs(command: impl AsRef<str>) -> Scripted {
    calls("run_command", json!({"command": command.as_ref()}))
}

pub fn fails(status: u16, body: impl ToString) -> Scripted {
    Scripted { status, ..raw(body.to_string()) }
}

/// A 200 with exactly these bytes, such as a recorded stream.
pub fn raw(body: impl Into<Vec<u8>>) -> Scripted {
    Scripted { body: Some(body.into()), ..says("") }
}

impl Scripted {
    /// More text or calls in the same reply.
    pub fn and(mut self, other: Self) -> Self {
        self.thinking += &other.thinking;
        self.text += &other.text;
        self.calls.extend(other.calls);
        self
    }

    pub fn thinking(self, text: impl Into<String>) -> Self {
        Self { thinking: text.into(), ..self }
    }

    /// Sends its content, then holds the connection open until the client leaves.
    pub fn stalls(self) -> Self {
        Self { ending: Ending::Stalled, ..self }
    }

    /// Sends its content, then breaks the connection.
    pub fn dropped(self) -> Self {
        Self { ending: Ending::Dropped, ..self }
    }

    /// Ends as a reply does that reaches the output limit.
    pub fn cut_off(self) -> Self {
        Self { cut_off: true, ..self }
    }

    /// A token is a word with the space after it.
    pub fn paced(self, per_token: Duration) -> Self {
        Self { pace: Some(per_token), ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// `input` includes `cached`. Without this the server reports its own count.
    pub fn usage(self, input: u64, cached: u64, output: u64) -> Self {
        Self { usage: Some([input, cached, output]), ..self }
    }
}
