//! What the keys of the input do.

use std::time::Instant;

use super::{App, Asker, Damage, Layer, Request, Side};
use crate::protocol::{Choice, Command, SlashCommand, StopReason};
use crate::t;
use crate::tui::compose::Completion;
use crate::tui::dialog::Question;
use crate::tui::keys::Action;
use crate::tui::layout::one_line;

pub fn own_commands() -> Vec<SlashCommand> {
    let commands = [
        ("copy", "[code]", t!("screen.command_copy")),
        ("help", "", t!("screen.command_help")),
        ("quit", "", t!("screen.command_quit")),
    ];
    let command = |(name, argument, description): (&str, &str, &str)| SlashCommand {
        name: name.into(),
        argument: argument.into(),
        description: description.into(),
    };
    commands.map(command).into()
}

impl App {
    /// Typing always reaches the draft, wherever the focus was.
    pub(super) fn type_text(&mut self, text: &str) {
        if self.focus.is_some() {
            self.set_focus(None);
        }
        // With a Chinese input method the `/` key types `、`.
        match text.strip_prefix('、').filter(|_| self.draft.is_empty()) {
            Some(rest) => self.draft.insert(&format!("/{rest}")),
            None => self.draft.insert(text),
        }
        self.menu.follow(&self.draft, &self.slash_commands);
    }

    /// What comes back from the editor.
    pub fn set_draft(&mut self, text: &str) {
        self.draft.set(text);
        self.menu.follow(&self.draft, &self.slash_commands);
        self.menu.dismiss();
        self.damage = Damage::All;
    }

    /// Replaces the draft. What was there can be brought back with Up.
    pub(super) fn recall(&mut self, text: &str) {
        if !self.draft.is_empty() {
            self.history.remember(&self.draft.text());
        }
        self.set_draft(text);
    }

    pub(super) fn complete(&mut self) {
        self.menu.complete(&mut self.draft);
        self.menu.follow(&self.draft, &self.slash_commands);
    }

    pub(super) fn write(&mut self, action: Action, now: Instant) {
        let down = action == Action::Down;
        match action {
            Action::Edit(edit) => self.draft.field.edit(edit),
            Action::NewLine => self.draft.insert("\n"),
            Action::Up | Action::Down if self.menu.is_open() => self.menu.step(if down { 1 } else { -1 }),
            Action::Up if self.draft.is_empty() && !self.waiting.is_empty() => {
                self.commands.push_back(Command::Withdraw)
            }
            Action::Up | Action::Down => {
                if !self.draft.field.move_vertically(down)
                    && let Some(text) = self.history.step(!down, self.draft.text())
                {
                    self.set_draft(&text);
                }
            }
            Action::Send if self.menu.is_open() => {
                if matches!(self.menu.complete(&mut self.draft), Completion::Command { needs_argument: false }) {
                    self.send(now);
                }
            }
            Action::Send => self.send(now),
            Action::Confirm | Action::UntilDone => self.go_on(action == Action::UntilDone),
            Action::History => self.pick_from_history(),
            Action::Editor => self.requests.push_back(Request::Edit(self.draft.text())),
            _ => {}
        }
        self.menu.follow(&self.draft, &self.slash_commands);
    }

    /// Why the last turn ended, if one key can take it further.
    pub(super) fn offer(&self) -> Option<StopReason> {
        self.stopped.filter(|reason| matches!(reason, StopReason::Paused | StopReason::PlanReady) && !self.is_busy())
    }

    fn go_on(&mut self, until_done: bool) {
        self.commands.push_back(match self.offer() {
            Some(StopReason::Paused) => Command::Continue { until_done },
            Some(StopReason::PlanReady) if !until_done => Command::AcceptPlan,
            _ => return,
        });
        self.stopped = None;
    }

    fn send(&mut self, now: Instant) {
        let text = self.draft.take();
        if text.trim().is_empty() {
            return;
        }
        self.history.save(&text);
        self.close_pager();
        [Side::Chat, Side::Tools].into_iter().for_each(|side| self.pane(side).scroll_to_end());
        let slash = text.strip_prefix('/').map(|rest| rest.split_once(char::is_whitespace).unwrap_or((rest, "")));
        let shell = text.strip_prefix(['!', '！']).map(str::trim).filter(|script| !script.is_empty());
        match (slash.map(|(name, argument)| (name, argument.trim())), shell) {
            (Some(("quit" | "exit", _)), _) => self.requests.push_back(Request::Quit),
            (Some(("help", _)), _) => self.show_help(),
            (Some(("copy", argument)), _) => {
                self.browse(if argument.is_empty() { Action::Copy } else { Action::CopyCode }, now);
            }
            (Some((name, argument)), _) if self.slash_commands.iter().any(|command| command.name == name) => {
                self.commands.push_back(Command::Slash { name: name.into(), argument: argument.into() });
            }
            (_, Some(script)) => self.commands.push_back(Command::Shell(script.into())),
            _ => self.commands.push_back(Command::Submit(text)),
        }
    }

    fn pick_from_history(&mut self) {
        let mut seen = std::collections::HashSet::new();
        let texts: Vec<String> = self.history.newest_first().filter(|text| seen.insert(*text)).cloned().collect();
        let choices = texts.iter().map(|text| Choice::new(one_line(text), "")).collect();
        let question = Question::pick(t!("screen.history").into(), String::new(), choices, 0);
        self.layers.push_back(Layer::Question(Asker::History(texts), Box::new(question)));
    }
}
