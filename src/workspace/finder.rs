//! Finds the entries of one kind anywhere among a workspace's sources. A later search reads only changed folders.

use std::collections::{HashMap, VecDeque};
use std::fs::DirEntry;
use std::path::PathBuf;

use super::folders::{is_regenerated, is_version_control};
use super::platform::{self, Stamp, UNSETTLED};

pub struct Finder {
    wanted: fn(&DirEntry) -> bool,
    /// The folders nearest the top are the ones that count.
    max_folders: usize,
    roots: Vec<Folder>,
    /// Not entered from above. A root inside another one is searched once.
    skipped: Vec<PathBuf>,
}

struct Folder {
    path: PathBuf,
    stamp: Stamp,
    found: Vec<PathBuf>,
    subfolders: Vec<Folder>,
}

impl Finder {
    pub fn new(roots: &[PathBuf], skipped: &[PathBuf], max_folders: usize, wanted: fn(&DirEntry) -> bool) -> Self {
        let skipped = [roots, skipped].concat();
        Self { wanted, max_folders, roots: roots.iter().cloned().map(Folder::unread).collect(), skipped }
    }

    /// For each `.git`. Checkpoints leave them out, so the sandbox has to guard them.
    pub fn for_repositories(roots: &[PathBuf], skipped: &[PathBuf]) -> Self {
        Self::new(roots, skipped, 300_000, |entry| entry.file_name() == ".git")
    }

    pub fn search(&mut self) -> Vec<PathBuf> {
        let (now, mut found) = (platform::now(), Vec::new());
        let mut pending: VecDeque<_> = self.roots.iter_mut().collect();
        for _ in 0..self.max_folders {
            let Some(folder) = pending.pop_front() else { break };
            let Ok(stat) = platform::stat(&folder.path) else { continue };
            if !stat.matches(folder.stamp, now) {
                folder.stamp = stat.stamp(now);
                folder.read(self.wanted, &self.skipped);
            }
            found.extend_from_slice(&folder.found);
            pending.extend(&mut folder.subfolders);
        }
        found
    }
}

impl Folder {
    fn unread(path: PathBuf) -> Self {
        Self { path, stamp: UNSETTLED, found: Vec::new(), subfolders: Vec::new() }
    }

    fn read(&mut self, wanted: fn(&DirEntry) -> bool, skipped: &[PathBuf]) {
        let mut earlier: HashMap<_, _> = self.subfolders.drain(..).map(|inner| (inner.path.clone(), inner)).collect();
        self.found.clear();
        for entry in self.path.read_dir().into_iter().flatten().flatten() {
            self.found.extend(wanted(&entry).then(|| entry.path()));
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) && !is_version_control(&entry.file_name()) {
                let path = entry.path();
                // A marker dropped into a folder of sources must not hide what is in it.
                let known = earlier.remove(&path);
                let new = || (!skipped.contains(&path) && !is_regenerated(&path)).then(|| Self::unread(path));
                self.subfolders.extend(known.or_else(new));
            }
        }
    }
}
