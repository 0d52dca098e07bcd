//! Saves what a scan found, and books each change to the step that made it.

use std::collections::HashSet;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::lease::{self, Lease};
use super::record::{Change, Doubt, Kind, Known, Record, State, Step, StepId, StoredPath, Why};
use super::scan::{Finding, Found, Scan, Scanner};
use super::store::Store;
use crate::t;
use crate::text::byte_size;
use crate::workspace::folders::is_cache;
use crate::workspace::platform::{self, FileKind, Stat, UNSETTLED};

/// With more files left out than this, a checkpoint is not worth the name.
const MAX_LEFT_OUT: usize = 500;

/// An open step, as a scan sees it.
struct Claim {
    id: StepId,
    step: Step,
    lapsed_at: Option<i64>,
}

impl Store {
    /// Brings the ledger up to date with all that is under `roots`. Gives the paths that undo does not cover.
    /// Where several commands are running, changes go to `own`.
    pub fn capture_folders(&mut self, roots: &[PathBuf], own: Option<StepId>) -> Result<Vec<PathBuf>> {
        let limits = self.layout.limits;
        let scanner = Scanner::new(&self.layout, &self.ledger);
        let (scan, now) = (scanner.folders(roots), scanner.now);
        let (left_out, incoming) = self.choose(&scan);
        let verdict = |overflowed: bool| {
            ensure!(!overflowed, t!("undo.too_many", limit = limits.files));
            ensure!(left_out.len() <= MAX_LEFT_OUT, t!("undo.too_much", limit = byte_size(limits.checkpoint_bytes)));
            Ok(())
        };
        let verdict = verdict(scan.overflowed);
        // What a running command has done is booked in any case: that is when undo is needed most.
        if self.ledger.open.is_empty() && verdict.is_err() {
            return verdict.map(|()| Vec::new());
        }
        self.make_room(incoming)?;
        let gaps = self.book(scan, &left_out, now, &self.claims(own))?;
        self.reloaded = false;
        self.commit(false)?;
        if own.is_some() { Ok(gaps) } else { verdict.map(|()| gaps) }
    }

    pub fn capture_paths(&mut self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        self.capture_paths_for(paths, &self.claims(None))
    }

    /// For what undo itself has written.
    pub fn capture_unclaimed(&mut self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        self.capture_paths_for(paths, &[])
    }

    fn capture_paths_for(&mut self, paths: &[PathBuf], claims: &[Claim]) -> Result<Vec<PathBuf>> {
        let scanner = Scanner::new(&self.layout, &self.ledger);
        let (scan, now) = (scanner.paths(paths), scanner.now);
        let (left_out, incoming) = self.choose(&scan);
        self.make_room(incoming)?;
        let gaps = self.book(scan, &left_out, now, claims)?;
        self.commit(false)?;
        Ok(gaps)
    }

    pub fn open_step(&mut self, turn: &str, kind: Kind, paths: Vec<PathBuf>) -> io::Result<Lease> {
        let id = self.ledger.next_step();
        // A job may run for hours, and its changes are in doubt anyway.
        let lease = Lease::take(&self.layout.store, id, kind != Kind::Job)?;
        self.record(Record::Opened(
            id,
            Step { turn: turn.into(), kind, paths: paths.into_iter().map(StoredPath).collect() },
        ));
        self.commit(false)?;
        Ok(lease)
    }

    /// Books what the step has changed so far.
    pub fn capture_step(&mut self, id: StepId) -> Result<()> {
        let Some(step) = self.ledger.steps.get(&id) else { return Ok(()) };
        let paths: Vec<_> = step.paths.iter().map(|path| path.0.clone()).collect();
        match step.kind {
            Kind::Edit => self.capture_paths(&paths)?,
            _ => self.capture_folders(&paths, Some(id))?,
        };
        Ok(())
    }

    pub fn close_step(&mut self, id: StepId) -> Result<()> {
        self.capture_step(id)?;
        self.record(Record::Closed(id));
        self.commit(false)?;
        let _ = std::fs::remove_file(lease::path(&self.layout.store, id));
        Ok(())
    }

    /// Finishes the steps of instances that were killed, or whose disk was full when the step ended.
    pub fn recover(&mut self) -> Result<()> {
        let lapsed = self.claims(None).into_iter().filter(|claim| claim.lapsed_at.is_some());
        lapsed.into_iter().try_for_each(|claim| self.close_step(claim.id))
    }

    /// The narrowest claim comes first.
    fn claims(&self, own: Option<StepId>) -> Vec<Claim> {
        let claim = |&id| Claim {
            id,
            step: self.ledger.steps[&id].clone(),
            lapsed_at: lease::lapsed_at(&self.layout.store, id),
        };
        let mut claims: Vec<_> = self.ledger.open.keys().map(claim).collect();
        claims
            .sort_by_key(|claim| (claim.step.kind != Kind::Edit, claim.step.kind == Kind::Job, Some(claim.id) != own));
        claims
    }

