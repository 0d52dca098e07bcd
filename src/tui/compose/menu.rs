//! The menu above the input: commands after `/`, files after `@`. It follows from the text at the cursor.

use std::path::PathBuf;
use std::sync::mpsc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::files::start_finder;
use super::{Draft, Ranker};
use crate::protocol::{Choice, SlashCommand};
use crate::t;
use crate::tui::chrome::{List, popup};
use crate::tui::layout::Run;
use crate::tui::theme::Ink;
use crate::tui::work::Reporter;

const MAX_ROWS: u16 = 10;

pub enum Completion {
    Command { needs_argument: bool },
    File,
}

pub struct Menu {
    root: PathBuf,
    reporter: Reporter,
    /// The word that the menu is for, with its `/` or `@`.
    word: String,
    dismissed: bool,
    choices: Vec<Choice>,
    list: List,
    finder: Option<mpsc::Sender<String>>,
}

impl Menu {
    pub fn new(root: PathBuf, reporter: Reporter) -> Self {
        let list = List::default();
        Self { root, reporter, word: String::new(), dismissed: false, choices: Vec::new(), list, finder: None }
    }

    pub fn is_open(&self) -> bool {
        !self.dismissed && !self.choices.is_empty()
    }

    /// Until the word changes.
    pub fn dismiss(&mut self) {
        self.dismissed = true;
    }

    /// The commands may arrive after the user has begun to type one.
    pub fn refresh(&mut self, draft: &Draft, commands: &[SlashCommand]) {
        if self.word.starts_with('/') && !self.dismissed {
            self.word.clear();
            self.follow(draft, commands);
        }
    }

    pub fn follow(&mut self, draft: &Draft, commands: &[SlashCommand]) {
        let before = draft.field.around_cursor().0;
        // Chinese has no space before a mention, but an address has a letter before its `@`.
        let mention = before.rfind('@').filter(|&at| !before[..at].ends_with(|c: char| c.is_ascii_alphanumeric()));
        let word = match mention {
            Some(at) => &before[at..],
            None if before.starts_with('/') && draft.field.text() == before => before,
            None => "",
        };
        let word = if word.contains(char::is_whitespace) { "" } else { word };
        if word == self.word {
            return;
        }
        (self.word, self.dismissed, self.list) = (word.into(), false, List::default());
        if let Some(query) = word.strip_prefix('@') {
            let finder = self.finder.get_or_insert_with(|| start_finder(self.root.clone(), self.reporter.clone()));
            let _ = finder.send(query.into());
            // The last matches stay until the new ones come, so that the menu does not blink.
            self.choices.retain(|choice| !choice.label.starts_with('/'));
            return;
        }
        (self.finder, self.choices) = (None, Vec::new());
        if let Some(query) = word.strip_prefix('/') {
            let mut ranked = Ranker::for_words().rank(query, commands.iter().map(|command| &command.name));
            ranked.sort_by_key(|&index| commands[index].name != query);
            let choice = |command: &SlashCommand| {
                Choice::new(format!("/{} {}", command.name, command.argument).trim_end(), &command.description)
            };
            self.choices = ranked.into_iter().map(|index| choice(&commands[index])).collect();
        }
    }

    pub fn found(&mut self, query: &str, paths: Vec<String>) {
        if self.word.strip_prefix('@') == Some(query) {
            self.choices = paths.into_iter().map(|path| Choice::new(path, "")).collect();
            self.list.step(0, self.choices.len());
        }
    }

    pub fn step(&mut self, by: isize) {
        self.list.step(by, self.choices.len());
    }

    /// Puts the selected choice in place of the word.
    pub fn complete(&mut self, draft: &mut Draft) -> Completion {
        let label = &self.choices[self.list.selected].label;
        draft.field.delete_before_cursor(&self.word);
        if self.word.starts_with('@') {
            let quote = if label.contains(char::is_whitespace) { "\"" } else { "" };
            draft.insert(&format!("@{quote}{label}{quote} "));
            return Completion::File;
        }
        let (name, argument) = label.split_once(' ').unwrap_or((label, ""));
        draft.insert(&format!("{name} "));
        Completion::Command { needs_argument: argument.starts_with('<') }
    }

    /// At the bottom of `space`.
    pub fn draw(&mut self, buffer: &mut Buffer, space: Rect) {
        let height = (self.choices.len().min(MAX_ROWS.into()) as u16 + 2).min(space.height);
        let area = Rect { y: space.bottom() - height, height, width: space.width.min(96), ..space };
        let title = if self.word.starts_with('@') { t!("screen.files") } else { t!("screen.commands") };
        let inner = popup(buffer, area, Run::new(title, Ink::Muted), t!("screen.menu_hint"), Ink::Border);
        self.list.draw(buffer, inner, self.choices.len(), |index| ("", &self.choices[index]));
    }
}
