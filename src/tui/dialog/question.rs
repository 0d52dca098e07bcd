//! Pickers, checklists and one-line questions.

use crossterm::event::KeyEvent;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use crate::protocol::{Choice, Response};
use crate::t;
use crate::tui::chrome::{List, centred, inset, popup, take_top};
use crate::tui::compose::{Field, Ranker};
use crate::tui::keys::{self, Action, Scope};
use crate::tui::layout::{Row, Run, one_line, paint, paint_rows, wrap_text};
use crate::tui::theme::Ink;

const WIDTH: u16 = 96;
const LIST_ROWS: usize = 16;

enum Kind {
    Pick,
    Checklist(Vec<bool>),
    Text,
}

pub struct Question {
    kind: Kind,
    title: String,
    note: String,
    /// The answer, or a picker's filter.
    field: Field,
    choices: Vec<Choice>,
    matching: Vec<usize>,
    list: List,
}

impl Question {
    pub fn pick(title: String, note: String, choices: Vec<Choice>, selected: usize) -> Self {
        let list = List::at(selected.min(choices.len().saturating_sub(1)));
        let matching = (0..choices.len()).collect();
        Self { kind: Kind::Pick, title: one_line(&title), note, field: Field::one_line(), choices, matching, list }
    }

    pub fn checklist(title: String, note: String, items: Vec<(Choice, bool)>) -> Self {
        let (choices, checked) = items.into_iter().unzip();
        Self { kind: Kind::Checklist(checked), ..Self::pick(title, note, choices, 0) }
    }

    pub fn text(title: String, note: String, initial: &str, secret: bool) -> Self {
        let mut question = Self { kind: Kind::Text, ..Self::pick(title, note, Vec::new(), 0) };
        question.field.insert(initial);
        if secret {
            question.field.mask();
        }
        question
    }

    pub fn step(&mut self, by: isize) {
        self.list.step(by, self.matching.len());
    }

    pub fn insert(&mut self, text: &str) {
        if !matches!(self.kind, Kind::Checklist(_)) {
            self.field.insert(text);
            self.filter();
        }
    }

    fn filter(&mut self) {
        let candidates = self.choices.iter().map(|choice| one_line(&choice.label) + " " + &choice.detail);
        self.matching = Ranker::for_words().rank(&self.field.text(), candidates);
        self.list = List::default();
    }

    pub fn key(&mut self, key: &KeyEvent) -> Option<Response> {
        let action = keys::action(key, &[Scope::List, Scope::Field, Scope::Anywhere]);
        match (&mut self.kind, action) {
            (Kind::Checklist(checked), Some(Action::Toggle)) => *checked.get_mut(self.list.selected)? ^= true,
            (Kind::Checklist(checked), Some(Action::ToggleAll)) => {
                let any_off = checked.contains(&false);
                checked.fill(any_off);
            }
            _ if keys::typed(key).is_some() => self.insert(&String::from_iter(keys::typed(key))),
            (_, Some(Action::Edit(edit))) => {
                let before = self.field.text();
                self.field.edit(edit);
                if self.field.text() != before {
                    self.filter();
                }
            }
            (_, Some(Action::Up)) => self.step(-1),
            (_, Some(Action::Down | Action::NextPane)) => self.step(1),
            (_, Some(Action::Page(pages))) => self.step(pages * LIST_ROWS as isize),
            (_, Some(Action::Escape | Action::Cancel)) => return Some(Response::Dismissed),
            (Kind::Pick, Some(Action::Confirm)) => {
                return self.matching.get(self.list.selected).copied().map(Response::Picked);
            }
            (Kind::Checklist(checked), Some(Action::Confirm)) => return Some(Response::Checked(checked.clone())),
            (Kind::Text, Some(Action::Confirm)) => return Some(Response::Text(self.field.text())),
            _ => {}
        }
        None
    }

    pub fn draw(&mut self, buffer: &mut Buffer, space: Rect) -> Option<Position> {
        let width = WIDTH.min(space.width);
        let mut note = wrap_text(&self.note, Ink::Text, usize::from(width.saturating_sub(4)));
        note.truncate(usize::from(space.height / 2));
        if !note.is_empty() {
            note.push(Row::new());
        }
        let (hint, field_rows, placeholder) = match self.kind {
            Kind::Pick => (t!("screen.pick_hint"), 1, t!("screen.filter")),
            Kind::Checklist(_) => (t!("screen.checklist_hint"), 0, ""),
            Kind::Text => (t!("screen.field_hint"), 1, ""),
        };
        let area = centred(space, width, (note.len() + self.choices.len().min(LIST_ROWS)) as u16 + field_rows + 2);
        let mut inner = popup(buffer, area, Run::new(&self.title, Ink::Title), hint, Ink::Accent);
        paint_rows(buffer, inset(take_top(&mut inner, note.len() as u16), 1, 1), &note);
        let line = take_top(&mut inner, field_rows);
        let prompt = if matches!(self.kind, Kind::Pick) { " / " } else { " › " };
        paint(buffer, line, &[Run::new(prompt, Ink::Muted)]);
        if self.matching.is_empty() {
            paint(buffer, inset(inner, 3, 1), &[Run::new(t!("screen.no_match"), Ink::Muted)]);
        }
        self.list.draw(buffer, inner, self.matching.len(), |row| {
            let mark = match &self.kind {
                Kind::Checklist(checked) if checked[row] => "[x] ",
                Kind::Checklist(_) => "[ ] ",
                _ => "",
            };
            (mark, &self.choices[self.matching[row]])
        });
        self.field.draw(buffer, inset(line, 3, 1), placeholder)
    }
}
