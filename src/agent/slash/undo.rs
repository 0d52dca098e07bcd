//! `/undo`, `/redo`, `/diff` and `/rewind`.

use std::sync::Arc;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use crate::agent::Agent;
use crate::agent::turn::prompts;
use crate::protocol::{Activity, ChangeKind, Choice, Dialog, Entry, Event, Level, ReportBody, Response};
use crate::t;
use crate::workspace::checkpoint::{RestoreItem, RestorePlan, RestoreReport, Target};

const NAMED_FILES: usize = 20;

impl Agent {
    pub(super) async fn undo(self: &Arc<Self>, redo: bool, cancel: &CancellationToken) -> Result<()> {
        let plan = self
            .with_store(move |agent| agent.checkpoints.plan(if redo { Target::Redo } else { Target::LastTurn }))
            .await?;
        let (title, nothing) = match redo {
            true => (t!("agent.redo_title"), t!("agent.nothing_to_redo")),
            false => (t!("agent.undo_title"), t!("agent.nothing_to_undo")),
        };
        match plan {
            Some(plan) => _ = self.confirm_and_restore(title, plan, cancel).await?,
            None => self.link.toast(Level::Info, nothing).await,
        }
        Ok(())
    }

    /// Says whether the user went ahead.
    async fn confirm_and_restore(
        self: &Arc<Self>,
        title: &str,
        mut plan: RestorePlan,
        cancel: &CancellationToken,
    ) -> Result<bool> {
        anyhow::ensure!(self.link.attended, t!("agent.undo_needs_screen"));
        // With no items the files are back already, and restoring only notes that, so that the next undo goes further.
        if !plan.items.is_empty() {
            let items = plan
                .items
                .iter()
                .map(|item| (Choice::new(&item.path, describe_item(item, plan.is_redo)), item.selected))
                .collect();
            // Turns that changed no file are passed over, so this may be an earlier one than the user thinks.
            let entries = self.conversation().entries();
            let asked = prompts(&entries).find(|(_, prompt)| prompt.turn == plan.turn);
            let note = asked.map(|(_, prompt)| format!("› {}\n", label(&prompt.text))).unwrap_or_default()
                + t!("agent.undo_note");
            let dialog = Dialog::Checklist { title: title.to_owned(), note, items };
            let Response::Checked(checked) = self.link.ask(dialog, cancel).await else { return Ok(false) };
            for (item, selected) in plan.items.iter_mut().zip(checked) {
                item.selected = selected;
            }
        }
        let report = self.with_store(move |agent| agent.checkpoints.restore(plan)).await?;
        let level = if report.failed.is_empty() { Level::Info } else { Level::Error };
        self.conversation().notice(level, describe_report(&report)).await;
        if !report.restored.is_empty() {
            let files = some_of(report.restored.iter().map(|change| change.path.clone()), ", ");
            let what = if report.is_redo {
                "took back their undo, so the changes are in these files again"
            } else {
                "restored these files to an earlier state"
            };
            self.main_thread().note(format!("The user {what}: {files}")).await;
        }
        Ok(true)
    }

    pub(super) async fn show_diff(self: &Arc<Self>) -> Result<()> {
        let turns = turns_from(&self.conversation().entries(), 0);
        let diff = self.with_store(move |agent| agent.checkpoints.diff(&turns)).await?;
        if diff.is_empty() {
            self.link.toast(Level::Info, t!("agent.no_changes")).await;
            return Ok(());
        }
        self.show_report(t!("agent.diff_title"), ReportBody::Diff(diff)).await
    }

