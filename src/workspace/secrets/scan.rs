//! Keeps track of the secret files in a workspace. After the first look it lists only folders that have changed.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::is_secret_file;
use crate::workspace::checkpoint::is_regenerated;

/// The folders nearest the top are the ones that count.
const MAX_FOLDERS: usize = 50_000;
/// What changed this recently may change again within the same tick of the file system's clock.
const SETTLING: Duration = Duration::from_secs(2);

pub struct Scan {
    /// Each with the time of its last change when it was read, if that can be relied on.
    folders: Vec<(PathBuf, Option<SystemTime>)>,
    known: HashSet<PathBuf>,
    files: HashMap<PathBuf, Option<SystemTime>>,
}

/// Whether `path` needs reading again. Updates `seen`.
fn has_changed(path: &Path, seen: &mut Option<SystemTime>) -> bool {
    let Ok(modified) = path.metadata().and_then(|metadata| metadata.modified()) else { return false };
    let changed = *seen != Some(modified);
    *seen = Some(modified).filter(|time| !changed || !time.elapsed().is_ok_and(|age| age < SETTLING));
    changed
}

impl Scan {
    pub fn new(roots: &[PathBuf]) -> Self {
        let folders = roots.iter().map(|root| (root.clone(), None)).collect();
        Self { folders, known: roots.iter().cloned().collect(), files: HashMap::new() }
    }

    /// The secret files that are new or may have changed since the last call.
    pub fn changed_files(&mut self) -> Vec<PathBuf> {
        let mut next = 0;
        while let Some((folder, seen)) = self.folders.get_mut(next) {
            next += 1;
            if has_changed(folder, seen) {
                folder.read_dir().into_iter().flatten().flatten().for_each(|entry| self.note(&entry));
            }
        }
        self.files.iter_mut().filter_map(|(file, seen)| has_changed(file, seen).then(|| file.clone())).collect()
    }

    fn note(&mut self, entry: &std::fs::DirEntry) {
        let path = entry.path();
        if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            if is_secret_file(&path) {
                self.files.entry(path).or_default();
            }
        } else if self.folders.len() < MAX_FOLDERS
            && !path.ends_with(".git")
            && self.known.insert(path.clone())
            && !is_regenerated(&path)
        {
            self.folders.push((path, None));
        }
    }
}
