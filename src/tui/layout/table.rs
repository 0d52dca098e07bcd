//! Markdown tables, aligned by the width of their characters.

use pulldown_cmark::Alignment;

use super::{Breaks, Row, Run, row_width, wrap};
use crate::tui::theme::Ink;

const DIVIDER_WIDTH: usize = 3;
const NARROWEST_COLUMN: usize = 6;

pub struct Table {
    pub alignments: Vec<Alignment>,
    /// The first is the header.
    pub rows: Vec<Vec<Row>>,
}

impl Table {
    pub fn push_cell(&mut self, cell: Row) {
        match self.rows.last_mut() {
            Some(row) if row.len() < self.alignments.len() => row.push(cell),
            _ => self.rows.push(vec![cell]),
        }
    }

    pub fn layout(&self, width: usize) -> Vec<Row> {
        let Some(widths) = self.column_widths(width) else { return self.records(width) };
        let mut rows = Vec::new();
        for (index, cells) in self.rows.iter().enumerate() {
            let mut cells: Vec<_> =
                cells.iter().zip(&widths).map(|(cell, &width)| wrap(cell, width, Breaks::Words).into_iter()).collect();
            for _ in 0..cells.iter().map(ExactSizeIterator::len).max().unwrap_or(0) {
                let mut row = Row::new();
                for ((cell, width), alignment) in cells.iter_mut().zip(&widths).zip(&self.alignments) {
                    let content = cell.next().unwrap_or_default();
                    let spare = width.saturating_sub(row_width(&content));
                    let before = match alignment {
                        Alignment::Right => spare,
                        Alignment::Center => spare / 2,
                        Alignment::Left | Alignment::None => 0,
                    };
                    row.push(Run::blank(before));
                    row.extend(content);
                    row.extend([Run::blank(spare - before), Run::new(" │ ", Ink::Border)]);
                }
                row.pop();
                rows.push(row);
            }
            if index == 0 {
                let rules: Vec<_> = widths.iter().map(|&width| "─".repeat(width)).collect();
                rows.push(vec![Run::new(rules.join("─┼─"), Ink::Border)]);
            }
        }
        rows
    }

    /// The widest columns give way first. `None` when they would be too narrow to read.
    fn column_widths(&self, width: usize) -> Option<Vec<usize>> {
        let room = width.checked_sub(self.alignments.len().saturating_sub(1) * DIVIDER_WIDTH)?;
        let widest =
            |column| self.rows.iter().filter_map(|row| row.get(column)).map(|cell: &Row| row_width(cell)).max();
        let natural: Vec<_> = (0..self.alignments.len()).map(|column| widest(column).unwrap_or(0).max(1)).collect();
        let capped = |cap: usize| natural.iter().map(move |&width| width.min(cap));
        (NARROWEST_COLUMN..=room).rfind(|&cap| capped(cap).sum::<usize>() <= room).map(|cap| capped(cap).collect())
    }

    /// Each row as lines of `header: value`.
    fn records(&self, width: usize) -> Vec<Row> {
        let Some((header, records)) = self.rows.split_first() else { return Vec::new() };
        if records.is_empty() {
            return header.iter().flat_map(|name| wrap(name, width, Breaks::Words)).collect();
        }
        let field = |(name, value): (&Row, &Row)| {
            let name = name.iter().map(|run| Run::new(&*run.text, run.style));
            let line: Row = name.chain([Run::new(": ", Ink::Muted)]).chain(value.iter().cloned()).collect();
            wrap(&line, width, Breaks::Words)
        };
        let record = |cells: &Vec<Row>| header.iter().zip(cells).flat_map(field).collect::<Vec<_>>();
        records.iter().map(record).collect::<Vec<_>>().join(&Row::new())
    }
}
