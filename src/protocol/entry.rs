//! The lines of the conversation log. The screen and the model's context are both derived from them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Access, Answer, Image, Reply, Risk, Usage, is_default};

/// Numbers the calls of a conversation, since providers reuse their own ids.
pub type CallId = u64;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Entry {
    /// The system prompt and a digest of the tool list. A later one replaces it.
    System {
        text: String,
        tools: String,
    },
    Prompt(Prompt),
    /// Told to the model and not shown, such as a change of mode.
    Note {
        text: String,
    },
    Reply(Reply),
    CallStarted(CallStarted),
    Verdict(VerdictRecord),
    CallEnded(CallEnded),
    Plan {
        steps: Vec<Step>,
    },
    /// Tool results among the first `before` entries no longer go to the model.
    Pruned {
        before: usize,
    },
    /// Stands in for the first `before` entries. `text` is the model's summary, `pinned` what code kept word for word.
    Summary {
        text: String,
        pinned: String,
        before: usize,
    },
    /// Shown to the user and not told to the model.
    Notice {
        level: Level,
        text: String,
    },
    TurnEnded(TurnEnded),
    /// Only the first `to` entries count from here on. Clients never see it: they get a new history.
    Rewound {
        to: usize,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prompt {
    /// As typed.
    pub text: String,
    /// Names the turn in the checkpoint store.
    pub turn: String,
    /// Sent while the turn was already running.
    #[serde(skip_serializing_if = "is_default")]
    pub steering: bool,
    /// What the model reads in place of `text`, for a custom command.
    #[serde(skip_serializing_if = "is_default")]
    pub expanded: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub attachments: Vec<Attachment>,
    #[serde(skip_serializing_if = "is_default")]
    pub images: Vec<Image>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub path: String,
    pub text: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CallStarted {
    pub call: CallId,
    /// The `delegate` call that made this one.
    #[serde(skip_serializing_if = "is_default")]
    pub parent: Option<CallId>,
    pub tool: String,
    /// What it acts on: a path, a pattern, a whole command.
    pub subject: String,
    /// The row of a background job: it stays open across turns.
    #[serde(skip_serializing_if = "is_default")]
    pub background: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct VerdictRecord {
    pub call: CallId,
    pub risk: Risk,
    pub reason: String,
    pub allowed: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub access: Option<Access>,
    /// Absent when nothing was asked.
    #[serde(default, skip_serializing_if = "is_default")]
    pub answer: Option<Answer>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CallEnded {
    pub call: CallId,
    /// The provider's id of the call. Absent for calls outside the main context: a delegate's, a job's, the user's.
    #[serde(skip_serializing_if = "is_default")]
    pub answers: Option<String>,
    pub duration_ms: u64,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub state: CallState,
    /// What the model reads. It is also what the user sees, unless there is an `output` or a `diff`.
    pub text: String,
    #[serde(skip_serializing_if = "is_default")]
    pub images: Vec<Image>,
    /// A command's output with its escape codes; only the end of it when there is a `spool`.
    #[serde(skip_serializing_if = "is_default")]
    pub output: Option<String>,
    /// The file that holds a long output.
    #[serde(skip_serializing_if = "is_default")]
    pub spool: Option<PathBuf>,
    /// A unified diff, with `---` and `+++` lines.
    #[serde(skip_serializing_if = "is_default")]
    pub diff: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub exit_code: Option<i32>,
    #[serde(skip_serializing_if = "is_default")]
    pub hint: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub changes: Vec<FileChange>,
}

impl Outcome {
    pub fn new(state: CallState, text: impl Into<String>) -> Self {
        Self { state, text: text.into(), ..Self::default() }
    }

    pub fn done(text: impl Into<String>) -> Self {
        Self::new(CallState::Done, text)
    }

    pub fn failed(text: impl Into<String>) -> Self {
        Self::new(CallState::Failed, text)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallState {
    #[default]
    Done,
    Failed,
    Refused,
    Cancelled,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FileChange {
    /// Relative to the workspace root where it is inside.
    pub path: String,
    pub kind: ChangeKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Created,
    Modified,
    Deleted,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Step {
    pub text: String,
    pub status: StepStatus,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    Pending,
    #[serde(alias = "in_progress")]
    Active,
    #[serde(alias = "completed")]
    Done,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Info,
    Warning,
    Error,
}

/// Comes exactly once for each turn, also after a failure or an interrupt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TurnEnded {
    pub reason: StopReason,
    pub duration_ms: u64,
    pub rounds: u32,
    pub files_changed: usize,
    pub usage: Usage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    Done,
    /// Done in plan mode: the user can accept the plan.
    PlanReady,
    /// At the round limit: the user can continue.
    Paused,
    Interrupted,
    /// An error notice before this entry says why.
    Failed,
}
