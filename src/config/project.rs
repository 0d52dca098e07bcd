//! A project's own configuration. It came with a clone, so until it is trusted it can only make things stricter.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;

use super::layer::{self, Layer, Switch};
use super::{McpServer, Permissions, Settings};
use crate::{store, t};

const CONFIG: &str = ".codelite/config.toml";
const MCP: &str = ".mcp.json";

#[derive(Debug, Clone)]
pub struct Untrusted {
    /// The names of the settings that are held back.
    pub held_back: Vec<&'static str>,
    /// The files, each under its name: exactly what the user would be trusting.
    pub content: String,
    record: PathBuf,
}

impl Untrusted {
    pub fn trust(&self) -> Result<()> {
        store::write_private(&self.record, b"").with_context(|| self.record.display().to_string())
    }
}

#[derive(Deserialize)]
struct McpFile {
    #[serde(rename = "mcpServers", default)]
    servers: BTreeMap<String, McpServer>,
}

pub fn load(below: &Settings, sources: &mut Vec<PathBuf>) -> Result<(Layer, Option<Untrusted>)> {
    let (mut project, mut content) = (Layer::default(), String::new());
    for name in [CONFIG, MCP] {
        let path = below.root().join(name);
        let Some(text) = layer::read(&path)?.filter(|text| !text.trim().is_empty()) else { continue };
        if name == CONFIG {
            project = layer::parse_toml(&path, &text)?;
        } else {
            project.mcp = parse_mcp(&path, &text)?.into_iter().chain(project.mcp).collect();
        }
        content += &format!("# {name}\n{}\n\n", text.trim_end());
        sources.push(path);
    }
    let held_back = needing_trust(&project, below);
    let record = below.project_dir().join("trusted").join(blake3::hash(content.as_bytes()).to_hex().as_str());
    if held_back.is_empty() || record.exists() {
        return Ok((project, None));
    }
    let content = content.trim_end().to_owned();
    Ok((harmless_part(project, below), Some(Untrusted { held_back, content, record })))
}

fn parse_mcp(path: &Path, text: &str) -> Result<BTreeMap<String, McpServer>> {
    let mistake = |error: serde_json::Error| {
        anyhow!(t!("config.mistake", path = path.display(), line = error.line(), cause = error))
    };
    Ok(serde_json::from_str::<McpFile>(text).map_err(mistake)?.servers)
}

fn needing_trust(project: &Layer, below: &Settings) -> Vec<&'static str> {
    // Spelled out without `..`, so that a new setting cannot be added without deciding this.
    let Layer {
        provider,
        base_url,
        model,
        context_window,
        providers,
        mode,
        sandbox,
        max_iterations,
        add_dirs,
        check_command,
        permissions,
        mcp,
        hooks,
        language: _,
        theme: _,
        notify: _,
    } = project;
    let settings = [
        ("provider", provider.is_some()),
        ("base_url", base_url.is_some()),
        ("model", model.is_some()),
        ("context_window", context_window.is_some()),
        ("providers", !providers.is_empty()),
        ("mode", mode.is_some_and(|mode| mode > below.mode)),
        ("sandbox", *sandbox == Some(Switch::Off)),
        ("max_iterations", max_iterations.is_some_and(|rounds| rounds.get() > below.max_iterations)),
        ("add_dirs", !add_dirs.is_empty()),
        ("check_command", check_command.is_some()),
        ("permissions.allow", !permissions.allow.is_empty()),
        ("mcp", !mcp.is_empty()),
        ("hooks", !hooks.is_empty()),
    ];
    settings.into_iter().filter_map(|(name, set)| set.then_some(name)).collect()
}

fn harmless_part(project: Layer, below: &Settings) -> Layer {
    Layer {
        mode: project.mode.filter(|mode| *mode <= below.mode),
        sandbox: project.sandbox.filter(|switch| *switch == Switch::On),
        max_iterations: project.max_iterations.filter(|rounds| rounds.get() <= below.max_iterations),
        permissions: Permissions { allow: Vec::new(), ..project.permissions },
        language: project.language,
        theme: project.theme,
        notify: project.notify,
        ..Layer::default()
    }
}
