//! What the assistant changed, kept so that it can be taken back. Every method but `new` blocks.

mod capture;
mod diff;
mod journal;
mod layout;
mod lease;
mod ledger;
mod packs;
mod plan;

mod rebuild;
mod record;

mod restore;
mod room;
mod scan;
mod store;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;

use self::layout::Layout;

use self::lease::Lease;
use self::record::{Kind, State, StepId};

use self::store::Store;
use crate::config::Settings;
use crate::protocol::{ChangeKind, FileChange};
use crate::t;

/// How long a scan stands in for the one that `begin` would make. Any longer, and a file saved in between would
/// look like the command's work.
const STILL_FRESH: Duration = Duration::from_millis(5);
/// How long a scan is good for saying what could be restored.
const STILL_TELLING: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub file_bytes: u64,
    pub files: usize,
    pub checkpoint_bytes: u64,
    /// For all projects together.
    pub store_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { file_bytes: 100_000_000, files: 300_000, checkpoint_bytes: 1_000_000_000, store_bytes: 4_000_000_000 }
    }
}

/// What undo could restore if something changed now.
#[derive(Debug, Clone)]
pub enum Cover {
    /// Everything but these absolute paths, `.git`, and folders that a build regenerates.
    AllBut(Vec<PathBuf>),
    /// No checkpoint can be made, for this translated reason.
    Nothing(String),
}

/// Where a change can happen.
#[derive(Debug, Clone, Copy)]
pub enum Scope<'a> {
    /// A command.
    Workspace,
    /// An edit of this absolute path, which may create the folders above it and may lie outside the workspace.
    File(&'a Path),
}

pub enum Target<'a> {
    /// The newest turn in this folder that changed files and is not undone.
    LastTurn,
    /// These turns, oldest first.
    Turns(&'a [String]),
    /// Takes back the newest undo.
    Redo,
}

pub struct RestorePlan {
    /// Empty when every file is already as it was; restoring then only marks the turn as undone.
    pub items: Vec<RestoreItem>,
    pub is_redo: bool,
    /// The oldest turn that it takes back; empty for a redo.
    pub turn: String,
    steps: Vec<StepId>,
    reversals: Vec<plan::Reversal>,
}

#[derive(Debug)]
pub struct RestoreItem {
    /// Relative to the workspace root where it is inside.
    pub path: String,
    /// What restoring does to the path.
    pub action: ChangeKind,
    /// The user may change this before the plan is carried out.
    pub selected: bool,
    /// Why it is not selected by default, translated.
    pub caution: Option<String>,
}

#[derive(Debug, Default)]
pub struct RestoreReport {
    pub is_redo: bool,
    pub restored: Vec<FileChange>,
    /// Paths left as they are, each with a translated reason.
    pub kept: Vec<(String, String)>,
    pub failed: Vec<(String, String)>,
}

pub struct Checkpoints(Mutex<Inner>);

struct Inner {
    store: Store,
    /// The step between `begin` and `end`.
    running: Option<Lease>,
    jobs: Option<(String, Lease)>,
    last_scan: Option<LastScan>,
}

struct LastScan {
    ended: Instant,
    took: Duration,
    cover: Cover,
}

impl Checkpoints {
    /// Does no I/O.
    pub fn new(settings: &Settings) -> Self {
        Self::with_limits(settings, Limits::default())
    }

    pub fn with_limits(settings: &Settings, limits: Limits) -> Self {
        let store = Store::new(Layout::new(settings, limits));
        Self(Mutex::new(Inner { store, running: None, jobs: None, last_scan: None }))
    }

    /// Saves the present content of `scope`. It records no change, so it also serves to warm the store up.
    pub fn cover(&self, scope: Scope) -> Cover {
        self.inner().cover(scope, Duration::ZERO)
    }

    /// Like `cover`, and what changes from now until `end` belongs to `turn`, even if we are killed meanwhile.
    /// Straight after a `cover` it does not scan again. Callers never overlap two of these.
    pub fn begin(&self, turn: &str, scope: Scope) -> Cover {
        let mut inner = self.inner();
        inner.running = None;
        let cover = inner.cover(scope, STILL_FRESH);
        inner.last_scan.take_if(|scan| matches!(scan.cover, Cover::AllBut(_)));
        if matches!(cover, Cover::Nothing(_)) {
            return cover;
        }
        match inner.transact(|store| open_step(store, turn, scope)) {
            Ok(lease) => {
                inner.running = Some(lease);
                cover
            }
            Err(error) => Cover::Nothing(error.to_string()),
        }
    }

    /// After an error the step stays open in the store, and the next call that can write finishes it.
    pub fn end(&self) -> Result<Vec<FileChange>> {
        let mut inner = self.inner();
        let Some(lease) = inner.running.take() else { return Ok(Vec::new()) };
        inner.last_scan = None;
        inner.transact(|store| store.close_step(lease.step).map(|()| store.changes_of(lease.step)))
    }