    pub(super) async fn rewind(self: &Arc<Self>, cancel: &CancellationToken) -> Result<()> {
        let entries = self.conversation().entries();
        let starts: Vec<_> = prompts(&entries).filter(|(_, prompt)| !prompt.steering).rev().collect();
        if starts.is_empty() {
            self.link.toast(Level::Info, t!("agent.nothing_to_rewind")).await;
            return Ok(());
        }

        let choices = starts
            .iter()
            .zip((1..=starts.len()).rev())
            .map(|((_, prompt), number)| Choice::new(label(&prompt.text), format!("#{number}")));
        let Some(at) =
            self.link.pick(t!("agent.rewind_title"), t!("agent.rewind_note"), choices.collect(), 0, cancel).await
        else {
            return Ok(());
        };
        let (place, prompt) = starts[at];
        let ways = [
            (t!("agent.rewind_both"), true, true),
            (t!("agent.rewind_conversation"), false, true),
            (t!("agent.rewind_files"), true, false),
        ];
        let choices = ways.iter().map(|(label, ..)| Choice::new(*label, "")).collect();
        let Some(way) = self.link.pick(t!("agent.rewind_title"), &label(&prompt.text), choices, 0, cancel).await else {
            return Ok(());
        };
        let (_, files, conversation) = ways[way];
        if files {
            let turns = turns_from(&entries, place);
            match self.with_store(move |agent| agent.checkpoints.plan(Target::Turns(&turns))).await? {
                Some(plan) => {
                    if !self.confirm_and_restore(t!("agent.rewind_title"), plan, cancel).await? {
                        return Ok(());
                    }
                }
                None => self.link.toast(Level::Info, t!("agent.nothing_to_undo")).await,
            }
        }
        if conversation {
            let since = self.conversation().entries().split_off(entries.len());
            self.conversation().rewind(place);
            self.show_history().await;
            // What could not be restored is still worth knowing.
            for notice in since.iter().filter(|entry| matches!(***entry, Entry::Notice { .. })) {
                self.conversation().record(Entry::clone(notice)).await;
            }
            self.link.send(Event::Draft { text: prompt.text.clone() }).await;
        }
        Ok(())
    }

    async fn with_store<T: Send + 'static>(self: &Arc<Self>, work: impl FnOnce(&Self) -> T + Send + 'static) -> T {
        self.link.activity(Activity::Working).await;
        let _changing = self.changing.lock().await;
        let result = self.blocking(work).await;
        self.link.activity(Activity::Idle).await;
        result
    }
}

fn label(prompt: &str) -> String {
    prompt.lines().next().unwrap_or_default().chars().take(200).collect()
}

fn turns_from(entries: &[Arc<Entry>], place: usize) -> Vec<String> {
    let mut turns: Vec<String> = prompts(&entries[place..]).map(|(_, prompt)| prompt.turn.clone()).collect();
    turns.dedup();
    turns
}

pub fn describe_item(item: &RestoreItem, is_redo: bool) -> String {
    let action = match item.action {
        ChangeKind::Created => t!("agent.restore_bring_back"),
        ChangeKind::Modified if is_redo => t!("agent.restore_again"),
        ChangeKind::Modified => t!("agent.restore_revert"),
        ChangeKind::Deleted => t!("agent.restore_remove"),
    };
    item.caution.as_ref().map_or_else(|| action.to_owned(), |caution| format!("{action} · {caution}"))
}

pub fn describe_report(report: &RestoreReport) -> String {
    let restored = some_of(report.restored.iter().map(|change| change.path.clone()), ", ");
    if restored.is_empty() && report.kept.is_empty() && report.failed.is_empty() {
        return t!("agent.already_restored").to_owned();
    }
    let mut lines = vec![if restored.is_empty() {
        t!("agent.restored_nothing").to_owned()
    } else if report.is_redo {
        t!("agent.redone", files = restored)
    } else {
        t!("agent.restored", files = restored)
    }];
    let kept = report.kept.iter().map(|(path, reason)| t!("agent.restore_kept", path = path, reason = reason));
    lines.extend(Some(some_of(kept, "\n")).filter(|kept| !kept.is_empty()));
    lines.extend(report.failed.iter().map(|(path, reason)| t!("agent.restore_failed", path = path, reason = reason)));
    lines.join("\n")
}

fn some_of(items: impl ExactSizeIterator<Item = String>, separator: &str) -> String {
    let more = items.len().checked_sub(NAMED_FILES + 1).map(|more| format!("… (+{})", more + 1));
    items.take(NAMED_FILES).chain(more).collect::<Vec<_>>().join(separator)
}
