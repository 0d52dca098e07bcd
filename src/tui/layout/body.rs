//! A text, its format and its parts.

use std::ops::{Deref, Range};
use std::sync::Arc;

use ratatui::style::Style;

use super::parts::{self, Part, Within, pieces, without_line_end};
use super::{Breaks, Highlighter, Row, Run, code, diff, prose, wrap};
use crate::protocol::Entry;
use crate::text::{self, Output, Pen};
use crate::tui::theme::{Ink, pen_style};

/// An unfinished line may have been taken for the start of a part, so the one before is cut again too.
const REOPENED_PARTS: usize = 2;

#[derive(Clone)]
pub enum Source {
    Owned(String),
    /// A field of a log entry, shared with the agent so that a long conversation is in memory once.
    Logged(Arc<Entry>, fn(&Entry) -> Option<&str>),
}

impl Deref for Source {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Owned(text) => text,
            Self::Logged(entry, field) => field(entry).unwrap_or_default(),
        }
    }
}

impl From<String> for Source {
    fn from(text: String) -> Self {
        Self::Owned(text)
    }
}

#[derive(Clone)]
pub enum Format {
    Markdown,
    Diff,
    /// Wrapped at words. Each ink is used from its offset up to the next one's.
    Words(Vec<(usize, Ink)>),
    Output(Vec<(usize, Pen)>),
}

#[derive(Clone)]
pub struct Body {
    source: Source,
    format: Format,
    /// Cut when first shown, and again at the end when the text has grown.
    parts: Vec<Part>,
    newlines: usize,
}

impl Default for Body {
    fn default() -> Self {
        Self::new(String::new(), Format::Words(Vec::new()))
    }
}

impl From<Output> for Body {
    fn from(output: Output) -> Self {
        Self::new(output.text, Format::Output(output.pens))
    }
}

impl Body {
    pub fn new(source: impl Into<Source>, format: Format) -> Self {
        let source = source.into();
        Self { newlines: count_newlines(&source), source, format, parts: Vec::new() }
    }

    pub fn words(source: impl Into<Source>, ink: Ink) -> Self {
        Self::new(source, Format::Words(vec![(0, ink)]))
    }

    pub fn output(raw: impl Into<Source>) -> Self {
        let raw = raw.into();
        if text::is_plain(&raw) {
            Self::new(raw, Format::Output(Vec::new()))
        } else {
            Output::parse(raw.as_bytes()).into()
        }
    }

    pub fn text(&self) -> &str {
        &self.source
    }

    pub fn is_diff(&self) -> bool {
        matches!(self.format, Format::Diff)
    }

    pub fn line_count(&self) -> usize {
        self.newlines + usize::from(!self.source.is_empty() && !self.source.ends_with('\n'))
    }

    pub fn push(&mut self, more: &str) {
        self.newlines += count_newlines(more);
        match &mut self.source {
            Source::Owned(text) => text.push_str(more),
            logged => *logged = Source::Owned([logged, more].concat()),
        }
    }

    /// Like [`Self::push`], and gives the first part that now looks different.
    pub fn grow(&mut self, more: &str) -> usize {
        let reopened = self.part_count().saturating_sub(REOPENED_PARTS);
        let before = self.parts[reopened..].to_vec();
        self.push(more);
        self.part_count();
        reopened + before.iter().zip(&self.parts[reopened..]).take_while(|(old, new)| old == new).count()
    }

    pub fn push_inked(&mut self, more: &str, ink: Ink) {
        if let Format::Words(inks) = &mut self.format
            && inks.last().is_none_or(|last| last.1 != ink)
        {
            inks.push((self.source.len(), ink));
        }
        self.push(more);
    }

    pub fn part_count(&mut self) -> usize {
        if self.parts.last().map_or(0, |last| last.range.end) < self.source.len() {
            let reopened = self.parts.drain(self.parts.len().saturating_sub(REOPENED_PARTS)..).next();
            let (start, within) = match (reopened, &self.format) {
                (Some(part), _) => (part.range.start, part.within),
                (None, Format::Markdown) => (0, Within::Prose),
                (None, Format::Diff) => (0, Within::Diff(diff::Position::default())),
                (None, _) => (0, Within::Lines),
            };
            parts::split(&self.source, start, within, &mut self.parts);
        }
        self.parts.len()
    }

