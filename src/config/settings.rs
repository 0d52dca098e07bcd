//! The checked result of configuration.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use super::providers::ProviderOverride;
use crate::protocol::Mode;

#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// The canonical workspace folders; the first is the working folder.
    pub roots: Vec<PathBuf>,
    pub dirs: Dirs,
    pub model: ModelSettings,
    pub mode: Mode,
    pub auto_approve: bool,
    pub sandbox: bool,
    pub max_iterations: u32,
    pub theme: ThemeChoice,
    /// Ring when an unfocused window needs an answer.
    pub notify: bool,
    pub check_command: Option<String>,
    pub permissions: Permissions,
    pub mcp: BTreeMap<String, McpServer>,
    pub hooks: Vec<Hook>,
}

impl Settings {
    pub fn root(&self) -> &PathBuf {
        &self.roots[0]
    }

    /// Where this workspace's conversations, rules and checkpoints are kept. It may not exist yet.
    pub fn project_dir(&self) -> PathBuf {
        let digest = blake3::hash(self.root().as_os_str().as_encoded_bytes()).to_hex();
        self.dirs.data.join("projects").join(&digest[..16])
    }
}

#[derive(Debug, Clone, Default)]
pub struct Dirs {
    pub home: Option<PathBuf>,
    /// Holds `config.toml`, `keys.toml` and the user's `AGENTS.md`.
    pub config: PathBuf,
    pub data: PathBuf,
}

/// Which model to talk to, as the user put it.
#[derive(Debug, Clone, Default)]
pub struct ModelSettings {
    pub provider: Option<String>,
    pub base_url: Option<String>,
    pub model: Option<String>,
    pub context_window: Option<u64>,
    /// The `[providers.NAME]` tables: changes to presets, or providers of the user's own.
    pub overrides: BTreeMap<String, ProviderOverride>,
    /// Keys that the set-up saved, by provider name, or by URL for a bare `base_url`.
    pub saved_keys: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ThemeChoice {
    #[default]
    Auto,
    Dark,
    Light,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions {
    pub allow: Vec<String>,
    pub ask: Vec<String>,
    pub deny: Vec<String>,
}

/// Started with `command`, or reached at `url`. The fields are those of `.mcp.json`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct McpServer {
    #[serde(rename = "type")]
    pub transport: Option<String>,
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hook {
    pub event: HookEvent,
    /// The tools that it runs for; all of them when empty.
    #[serde(default)]
    pub tools: Vec<String>,
    pub command: String,
    pub timeout_s: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum HookEvent {
    BeforeTool,
    AfterTool,
    TurnEnd,
}
