//! One thing in a pane: a message, a call, a notice. It has a heading row, a body that may fold, and a foot.

use crate::protocol::CallId;
use crate::t;
use crate::tui::layout::{Body, Highlighter, Row, Run, clip, indent, one_line, spread, text_width};
use crate::tui::theme::Ink;

const FOOT_ROWS: usize = 8;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    Prompt,
    Reply,
    Reasoning,
    Summary,
    Call(CallId),
    TurnEnd,
    #[default]
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Title,
    Body,
    Foot,
}

/// What a folded body still shows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Preview {
    #[default]
    All,
    Nothing,
    First(usize),
    Last(usize),
}

pub type Label = Vec<(String, Ink)>;

#[derive(Default)]
pub struct Heading {
    pub before: Label,
    pub title: String,
    pub ink: Ink,
    /// At the right edge.
    pub after: Label,
    /// A line fills the space between.
    pub ruled: bool,
}

#[derive(Default)]
pub struct Item {
    pub role: Role,
    pub failed: bool,
    pub gap_before: bool,
    pub depth: usize,
    pub heading: Option<Heading>,
    /// Before the first row of the body, and before each other row.
    pub gutter: (&'static str, &'static str, Ink),
    pub body: Body,
    pub foot: Body,
    pub preview: Preview,
    pub expanded: bool,
}

impl Item {
    pub fn of(body: Body) -> Self {
        Self { body, ..Self::default() }
    }

    pub fn text(&self, section: Section) -> &str {
        match section {
            Section::Title => self.heading.as_ref().map_or("", |heading| &heading.title),
            Section::Body => self.body.text(),
            Section::Foot => self.foot.text(),
        }
    }

    pub fn showing(&self) -> Preview {
        if self.expanded { Preview::All } else { self.preview }
    }

    fn body_parts(&mut self) -> usize {
        match self.showing() {
            Preview::All => self.body.part_count(),
            Preview::Nothing => 0,
            Preview::First(_) | Preview::Last(_) => 1,
        }
    }

    /// The heading, the parts of the body, the foot.
    pub fn part_count(&mut self) -> usize {
        self.body_parts() + 2
    }

    pub fn section_of(&mut self, part: usize) -> Section {
        match part {
            0 => Section::Title,
            _ if part <= self.body_parts() => Section::Body,
            _ => Section::Foot,
        }
    }

    pub fn part_at(&mut self, section: Section, offset: usize) -> usize {
        match section {
            Section::Title => 0,
            Section::Body => (self.body.part_at(offset) + 1).min(self.body_parts()),
            Section::Foot => self.body_parts() + 1,
        }
    }

    /// A guess that needs no layout, for the scrollbar.
    pub fn estimated_rows(&self, width: usize) -> usize {
        let all = || self.body.line_count() + self.body.text().len() / (2 * width.max(1));
        let body = match self.showing() {
            Preview::All => all(),
            Preview::Nothing => 0,
            Preview::First(rows) | Preview::Last(rows) => all().min(rows),
        };
        body + usize::from(self.gap_before) + usize::from(self.heading.is_some())
    }

    pub fn rows(&mut self, part: usize, width: usize, highlighter: &Highlighter) -> Vec<Row> {
        let nesting = [Run::new("│ ".repeat(self.depth), Ink::Border)];
        let width = width.saturating_sub(2 * self.depth);
        let (first, rest, ink) = self.gutter;
        let inner = width.saturating_sub(text_width(rest));
        let section = self.section_of(part);
        let mut rows = match section {
            Section::Title => self.heading.iter().map(|heading| heading.row(width)).collect(),
            Section::Body => self.body_rows(part - 1, inner, highlighter),
            Section::Foot => {
                let count = if self.showing() == Preview::All { usize::MAX } else { FOOT_ROWS };
                let rows = (0..self.foot.part_count()).flat_map(|part| self.foot.rows(part, inner, highlighter));
                fold(rows, count, &self.foot, inner)
            }
        };
        if section != Section::Title {
            indent(&mut rows, &[Run::new(if part == 1 { first } else { rest }, ink)], &[Run::new(rest, ink)]);
        } else if self.gap_before {
            rows.insert(0, Row::new());
        }
        indent(&mut rows, &nesting, &nesting);
        rows
    }

    fn body_rows(&mut self, part: usize, width: usize, highlighter: &Highlighter) -> Vec<Row> {
        let parts = self.body.part_count();
        let rows_of = |part| self.body.rows(part, width, highlighter);
        match self.showing() {
            Preview::First(count) => {
                // The heading of an edit has named its file already.
                let named = usize::from(self.body.is_diff());
                fold((0..parts).flat_map(rows_of).skip(named), count, &self.body, width)
            }
            Preview::Last(count) => {
                let upwards = (0..parts).rev().flat_map(|part| rows_of(part).into_iter().rev());
                fold(upwards, count, &self.body, width).into_iter().rev().collect()
            }
            Preview::All | Preview::Nothing => rows_of(part),
        }
    }
}

/// The first `count` rows of `whole` and a row that says there are more, unless that row could as well be the last.
fn fold(rows: impl Iterator<Item = Row>, count: usize, whole: &Body, width: usize) -> Vec<Row> {
    let mut rows: Vec<_> = rows.take(count.saturating_add(2)).collect();
    if rows.len().saturating_sub(1) > count {
        let lines = whole.line_count();
        let label = if lines > count { t!("screen.folded", count = lines) } else { "…".into() };
        rows.splice(count.., [clip(vec![Run::new(label, Ink::Muted)], width)]);
    }
    rows
}

impl Heading {
    fn row(&self, width: usize) -> Row {
        let runs = |label: &Label| label.iter().map(|(text, ink)| Run::new(text, *ink)).collect::<Row>();
        let mut left = runs(&self.before);
        let title = one_line(&self.title);
        left.push(Run::of(&title, 0..title.len(), self.ink));
        let filler = if self.ruled { Run::new("─", Ink::Border) } else { Run::blank(1) };
        spread(left, &filler, runs(&self.after), width)
    }
}
