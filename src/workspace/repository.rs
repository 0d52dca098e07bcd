//! Where git keeps the data of a working folder.

use std::fs;
use std::path::{Path, PathBuf};

use super::paths::real;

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
            Some(real(&file.parent()?.join(content.strip_prefix(prefix)?.trim())))
        };
        let own = pointed_to(&entry, "gitdir:").unwrap_or_else(|| real(&entry));
        let common = pointed_to(&own.join("commondir"), "");
        // A pointer must not be able to open just any folder to the sandbox.
        let folders = [own].into_iter().chain(common).filter(|folder| folder.join("HEAD").is_file()).collect();
        Self { entry, folders }
    }

    /// The one that `folder` lies in.
    pub fn around(folder: &Path) -> Option<Self> {
        folder.ancestors().find(|above| above.join(".git").exists()).map(Self::at)
    }

    pub fn working_folder(&self) -> &Path {
        self.entry.parent().unwrap_or(&self.entry)
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.folders.iter().chain((!self.entry.is_symlink()).then_some(&self.entry))
    }
}
