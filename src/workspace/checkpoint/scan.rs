//! Compares the disk with the ledger, by `stat` alone. It changes neither.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::layout::Layout;
use super::ledger::{Ledger, Listing};
use super::record::{Known, State, Why};
use crate::workspace::folders::{is_regenerated, is_version_control};
use crate::workspace::platform::{self, FileKind, OpenFolder, Stamp, Stat};

/// A path that is not, or may not be, as the ledger has it.
pub struct Finding {
    pub path: PathBuf,
    pub found: Found,
    /// It lies where nobody was watching, so a difference is not news.
    pub unwatched: bool,
}

pub enum Found {
    State(State),
    /// A file or link that has to be read.
    Unread(Stat),
}

#[derive(Default)]
pub struct Scan {
    pub findings: Vec<Finding>,
    /// Folders whose names were read, with the stamp that spares reading them again.
    pub listed: Vec<(PathBuf, Stamp)>,
    /// Folders that could not be entered this time, and those of version control.
    pub closed: Vec<PathBuf>,
    /// The size of the files that are saved and unchanged.
    pub saved_bytes: u64,
    pub overflowed: bool,
    /// To be visited next, with whether they were unwatched until now.
    folders: Vec<(PathBuf, bool)>,
}

pub struct Scanner<'a> {
    layout: &'a Layout,
    ledger: &'a Ledger,
    pub now: i64,
    entries: AtomicUsize,
}

impl<'a> Scanner<'a> {
    pub fn new(layout: &'a Layout, ledger: &'a Ledger) -> Self {
        Self { layout, ledger, now: platform::now(), entries: AtomicUsize::new(0) }
    }

    /// All that is under `roots`, level by level.
    pub fn folders(&self, roots: &[PathBuf]) -> Scan {
        let mut scan = Scan::default();
        let mut level: Vec<_> = roots.iter().map(|root| (root.clone(), false)).collect();
        while !level.is_empty() {
            let visit = |mut part: Scan, (folder, unwatched): &(PathBuf, bool)| {
                self.visit(folder, *unwatched, &mut part);
                part
            };
            for part in level.par_iter().fold(Scan::default, visit).collect::<Vec<_>>() {
                scan.findings.extend(part.findings);
                scan.listed.extend(part.listed);
                scan.closed.extend(part.closed);
                scan.folders.extend(part.folders);
                scan.saved_bytes += part.saved_bytes;
            }
            level = std::mem::take(&mut scan.folders);
            level.retain(|(folder, _)| !roots.iter().any(|root| root == self.layout.relative(folder)));
        }
        scan.overflowed = self.entries.load(Ordering::Relaxed) > self.layout.limits.files;
        scan
    }

