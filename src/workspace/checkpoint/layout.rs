//! Where the workspace and its store are, and which folders checkpoints stay out of.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use serde::Deserialize;

use super::Limits;
use crate::config::Settings;
use crate::workspace::paths::is_too_wide;

pub const STORE_FOLDER: &str = "checkpoints";
pub const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

pub struct Layout {
    settings: Settings,
    /// Resolved once the store exists.
    real_data: OnceLock<PathBuf>,
    pub store: PathBuf,
    pub limits: Limits,
}

impl Layout {
    pub fn new(settings: &Settings, limits: Limits) -> Self {
        Self {
            settings: settings.clone(),
            real_data: OnceLock::new(),
            store: settings.project_dir().join(STORE_FOLDER),
            limits,
        }
    }

    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(self.settings.root()).unwrap_or(path)
    }

    pub fn absolute(&self, path: &Path) -> PathBuf {
        self.settings.root().join(path)
    }

    pub fn roots(&self) -> Vec<PathBuf> {
        self.settings.roots.iter().map(|root| self.relative(root).into()).collect()
    }

    pub fn is_under(&self, path: &Path, root: &Path) -> bool {
        self.absolute(path).starts_with(self.absolute(root))
    }

    pub fn is_too_wide(&self) -> bool {
        is_too_wide(&self.settings)
    }

    /// A worktree's `.git` is a file, so this goes by the name alone.
    pub fn is_version_control(name: &OsStr) -> bool {
        VERSION_CONTROL.iter().any(|known| name == *known)
    }

    pub fn is_our_data(&self, folder: &Path) -> bool {
        folder == self.real_data.get_or_init(|| dunce::canonicalize(&self.settings.dirs.data).unwrap_or_default())
    }
}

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
    toml::from_str(include_str!("../../../assets/regenerated.toml")).expect("the embedded table is valid")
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
