//! Long texts are cut into parts of bounded size that can be laid out alone, so the cost of a frame follows what is
//! visible and not what is there.

use std::ops::Range;

use super::diff::Position;

/// A longer line is cut into pieces.
const PIECE_BYTES: usize = 2048;
const PART_BYTES: usize = 2048;
/// Tables, nested lists and runs of changed lines look best whole, so they may go on for longer.
const UNBROKEN_PART_BYTES: usize = 16 * 1024;
/// Bounds the rows of a part that has many short lines.
pub const PART_LINES: usize = 100;

#[derive(Debug, Clone, PartialEq)]
pub struct Part {
    pub range: Range<usize>,
    /// What is open where the part starts.
    pub within: Within,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Within {
    Lines,
    Prose,
    Code(Fence),
    Diff(Position),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Fence {
    /// The whole opening line.
    pub opening: Range<usize>,
    pub indent: usize,
    marker: u8,
    length: usize,
}

impl Fence {
    fn opened_by(source: &str, line: Range<usize>) -> Option<Self> {
        let text = source[line.clone()].trim_start_matches(' ');
        let marker = text.bytes().next().filter(|byte| matches!(byte, b'`' | b'~'))?;
        let length = text.bytes().take_while(|&byte| byte == marker).count();
        let opens = length >= 3 && !text[length..].contains('`') && starts_line(source, line.start);
        opens.then(|| Self { indent: line.len() - text.len(), opening: line, marker, length })
    }

    pub fn closed_by(&self, source: &str, line: Range<usize>) -> bool {
        Self::opened_by(source, line.clone()).is_some_and(|closing| {
            closing.marker == self.marker
                && closing.length >= self.length
                && closing.indent < self.indent + 4
                && closing.info(source).is_empty()
                && line.start != self.opening.start
        })
    }

    pub fn info<'a>(&self, source: &'a str) -> &'a str {
        source[self.opening.start + self.indent + self.length..self.opening.end].trim()
    }

    /// A line of the block without the indentation that it shares with the fence.
    pub fn content(&self, source: &str, line: Range<usize>) -> Range<usize> {
        line.start + source[line.clone()].bytes().take(self.indent).take_while(|&byte| byte == b' ').count()..line.end
    }
}

pub fn starts_line(source: &str, offset: usize) -> bool {
    offset == 0 || source.as_bytes()[offset - 1] == b'\n'
}

/// The lines in `range` with their ends, long ones in several pieces.
pub fn pieces(source: &str, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut start = range.start;
    std::iter::from_fn(move || {
        let rest = &source[start..range.end];
        let window = &rest[..rest.floor_char_boundary(PIECE_BYTES)];
        let length = match memchr::memchr(b'\n', window.as_bytes()) {
            Some(newline) => newline + 1,
            None if window.len() == rest.len() => window.len(),
            None => window.rfind(' ').filter(|&space| space > PIECE_BYTES / 2).map_or(window.len(), |space| space + 1),
        };
        start += length;
        (length > 0).then_some(start - length..start)
    })
}

pub fn without_line_end(source: &str, line: Range<usize>) -> Range<usize> {
    line.start..line.start + source[line].trim_end_matches(['\n', '\r']).len()
}

/// Appends the parts of `source` from `start` on, where `within` is open.
pub fn split(source: &str, start: usize, mut within: Within, parts: &mut Vec<Part>) {
    let mut part = Part { range: start..start, within: within.clone() };
    let (mut lines, mut after_blank, mut after_fence) = (0, false, false);
    for line in pieces(source, start..source.len()) {
        let text = &source[line.clone()];
        let full = part.range.len() >= PART_BYTES || lines >= PART_LINES;
        let overfull = part.range.len() >= UNBROKEN_PART_BYTES || full && !starts_line(source, line.start);
        let cut = match &within {
            Within::Lines | Within::Code(_) => full,
            Within::Diff(_) => overfull || full && !text.starts_with(['+', '-']),
            Within::Prose => match Fence::opened_by(source, line.clone()) {
                Some(fence) => {
                    within = Within::Code(fence);
                    true
                }
                None => {
                    let hangs_on = text.starts_with([' ', '\t', '|']) || !after_blank && text.trim_ascii().is_empty();
                    // A numbered list stays whole, because its items may all be written as `1.`.
                    let new_block = after_blank && !text.starts_with(|c: char| c.is_whitespace() || c.is_ascii_digit());
                    after_fence || overfull || new_block || full && !hangs_on
                }
            },
        };
        if cut {
            let next = Part { range: line.clone(), within: within.clone() };
            parts.extend(Some(std::mem::replace(&mut part, next)).filter(|part| !part.range.is_empty()));
            lines = 0;
        }
        part.range.end = line.end;
        lines += 1;
        after_blank = text.trim_ascii().is_empty();
        after_fence = matches!(&within, Within::Code(fence) if fence.closed_by(source, line.clone()));
        match &mut within {
            Within::Diff(position) => _ = position.pass(source, line),
            _ if after_fence => within = Within::Prose,
            _ => {}
        }
    }
    parts.extend(Some(part).filter(|part| !part.range.is_empty()));
}
