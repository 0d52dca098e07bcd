//! What the assistant changed, kept so that it can be taken back. Every method but `new` blocks.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::Settings;
use crate::protocol::{ChangeKind, FileChange};

/// What undo could restore if something changed now.
#[derive(Debug, Clone)]
pub enum Cover {
    /// Everything but these absolute paths, which are too large or unreadable, and folders that a build regenerates.
    AllBut(Vec<PathBuf>),
    /// No checkpoint can be made, for this translated reason.
    Nothing(String),
}

/// Where a change can happen.
#[derive(Debug, Clone, Copy)]
pub enum Scope<'a> {
    /// A command.
    Workspace,
    /// An edit of this absolute path, which may create the folders above it and may lie outside the workspace.
    File(&'a Path),
}

pub enum Target<'a> {
    /// The newest turn in this folder that changed files and is not undone.
    LastTurn,
    /// These turns, oldest first.
    Turns(&'a [String]),
    /// Takes back the newest undo.
    Redo,
}

pub struct RestorePlan {
    pub items: Vec<RestoreItem>,
}

pub struct RestoreItem {
    /// Relative to the workspace root where it is inside.
    pub path: String,
    /// What restoring does to the path.
    pub action: ChangeKind,
    /// The user may change this before the plan is carried out.
    pub selected: bool,
    /// Why it is not selected by default, translated.
    pub caution: Option<String>,
}

pub struct RestoreReport {
    pub restored: Vec<FileChange>,
    /// Paths left as they are, each with a translated reason.
    pub kept: Vec<(String, String)>,
    pub failed: Vec<(String, String)>,
}

pub struct Checkpoints {}

impl Checkpoints {
    /// Does no I/O.
    pub fn new(_settings: &Settings) -> Self {
        Self {}
    }

    /// Saves the present content of `scope`. It records no change, so it also serves to warm the store up.
    pub fn cover(&self, _scope: Scope) -> Cover {
        Cover::AllBut(Vec::new())
    }

    /// Like `cover`, and what changes from now until `end` belongs to `turn`, even if we are killed meanwhile.
    /// Straight after a `cover` it does not scan again. Callers never overlap two of these.
    pub fn begin(&self, _turn: &str, _scope: Scope) -> Cover {
        Cover::AllBut(Vec::new())
    }

    pub fn end(&self) -> Result<Vec<FileChange>> {
        Ok(Vec::new())
    }

    /// While a background job runs, changes outside `begin` and `end` go to `turn` as the job's: undo lists them
    /// and keeps them by default. `None` once the last job has ended.
    pub fn watch_jobs(&self, _turn: Option<&str>) {}

    /// Whether undo could bring back this file if a command removed it.
    pub fn can_restore(&self, _path: &Path) -> bool {
        false
    }

    /// `None` when there is nothing to take back.
    pub fn plan(&self, _target: Target) -> Result<Option<RestorePlan>> {
        Ok(None)
    }

    pub fn restore(&self, _plan: RestorePlan) -> Result<RestoreReport> {
        todo!()
    }

    /// A unified diff of what these turns changed and is not undone.
    pub fn diff(&self, _turns: &[String]) -> Result<String> {
        Ok(String::new())
    }
}
