//! What the records of the journal add up to.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::record::{Change, ContentId, Known, Location, Record, State, Step, StepId};
use crate::workspace::platform::{Stamp, UNSETTLED};

#[derive(Default)]
pub struct Ledger {
    pub contents: HashMap<ContentId, Location>,
    pub last_pack: u32,
    /// By folder. It also holds edited files in places that no scan visits.
    pub listings: HashMap<PathBuf, Listing>,
    pub steps: BTreeMap<StepId, Step>,
    /// With whether the step has changed anything yet.
    pub open: BTreeMap<StepId, bool>,
    pub undone: BTreeSet<StepId>,
    /// Oldest first.
    pub changes: Vec<Change>,
}

#[derive(Default)]
pub struct Listing {
    /// While the folder keeps this stamp, it holds exactly these names.
    pub stamp: Stamp,
    pub entries: BTreeMap<Box<OsStr>, Known>,
}

impl Ledger {
    pub fn apply(&mut self, record: Record) {
        match record {
            Record::Stored(content, location) => {
                self.last_pack = self.last_pack.max(location.pack);
                self.contents.insert(content, location);
            }
            Record::Seen(path, known) => self.see(&path, known),
            Record::Opened(id, step) => {
                self.steps.insert(id, step);
                self.open.insert(id, false);
            }
            Record::Changed(change) => {
                self.open.entry(change.step).and_modify(|changed| *changed = true);
                self.changes.push(change);
            }
            Record::Closed(id) => {
                if self.open.remove(&id) == Some(false) {
                    self.steps.remove(&id);
                    self.undone.remove(&id);
                }
            }
            Record::Marked { steps, undone: true } => self.undone.extend(steps),
            Record::Marked { steps, undone: false } => self.undone.retain(|id| !steps.contains(id)),
        }
    }

    fn see(&mut self, path: &Path, known: Known) {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return };
        let listing = match self.listings.get_mut(folder) {
            Some(listing) => listing,
            None if known.state == State::Absent => return,
            None => self.listings.entry(folder.into()).or_default(),
        };
        if known.state == State::Absent {
            listing.entries.remove(name);
            listing.stamp = UNSETTLED;
            if listing.entries.is_empty() {
                self.listings.remove(folder);
            }
        } else {
            listing.entries.insert(name.into(), known);
        }
    }

    /// The shortest run of records that adds up to this ledger.
    pub fn records(&self) -> impl Iterator<Item = Record> {
        let contents = self.contents.iter().map(|(content, location)| Record::Stored(*content, *location));
        let seen = self.listings.iter().flat_map(|(folder, listing)| {
            listing.entries.iter().map(|(name, known)| Record::Seen(folder.join(&**name), *known))
        });
        let opened = self.steps.iter().map(|(id, step)| Record::Opened(*id, step.clone()));
        let changes = self.changes.iter().cloned().map(Record::Changed);
        let closed = self.steps.keys().filter(|id| !self.open.contains_key(id)).copied().map(Record::Closed);
        let marked = Record::Marked { steps: self.undone.iter().copied().collect(), undone: true };
        contents.chain(seen).chain(opened).chain(changes).chain(closed).chain([marked])
    }

    pub fn known(&self, path: &Path) -> Known {
        let find = || self.listings.get(path.parent()?)?.entries.get(path.file_name()?).copied();
        find().unwrap_or_default()
    }

    /// All that is known to be inside `folder`, at any depth.
    pub fn descendants(&self, folder: &Path) -> Vec<PathBuf> {
        let children = |folder: &Path| {
            let names = self.listings.get(folder).into_iter().flat_map(|listing| listing.entries.keys());
            names.map(|name| folder.join(&**name)).collect::<Vec<_>>()
        };
        let mut found = children(folder);
        let mut next = 0;
        while let Some(path) = found.get(next) {
            found.extend(children(path));
            next += 1;
        }
        found
    }

    /// Whether `path` lies in a folder that scans do not enter.
    pub fn is_unwatched(&self, path: &Path) -> bool {
        path.ancestors().skip(1).any(|folder| self.known(folder).state.is_unsaved())
    }

    pub fn has_content_of(&self, state: State) -> bool {
        state.content().is_none_or(|content| self.contents.contains_key(&content))
    }

    /// Makes the next scan read again each file whose saved copy is gone.
    pub fn unsettle_lost_files(&mut self) {
        for known in self.listings.values_mut().flat_map(|listing| listing.entries.values_mut()) {
            if known.state.content().is_some_and(|content| !self.contents.contains_key(&content)) {
                known.stamp = UNSETTLED;
            }
        }
    }

    pub fn next_step(&self) -> StepId {
        self.steps.last_key_value().map_or(1, |(id, _)| id + 1)
    }

    /// What these steps did to each path, oldest first. A folder comes just before what is in it.
    pub fn history(&self, steps: &[StepId]) -> BTreeMap<&Path, Vec<&Change>> {
        let steps: BTreeSet<_> = steps.iter().collect();
        let mut history = BTreeMap::<_, Vec<_>>::new();
        for change in self.changes.iter().filter(|change| steps.contains(&change.step)) {
            history.entry(change.path.as_path()).or_default().push(change);
        }
        history
    }
}

/// Splits one path's history wherever someone else changed it, or may have, between two of its changes.
/// Gives the state before and after each stretch.
pub fn stretches(history: &[&Change]) -> impl DoubleEndedIterator<Item = (State, State)> {
    history
        .chunk_by(|earlier, later| earlier.after == later.before && (earlier.doubt.is_none() || later.doubt.is_some()))
        .map(|stretch| (stretch[0].before, stretch[stretch.len() - 1].after))
}
