//! Unified diffs, with line numbers, highlighting and the changed words marked.

use std::ops::Range;
use std::time::Duration;

use ratatui::style::Style;
use similar::TextDiff;

use super::highlight::LineInks;
use super::parts::{pieces, starts_line, without_line_end};
use super::{Breaks, Highlighter, Row, Run, clip, glyphs, indent, tint, wrap};
use crate::text::{changed_bytes, reveal};
use crate::tui::theme::Ink;

/// Lines that share less than this are different lines, and marking their words would be noise.
const LIKENESS: f32 = 0.4;
/// With less room than this, unchanged lines are cut, so that the changed ones stand out.
const NARROW: usize = 48;
const WORD_PATIENCE: Duration = Duration::from_millis(2);

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Kind {
    #[default]
    Other,
    OldFile,
    NewFile,
    Hunk,
    Context,
    Removed,
    Added,
}

/// How far a diff has been read. Only the counts of a hunk tell a removed `-- comment` from a file header.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Position {
    old: Range<usize>,
    new: Range<usize>,
    path: Range<usize>,
    last: Kind,
}

impl Position {
    pub fn pass(&mut self, source: &str, line: Range<usize>) -> Kind {
        if !starts_line(source, line.start) {
            return self.last;
        }
        let text = source[line.clone()].trim_end();
        let in_hunk = !self.old.is_empty() || !self.new.is_empty();
        self.last = match source.as_bytes()[line.start] {
            b'-' if !in_hunk && text.starts_with("--- ") => Kind::OldFile,
            b'+' if !in_hunk && text.starts_with("+++ ") => Kind::NewFile,
            b'@' if text.starts_with("@@ ") => Kind::Hunk,
            b'-' => Kind::Removed,
            b'+' => Kind::Added,
            b' ' | b'\n' if in_hunk => Kind::Context,
            _ => Kind::Other,
        };
        match self.last {
            Kind::OldFile | Kind::NewFile if !text.ends_with("/dev/null") => {
                let prefix = if text[4..].starts_with("a/") || text[4..].starts_with("b/") { 6 } else { 4 };
                self.path = line.start + prefix..line.start + text.len();
            }
            Kind::Hunk => {
                let mut sides = text.split(' ').skip(1).map(|side| hunk_lines(side).unwrap_or_default());
                (self.old, self.new) = (sides.next().unwrap_or_default(), sides.next().unwrap_or_default());
            }
            Kind::Context => _ = (self.old.next(), self.new.next()),
            Kind::Removed => _ = self.old.next(),
            Kind::Added => _ = self.new.next(),
            _ => {}
        }
        self.last
    }
}

/// `-12,3` or `+12`.
fn hunk_lines(side: &str) -> Option<Range<usize>> {
    let side = side.get(1..)?;
    let (start, count) = side.split_once(',').unwrap_or((side, "1"));
    let start: usize = start.parse().ok()?;
    Some(start..start.checked_add(count.parse().ok()?)?)
}

/// How many lines a diff adds and removes.
pub fn tally(source: &str) -> (usize, usize) {
    let (mut position, mut added, mut removed) = (Position::default(), 0, 0);
    for line in pieces(source, 0..source.len()) {
        let whole = usize::from(starts_line(source, line.start));
        match position.pass(source, line) {
            Kind::Added => added += whole,
            Kind::Removed => removed += whole,
            _ => {}
        }
    }
    (added, removed)
}

struct Line {
    kind: Kind,
    content: Range<usize>,
    /// Absent on the later pieces of a long line.
    number: Option<usize>,
    digits: usize,
    path: Range<usize>,
    inks: LineInks,
    /// Counted from the start of `content`.
    changed: Vec<Range<usize>>,
}

impl Line {
    fn is_code(&self) -> bool {
        matches!(self.kind, Kind::Context | Kind::Removed | Kind::Added)
    }
}

pub fn rows(
    source: &str,
    range: Range<usize>,
    mut position: Position,
    width: usize,
    highlighter: &Highlighter,
) -> Vec<Row> {
    let read = |piece: Range<usize>| {
        let kind = position.pass(source, piece.clone());
        let first = starts_line(source, piece.start);
        let side = if kind == Kind::Removed { &position.old } else { &position.new };
        let mut line = Line {
            kind,
            content: without_line_end(source, piece),
            number: first.then(|| side.start.saturating_sub(1)),
            digits: position.old.end.max(position.new.end).max(100).ilog10() as usize + 1,
            path: position.path.clone(),
            inks: Vec::new(),
            changed: Vec::new(),
        };
        if first && line.is_code() {
            line.content.next();
        }
        line
    };
    let mut lines: Vec<Line> = pieces(source, range).map(read).collect();
    for hunk in lines.chunk_by_mut(|a, b| a.is_code() && b.is_code()).filter(|hunk| hunk[0].is_code()) {
        highlight(source, hunk, highlighter);
        mark_words(source, hunk);
    }

    let mut rows = Vec::new();
    let mut previous = Kind::Other;
    for line in &lines {
        let words = |range: &Range<usize>, ink| wrap(&[Run::of(source, range.clone(), ink)], width, Breaks::Words);
        match line.kind {
            Kind::OldFile if line.content.start > 0 => rows.push(Row::new()),
            Kind::OldFile => {}
            Kind::NewFile => rows.extend(words(&line.path, Ink::Strong)),
            Kind::Hunk if previous == Kind::NewFile => {}
            Kind::Hunk => rows.push(vec![Run::blank(line.digits - 1), Run::new("⋮", Ink::Muted)]),
            Kind::Other => rows.extend(words(&line.content, Ink::Muted)),
            _ => rows.extend(code_rows(source, line, width)),
        }
        previous = line.kind;
    }
    rows
}

