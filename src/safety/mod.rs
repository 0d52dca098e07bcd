//! Effect, mode and rules give one verdict with a reason.

mod analysis;
mod commands;
mod consequences;
mod git;
mod places;
mod policy;
mod rules;
pub mod sandbox;
mod shell;
mod table;

use std::ops::Range;

pub use consequences::consequences;
pub use policy::Policy;
pub use shell::leaves_background;

use crate::protocol::{Access, Risk};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decision {
    Allow,
    Ask,
    /// Plan mode or a deny rule. `--auto-approve` does not override it.
    Deny,
}

#[derive(Debug, Clone)]
pub struct Verdict {
    pub decision: Decision,
    pub risk: Risk,
    pub reason: String,
    pub risky_part: Option<Range<usize>>,
    /// What a command gets if it runs.
    pub access: Access,
    /// What "always" would save.
    pub rule: Option<String>,
    /// It provably changes no file, so it needs no checkpoint and may overlap with other reads.
    pub read_only: bool,
    /// [`consequences`] has something to say about it.
    pub has_consequences: bool,
    /// What undo does not cover and the sandbox must hold read-only, also once the command is approved.
    pub protected: Vec<std::path::PathBuf>,
}

impl Verdict {
    fn allow(reason: impl Into<String>) -> Self {
        Self {
            decision: Decision::Allow,
            risk: Risk::Safe,
            reason: reason.into(),
            risky_part: None,
            access: Access::Workspace,
            rule: None,
            read_only: false,
            has_consequences: false,
            protected: Vec::new(),
        }
    }

    /// The same call, asked about for a reason that no rule can settle.
    fn asking(self, reason: impl Into<String>) -> Self {
        Self { decision: Decision::Ask, risk: self.risk.max(Risk::Confirm), reason: reason.into(), rule: None, ..self }
    }

    fn denied(self, reason: impl Into<String>) -> Self {
        Self { decision: Decision::Deny, ..self.asking(reason) }
    }
}
