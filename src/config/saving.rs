//! What the set-up writes down.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{Dirs, ModelSettings, layer};
use crate::store;

pub fn config_file(dirs: &Dirs) -> PathBuf {
    dirs.config.join("config.toml")
}

/// Keys have a file of their own, because people share their `config.toml`.
fn keys_file(dirs: &Dirs) -> PathBuf {
    dirs.config.join("keys.toml")
}

pub fn saved_keys(dirs: &Dirs) -> Result<BTreeMap<String, String>> {
    let path = keys_file(dirs);
    layer::parse_toml(&path, &layer::read(&path)?.unwrap_or_default())
}

pub fn save_key(dirs: &Dirs, owner: &str, key: &str) -> Result<()> {
    let mut keys = saved_keys(dirs)?;
    keys.insert(owner.to_owned(), key.to_owned());
    write(keys_file(dirs), &toml::to_string(&keys)?)
}

/// Makes this the default model. The rest of the user's file, comments included, stays as it is.
pub fn save_model(dirs: &Dirs, chosen: &ModelSettings) -> Result<PathBuf> {
    let path = config_file(dirs);
    let mut text = layer::read(&path)?.unwrap_or_default();
    let endpoint = [("model", &chosen.model), ("base_url", &chosen.base_url), ("provider", &chosen.provider)];
    // A window that was stated for the earlier model goes with it.
    let stale_window = chosen.context_window.is_none().then_some(("context_window", &None));
    for (name, value) in endpoint.into_iter().chain(stale_window) {
        let present: BTreeMap<toml::Spanned<String>, toml::Spanned<toml::Value>> = layer::parse_toml(&path, &text)?;
        let old = present.get_key_value(name).map_or(0..0, |(name, value)| name.span().start..value.span().end);
        let end = if old.is_empty() { "\n" } else { "" };
        let line = value.as_deref().map(|value| format!("{name} = {}{end}", toml::Value::from(value)));
        text.replace_range(old, &line.unwrap_or_default());
    }
    write(path.clone(), &text)?;
    Ok(path)
}

fn write(path: PathBuf, text: &str) -> Result<()> {
    // A config that is a link into someone's dotfiles stays one.
    let path = dunce::canonicalize(&path).unwrap_or(path);
    store::write_private(&path, text.as_bytes()).with_context(|| path.display().to_string())
}
