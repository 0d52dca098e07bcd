//! Carries out a plan. What it will replace is saved and journalled first, so a kill at any point loses nothing.

use std::io::ErrorKind;

use anyhow::Result;

use super::plan::{Reversal, describe};
use super::rebuild::Rebuilder;
use super::record::{Change, Kind, Record, State, Step, StepId};
use super::store::Store;
use super::{RestorePlan, RestoreReport};
use crate::t;

impl Store {
    pub fn restore(&mut self, plan: RestorePlan) -> Result<RestoreReport> {
        let paths: Vec<_> = plan.reversals.iter().map(|reversal| reversal.path.clone()).collect();
        self.capture_paths(&paths)?;
        let mut report = RestoreReport { is_redo: plan.is_redo, ..RestoreReport::default() };
        let chosen = self.choose_reversals(&plan, &mut report);
        let redone = match plan.steps.first().and_then(|id| self.ledger.steps.get(id)) {
            Some(Step { kind: Kind::Undo(steps), .. }) => Some(steps.clone()),
            _ => None,
        };
        match &redone {
            Some(steps) => self.journal_redo(steps, &chosen),
            None => self.journal_undo(&plan.steps, &chosen),
        }
        self.commit(true)?;

        let mut finished = true;
        for (reversal, result) in chosen.iter().zip(Rebuilder::new(self).carry_out(&chosen)) {
            let change = describe(&reversal.path, reversal.present, reversal.wanted);
            match result {
                Ok(()) if reversal.item.is_none() => {}
                Ok(()) => {
                    report.kept.extend(reversal.partial.then(|| (change.path.clone(), t!("undo.partly").into())));
                    report.restored.push(change);
                }
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {
                    report.kept.push((change.path, t!("undo.not_empty").into()));
                }
                Err(error) => {
                    // It stays the newest thing to take back, so that the user can mend the cause and try again.
                    finished = false;
                    report.failed.push((change.path, error.to_string()));
                }
            }
        }
        if finished {
            self.record(Record::Marked { steps: plan.steps, undone: true });
            self.record(Record::Marked { steps: redone.unwrap_or_default(), undone: false });
        }
        self.commit(false)?;
        self.capture_unclaimed(&paths)?;
        Ok(report)
    }

    fn choose_reversals<'a>(&self, plan: &'a RestorePlan, report: &mut RestoreReport) -> Vec<&'a Reversal> {
        let mut chosen: Vec<&Reversal> = Vec::new();
        // From the end, so that a folder is judged after what is in it.
        for reversal in plan.reversals.iter().rev() {
            let unchanged = self.ledger.known(&reversal.path).state == reversal.present;
            let Some(item) = reversal.item.and_then(|index| plan.items.get(index)) else {
                let needed = chosen.last().is_some_and(|inner| inner.path.starts_with(&reversal.path));
                chosen.extend((needed && unchanged).then_some(reversal));
                continue;
            };
            match self.obstacle(reversal.wanted) {
                Some(obstacle) => report.failed.push((item.path.clone(), obstacle.into())),
                None if !item.selected => {
                    let reason = item.caution.as_deref().unwrap_or(t!("undo.deselected"));
                    report.kept.push((item.path.clone(), reason.into()));
                }
                None if !unchanged => report.kept.push((item.path.clone(), t!("undo.changed_meanwhile").into())),
                None => chosen.push(reversal),
            }
        }
        report.kept.reverse();
        report.failed.reverse();
        chosen.reverse();
        chosen
    }

    fn journal_undo(&mut self, steps: &[StepId], chosen: &[&Reversal]) {
        let kind = Kind::Undo(steps.to_vec());
        // An undo that was cut short is continued, so that one redo takes back both parts.
        let begun = self.standing_steps().rfind(|id| self.ledger.steps[id].kind == kind);
        let id = begun.unwrap_or_else(|| self.ledger.next_step());
        if begun.is_none() {
            self.record(Record::Opened(id, Step { turn: String::new(), kind, paths: Vec::new() }));
        }
        chosen.iter().for_each(|reversal| self.journal_change(id, reversal));
        self.record(Record::Closed(id));
    }

    /// A redo makes the steps stand again. Only what it overwrites against advice is new, and the next undo returns it.
    fn journal_redo(&mut self, steps: &[StepId], chosen: &[&Reversal]) {
        for reversal in chosen.iter().filter(|reversal| reversal.changed_since && reversal.present != State::Absent) {
            let touched = |change: &&Change| change.path == reversal.path && steps.contains(&change.step);
            if let Some(change) = self.ledger.changes.iter().rfind(touched) {
                self.journal_change(change.step, reversal);
            }
        }
    }

    fn journal_change(&mut self, step: StepId, reversal: &Reversal) {
        let (path, before, after) = (reversal.path.clone(), reversal.present, reversal.wanted);
        self.record(Record::Changed(Change { step, path, before, after, doubt: None }));
    }
}
