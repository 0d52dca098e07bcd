//! Confines commands.

use std::path::PathBuf;

use crate::config::Settings;
use crate::protocol::{Access, SandboxKind};

pub struct Sandbox {}

pub struct Confinement<'a> {
    pub access: Access,
    /// The verdict proved that the command changes nothing.
    pub read_only: bool,
    /// Paths in the workspace that undo does not cover and the user has not approved changing.
    pub protected: &'a [PathBuf],
}

/// Lives as long as the command.
pub struct Guard {}

impl Guard {
    /// Puts back what the sandbox could not protect, and says what that was. May block.
    pub fn finish(self) -> Vec<String> {
        Vec::new()
    }
}

impl Sandbox {
    /// Finds the back end that works here. Blocks for the probe.
    pub fn detect(_settings: &Settings) -> Self {
        Self {}
    }

    pub fn kind(&self) -> SandboxKind {
        SandboxKind::Unavailable
    }

    /// Why this kind is in force, for `doctor`.
    pub fn describe(&self) -> String {
        String::new()
    }

    /// A command that runs `script` with bash. The caller sets its folder, stdio and session, and removes keys.
    pub fn command(&self, script: &str, _confinement: &Confinement) -> anyhow::Result<(std::process::Command, Guard)> {
        let mut command = std::process::Command::new("bash");
        command.arg("-c").arg(script);
        Ok((command, Guard {}))
    }

    /// Advice for the model, when the sandbox is the likely cause of a failure with this output.
    pub fn explain_failure(&self, _output: &str, _access: Access) -> Option<String> {
        None
    }
}