    /// Just these paths and the folders above them. What can be reached only through a link counts as absent.
    pub fn paths(&self, paths: &[PathBuf]) -> Scan {
        let mut scan = Scan::default();
        let mut real_folders = BTreeSet::new();
        let lineage: BTreeSet<_> = paths.iter().flat_map(|path| path.ancestors()).collect();
        for path in lineage {
            let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
                real_folders.insert(path);
                continue;
            };
            let reachable = real_folders.contains(folder);
            let stat =
                if reachable { platform::stat(&self.layout.absolute(path)) } else { Err(ErrorKind::NotFound.into()) };
            if stat.as_ref().is_ok_and(|stat| stat.kind == FileKind::Folder) {
                real_folders.insert(path);
            }
            let known = self.ledger.known(path);
            if known.state.is_unsaved() && real_folders.contains(path) {
                // Only a whole scan can start to watch a folder: it must learn all that is in it at once.
                continue;
            }
            self.compare(folder, name, known, stat, self.ledger.is_unwatched(path), &mut scan);
        }
        scan
    }

    fn visit(&self, folder: &Path, unwatched: bool, scan: &mut Scan) {
        let why = match self.compare_entries(folder, unwatched, scan) {
            Ok(()) => return,
            Err(error) if is_gone(&error) => return self.forget_inside(folder, unwatched, scan),
            Err(error) if error.kind() == ErrorKind::QuotaExceeded => Why::TooLarge,
            Err(_) => Why::Unreadable,
        };
        if self.ledger.listings.contains_key(folder) && !unwatched || folder.file_name().is_none() {
            scan.closed.push(folder.into());
        } else {
            scan.findings.push(Finding { path: folder.into(), found: Found::State(State::unsaved(why)), unwatched });
        }
    }

    fn compare_entries(&self, folder: &Path, unwatched: bool, scan: &mut Scan) -> io::Result<()> {
        let absolute = self.layout.absolute(folder);
        let open = OpenFolder::new(&absolute)?;
        let stat = open.stat(".".as_ref())?;
        let nothing = Listing::default();
        let listing = self.ledger.listings.get(folder).unwrap_or(&nothing);
        self.entries.fetch_add(listing.entries.len(), Ordering::Relaxed);
        if !stat.matches(listing.stamp, self.now) {
            for name in self.new_names(&absolute, listing)? {
                self.compare(folder, &name, Known::default(), open.stat(&name), unwatched, scan);
            }
            scan.listed.push((folder.into(), stat.stamp(self.now)));
        }
        for (name, known) in &listing.entries {
            self.compare(folder, name, *known, open.stat(name), unwatched, scan);
        }
        Ok(())
    }

    fn new_names(&self, folder: &Path, listing: &Listing) -> io::Result<Vec<OsString>> {
        let mut names = Vec::new();
        for entry in folder.read_dir()? {
            let name = entry?.file_name();
            if listing.entries.contains_key(name.as_os_str()) {
                continue;
            }
            // A folder that is already watched goes on being watched, so that undo still covers what it held.
            if self.entries.fetch_add(1, Ordering::Relaxed) >= self.layout.limits.files && listing.entries.is_empty() {
                return Err(ErrorKind::QuotaExceeded.into());
            }
            names.push(name);
        }
        Ok(names)
    }

    fn compare(
        &self,
        folder: &Path,
        name: &OsStr,
        known: Known,
        stat: io::Result<Stat>,
        unwatched: bool,
        scan: &mut Scan,
    ) {
        if let Ok(stat) = &stat
            && known.state.content().is_some()
            && stat.matches(known.stamp, self.now)
        {
            scan.saved_bytes += stat.size;
            return;
        }
        let path = folder.join(name);
        let found = match stat {
            Err(error) if is_gone(&error) => Found::State(State::Absent),
            Err(_) => return scan.closed.push(path),
            Ok(_) if is_version_control(name) => {
                // The sandbox looks after git's data by itself.
                scan.closed.extend((name != ".git").then(|| path.clone()));
                Found::State(State::unsaved(Why::Skipped))
            }
            Ok(stat) => match stat.kind {
                FileKind::File | FileKind::Link => Found::Unread(stat),
                FileKind::Special => Found::State(State::unsaved(Why::Special)),
                FileKind::Folder if self.skips(&path, known) => Found::State(State::unsaved(Why::Skipped)),
                FileKind::Folder => Found::State(State::Folder { mode: stat.mode }),
            },
        };
        let unwatched_inside = unwatched || known.state.is_unsaved();
        match found {
            Found::State(State::Folder { .. }) => {
                // What is inside a folder that took a file's place is new, even if that file was never saved.
                let was_folder = matches!(known.state, State::Unsaved { version: 0, why } if why != Why::Special);
                scan.folders.push((path.clone(), unwatched || was_folder));
            }
            Found::State(state) if state == known.state => {}
            _ => self.forget_inside(&path, unwatched_inside, scan),
        }
        if !matches!(found, Found::State(state) if state == known.state) {
            scan.findings.push(Finding { path, found, unwatched });
        }
    }

    fn skips(&self, folder: &Path, known: Known) -> bool {
        // A marker dropped into a folder of sources must not take away their cover.
        let holds_sources = || known.state.is_folder() && self.ledger.listings.contains_key(folder);
        let absolute = self.layout.absolute(folder);
        self.layout.is_our_data(&absolute) || is_regenerated(&absolute) && !holds_sources()
    }

    fn forget_inside(&self, folder: &Path, unwatched: bool, scan: &mut Scan) {
        let gone = |path| Finding { path, found: Found::State(State::Absent), unwatched };
        scan.findings.extend(self.ledger.descendants(folder).into_iter().map(gone));
    }
}

fn is_gone(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
