//! One line of runs becomes rows of a given width.

use std::ops::Range;

use ratatui::style::Style;

use super::{Row, Run, glyphs};

const TAB_STOP: usize = 4;
const NEVER_STARTS_A_ROW: &str = "，。、；：！？）】》」』”’…,.;:!?)";
const NEVER_ENDS_A_ROW: &str = "（【《「『“‘(";

#[derive(Clone, Copy, PartialEq)]
pub enum Breaks {
    /// At spaces and around wide characters, and inside a word only when it is longer than a row.
    Words,
    Anywhere,
}

struct Cell<'a> {
    run: usize,
    bytes: Range<usize>,
    text: &'a str,
    width: usize,
}

/// Gives at least one row. None is wider than `width`, unless a single character is.
pub fn wrap(runs: &[Run], width: usize, breaks: Breaks) -> Vec<Row> {
    let cells = cells(runs, width);
    let mut rows = Vec::new();
    let mut rest = &cells[..];
    while !rest.is_empty() {
        let mut used = 0;
        let fitting = rest.iter().take_while(|cell| (used += cell.width, used <= width).1).count().max(1);
        let mut end = fitting;
        if breaks == Breaks::Words && fitting < rest.len() {
            let breaks_at = |at: &usize| *at == rest.len() || may_break(&rest[at - 1], &rest[*at]);
            // A word that no row can hold gains nothing by starting one.
            end = (1..=fitting)
                .rfind(breaks_at)
                .filter(|start| (start + 1..=rest.len().min(start + width + 1)).any(|at| breaks_at(&at)))
                .unwrap_or(fitting);
        }
        rows.push(assemble(runs, &rest[..end]));
        rest = &rest[end..];
        if breaks == Breaks::Words {
            rest = &rest[rest.iter().take_while(|cell| cell.text == " ").count()..];
        }
    }
    if rows.is_empty() {
        // An empty line keeps its place in the source, so that a selection can start or end on it.
        rows.push(runs.iter().take(1).map(|run| run.slice(0..0)).collect());
    }
    rows
}

pub fn wrap_text(text: &str, style: impl Into<Style>, width: usize) -> Vec<Row> {
    let style = style.into();
    text.lines().flat_map(|line| wrap(&[Run::new(line, style)], width, Breaks::Words)).collect()
}

/// Puts `first` before the first row and `rest` before the others.
pub fn indent(rows: &mut [Row], first: &[Run], rest: &[Run]) {
    for (index, row) in rows.iter_mut().enumerate() {
        row.splice(0..0, if index == 0 { first } else { rest }.iter().cloned());
    }
}

fn cells(runs: &[Run], row_width: usize) -> Vec<Cell<'_>> {
    let mut column = 0;
    let mut cells = Vec::new();
    for (index, run) in runs.iter().enumerate() {
        for glyph in glyphs(&run.text) {
            let width = if glyph.text == "\t" { (TAB_STOP - column % TAB_STOP).min(row_width) } else { glyph.width };
            column += width;
            cells.push(Cell { run: index, bytes: glyph.bytes(), text: glyph.text, width });
        }
    }
    cells.retain(|cell| cell.width > 0);
    cells
}

fn may_break(before: &Cell, after: &Cell) -> bool {
    let beside_wide = before.width > 1 || after.width > 1;
    before.text == " "
        || after.text == " "
        || beside_wide && !NEVER_STARTS_A_ROW.contains(after.text) && !NEVER_ENDS_A_ROW.contains(before.text)
}

fn assemble(runs: &[Run], cells: &[Cell]) -> Row {
    let joined =
        |a: &Cell, b: &Cell| a.run == b.run && a.bytes.end == b.bytes.start && a.text != "\t" && b.text != "\t";
    let piece = |cells: &[Cell]| {
        let (first, last) = (&cells[0], &cells[cells.len() - 1]);
        let run = runs[first.run].slice(first.bytes.start..last.bytes.end);
        if first.text == "\t" { Run { text: " ".repeat(first.width), ..run } } else { run }
    };
    cells.chunk_by(joined).map(piece).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_break_where_a_reader_expects() {
        let check = |text: &str, width, expected: &[&str]| {
            let text_of = |row: &Row| row.iter().map(|run| &*run.text).collect::<String>();
            assert_eq!(wrap_text(text, Style::new(), width).iter().map(text_of).collect::<Vec<_>>(), expected);
        };
        check("one two three", 7, &["one two", "three"]);
        check("+ a/long/path", 5, &["+ a/l", "ong/p", "ath"]);
        check("abcdefgh", 3, &["abc", "def", "gh"]);
        check("你好世界，再见", 8, &["你好世", "界，再见"]);
        check("a👨‍👩‍👧e\u{301}", 2, &["a", "👨‍👩‍👧", "e\u{301}"]);
        check("a\tb\x1b\u{202e}c", 9, &["a   bc"]);
    }
}