    pub fn part_at(&mut self, offset: usize) -> usize {
        let last = self.part_count().saturating_sub(1);
        self.parts.partition_point(|part| part.range.end <= offset).min(last)
    }

    /// `index` is below [`Self::part_count`].
    pub fn rows(&self, index: usize, width: usize, highlighter: &Highlighter) -> Vec<Row> {
        let (source, Part { range, within }) = (self.text(), &self.parts[index]);
        let mut rows = match (within, &self.format) {
            (Within::Prose, _) => prose::rows(source, range.clone(), width),
            (Within::Code(fence), _) => code::rows(source, range.clone(), fence, width, highlighter),
            (Within::Diff(position), _) => diff::rows(source, range.clone(), position.clone(), width, highlighter),
            (_, Format::Words(inks)) => self.lines(range, inks, Style::from, width, Breaks::Words),
            (_, Format::Output(pens)) => self.lines(range, pens, pen_style, width, Breaks::Anywhere),
            _ => Vec::new(),
        };
        // A long stretch that shows nothing still takes a row, or a frame would have to walk through all of it.
        let blank_row =
            if rows.is_empty() { range.len() >= parts::PART_LINES } else { index > 0 && self.stands_apart(index) };
        if blank_row {
            rows.insert(0, Row::new());
        }
        rows
    }

    /// The language and the text of each fenced block.
    pub fn code_blocks(&mut self) -> Vec<(String, String)> {
        self.part_count();
        let source = self.text();
        let mut blocks: Vec<(String, String)> = Vec::new();
        for part in &self.parts {
            let Within::Code(fence) = &part.within else { continue };
            for line in pieces(source, part.range.clone()).filter(|line| !fence.closed_by(source, line.clone())) {
                match blocks.last_mut() {
                    Some(block) if line != fence.opening => block.1.push_str(&source[fence.content(source, line)]),
                    _ => blocks.push((fence.info(source).into(), String::new())),
                }
            }
        }
        blocks
    }

    fn stands_apart(&self, index: usize) -> bool {
        let Part { range, within } = &self.parts[index];
        let before = &self.source[..range.start];
        match within {
            Within::Code(fence) => fence.opening.start == range.start && !before.trim_ascii_end().is_empty(),
            Within::Prose => {
                let text_end = before.trim_ascii_end().len();
                matches!(self.parts[index - 1].within, Within::Code(_))
                    || text_end > 0 && count_newlines(&before[text_end..]) > 1
            }
            _ => false,
        }
    }

    fn lines<T: Copy>(
        &self,
        range: &Range<usize>,
        changes: &[(usize, T)],
        style: fn(T) -> Style,
        width: usize,
        breaks: Breaks,
    ) -> Vec<Row> {
        let source = self.text();
        let line = |line| {
            let mut line = without_line_end(source, line);
            // A ruler that was drawn for a wider terminal says no more on a second row.
            if breaks == Breaks::Anywhere && source[line.clone()].bytes().all(|byte| b"-=_".contains(&byte)) {
                line.end = line.end.min(line.start + width);
            }
            wrap(&styled_runs(source, line, 0, changes, style), width, breaks)
        };
        pieces(source, range.clone()).flat_map(line).collect()
    }
}

/// Cuts `line` wherever its style changes. The offsets of `changes` count from `origin`.
pub(super) fn styled_runs<T: Copy>(
    source: &str,
    line: Range<usize>,
    origin: usize,
    changes: &[(usize, T)],
    style: fn(T) -> Style,
) -> Row {
    let next = changes.partition_point(|change| origin + change.0 <= line.start);
    let mut current = changes[..next].last().map_or_else(Style::new, |change| style(change.1));
    let (mut start, mut runs) = (line.start, Row::new());
    for &(offset, value) in changes[next..].iter().take_while(|change| origin + change.0 < line.end) {
        let end = source.floor_char_boundary(origin + offset);
        runs.push(Run::of(source, start..end, current));
        (start, current) = (end, style(value));
    }
    runs.push(Run::of(source, start..line.end, current));
    runs
}

fn count_newlines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}
