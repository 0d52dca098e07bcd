//! Keys go from the top down: the dialog, the search, the pane in focus or the input, and last the keys that work
//! anywhere.

use std::time::{Duration, Instant};

use crossterm::event::KeyEvent;

use super::{App, Damage, Layer, Request, Side};
use crate::protocol::{Command, Level};
use crate::t;
use crate::text::byte_size;
use crate::tui::compose::MAX_DRAFT_BYTES;
use crate::tui::dialog::Reaction;
use crate::tui::keys::{self, Action, Scope};
use crate::tui::terminal::Input;

/// A held key starts to repeat within this time.
const REPEAT_DELAY: Duration = Duration::from_millis(750);
/// A held key repeats faster than this, and a finger does not.
const REPEAT_GAP: Duration = Duration::from_millis(60);
const SECOND_ESCAPE: Duration = Duration::from_millis(750);
const SECOND_CANCEL: Duration = Duration::from_secs(2);
const RESIZE_STEP: i16 = 5;

impl App {
    pub fn input(&mut self, input: Input, now: Instant) {
        self.tick(now);
        let before = std::mem::replace(&mut self.damage, Damage::All);
        match input {
            Input::Key(key) => {
                let had_popup = self.toast.take().is_some() || self.menu.is_open();
                let only_draft = self.key(key, now);
                self.last_key = Some((Some(key), now));
                if only_draft && !had_popup && !self.menu.is_open() && matches!(before, Damage::None | Damage::Draft) {
                    self.damage = Damage::Draft;
                }
            }
            Input::Burst(text) => self.text(&text, now),
            Input::Paste(text) => {
                self.text(&text, now);
                // What was pasted is meant as it is, even where it looks like the start of a command.
                self.menu.dismiss();
            }
            Input::Mouse(mouse) => self.mouse(mouse),
            Input::Focus(focused) => self.window_focused = focused,
            Input::Resize | Input::Background { .. } => {}
        }
    }

    fn text(&mut self, text: &str, now: Instant) {
        (self.last_key, self.first_press, self.toast) = (Some((None, now)), None, None);
        if text.len() > MAX_DRAFT_BYTES {
            let (size, limit) = (byte_size(text.len() as u64), byte_size(MAX_DRAFT_BYTES as u64));
            return self.toast(Level::Error, t!("screen.paste_too_large", size = size, limit = limit), now);
        }
        match (self.layers.front_mut(), &mut self.search) {
            (Some(Layer::Question(_, question)), _) => question.insert(text),
            (Some(Layer::Approval(_, modal)), _) if modal.has_keyboard => {
                let reaction = modal.text(text);
                self.react(reaction);
            }
            (_, Some(search)) => {
                search.field.insert(text);
                self.run_search();
            }
            _ => self.type_text(text),
        }
    }

    /// True when nothing but the draft can have changed.
    fn key(&mut self, key: KeyEvent, now: Instant) -> bool {
        let since_same_key = self.last_key.filter(|last| last.0 == Some(key)).map(|last| now - last.1);
        let within = |time| since_same_key.is_some_and(|since| since < time);
        self.repeats = if within(REPEAT_GAP) { self.repeats + 1 } else { 0 };
        let anywhere = keys::action(&key, &[Scope::Anywhere]);
        let still = self.is_still(now);
        match self.layers.front_mut() {
            Some(Layer::Question(_, question)) if !matches!(anywhere, Some(Action::Suspend | Action::Redraw)) => {
                if let Some(response) = question.key(&key) {
                    self.respond(response);
                }
                if anywhere == Some(Action::Cancel) {
                    self.quit_if_again(key, now);
                }
                return false;
            }
            Some(Layer::Approval(_, modal)) if modal.has_keyboard => {
                let reaction = modal.key(&key, now, still, within(REPEAT_DELAY));
                if self.react(reaction) {
                    return false;
                }
            }
            _ => {}
        }
        if self.search.is_some() && self.search_key(&key) {
            return false;
        }
        let scopes: &[_] = match self.focus {
            _ if self.search.is_some() || self.modal().is_some_and(|modal| modal.has_keyboard) => &[Scope::Anywhere],
            Some(_) => &[Scope::Pane, Scope::Anywhere],
            None if self.draft.is_empty() => &[Scope::EmptyInput, Scope::Input, Scope::Field, Scope::Anywhere],
            None => &[Scope::Input, Scope::Field, Scope::Anywhere],
        };
        let writing = self.focus.is_none() && self.layers.is_empty();
        let action = keys::action(&key, scopes);
        self.first_press.take_if(|first| first.0 != key);
        match action {
            None => keys::typed(&key).into_iter().for_each(|typed| self.type_text(typed.encode_utf8(&mut [0; 4]))),
            Some(Action::Confirm) if self.repeats > 1 => {}
            Some(action) => self.act(action, key, now),
        }
        writing && matches!(action, None | Some(Action::Edit(_)))
    }

