//! The folders that hold no sources: those of version control, caches, and what a build makes.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::LazyLock;

use serde::Deserialize;

pub const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

#[derive(Deserialize)]
struct Table {
    caches: Vec<String>,
    folder: Vec<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Rule {
    names: Vec<String>,
    holds: Vec<String>,
    beside: Vec<String>,
    unless: Vec<String>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    toml::from_str(include_str!("../../assets/regenerated.toml")).expect("the embedded table is valid")
});

/// Whether this folder comes back by itself, so that losing it is no loss.
pub fn is_cache(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| TABLE.caches.iter().any(|known| name == known.as_str()))
}

/// Whether a build makes this folder again.
pub fn is_regenerated(folder: &Path) -> bool {
    let (Some(parent), Some(name)) = (folder.parent(), folder.file_name()) else { return false };
    let any_in = |folder: &Path, names: &[String]| names.iter().any(|name| folder.join(name).exists());
    is_cache(folder)
        || TABLE.folder.iter().filter(|rule| rule.names.iter().any(|known| name == known.as_str())).any(|rule| {
            (rule.holds.is_empty() || any_in(folder, &rule.holds))
                && (rule.beside.is_empty() || any_in(parent, &rule.beside))
                && !any_in(folder, &rule.unless)
        })
}

/// A worktree's `.git` is a file, so this goes by the name alone.
pub fn is_version_control(name: &OsStr) -> bool {
    VERSION_CONTROL.iter().any(|known| name == *known)
}