fn highlight(source: &str, hunk: &mut [Line], highlighter: &Highlighter) {
    let language = source[hunk[0].path.clone()].rsplit(['.', '/']).next().unwrap_or_default();
    // Each side is parsed alone, since together they are not a program.
    for left_out in [Kind::Added, Kind::Removed] {
        let mut side: Vec<_> = hunk.iter_mut().filter(|line| line.kind != left_out).collect();
        let mut code = String::new();
        let append = |line: &&mut Line| {
            let start = code.len();
            code.extend([&source[line.content.clone()], "\n"]);
            start..code.len()
        };
        let ranges: Vec<_> = side.iter().map(append).collect();
        side.iter_mut().zip(highlighter.inks(language, &code, 0, &ranges)).for_each(|(line, inks)| line.inks = inks);
    }
}

fn mark_words(source: &str, hunk: &mut [Line]) {
    for change in hunk.chunk_by_mut(|a, b| a.kind == b.kind || (a.kind, b.kind) == (Kind::Removed, Kind::Added)) {
        let (removed, added) = change.split_at_mut(change.partition_point(|line| line.kind == Kind::Removed));
        for (old, new) in removed.iter_mut().zip(added) {
            let (old_text, new_text) = (&source[old.content.clone()], &source[new.content.clone()]);
            let diff = TextDiff::configure().timeout(WORD_PATIENCE).diff_unicode_words(old_text, new_text);
            if diff.ratio() < LIKENESS {
                continue;
            }
            for (in_old, in_new) in changed_bytes(&diff) {
                old.changed.push(in_old);
                new.changed.push(in_new);
            }
        }
    }
}

fn code_rows(source: &str, line: &Line, width: usize) -> Vec<Row> {
    let (sign, sign_ink, ground, word) = match line.kind {
        Kind::Added => ("+", Ink::Success, Ink::Added, Ink::AddedWord),
        Kind::Removed => ("-", Ink::Error, Ink::Removed, Ink::RemovedWord),
        _ => (" ", Ink::Text, Ink::Text, Ink::Text),
    };
    let start = line.content.start;
    let mut runs = vec![Run::of(source, start..start, Ink::Text)];
    for glyph in glyphs(&source[line.content.clone()]) {
        let bytes = start + glyph.offset..start + glyph.bytes().end;
        let ink = line.inks[..line.inks.partition_point(|ink| ink.0 <= glyph.offset)].last().map(|ink| ink.1);
        let mut style = Style::from(ink.unwrap_or_default());
        if line.changed.iter().any(|range| range.contains(&glyph.offset)) {
            style = style.patch(word);
        }
        match runs.last_mut() {
            // A diff is read to approve it, so nothing in it may be invisible.
            _ if glyph.width == 0 && glyph.text != "\t" => {
                let text = glyph.text.chars().filter_map(reveal).collect();
                runs.push(Run { text, style: Ink::Hidden.into(), source: Some(bytes) });
            }
            Some(Run { text, style: last, source: Some(range) }) if *last == style && range.len() == text.len() => {
                text.push_str(glyph.text);
                range.end = bytes.end;
            }
            _ => runs.push(Run::of(source, bytes, style)),
        }
    }
    let room = width.saturating_sub(line.digits + 3);
    let mut rows =
        wrap(&runs, room, if room < NARROW && line.kind != Kind::Context { Breaks::Words } else { Breaks::Anywhere });
    if room < NARROW && line.kind == Kind::Context && rows.len() > 1 {
        rows = vec![clip(rows.concat(), room)];
    }
    let number = line.number.map(|number| number.to_string()).unwrap_or_default();
    let first = [Run::new(format!("{number:>0$} ", line.digits), Ink::Muted), Run::new(format!("{sign} "), sign_ink)];
    let rest = [Run::blank(line.digits + 1), Run::new("↪ ", Ink::Muted)];
    indent(&mut rows, if line.number.is_some() { &first } else { &rest }, &rest);
    rows.iter_mut().for_each(|row| tint(row, width, ground.into()));
    rows
}
