//! The rules that "always" saves, and the patterns of the configured allow, ask and deny lists.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use globset::GlobBuilder;
use serde::{Deserialize, Serialize};

use super::places::Places;
use crate::{store, t, text};

const VERSION: u32 = 1;
/// Ends a rule that also grants the network.
pub const WITH_NETWORK: &str = " +network";
/// Stands between the rules that one answer saves together.
pub const AND: &str = " && ";

pub struct SavedRules {
    pub folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    #[serde(default)]
    allow: Vec<String>,
}

impl SavedRules {
    fn file(&self) -> PathBuf {
        self.folder.join("rules.toml")
    }

    pub fn load(&self) -> Result<Vec<String>> {
        let read = || {
            let Some(content) = text::read_document(&self.file())? else { return Ok(Vec::new()) };
            let stored: Stored = toml::from_str(&content)?;
            ensure!(stored.version <= VERSION, t!("safety.rules_too_new"));
            Ok(stored.allow)
        };
        read().with_context(|| t!("safety.rules_unreadable", path = self.file().display()))
    }

    pub fn change(&self, change: impl FnOnce(&mut Vec<String>)) -> Result<()> {
        let unwritable = || t!("safety.rules_unwritable", path = self.file().display());
        // Another instance in the same project may be saving a rule too.
        let lock = store::create_private_dir(&self.folder)
            .and_then(|()| store::private_options().create(true).append(true).open(self.folder.join("rules.lock")))
            .with_context(unwritable)?;
        lock.lock().with_context(unwritable)?;
        let mut allow = self.load()?;
        change(&mut allow);
        allow.sort();
        allow.dedup();
        let content = toml::to_string_pretty(&Stored { version: VERSION, allow })?;
        store::write_private(&self.file(), content.as_bytes()).with_context(unwritable)
    }
}

/// Something that a pattern can be about.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Command(&'a [String]),
    Read(&'a Path),
    Write(&'a Path),
    /// `fetch:HOST` or `mcp:SERVER/TOOL`.
    Named(&'a str),
}

impl Subject<'_> {
    pub fn fits(self, pattern: &str, places: &Places) -> bool {
        let path_fits = |kind: &str, path: &Path| {
            let Some(glob) = pattern.strip_prefix(kind).and_then(|glob| places.expand_one(glob.trim())) else {
                return false;
            };
            // As in .gitignore, a pattern for a folder covers what is in it, and a bare name fits at any depth.
            let glob: PathBuf = glob.components().filter(|part| *part != std::path::Component::CurDir).collect();
            let bare = glob.iter().count() == 1;
            let path = if glob.is_absolute() { path } else { path.strip_prefix(&places.roots[0]).unwrap_or(path) };
            let named =
                path.ancestors().filter_map(|path| if bare { path.file_name() } else { Some(path.as_os_str()) });
            named.into_iter().any(|name| wildcard_fits(&glob.to_string_lossy(), &name.to_string_lossy(), true))
        };
        match self {
            Self::Command(words) => {
                let wanted = shlex::split(pattern).unwrap_or_default();
                let wanted = wanted.strip_suffix(&["*".to_owned()]).filter(|rest| !rest.is_empty()).unwrap_or(&wanted);
                let Some((program, wanted)) = wanted.split_first() else { return false };
                let program = program.rsplit('/').next().unwrap_or_default();
                wildcard_fits(program, &words[0], false)
                    && wanted.len() < words.len()
                    && wanted.iter().zip(&words[1..]).all(|(wanted, word)| wildcard_fits(wanted, word, false))
            }
            Self::Read(path) => path_fits("read:", path),
            Self::Write(path) => path_fits("write:", path),
            Self::Named(name) => pattern.contains(':') && wildcard_fits(pattern, name, false),
        }
    }
}

fn wildcard_fits(pattern: &str, text: &str, is_path: bool) -> bool {
    let glob = || GlobBuilder::new(pattern).literal_separator(is_path).build();
    pattern == text
        || (pattern.contains(['*', '?', '[', '{']) && glob().is_ok_and(|g| g.compile_matcher().is_match(text)))
}
