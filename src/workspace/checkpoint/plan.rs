//! Works out what taking something back would do to each path.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::ledger::stretches;
use super::record::{Change, Doubt, Kind, State, StepId, Why};
use super::store::Store;
use super::{RestoreItem, RestorePlan, Target};
use crate::protocol::FileChange;
use crate::t;

/// Any order will do for these, which spares reading `.gitignore` after most calls.
const FEW_CHANGES: usize = 5;

/// What is behind one item of a plan, or behind a folder that goes with the items in it.
pub struct Reversal {
    pub path: PathBuf,
    pub present: State,
    pub wanted: State,
    /// The step that last changed it left something other than `present`.
    pub changed_since: bool,
    /// An earlier change stays, because the user's own edit came after it.
    pub partial: bool,
    pub item: Option<usize>,
}

impl Store {
    pub fn plan(&mut self, target: Target) -> Result<Option<RestorePlan>> {
        self.capture_open_steps()?;
        let steps = match target {
            Target::LastTurn => self.last_turn(),
            Target::Turns(turns) => self.steps_of(turns),
            Target::Redo => self.standing_steps().rfind(|id| self.is_undo(*id)).into_iter().collect(),
        };
        let redo = matches!(target, Target::Redo);
        if steps.is_empty() || !redo && !self.has_effect(&steps) {
            return Ok(None);
        }
        let paths: Vec<PathBuf> = self.ledger.history(&steps).into_keys().map(Into::into).collect();
        self.capture_paths(&paths)?;

        let history = self.ledger.history(&steps);
        let mut found = history.iter().filter_map(|(path, changes)| self.reversal(path, changes, redo)).peekable();
        let (mut items, mut reversals) = (Vec::new(), Vec::new());
        while let Some((mut reversal, caution)) = found.next() {
            let Reversal { path, present, wanted, .. } = &reversal;
            if !goes_without_saying(path, *present, *wanted, found.peek().map(|next| next.0.path.as_path())) {
                let FileChange { path, kind } = describe(path, *present, *wanted);
                reversal.item = Some(items.len());
                items.push(RestoreItem {
                    path,
                    action: kind,
                    selected: caution.is_none(),
                    caution: caution.map(Into::into),
                });
            }
            reversals.push(reversal);
        }
        let turn = self.ledger.steps[&steps[0]].turn.clone();
        Ok(Some(RestorePlan { items, is_redo: redo, turn, steps, reversals }))
    }

    pub fn capture_open_steps(&mut self) -> Result<()> {
        self.ledger.open.clone().into_keys().try_for_each(|id| self.capture_step(id))
    }

    /// Oldest first, without those that are undone.
    pub fn standing_steps(&self) -> impl DoubleEndedIterator<Item = StepId> {
        self.ledger.steps.keys().copied().filter(|id| !self.ledger.undone.contains(id))
    }

    pub fn steps_of(&self, turns: &[String]) -> Vec<StepId> {
        self.standing_steps().filter(|id| !self.is_undo(*id) && turns.contains(&self.ledger.steps[id].turn)).collect()
    }

    fn is_undo(&self, step: StepId) -> bool {
        matches!(self.ledger.steps[&step].kind, Kind::Undo(_))
    }

    fn last_turn(&self) -> Vec<StepId> {
        let mut turns: Vec<_> = self.standing_steps().rev().map(|id| &self.ledger.steps[&id].turn).collect();
        turns.dedup();
        let mut candidates = turns.into_iter().map(|turn| self.steps_of(std::slice::from_ref(turn)));
        candidates.find(|steps| self.has_effect(steps)).unwrap_or_default()
    }

    fn has_effect(&self, steps: &[StepId]) -> bool {
        self.ledger
            .history(steps)
            .values()
            .flat_map(|changes| stretches(changes))
            .any(|(before, after)| before != after)
    }

    /// With the reason for leaving the path alone by default, if there is one.
    fn reversal(&self, path: &Path, changes: &[&Change], redo: bool) -> Option<(Reversal, Option<&'static str>)> {
        let (wanted, left) = stretches(changes).rfind(|(before, after)| before != after)?;
        let present = self.ledger.known(path).state;
        if present == wanted {
            return None;
        }
        // Turning a folder into a file takes two moves, and an undo may have been killed between them.
        let half_done = present == State::Absent && wanted.is_folder() != left.is_folder();
        let changed_since = present != left && !half_done;
        let caution = self.obstacle(wanted).or(match changes.last()?.doubt {
            _ if changed_since && redo => Some(t!("undo.changed_since_undo")),
            _ if changed_since => Some(t!("undo.changed_since")),
            Some(Doubt::DuringJob) => Some(t!("undo.during_job")),
            Some(Doubt::AfterKill) => Some(t!("undo.after_kill")),
            None => present.is_unsaved().then(|| t!("undo.one_way")),
        });
        let partial = stretches(changes).find(|(before, after)| before != after)?.0 != wanted;
        Some((Reversal { path: path.into(), present, wanted, changed_since, partial, item: None }, caution))
    }

    /// Why this state cannot be brought back.
    pub fn obstacle(&self, wanted: State) -> Option<&'static str> {
        match wanted {
            State::Unsaved { why: Why::TooLarge, .. } => Some(t!("undo.was_too_large")),
            State::Unsaved { why: Why::Unreadable, .. } => Some(t!("undo.was_unreadable")),
            State::Unsaved { why: Why::Skipped, .. } => Some(t!("undo.was_skipped")),
            State::Unsaved { why: Why::Special, .. } => Some(t!("undo.was_special")),
            _ => (!self.ledger.has_content_of(wanted)).then(|| t!("undo.expired")),
        }
    }

    /// What one step changed, as the tool log shows it: ignored files last.
    pub fn changes_of(&self, step: StepId) -> Vec<FileChange> {
        let history = self.ledger.history(&[step]);
        let net = history.iter().map(|(path, changes)| (*path, changes[0].before, changes[changes.len() - 1].after));
        let mut net = net.filter(|(_, before, after)| before != after).peekable();
        let mut changes = Vec::new();
        while let Some((path, before, after)) = net.next() {
            if !goes_without_saying(path, before, after, net.peek().map(|next| next.0)) {
                changes.push(describe(path, before, after));
            }
        }
        if changes.len() > FEW_CHANGES {
            let is_ignored = self.layout.ignored();
            changes.sort_by_cached_key(|change| is_ignored(Path::new(&change.path)));
        }
        changes
    }
}

/// A folder that comes or goes along with the files listed after it.
fn goes_without_saying(path: &Path, before: State, after: State, next: Option<&Path>) -> bool {
    matches!((before, after), (State::Absent, State::Folder { .. }) | (State::Folder { .. }, State::Absent))
        && next.is_some_and(|next| next.starts_with(path))
}

pub fn describe(path: &Path, before: State, after: State) -> FileChange {
    let is_folder = if after == State::Absent { before.is_folder() } else { after.is_folder() };
    FileChange {
        path: format!("{}{}", path.display(), if is_folder { "/" } else { "" }),
        kind: before.change_to(after),
    }
}
