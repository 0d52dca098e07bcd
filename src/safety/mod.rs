//! Effect, mode and rules give one verdict with a reason.

pub mod sandbox;

use std::ops::Range;
use std::path::PathBuf;

use crate::config::Settings;
use crate::protocol::{Access, Effect, Mode, Risk, SandboxKind};
use crate::workspace::checkpoint::{Checkpoints, Cover};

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
}

pub struct Policy {}

impl Policy {
    /// `readable`: further folders that may be read without asking, such as skills and saved output. Does no I/O.
    pub fn new(_settings: &Settings, _readable: Vec<PathBuf>) -> Self {
        Self {}
    }

    /// `cover` is called only when the verdict depends on what undo could restore. May block briefly.
    pub fn judge(&self, _effect: &Effect, _mode: Mode, _sandbox: SandboxKind, _cover: &dyn Fn() -> Cover) -> Verdict {
        todo!()
    }

    pub fn saved_rules(&self) -> anyhow::Result<Vec<String>> {
        todo!()
    }

    pub fn save_rule(&self, _rule: &str) -> anyhow::Result<()> {
        todo!()
    }

    pub fn remove_rule(&self, _rule: &str) -> anyhow::Result<()> {
        todo!()
    }
}

/// What a destructive command would remove, worked out without running it. Blocks until done or `stopped`.
pub fn consequences(
    _script: &str,
    _settings: &Settings,
    _store: &Checkpoints,
    _stopped: &dyn Fn() -> bool,
) -> Vec<String> {
    Vec::new()
}
