//! What the agent tells a client. The channel closes once the agent has shut down.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::{CallId, Delta, Dialog, DialogId, Entry, Level, Mode, SandboxKind};

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// Replaces all that is shown: after a resume, a rewind or a new conversation.
    History {
        entries: Vec<Arc<Entry>>,
    },
    /// More output of a running command, cut at character boundaries but not at lines or escape codes.
    /// `skipped`: it printed faster than anyone reads, so this does not join the previous piece.
    Output {
        call: CallId,
        text: String,
        skipped: bool,
        spool: Option<PathBuf>,
    },
    Status(Status),
    Activity {
        activity: Activity,
    },
    /// The steering messages that wait for the next step.
    Waiting {
        messages: Vec<String>,
    },
    /// Text that goes back into the input, before whatever is there.
    Draft {
        text: String,
    },
    /// The slash commands that the agent understands.
    Commands {
        commands: Vec<SlashCommand>,
    },
    Dialog {
        id: DialogId,
        dialog: Dialog,
    },
    /// What approving would do, worked out after the dialog opened.
    Consequences {
        dialog: DialogId,
        lines: Vec<String>,
    },
    /// The question no longer needs an answer.
    DialogClosed {
        id: DialogId,
    },
    /// Something to read in a pager; it is not part of the conversation.
    Report {
        title: String,
        body: ReportBody,
    },
    /// A passing message that is not saved.
    Toast {
        level: Level,
        text: String,
    },
    /// A line was added to the log. A `Reply` replaces whatever was streamed for it.
    #[serde(untagged)]
    Entry(Arc<Entry>),
    #[serde(untagged)]
    Delta(Delta),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    #[default]
    Idle,
    /// Waiting for the model, or reading its reply.
    Thinking,
    /// Running calls or a slash command.
    Working,
    Compacting,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Status {
    /// Empty until the first turn, or until a saved one is open.
    pub conversation: String,
    /// Empty until a model is set up.
    pub model: String,
    pub mode: Mode,
    pub auto_approve: bool,
    /// Absent until the probe has finished.
    pub sandbox: Option<SandboxKind>,
    pub context_tokens: u64,
    pub context_window: Option<u64>,
    /// The share of the last prompt that came from the provider's cache.
    pub cached_percent: Option<u8>,
    /// With its currency sign.
    pub cost: Option<String>,
    pub jobs: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SlashCommand {
    pub name: String,
    pub description: String,
    /// What may follow the name, such as `[focus]`; empty when nothing does.
    pub argument: String,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ReportBody {
    Markdown(String),
    /// A unified diff of any number of files.
    Diff(String),
}
