//! The machine's temporary folders, where any command may write.

use std::path::{Path, PathBuf};

use super::paths::real;
use crate::config::Settings;

const USUAL: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

/// All its paths are resolved.
pub struct Temporary {
    pub folders: Vec<PathBuf>,
    /// Their entries that hold the workspace, the home folder or our store: those are not scratch.
    pub lasting: Vec<PathBuf>,
}

impl Temporary {
    pub fn new(settings: &Settings) -> Self {
        let home = settings.dirs.home.as_deref().map(real);
        let folders = USUAL.map(PathBuf::from).into_iter().chain([std::env::temp_dir()]).map(|folder| real(&folder));
        let folders: Vec<_> = folders
            .filter(|folder| folder.is_dir() && folder.parent().is_some() && home.as_ref() != Some(folder))
            .collect();
        let own = [real(&settings.dirs.config), real(&settings.dirs.data)];
        let entries_above = |path: &PathBuf| {
            let entry = |folder: &PathBuf| Some(folder.join(path.strip_prefix(folder).ok()?.iter().next()?));
            folders.iter().filter_map(entry).collect::<Vec<_>>()
        };
        let lasting = settings.roots.iter().chain(&home).chain(&own).flat_map(entries_above).collect();
        Self { folders, lasting }
    }

    pub fn contains(&self, path: &Path) -> bool {
        let within = |folder: &PathBuf| path.starts_with(folder);
        self.folders.iter().any(within) && !self.lasting.iter().any(within)
    }
}
