//! Puts saved states back on the disk, never through a link, and each file whole or not at all.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::plan::Reversal;
use super::record::State;
use super::store::Store;
use crate::store::private_options;
use crate::t;
use crate::workspace::folders::is_cache;
use crate::workspace::platform::{self, FileKind};

/// Always the same name, so that the next undo clears away what a killed one left.
const DRAFT: &str = ".codelite-undo.tmp";
const OWNER_MAY_CHANGE: u32 = 0o700;

pub struct Rebuilder<'a> {
    store: &'a Store,
    /// Folders known to be real and writable.
    entered: HashSet<PathBuf>,
    /// Set last, since a read-only folder could not be filled.
    folder_modes: BTreeMap<PathBuf, u32>,
}

impl<'a> Rebuilder<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, entered: HashSet::new(), folder_modes: BTreeMap::new() }
    }

    /// `reversals` are sorted by path. Gives a result for each.
    pub fn carry_out(mut self, reversals: &[&Reversal]) -> Vec<io::Result<()>> {
        let mut results: Vec<_> = reversals.iter().rev().map(|reversal| self.clear(reversal)).collect();
        results.reverse();
        for (reversal, result) in reversals.iter().zip(&mut results) {
            if result.is_ok() {
                *result = self.place(reversal);
            }
        }
        for (folder, mode) in self.folder_modes.iter().rev() {
            if let Err(error) = platform::set_mode(&self.store.layout.absolute(folder), *mode)
                && let Ok(index) = reversals.binary_search_by(|reversal| reversal.path.cmp(folder))
            {
                results[index] = Err(error);
            }
        }
        results
    }

    /// Removes what a rename cannot replace.
    fn clear(&mut self, Reversal { path, present, wanted, .. }: &Reversal) -> io::Result<()> {
        if *present == State::Absent {
            return Ok(());
        }
        self.enter(path.parent())?;
        let absolute = self.store.layout.absolute(path);
        match (platform::stat(&absolute)?.kind == FileKind::Folder, wanted) {
            (true, State::Folder { .. }) | (false, State::File { .. } | State::Link { .. }) => Ok(()),
            (false, _) => fs::remove_file(absolute),
            (true, _) => {
                self.enter(Some(path))?;
                self.remove_lone_caches(path)?;
                fs::remove_dir(absolute)?;
                self.entered.remove(path);
                self.folder_modes.remove(path);
                Ok(())
            }
        }
    }

    /// A `__pycache__` would keep its folder, which Python would go on importing.
    fn remove_lone_caches(&self, folder: &Path) -> io::Result<()> {
        let entries = self.store.layout.absolute(folder).read_dir()?.collect::<io::Result<Vec<_>>>()?;
        let is_disposable = |entry: &fs::DirEntry| {
            let path = folder.join(entry.file_name());
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            is_folder && is_cache(&path) && !self.store.ledger.known(&path).state.is_folder()
        };
        if entries.iter().all(is_disposable) {
            entries.iter().try_for_each(|cache| fs::remove_dir_all(cache.path()))?;
        }
        Ok(())
    }

    fn place(&mut self, Reversal { path, present, wanted, .. }: &Reversal) -> io::Result<()> {
        let absolute = self.store.layout.absolute(path);
        match *wanted {
            State::Absent | State::Unsaved { .. } => Ok(()),
            State::Folder { mode } => {
                self.enter(path.parent())?;
                self.enter(Some(path))?;
                self.folder_modes.insert(path.clone(), mode);
                platform::set_mode(&absolute, mode | OWNER_MAY_CHANGE)
            }
            State::File { content, mode } if matches!(present, State::File { content: same, .. } if *same == content) => {
                platform::set_mode(&absolute, mode)
            }
            State::File { content, mode } => self.replace(path, |store, draft| {
                store.copy(content, &mut private_options().write(true).create_new(true).open(draft)?)?;
                platform::set_mode(draft, mode)
            }),
            State::Link { target } => self.replace(path, |store, draft| {
                platform::symlink(platform::path_from_bytes(&store.read(target)?), draft)
            }),
        }
    }

    fn replace(&mut self, path: &Path, make: impl FnOnce(&Store, &Path) -> io::Result<()>) -> io::Result<()> {
        self.enter(path.parent())?;
        let absolute = self.store.layout.absolute(path);
        let draft = absolute.with_file_name(DRAFT);
        make(self.store, &draft).and_then(|()| fs::rename(&draft, absolute)).inspect_err(|_| {
            let _ = fs::remove_file(&draft);
        })
    }

    /// Makes sure that `folder` and each one above it is a real folder, and that we can write in it.
    fn enter(&mut self, folder: Option<&Path>) -> io::Result<()> {
        let Some(folder) = folder.filter(|folder| !self.entered.contains(*folder)) else { return Ok(()) };
        for above in folder.ancestors().collect::<Vec<_>>().into_iter().rev() {
            let absolute = self.store.layout.absolute(above);
            match platform::stat(&absolute) {
                Err(error) if error.kind() == ErrorKind::NotFound => fs::create_dir(&absolute)?,
                Err(error) => return Err(error),
                Ok(stat) if stat.kind != FileKind::Folder => {
                    return Err(io::Error::other(t!("undo.not_a_folder", path = above.display())));
                }
                Ok(stat) if above == folder && stat.mode & OWNER_MAY_CHANGE != OWNER_MAY_CHANGE => {
                    platform::set_mode(&absolute, stat.mode | OWNER_MAY_CHANGE)?;
                    self.folder_modes.entry(above.into()).or_insert(stat.mode);
                }
                Ok(_) => {}
            }
        }
        let _ = fs::remove_file(self.store.layout.absolute(folder).join(DRAFT));
        self.entered.insert(folder.into());
        Ok(())
    }
}
