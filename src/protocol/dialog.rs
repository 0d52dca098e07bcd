//! Questions that the agent puts to the user. All text arrives translated, but not yet made safe for a terminal.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Access, CallId, Risk};

pub type DialogId = u64;

/// Several can be open at once, since delegates run in parallel; a client shows the oldest.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Dialog {
    /// Answered by [`Response::Answer`].
    Approval(Approval),
    /// A searchable list, answered by [`Response::Picked`].
    Pick { title: String, note: String, choices: Vec<Choice>, selected: usize },
    /// Answered by [`Response::Checked`], one flag for each item.
    Checklist { title: String, note: String, items: Vec<(Choice, bool)> },
    /// One line of text, answered by [`Response::Text`].
    Field { title: String, note: String, initial: String, secret: bool },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Choice {
    pub label: String,
    pub detail: String,
}

impl Choice {
    pub fn new(label: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { label: label.into(), detail: detail.into() }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Approval {
    /// Absent when the question is not about a call, such as trusting a project.
    pub call: Option<CallId>,
    /// `Confirm` takes one step, `Dangerous` two.
    pub risk: Risk,
    /// The whole command, or the tool and what it acts on.
    pub subject: String,
    /// The bytes of `subject` that carry the risk.
    pub risky_part: Option<Range<usize>>,
    pub reason: String,
    /// What a command will be able to reach once approved.
    pub access: Option<Access>,
    /// A unified diff, for edits.
    pub diff: Option<String>,
    /// The rule that "always" would save; without one that choice is not offered.
    pub rule: Option<String>,
    /// An [`super::Event::Consequences`] for this dialog will follow.
    pub counting: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Response {
    Dismissed,
    Answer(Answer),
    Picked(usize),
    Checked(Vec<bool>),
    Text(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Once,
    Always,
    Refuse,
    RefuseBecause(String),
    /// `--auto-approve` said yes.
    Automatic,
    /// Refused because no one was there to ask.
    Unattended,
}
