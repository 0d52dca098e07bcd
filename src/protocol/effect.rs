//! What a tool call would do, in the terms that the safety gate judges.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Paths are absolute and resolved through symlinks.
#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    /// Touches only the conversation, such as the plan.
    Internal,
    /// A file, or a folder to list or search.
    Read(PathBuf),
    Write(PathBuf),
    /// `access` is what the model asked for.
    Command {
        script: String,
        access: Access,
    },
    Fetch {
        host: String,
    },
    /// A tool of an MCP server.
    External {
        server: String,
        tool: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    Safe,
    Confirm,
    Dangerous,
}

/// What a command can reach.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// The workspace, temporary folders and build caches, and no network.
    #[default]
    Workspace,
    /// The same files, and the network.
    Network,
    /// Everything that the user can.
    Full,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SandboxKind {
    Bubblewrap,
    /// The weaker one: it cannot keep `.git` read-only.
    Landlock,
    Seatbelt,
    /// Turned off by the user.
    Off,
    /// None works on this machine or for this workspace.
    Unavailable,
}