    /// While a background job runs, changes outside `begin` and `end` go to `turn` as the job's: undo lists them
    /// and keeps them by default. `None` once the last job has ended.
    pub fn watch_jobs(&self, turn: Option<&str>) {
        if let Err(error) = self.inner().watch_jobs(turn) {
            tracing::warn!("background jobs are not checkpointed: {error}");
        }
    }

    /// Whether undo could bring back this file if a command removed it.
    pub fn can_restore(&self, path: &Path) -> bool {
        let mut inner = self.inner();
        let covered = matches!(inner.cover(Scope::Workspace, STILL_TELLING), Cover::AllBut(_));
        let Store { layout, ledger, .. } = &inner.store;
        let path = layout.relative(path);
        covered
            && !matches!(ledger.known(path).state, State::Absent | State::Unsaved { .. })
            && !ledger.is_unwatched(path)
            && layout.roots().iter().any(|root| layout.is_under(path, root))
    }

    /// `None` when there is nothing to take back.
    pub fn plan(&self, target: Target) -> Result<Option<RestorePlan>> {
        self.inner().transact(|store| store.plan(target))
    }

    pub fn restore(&self, plan: RestorePlan) -> Result<RestoreReport> {
        let mut inner = self.inner();
        inner.last_scan = None;
        inner.transact(|store| store.restore(plan))
    }

    /// A unified diff of what these turns changed and is not undone.
    pub fn diff(&self, turns: &[String]) -> Result<String> {
        self.inner().transact(|store| store.diff(turns))
    }

    fn inner(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Inner {
    fn transact<T>(&mut self, work: impl FnOnce(&mut Store) -> Result<T>) -> Result<T> {
        self.store.transact(|store| store.recover().and_then(|()| work(store)))
    }

    /// A scan of the workspace that ended less than `fresh` ago is not repeated.
    fn cover(&mut self, scope: Scope, fresh: Duration) -> Cover {
        let Scope::File(path) = scope else { return self.cover_workspace(fresh) };
        let gaps = self.transact(|store| store.capture_paths(&[store.layout.relative(path).into()]));
        self.describe(gaps)
    }

    fn cover_workspace(&mut self, fresh: Duration) -> Cover {
        if let Some(LastScan { ended, took, cover }) = &self.last_scan {
            // A refusal that was slow to reach is not worked out again for every command.
            let slow_refusal = matches!(cover, Cover::Nothing(_)) && *took > Duration::from_millis(200);
            if ended.elapsed() < if slow_refusal { *took * 50 } else { fresh } {
                return cover.clone();
            }
        }
        let started = Instant::now();
        let cover = if self.store.layout.is_too_wide() {
            Cover::Nothing(t!("undo.too_wide").into())
        } else {
            let gaps = self.transact(|store| store.capture_folders(&store.layout.roots(), None));
            self.describe(gaps)
        };
        self.last_scan = Some(LastScan { ended: Instant::now(), took: started.elapsed(), cover: cover.clone() });
        cover
    }

    fn describe(&self, gaps: Result<Vec<PathBuf>>) -> Cover {
        match gaps {
            Ok(gaps) => Cover::AllBut(gaps.iter().map(|gap| self.store.layout.absolute(gap)).collect()),
            Err(error) => Cover::Nothing(error.to_string()),
        }
    }

    fn watch_jobs(&mut self, turn: Option<&str>) -> Result<()> {
        if self.jobs.as_ref().map(|(watched, _)| watched.as_str()) == turn {
            return Ok(());
        }
        if let Some((_, lease)) = self.jobs.take() {
            self.transact(|store| store.close_step(lease.step))?;
        }
        if let Some(turn) = turn
            && let Cover::AllBut(_) = self.cover_workspace(STILL_FRESH)
        {
            let lease = self.transact(|store| open_watch(store, turn, Kind::Job))?;
            self.jobs = Some((turn.into(), lease));
        }
        Ok(())
    }
}

fn open_step(store: &mut Store, turn: &str, scope: Scope) -> Result<Lease> {
    let Scope::File(path) = scope else { return open_watch(store, turn, Kind::Command) };
    let path = store.layout.relative(path);
    store.capture_paths(&[path.into()])?;
    let missing_folders = path.ancestors().skip(1).take_while(|folder| !store.layout.absolute(folder).exists());
    let paths = [path].into_iter().chain(missing_folders).map(Into::into).collect();
    Ok(store.open_step(turn, Kind::Edit, paths)?)
}

fn open_watch(store: &mut Store, turn: &str, kind: Kind) -> Result<Lease> {
    let roots = store.layout.roots();
    if store.reloaded {
        // Another instance may have emptied the store since the scan, and then every file would look new.
        store.capture_folders(&roots, None)?;
    }
    Ok(store.open_step(turn, kind, roots)?)
}
