//! Fenced code blocks.

use std::ops::Range;

use ratatui::style::Style;

use super::body::styled_runs;
use super::parts::{Fence, pieces, without_line_end};
use super::{Breaks, Highlighter, Row, Run, clip, indent, tint, wrap};
use crate::tui::theme::Ink;

pub fn rows(source: &str, range: Range<usize>, fence: &Fence, width: usize, highlighter: &Highlighter) -> Vec<Row> {
    let margin = fence.indent.min(width / 4);
    let width = width - margin;
    let info = fence.info(source);
    let mut rows = Vec::new();
    if range.start == fence.opening.start && !info.is_empty() {
        rows.extend(block_rows(&clip(vec![Run::new(info, Ink::Muted)], width.saturating_sub(2)), width));
    }

    // A closing fence that is still arriving would show as code for a moment.
    let arriving = |line: &Range<usize>| source[line.clone()].bytes().all(|byte| matches!(byte, b'`' | b' '));
    let lines: Vec<_> = pieces(source, range)
        .filter(|line| *line != fence.opening && !fence.closed_by(source, line.clone()) && !arriving(line))
        .collect();
    let language = info.split([' ', ',', ':', '{']).next().unwrap_or_default();
    let inks = highlighter.inks(language, source, fence.opening.end, &lines);
    for (line, inks) in lines.into_iter().zip(inks) {
        let content = without_line_end(source, fence.content(source, line.clone()));
        rows.extend(block_rows(&styled_runs(source, content, line.start, &inks, Style::from), width));
    }
    let margin = [Run::blank(margin)];
    indent(&mut rows, &margin, &margin);
    rows
}

/// One line of code on the block's ground, behind a bar that marks it where there is no colour.
pub fn block_rows(runs: &[Run], width: usize) -> Vec<Row> {
    let mut rows = wrap(runs, width.saturating_sub(2), Breaks::Anywhere);
    indent(&mut rows, &[Run::new("▏ ", Ink::Border)], &[Run::new("▏↪", Ink::Border)]);
    rows.iter_mut().for_each(|row| tint(row, width, Ink::Block.into()));
    rows
}