    /// Which findings do not fit in a checkpoint, and the size of the rest. The largest new files are left out.
    fn choose(&self, scan: &Scan) -> (HashSet<usize>, u64) {
        let limits = self.layout.limits;
        let size = |(index, finding): (usize, &Finding)| match finding.found {
            Found::Unread(stat) => Some((index, stat.size)),
            Found::State(_) => None,
        };
        let mut unread: Vec<_> = scan.findings.iter().enumerate().filter_map(size).collect();
        let room = limits.checkpoint_bytes.saturating_sub(scan.saved_bytes);
        if unread.iter().map(|(_, size)| size).sum::<u64>() > room {
            let is_new = |index: usize| self.ledger.known(&scan.findings[index].path).state.content().is_none();
            unread.sort_by_cached_key(|&(index, size)| (is_new(index), size));
        }
        let (mut left_out, mut incoming) = (HashSet::new(), 0);
        for (index, size) in unread {
            if size > limits.file_bytes || incoming + size > room {
                left_out.insert(index);
            } else {
                incoming += size;
            }
        }
        (left_out, incoming)
    }

    fn book(&mut self, scan: Scan, left_out: &HashSet<usize>, now: i64, claims: &[Claim]) -> io::Result<Vec<PathBuf>> {
        let mut gaps = scan.closed;
        for (index, finding) in scan.findings.into_iter().enumerate() {
            let before = self.ledger.known(&finding.path);
            let after = match &finding.found {
                Found::State(state) => Known { state: *state, stamp: UNSETTLED },
                Found::Unread(stat) => self.read_in(&finding.path, stat, left_out.contains(&index), now)?,
            };
            if after.state.is_gap() {
                gaps.push(finding.path.clone());
            }
            if is_news(before.state, after.state, &finding)
                && let Some(claim) = claims.iter().find(|claim| self.is_claimed(claim, &finding))
            {
                let doubt = self.doubt(claim, &finding.path);
                let (before, after) = (before.state, after.state);
                self.record(Record::Changed(Change {
                    step: claim.id,
                    path: finding.path.clone(),
                    before,
                    after,
                    doubt,
                }));
            }
            if after != before {
                self.record(Record::Seen(finding.path, after));
            }
        }
        for (folder, stamp) in scan.listed {
            // An entry that could not even be examined is in no listing, so its folder must be read again.
            let complete =
                !gaps.iter().any(|gap| gap.parent() == Some(&folder) && self.ledger.known(gap).state == State::Absent);
            self.ledger
                .listings
                .entry(folder)
                .and_modify(|listing| listing.stamp = if complete { stamp } else { UNSETTLED });
        }
        Ok(gaps)
    }

    fn read_in(&mut self, path: &Path, stat: &Stat, too_large: bool, now: i64) -> io::Result<Known> {
        let unsaved = |why| Known { state: State::Unsaved { why, version: stat.version() | 1 }, stamp: UNSETTLED };
        if too_large {
            return Ok(unsaved(Why::TooLarge));
        }
        let path = self.layout.absolute(path);
        let saved = if stat.kind == FileKind::Link {
            path.read_link().map(|target| self.save(target.as_os_str().as_encoded_bytes()))
        } else {
            // A file that grows meanwhile gets a new stamp, so the next scan reads the rest.
            platform::open_file(&path).map(|file| self.save(file.take(stat.size)))
        };
        let state = match saved {
            Ok(saved) => match saved? {
                Some(target) if stat.kind == FileKind::Link => State::Link { target },
                Some(content) => State::File { content, mode: stat.mode },
                None => return Ok(unsaved(Why::Unreadable)),
            },
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Known::default()),
            Err(_) => return Ok(unsaved(Why::Unreadable)),
        };
        Ok(Known { state, stamp: stat.stamp(now) })
    }

    fn is_claimed(&self, claim: &Claim, finding: &Finding) -> bool {
        claim.step.paths.iter().any(|StoredPath(claimed)| match claim.step.kind {
            Kind::Edit => *claimed == finding.path,
            _ => !finding.unwatched && self.layout.is_under(&finding.path, claimed),
        })
    }

    fn doubt(&self, claim: &Claim, path: &Path) -> Option<Doubt> {
        if claim.step.kind == Kind::Job {
            return Some(Doubt::DuringJob);
        }
        // A deletion leaves no time behind. It counts as the step's, since bringing a file back harms nothing.
        let lapsed_at = claim.lapsed_at?;
        (platform::stat(&self.layout.absolute(path)).ok()?.changed > lapsed_at).then_some(Doubt::AfterKill)
    }
}

/// Whether the difference is a change that someone made, and one that the user would want to hear of.
fn is_news(before: State, after: State, finding: &Finding) -> bool {
    match (before, after, &finding.found) {
        (State::Unsaved { version, .. }, _, Found::Unread(stat)) => version != stat.version() | 1,
        (State::Absent, State::Unsaved { why: Why::Skipped | Why::Special, .. }, _) => false,
        (State::Unsaved { why: Why::Skipped, .. }, State::Absent, _) => !is_cache(&finding.path),
        // The same folder, which is watched from now on, or no longer.
        (State::Folder { .. }, State::Unsaved { version: 0, why }, _)
        | (State::Unsaved { version: 0, why }, State::Folder { .. }, _) => why == Why::Special,
        _ => before != after,
    }
}
