//! Where git keeps the data of a working folder.

use std::fs;
use std::path::{Path, PathBuf};

use super::places::resolve;

const NESTING: usize = 2;
const MAX_FOLDERS_SEARCHED: usize = 2_000;

#[derive(Clone)]
pub struct Repository {
    /// `.git`: a folder, a link, a file that points elsewhere, or nothing.
    pub entry: PathBuf,
    /// Git's folders, resolved. A linked worktree has two.
    pub folders: Vec<PathBuf>,
}

impl Repository {
    pub fn at(working_folder: &Path) -> Self {
        let entry = working_folder.join(".git");
        let pointed_to = |file: &Path, prefix: &str| {
            let content = file.is_file().then(|| fs::read_to_string(file).ok())??;
            Some(resolve(&file.parent()?.join(content.strip_prefix(prefix)?.trim())))
        };
        let own = pointed_to(&entry, "gitdir:").unwrap_or_else(|| resolve(&entry));
        let common = pointed_to(&own.join("commondir"), "");
        // A pointer must not be able to open just any folder to the sandbox.
        let folders = [own].into_iter().chain(common).filter(|folder| folder.join("HEAD").is_file()).collect();
        Self { entry, folders }
    }

    pub fn working_folder(&self) -> &Path {
        self.entry.parent().unwrap_or(&self.entry)
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.folders.iter().chain((!self.entry.is_symlink()).then_some(&self.entry))
    }
}

/// Submodules, and working folders near the top of `root`, as in a folder of several projects.
pub fn nested_repositories(root: &Path) -> Vec<PathBuf> {
    let modules = crate::text::read_document(&root.join(".gitmodules")).ok().flatten().unwrap_or_default();
    let submodules = modules.lines().filter_map(|line| Some(resolve(&root.join(line.trim().strip_prefix("path = ")?))));
    let mut candidates: Vec<_> = submodules.filter(|folder| folder.starts_with(root)).collect();
    let mut level = vec![root.to_owned()];
    for _ in 0..NESTING {
        let entries = level.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        let folders =
            entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()) && entry.file_name() != ".git");
        level = folders.take(MAX_FOLDERS_SEARCHED).map(|entry| entry.path()).collect();
        candidates.extend_from_slice(&level);
    }
    candidates.retain(|folder| folder.join(".git").exists());
    candidates
}
