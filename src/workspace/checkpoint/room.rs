//! Keeps the stores of all projects together under their cap.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::layout::STORE_FOLDER;
use super::ledger::stretches;
use super::record::{ContentId, Kind, StepId};
use super::store::{LOCK_FILE, Store};
use super::{journal, lease, packs};
use crate::t;
use crate::text::byte_size;

/// Turns and undos that are remembered for one project.
const KEPT_TURNS: usize = 200;
/// The journal is rewritten once it has this many records more than twice what it needs.
const SPARE_RECORDS: usize = 20_000;

impl Store {
    /// Makes sure that `incoming` more bytes fit. Nothing may be waiting for a commit.
    pub fn make_room(&mut self, incoming: u64) -> Result<()> {
        let cap = self.layout.limits.store_bytes;
        let seen: usize = self.ledger.listings.values().map(|listing| listing.entries.len()).sum();
        if self.journal.records > 2 * (seen + self.ledger.contents.len() + self.ledger.changes.len()) + SPARE_RECORDS {
            self.compact(cap)?;
        }
        if incoming < self.allowance {
            return Ok(());
        }
        // Measuring costs a look at every project, so each instance takes a small share at a time.
        let share = cap / 128;
        let room = cap.saturating_sub(incoming + 4 * share);
        let mut others = other_stores(&self.layout.store);
        let mut elsewhere: u64 = others.iter().map(|folder| size(folder)).sum();
        if size(&self.layout.store) + elsewhere > room {
            // One busy project should use up its own old versions before it takes everything from the others.
            self.compact(cap / 2)?;
        }
        let own = size(&self.layout.store);
        others.sort_by_cached_key(|folder| folder.join(journal::FILE_NAME).metadata().and_then(|m| m.modified()).ok());
        for folder in others {
            if own + elsewhere > room {
                elsewhere = elsewhere.saturating_sub(evict(&folder).unwrap_or(0));
            }
        }
        if own + elsewhere > room {
            self.compact(room.saturating_sub(elsewhere + 4 * share))?;
            ensure!(size(&self.layout.store) + elsewhere <= room, t!("undo.store_full", limit = byte_size(cap)));
        }
        self.allowance = incoming + share;
        Ok(())
    }

    /// Keeps the present state of the workspace, and as much of the newest history as fits in `budget`.
    fn compact(&mut self, budget: u64) -> io::Result<()> {
        let turns = self.turns_newest_first();
        let forgotten: HashSet<_> = turns.iter().skip(KEPT_TURNS).flatten().collect();
        let ledger = &mut self.ledger;
        ledger.steps.retain(|id, _| !forgotten.contains(id) || ledger.open.contains_key(id));
        ledger.changes.retain(|change| ledger.steps.contains_key(&change.step));
        ledger.undone.retain(|id| ledger.steps.contains_key(id));

        let len = |content: &ContentId| ledger.contents.get(content).map_or(0, |location| u64::from(location.len));
        let present = ledger.listings.values().flat_map(|listing| listing.entries.values());
        let mut kept: HashSet<_> = present.filter_map(|known| known.state.content()).collect();
        let mut used: u64 = kept.iter().map(len).sum();
        for steps in turns.iter().take(KEPT_TURNS) {
            // Versions from the middle of a turn are never restored, and its results are only needed for a diff.
            let history = ledger.history(steps);
            let (before, after): (Vec<_>, Vec<_>) = history.values().flat_map(|changes| stretches(changes)).unzip();
            for content in before.into_iter().chain(after).filter_map(|state| state.content()) {
                if used + len(&content) <= budget && kept.insert(content) {
                    used += len(&content);
                }
            }
        }
        ledger.contents.retain(|content, _| kept.contains(content));
        self.journal.rewrite(&self.layout.store, ledger)?;
        self.repack()
    }

    fn turns_newest_first(&self) -> Vec<Vec<StepId>> {
        let mut turns = BTreeMap::<_, Vec<_>>::new();
        for (id, step) in &self.ledger.steps {
            turns.entry((&step.turn, matches!(step.kind, Kind::Undo(_)).then_some(id))).or_default().push(*id);
        }
        let mut turns: Vec<_> = turns.into_values().collect();
        turns.sort_by(|a, b| b.last().cmp(&a.last()));
        turns
    }

    /// Empties the packs that hold unused bytes, one at a time, so that it needs little space itself.
    fn repack(&mut self) -> io::Result<()> {
        let folder = self.layout.store.clone();
        let sizes = packs::sizes(&folder)?;
        self.ledger.last_pack = sizes.last_key_value().map_or(0, |(pack, _)| pack + 1);
        for (pack, size) in sizes {
            let contents = self.ledger.contents.iter().filter(|(_, location)| location.pack == pack);
            let mut used: Vec<_> = contents.map(|(content, location)| (*content, *location)).collect();
            if used.iter().map(|(_, location)| u64::from(location.len)).sum::<u64>() == size {
                continue;
            }
            used.sort_by_key(|(_, location)| location.offset);
            for (content, location) in used {
                self.ledger.contents.remove(&content);
                self.save(packs::open(&folder, location)?)?;
            }
            self.commit(true)?;
            std::fs::remove_file(packs::path(&folder, pack))?;
        }
        self.ledger.unsettle_lost_files();
        Ok(())
    }
}

fn other_stores(own: &Path) -> Vec<PathBuf> {
    let projects = own.ancestors().nth(2).map(entries).unwrap_or_default();
    projects.into_iter().map(|project| project.join(STORE_FOLDER)).filter(|store| store != own).collect()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn size(store: &Path) -> u64 {
    entries(store).iter().filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
}

/// Empties another project's store, unless a command is running there. Gives the bytes freed.
fn evict(store: &Path) -> io::Result<u64> {
    let lock = File::options().write(true).open(store.join(LOCK_FILE))?;
    lock.try_lock()?;
    if entries(store).iter().any(|file| lease::is_held(file)) {
        return Ok(0);
    }
    let freed = size(store);
    // The journal goes first: packs without it are merely unused.
    let _ = std::fs::remove_file(store.join(journal::FILE_NAME));
    entries(store).iter().filter(|file| !file.ends_with(LOCK_FILE)).try_for_each(std::fs::remove_file)?;
    Ok(freed)
}
