//! What the agent and our own threads report.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{App, Asker, Damage, Layer, Request, writing};
use crate::protocol::{Activity, Delta, Dialog, DialogId, Entry, Event, ReportBody, StepStatus};
use crate::t;
use crate::tui::calls::Calls;
use crate::tui::dialog::{Modal, Question};
use crate::tui::layout::{Body, Format};
use crate::tui::pane::Pane;
use crate::tui::status::Retry;
use crate::tui::transcript::Transcript;
use crate::tui::work::Done;

impl App {
    pub fn event(&mut self, event: Event, now: Instant) {
        // What keeps coming shares frames; what ends a wait is drawn at once.
        let keeps_coming = match &event {
            Event::Entry(entry) => match &**entry {
                Entry::Reply(reply) => !reply.calls.is_empty(),
                Entry::TurnEnded(_) => false,
                _ => true,
            },
            Event::Activity { activity } => *activity != Activity::Idle,
            // The provider has paced these already.
            Event::Delta(Delta::Text { .. } | Delta::Reasoning { .. }) => false,
            Event::Delta(_) | Event::Output { .. } | Event::Status(_) => true,
            _ => false,
        };
        self.streamed();
        if !keeps_coming {
            self.damage = Damage::All;
        }
        match event {
            Event::History { entries } => self.replace_history(&entries, now),
            Event::Entry(entry) => {
                if matches!(*entry, Entry::TurnEnded(_)) {
                    self.call_user(t!("screen.notify_done"));
                }
                self.record(&entry, now);
            }
            Event::Delta(delta) => self.stream(delta, now),
            Event::Output { call, text, skipped, spool } => self.calls.output(call, &text, skipped, spool),
            Event::Status(status) => self.status = status,
            Event::Activity { activity } => {
                let progress = &mut self.progress;
                progress.since = progress.since.or(Some(now)).filter(|_| activity != Activity::Idle);
                (progress.activity, progress.calling, progress.retry) = (activity, None, None);
            }
            Event::Waiting { messages } => self.waiting = messages,
            Event::Draft { text } => {
                let typed = self.draft.take();
                self.draft.insert(&text);
                if !typed.is_empty() {
                    self.draft.insert("\n");
                    self.draft.insert(&typed);
                }
            }
            Event::Commands { commands } => {
                self.slash_commands = [commands, writing::own_commands()].concat();
                self.menu.refresh(&self.draft, &self.slash_commands);
            }
            Event::Dialog { id, dialog } => self.open_dialog(id, dialog, now),
            Event::Consequences { dialog, lines } => {
                if let Some(Layer::Approval(_, modal)) = self.layers.iter_mut().find(|layer| layer.id() == Some(dialog))
                {
                    modal.set_consequences(&lines);
                }
            }
            Event::DialogClosed { id } => {
                if self.layers.front().is_some_and(|layer| layer.id() == Some(id)) {
                    let typed = self.modal_mut().map(Modal::release).unwrap_or_default();
                    self.draft.insert(&typed);
                }
                self.layers.retain(|layer| layer.id() != Some(id));
            }
            Event::Report { title, body: ReportBody::Markdown(text) } => {
                self.page(title, Body::new(text, Format::Markdown))
            }
            Event::Report { title, body: ReportBody::Diff(text) } => self.page(title, Body::new(text, Format::Diff)),
            Event::Toast { level, text } => self.toast(level, text, now),
        }
    }

    pub fn done(&mut self, done: Done, now: Instant) {
        match done {
            Done::Highlighted => return self.refresh_panes(Pane::take_inks),
            Done::History(entries) => return self.history.loaded(entries),
            Done::Files { query, paths } => self.menu.found(&query, paths),
            Done::Read { call, purpose, output } => self.spool_read(call, purpose, output, now),
            Done::Found { query, call, offsets } => self.found_in_spool(&query, call, offsets),
        }
        self.damage = Damage::All;
    }

    fn replace_history(&mut self, entries: &[Arc<Entry>], now: Instant) {
        (self.chat, self.calls) = (Transcript::new(&self.highlighter), Calls::new(&self.highlighter));
        (self.plan, self.stopped, self.search, self.pager, self.focus) = (Vec::new(), None, None, None, None);
        entries.iter().for_each(|entry| self.record(entry, now));
        self.calls.abandon(self.status.jobs > 0, &mut self.chat);
    }

    fn record(&mut self, entry: &Arc<Entry>, now: Instant) {
        match &**entry {
            Entry::CallStarted(started) => self.calls.start(started, &mut self.chat, now),
            Entry::Verdict(verdict) => self.calls.set_asking(verdict.call, false, now),
            Entry::CallEnded(ended) => self.calls.end(ended, entry, &mut self.chat),
            Entry::Plan { steps } => self.plan = steps.clone(),
            Entry::Prompt(_) => {
                self.stopped = None;
                if self.plan.iter().all(|step| step.status == StepStatus::Done) {
                    self.plan.clear();
                }
            }
            Entry::Reply(_) => (self.stopped, self.progress.calling) = (None, None),
            Entry::TurnEnded(turn) => self.stopped = Some(turn.reason),
            _ => {}
        }
        self.chat.record(entry);
    }

    fn stream(&mut self, delta: Delta, now: Instant) {
        self.progress.retry = None;
        match delta {
            Delta::Text { text } => self.chat.stream_text(&text),
            Delta::Reasoning { text } => self.chat.stream_reasoning(&text),
            Delta::Calling { tool, bytes } => self.progress.calling = Some((tool, bytes)),
            Delta::Retrying { attempt, wait_ms, reason } => {
                self.chat.forget_streamed();
                self.progress.calling = None;
                self.progress.retry = Some(Retry { attempt, at: now + Duration::from_millis(wait_ms), reason });
            }
        }
    }

    fn open_dialog(&mut self, id: DialogId, dialog: Dialog, now: Instant) {
        let question = |question| Layer::Question(Asker::Agent(id), Box::new(question));
        self.layers.push_back(match dialog {
            Dialog::Approval(approval) => {
                approval.call.into_iter().for_each(|call| self.calls.set_asking(call, true, now));
                Layer::Approval(id, Box::new(Modal::new(approval, &self.highlighter)))
            }
            Dialog::Pick { title, note, choices, selected } => question(Question::pick(title, note, choices, selected)),
            Dialog::Checklist { title, note, items } => question(Question::checklist(title, note, items)),
            Dialog::Field { title, note, initial, secret } => question(Question::text(title, note, &initial, secret)),
        });
        self.call_user(t!("screen.notify_question"));
    }

    fn call_user(&mut self, message: &'static str) {
        if self.notify && !self.window_focused {
            self.requests.push_back(Request::Notify(message));
        }
    }
}