    /// False when the modal has no use for the key.
    fn react(&mut self, reaction: Reaction) -> bool {
        match reaction {
            Reaction::Ignored => return false,
            Reaction::Taken => {}
            Reaction::Answer(answer) => self.answer(answer),
            Reaction::Typing(text) => self.type_text(&text),
        }
        true
    }

    fn act(&mut self, action: Action, key: KeyEvent, now: Instant) {
        match action {
            Action::Escape => self.escape(key, now),
            Action::Cancel => self.cancel(key, now),
            Action::EndOfInput => self.quit_if_again(key, now),
            Action::NextPane => self.next_pane(),
            Action::NextMode => {
                self.status.mode = self.status.mode.next();
                self.commands.push_back(Command::SetMode(self.status.mode));
            }
            Action::Help => self.show_help(),
            Action::Search => self.open_search(),
            Action::Suspend => self.requests.push_back(Request::Suspend),
            Action::Redraw => self.requests.push_back(Request::Redraw),
            Action::Background if self.calls.command_in_foreground() => self.commands.push_back(Command::Background),
            Action::Background if self.focus.is_none() => self.write(Action::Edit(keys::Edit::Left), now),
            Action::ToggleTools => {
                self.tools_shown ^= true;
                self.focus.take_if(|side| *side == Side::Tools);
            }
            Action::WidenTools => self.resize_tools(self.tools_percent.saturating_add_signed(RESIZE_STEP)),
            Action::NarrowTools => self.resize_tools(self.tools_percent.saturating_add_signed(-RESIZE_STEP)),
            Action::Page(pages) if self.modal().is_some_and(|modal| modal.body.overflows()) => {
                self.modal_mut().into_iter().for_each(|modal| modal.body.scroll(pages * modal.body.page()));
            }
            Action::Page(_) | Action::Start | Action::End | Action::Jump(..) | Action::Expand => {
                self.browse(action, now)
            }
            _ if self.focus.is_some() => self.browse(action, now),
            _ => self.write(action, now),
        }
    }

    pub(super) fn resize_tools(&mut self, percent: u16) {
        (self.tools_shown, self.tools_percent) = (true, percent.clamp(20, 75));
    }

    fn next_pane(&mut self) {
        if self.focus.is_none() && self.menu.is_open() && self.layers.is_empty() {
            return self.complete();
        }
        if let Some(modal) = self.modal_mut() {
            if modal.has_keyboard {
                let typed = modal.release();
                return self.type_text(&typed);
            }
            return modal.has_keyboard = modal.still_at(None).is_some();
        }
        self.close_search();
        self.set_focus(match self.focus {
            None if self.pager.is_some() => Some(Side::Pager),
            None => Some(Side::Chat),
            Some(Side::Chat) => Some(Side::Tools),
            Some(Side::Tools | Side::Pager) => None,
        });
    }

    fn escape(&mut self, key: KeyEvent, now: Instant) {
        let had_selection = [Side::Chat, Side::Tools].map(|side| self.pane(side).clear_drag()).contains(&true);
        if self.focus.is_none() && self.menu.is_open() {
            self.menu.dismiss();
        } else if self.pager.is_some() {
            self.close_pager();
        } else if self.is_busy() || self.modal().is_some() {
            self.commands.push_back(Command::Interrupt);
        } else if self.focus.is_some() || had_selection {
            self.set_focus(None);
        } else if self.pressed_twice(key, now, SECOND_ESCAPE) {
            self.commands.push_back(Command::Slash { name: "rewind".into(), argument: String::new() });
        } else {
            self.chat.pane.scroll_to_end();
            self.calls.pane.scroll_to_end();
        }
    }

    fn cancel(&mut self, key: KeyEvent, now: Instant) {
        if self.search.is_some() {
            self.close_search();
        } else if self.pager.is_some() {
            self.close_pager();
        } else if !self.draft.is_empty() {
            self.recall("");
        } else if self.is_busy() || self.modal().is_some() {
            self.commands.push_back(Command::Interrupt);
        }
        self.quit_if_again(key, now);
    }

    fn quit_if_again(&mut self, key: KeyEvent, now: Instant) {
        if self.pressed_twice(key, now, SECOND_CANCEL) {
            self.requests.push_back(Request::Quit);
        } else {
            self.toast(Level::Info, t!("screen.again_to_quit"), now);
            self.toast.iter_mut().for_each(|toast| toast.until = Some(now + SECOND_CANCEL));
        }
    }

    fn pressed_twice(&mut self, key: KeyEvent, now: Instant, within: Duration) -> bool {
        let twice = self.first_press.is_some_and(|(first, at)| first == key && now - at < within);
        self.first_press = (!twice).then_some((key, now));
        twice
    }
}
