//! What a client asks of the agent. Dropping the sender shuts the agent down.

use serde::{Deserialize, Serialize};

use super::{DialogId, Response};

#[derive(Debug, Clone, PartialEq)]
pub enum Command {
    /// Starts a turn, or steers the running one at its next step. `@path` and `@"a path"` attach files.
    Submit(String),
    /// Takes back the waiting steering messages; they return in [`super::Event::Draft`].
    Withdraw,
    /// The user's own command, typed after `!`.
    Shell(String),
    /// One of the commands announced by [`super::Event::Commands`].
    Slash {
        name: String,
        argument: String,
    },
    /// Stops the stream, the running calls or the retry countdown.
    Interrupt,
    /// Turns the running command into a background job.
    Background,
    /// Goes on after [`super::StopReason::Paused`].
    Continue {
        until_done: bool,
    },
    /// Leaves plan mode and carries the plan out, after [`super::StopReason::PlanReady`].
    AcceptPlan,
    SetMode(Mode),
    Respond {
        dialog: DialogId,
        response: Response,
    },
}

/// Ordered from the strictest to the loosest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Only read and propose.
    Plan,
    /// Confirm every change.
    Ask,
    /// Ask only about what is not contained or cannot be undone.
    #[default]
    Normal,
}

impl Mode {
    pub fn next(self) -> Self {
        match self {
            Self::Normal => Self::Ask,
            Self::Ask => Self::Plan,
            Self::Plan => Self::Normal,
        }
    }
}
