//! Finds the `.git` entries of a workspace. Checkpoints leave them out, so the sandbox has to guard each one.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::layout::{Layout, is_regenerated};
use super::platform;
use super::record::{Stamp, UNSETTLED};

const MAX_FOLDERS: usize = 300_000;

/// A later search reads only the folders that have changed.
#[derive(Default)]
pub struct RepositoryFinder(HashMap<PathBuf, Folder>);

struct Folder {
    stamp: Stamp,
    has_git: bool,
    subfolders: Vec<PathBuf>,
}

impl RepositoryFinder {
    /// The folders that hold a `.git`, at any depth below `roots`, outside `skipped` and what a build regenerates.
    pub fn search(&mut self, roots: &[PathBuf], skipped: &[PathBuf]) -> Vec<PathBuf> {
        let now = platform::nanoseconds(SystemTime::now());
        let mut earlier = std::mem::take(&mut self.0);
        let (mut pending, mut found) = (VecDeque::from(roots.to_vec()), Vec::new());
        while let Some(path) = pending.pop_front().filter(|_| self.0.len() < MAX_FOLDERS) {
            let stamp = match platform::stat(&path) {
                Ok(stat) if !skipped.contains(&path) && !self.0.contains_key(&path) => stat.stamp(now),
                _ => continue,
            };
            let unchanged = earlier.remove(&path).filter(|folder| folder.stamp == stamp && stamp != UNSETTLED);
            let folder = unchanged.unwrap_or_else(|| read(&path, stamp, &earlier));
            pending.extend(folder.subfolders.iter().cloned());
            found.extend((folder.has_git && !roots.contains(&path)).then(|| path.clone()));
            self.0.insert(path, folder);
        }
        found
    }
}

fn read(path: &Path, stamp: Stamp, earlier: &HashMap<PathBuf, Folder>) -> Folder {
    let mut folder = Folder { stamp, has_git: false, subfolders: Vec::new() };
    for entry in path.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        folder.has_git |= name == ".git";
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) && !Layout::is_version_control(&name) {
            // A marker dropped into a folder of sources must not hide the repositories in it.
            let inner = Some(entry.path()).filter(|inner| earlier.contains_key(inner) || !is_regenerated(inner));
            folder.subfolders.extend(inner);
        }
    }
    folder
}
