//! Other programs that the screen starts.

use std::io::Write;
use std::process::Command;

use anyhow::{Context, ensure};

use super::compose::MAX_DRAFT_BYTES;
use crate::config::Settings;
use crate::t;
use crate::text::{byte_size, decode};
use crate::workspace::process::hide_keys;
use crate::workspace::programs::Programs;

/// A program that the model did not write, and that inherits no model key.
pub fn program(name: &str, settings: &Settings) -> Command {
    let mut command = Command::new(Programs::new(settings).path_of(name));
    hide_keys(&mut command, settings);
    command
}

/// Lets the user change `draft` in their editor, which has the terminal meanwhile.
pub async fn edit(draft: &str, settings: &Settings) -> anyhow::Result<String> {
    let named = ["VISUAL", "EDITOR"].into_iter().filter_map(|name| shlex::split(&std::env::var(name).ok()?));
    let fallback = vec![if cfg!(windows) { "notepad" } else { "vi" }.to_owned()];
    let words = named.into_iter().find(|words| !words.is_empty()).unwrap_or(fallback);
    let mut file = tempfile::Builder::new().prefix("codelite-draft-").suffix(".md").tempfile()?;
    file.write_all(draft.as_bytes())?;

    let mut editor = tokio::process::Command::from(program(&words[0], settings));
    let status =
        editor.args(&words[1..]).arg(file.path()).kill_on_drop(true).status().await.context(words[0].clone())?;
    ensure!(status.success(), "{}: {status}", words[0]);
    let size = file.path().metadata()?.len();
    let limit = MAX_DRAFT_BYTES as u64;
    ensure!(size <= limit, t!("screen.paste_too_large", size = byte_size(size), limit = byte_size(limit)));
    let bytes = std::fs::read(file.path())?;
    Ok(decode(&bytes).trim_end_matches(['\r', '\n']).to_owned())
}
