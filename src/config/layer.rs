//! One source of configuration, and how it lies over the ones below.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::providers::ProviderOverride;
use super::{Hook, McpServer, Permissions, Settings, ThemeChoice};
use crate::protocol::Mode;
use crate::strings::Language;
use crate::t;
use crate::text::read_document;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Layer {
    pub provider: Option<String>,
    pub base_url: Option<String>,
    pub model: Option<String>,
    pub context_window: Option<NonZeroU64>,
    pub providers: BTreeMap<String, ProviderOverride>,
    pub mode: Option<Mode>,
    pub sandbox: Option<Switch>,
    pub max_iterations: Option<NonZeroU32>,
    pub add_dirs: Vec<PathBuf>,
    pub language: Option<Language>,
    pub theme: Option<ThemeChoice>,
    pub notify: Option<Switch>,
    pub check_command: Option<String>,
    pub permissions: Permissions,
    pub mcp: BTreeMap<String, McpServer>,
    pub hooks: Vec<Hook>,
}

/// `"on"` and `"off"` as on the command line, or a boolean.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(try_from = "toml::Value")]
pub enum Switch {
    On,
    Off,
}

impl TryFrom<toml::Value> for Switch {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        match (value.as_bool(), value.as_str()) {
            (Some(true), _) | (_, Some("on")) => Ok(Self::On),
            (Some(false), _) | (_, Some("off")) => Ok(Self::Off),
            _ => Err(r#"expected "on" or "off""#),
        }
    }
}

impl Layer {
    pub fn apply_to(self, settings: &mut Settings) -> Result<()> {
        let model = &mut settings.model;
        // An endpoint is chosen as a whole. Otherwise `--base-url` over a configured provider would get its key.
        if self.provider.is_some() || self.base_url.is_some() {
            let same_provider = self.provider.is_some() && self.provider == model.provider;
            let same_server = same_provider || self.provider.is_none() && self.base_url == model.base_url;
            if !same_server && (model.provider.is_some() || model.base_url.is_some()) {
                (model.model, model.context_window) = (None, None);
            }
            model.base_url = self.base_url.or(model.base_url.take().filter(|_| same_provider));
            model.provider = self.provider;
        }
        if self.model.is_some() && model.model.is_some() && self.model != model.model {
            model.context_window = None;
        }
        model.model = self.model.or(model.model.take());
        model.context_window = self.context_window.map(NonZeroU64::get).or(model.context_window);
        model.overrides.extend(self.providers);

        settings.mode = self.mode.unwrap_or(settings.mode);
        settings.sandbox = self.sandbox.map_or(settings.sandbox, |switch| switch == Switch::On);
        settings.notify = self.notify.map_or(settings.notify, |switch| switch == Switch::On);
        settings.max_iterations = self.max_iterations.map_or(settings.max_iterations, NonZeroU32::get);
        settings.theme = self.theme.unwrap_or(settings.theme);
        settings.check_command = self.check_command.or(settings.check_command.take());
        settings.permissions.allow.extend(self.permissions.allow);
        settings.permissions.ask.extend(self.permissions.ask);
        settings.permissions.deny.extend(self.permissions.deny);
        settings.mcp.extend(self.mcp);
        settings.hooks.extend(self.hooks);
        for folder in self.add_dirs {
            let in_home = folder.strip_prefix("~").ok().zip(settings.dirs.home.as_ref());
            let folder = in_home.map_or_else(|| settings.root().join(&folder), |(rest, home)| home.join(rest));
            settings.roots.push(existing_folder(&folder)?);
        }
        Ok(())
    }
}

pub fn existing_folder(path: &Path) -> Result<PathBuf> {
    let folder = dunce::canonicalize(path).and_then(|folder| folder.read_dir().map(|_| folder));
    folder.with_context(|| t!("config.not_a_folder", path = path.display()))
}

pub fn read(path: &Path) -> Result<Option<String>> {
    read_document(path).with_context(|| path.display().to_string())
}

/// The error leaves the line's text out, since that may hold a key.
pub fn parse_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let before = error.span().map_or(0, |span| text.floor_char_boundary(span.start));
        let line = text[..before].matches('\n').count() + 1;
        anyhow!(t!("config.mistake", path = path.display(), line = line, cause = error.message()))
    })
}
