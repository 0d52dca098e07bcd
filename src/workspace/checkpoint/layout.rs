//! Where the workspace and its store are.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ignore::gitignore::Gitignore;

use super::Limits;
use crate::config::Settings;
use crate::workspace::paths::is_too_wide;

pub const STORE_FOLDER: &str = "checkpoints";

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

    /// Tells what the working folder's `.gitignore` names. That is mostly output, which must not bury the real changes.
    pub fn ignored(&self) -> impl Fn(&Path) -> bool {
        let rules = Gitignore::new(self.settings.root().join(".gitignore")).0;
        move |path| !path.has_root() && rules.matched_path_or_any_parents(path, false).is_ignore()
    }

    pub fn is_too_wide(&self) -> bool {
        is_too_wide(&self.settings)
    }

    pub fn is_our_data(&self, folder: &Path) -> bool {
        folder == self.real_data.get_or_init(|| dunce::canonicalize(&self.settings.dirs.data).unwrap_or_default())
    }
}
