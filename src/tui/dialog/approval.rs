//! The approval modal's answer to keys. Only a deliberate key answers it: not typing, and not a key held down.

use std::time::{Duration, Instant};

use crossterm::event::KeyEvent;

use super::approval_view;
use crate::protocol::{Answer, Approval, Risk};
use crate::tui::compose::Field;
use crate::tui::keys::{self, Action, Scope};
use crate::tui::layout::Highlighter;
use crate::tui::pane::Pane;

/// How long no key must have come before the modal takes the keyboard, and before a second step can be confirmed.
const STILLNESS: Duration = Duration::from_millis(400);
/// An answer waits this long, since a letter may turn out to start a word, and a key to be held down.
const GRACE: Duration = Duration::from_millis(200);

pub(super) enum Step {
    Choose,
    /// The second step of a dangerous command.
    Confirm,
    SaveRule,
    Reason(Box<Field>),
}

struct Pending {
    answer: Answer,
    key: KeyEvent,
    due: Instant,
    maybe_held: bool,
}

pub enum Reaction {
    Taken,
    /// The key is not the modal's.
    Ignored,
    Answer(Answer),
    /// The user is typing: this goes to the draft.
    Typing(String),
}

pub struct Modal {
    pub(super) approval: Approval,
    pub(super) step: Step,
    pub(super) selected: Action,
    pub body: Pane,
    pub has_keyboard: bool,
    /// When it was first drawn large enough to read.
    pub(super) shown_at: Option<Instant>,
    pending: Option<Pending>,
    /// The letters that led to this step, in case they turn out to be typing.
    letters: String,
}

impl Modal {
    pub fn new(approval: Approval, highlighter: &Highlighter) -> Self {
        Self {
            body: Pane::from_top(approval_view::items(&approval), highlighter),
            approval,
            step: Step::Choose,
            selected: Action::Refuse,
            has_keyboard: false,
            shown_at: None,
            pending: None,
            letters: String::new(),
        }
    }

    pub(super) fn choices(&self) -> Vec<Action> {
        let always = self.approval.rule.is_some() && self.approval.risk != Risk::Dangerous;
        let all = [Action::Approve, Action::Always, Action::Refuse, Action::RefuseBecause];
        all.into_iter().filter(|&choice| always || choice != Action::Always).collect()
    }

    /// When it may take the keyboard by itself, if no key comes before.
    pub fn still_at(&self, last_key: Option<Instant>) -> Option<Instant> {
        self.shown_at.map(|shown| last_key.map_or(shown, |key| key.max(shown)) + STILLNESS)
    }

    pub fn answer_due(&self) -> Option<Instant> {
        self.pending.as_ref().map(|pending| pending.due)
    }

    pub fn take_answer(&mut self, now: Instant) -> Option<Answer> {
        self.pending.take_if(|pending| pending.due <= now).map(|pending| pending.answer)
    }

    /// Gives the keyboard back, and whatever was typed into it.
    pub fn release(&mut self) -> String {
        (self.has_keyboard, self.pending, self.selected) = (false, None, Action::Refuse);
        let letters = std::mem::take(&mut self.letters);
        match std::mem::replace(&mut self.step, Step::Choose) {
            Step::Reason(field) => field.text(),
            _ => letters,
        }
    }

    pub fn text(&mut self, text: &str) -> Reaction {
        match &mut self.step {
            Step::Reason(field) => {
                field.insert(text);
                Reaction::Taken
            }
            _ => Reaction::Typing(self.release() + text),
        }
    }

    /// `still`: no key came for [`STILLNESS`] before this one. `maybe_held`: the same key came not long ago.
    pub fn key(&mut self, key: &KeyEvent, now: Instant, still: bool, maybe_held: bool) -> Reaction {
        let typed = keys::typed(key);
        if let Some(pending) = self.pending.take() {
            return match (typed, keys::action(key, &[Scope::Field, Scope::Anywhere])) {
                _ if pending.key == *key && pending.maybe_held => Reaction::Typing(self.release()),
                (Some(letter), _) if pending.key != *key => self.text(letter.encode_utf8(&mut [0; 4])),
                (_, Some(Action::Edit(_))) => Reaction::Typing(self.release()),
                (_, Some(Action::Escape | Action::Cancel)) => Reaction::Answer(Answer::Refuse),
                _ => Reaction::Answer(pending.answer),
            };
        }
        let scopes: &[_] = match self.step {
            Step::Reason(_) => &[Scope::Field, Scope::Approval, Scope::Anywhere],
            _ => &[Scope::Approval, Scope::Anywhere],
        };
        let action = keys::action(key, scopes);
        let (choices, mut answer) = (self.choices(), None);
        match (&mut self.step, action) {
            (Step::Reason(_), _) if typed.is_some() => return self.text(&String::from_iter(typed)),
            (Step::Reason(field), Some(Action::Edit(edit))) => field.edit(edit),
            (Step::Reason(field), Some(Action::Confirm)) if !maybe_held => {
                let reason = field.text().trim().to_owned();
                return Reaction::Answer(if reason.is_empty() {
                    Answer::Refuse
                } else {
                    Answer::RefuseBecause(reason)
                });
            }
            (Step::Reason(_) | Step::SaveRule, Some(Action::Escape)) => {
                (self.step, self.letters) = (Step::Choose, String::new())
            }
            (_, Some(Action::Escape)) => return Reaction::Answer(Answer::Refuse),
            (_, Some(Action::Page(pages))) => self.body.scroll(pages * self.body.page()),
            (_, Some(Action::Up)) if self.body.overflows() => self.body.scroll(-1),
            (_, Some(Action::Down)) if self.body.overflows() => self.body.scroll(1),
            (Step::Choose, Some(Action::Up)) => self.select(-1),
            (Step::Choose, Some(Action::Down)) => self.select(1),
            (Step::Choose, Some(Action::Choose(by))) => self.select(by),
            (Step::Choose, Some(Action::Confirm)) => answer = self.choose(self.selected),
            (Step::Choose, Some(choice)) if choices.contains(&choice) => {
                self.letters.extend(typed);
                answer = self.choose(choice);
            }
            (Step::Confirm, Some(Action::Confirm)) if still => answer = Some(Answer::Once),
            (Step::SaveRule, Some(Action::Confirm)) => answer = Some(Answer::Always),
            (Step::Confirm | Step::SaveRule, Some(Action::Refuse)) => {
                self.letters.extend(typed);
                answer = Some(Answer::Refuse);
            }
            (Step::Confirm, Some(Action::Approve)) | (Step::SaveRule, Some(Action::Always)) => {}
            _ if typed.is_some() => return self.text(&String::from_iter(typed)),
            (_, Some(Action::Confirm | Action::Choose(_) | Action::Up | Action::Down)) => {}
            _ => return Reaction::Ignored,
        }
        self.pending = answer.map(|answer| Pending { answer, key: *key, due: now + GRACE, maybe_held });
        Reaction::Taken
    }

    fn select(&mut self, by: isize) {
        let choices = self.choices();
        let at = choices.iter().position(|&choice| choice == self.selected).unwrap_or(0);
        self.selected = choices[at.saturating_add_signed(by).min(choices.len() - 1)];
    }

    fn choose(&mut self, choice: Action) -> Option<Answer> {
        self.selected = choice;
        self.step = match choice {
            Action::Approve if self.approval.risk == Risk::Dangerous => Step::Confirm,
            Action::Approve => return Some(Answer::Once),
            Action::Always => Step::SaveRule,
            Action::RefuseBecause => Step::Reason(Box::new(Field::one_line())),
            _ => return Some(Answer::Refuse),
        };
        None
    }
}
