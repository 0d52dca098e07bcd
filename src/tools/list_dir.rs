use anyhow::{Context as _, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use std::path::{Path, PathBuf};

use super::{Context, Host, Tool, capped};
use crate::protocol::{Effect, Outcome};
use crate::text::byte_size;

const MAX_ENTRIES: usize = 500;

/// List one folder, ignored files included.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct ListDir {
    #[serde(default)]
    path: PathBuf,
}

impl Tool for ListDir {
    const NAME: &'static str = "list_dir";

    fn path(&mut self) -> Option<&mut PathBuf> {
        Some(&mut self.path)
    }

    fn effect(&self) -> Effect {
        Effect::Read(self.path.clone())
    }

    async fn run(self, context: Context, _: &dyn Host) -> Result<Outcome> {
        let list = move |context: &Context| {
            let listing = listing(&self.path, MAX_ENTRIES, context.max_tokens);
            listing.map(Outcome::done).with_context(|| format!("Cannot list {}", context.display(&self.path)))
        };
        context.blocking(list).await
    }
}

/// Folders first, then files with their sizes.
pub fn listing(folder: &Path, max_entries: usize, max_tokens: u64) -> Result<String> {
    let mut entries: Vec<_> =
        folder.read_dir()?.flatten().filter_map(|entry| Some((entry.file_type().ok()?, entry))).collect();
    if entries.is_empty() {
        return Ok("(empty folder)".to_owned());
    }
    entries.sort_by_cached_key(|(kind, entry)| (!kind.is_dir(), entry.file_name()));
    let lines = entries.iter().take(max_entries).map(|(kind, entry)| {
        let name = entry.file_name().to_string_lossy().replace('\n', "\\n");
        if kind.is_dir() {
            format!("{name}/")
        } else if let Ok(target) = entry.path().read_link() {
            format!("{name} -> {}", target.display())
        } else {
            format!("{name} ({})", byte_size(entry.metadata().map_or(0, |metadata| metadata.len())))
        }
    });
    Ok(capped(lines, entries.len(), max_tokens, "find_files can pick from them."))
}
