//! A pane's rows, marks and scrollbar go into the frame.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use regex::Regex;

use super::{Pane, Point, Section, Shown};
use crate::tui::layout::{Run, paint, paint_marked};
use crate::tui::theme::Ink;

/// How far outside a row a match may start or end and still be marked in it.
const MATCH_REACH: usize = 200;

impl Pane {
    /// `area` includes a column of padding on each side; the scrollbar goes on the border to its right.
    pub fn draw(&mut self, buffer: &mut Buffer, area: Rect, search: Option<(&Regex, Option<Point>)>) {
        self.resize(Rect { x: area.x + 1, width: area.width.saturating_sub(2), ..area });
        if let Some(point) = self.wanted.take() {
            self.bring_into_view(point);
        }
        self.fill_view();
        for (line, shown) in self.area.rows().zip(&self.shown) {
            paint_marked(buffer, line, shown.row(), &self.marks(shown, search));
            let is_gap = shown.spot.part == 0 && shown.spot.row == 0 && self.items[shown.spot.item].gap_before;
            if self.selected == Some(shown.spot.item) && !is_gap {
                paint(buffer, Rect { x: area.x, width: 1, ..line }, &[Run::new("▌", Ink::Accent)]);
            }
        }
        if self.overflows() {
            let ink = if self.more_below { Ink::Muted } else { Ink::Border };
            for y in self.thumb() {
                paint(buffer, Rect::new(area.right(), area.y + y, 1, 1), &[Run::new("┃", ink)]);
            }
        }
    }

    /// How many rows all of it takes at `width`, up to `most`.
    pub fn measure(&mut self, width: u16, most: u16) -> u16 {
        self.resize(Rect { width: width.saturating_sub(2), ..self.area });
        self.rows_from(Default::default(), most.into()).len() as u16
    }

    fn resize(&mut self, area: Rect) {
        if area.width == std::mem::replace(&mut self.area, area).width {
            return;
        }
        self.laid_out.clear();
        if let Some(first) = self.shown.first().filter(|first| Some(first.spot) == self.top) {
            self.top_offset = self.top_offset.or(first.source().map(|source| source.start));
        }
        if let (Some(mut top), Some(offset)) = (self.top, self.top_offset)
            && self.items.get_mut(top.item).is_some_and(|item| top.part < item.part_count())
        {
            top.row = self.row_at(top.item, top.part, offset);
            self.top = Some(top);
        }
    }

    fn fill_view(&mut self) {
        let height = usize::from(self.area.height);
        self.shown = self.top.map(|top| self.rows_from(top, height + 1)).unwrap_or_default();
        self.more_below = self.shown.len() > height;
        self.shown.truncate(height);
        if !self.more_below {
            let top = self.last_page();
            self.shown = self.rows_from(top, height);
        }
        let first = self.shown.first().map(|first| first.spot);
        if height > 0 {
            self.top = first.filter(|_| self.more_below || self.fixed);
        }
        self.more_above = first.is_some_and(|first| {
            let above = self.back(first, 1);
            self.rows_from(above, 1).first().is_some_and(|above| above.spot != first)
        });
        let place = |shown: Option<&Shown>| shown.map_or((0, 0), |shown| (shown.spot.item, shown.spot.part));
        let (first, last) = (place(self.shown.first()), place(self.shown.last()));
        self.laid_out.retain(|key, _| {
            (first.0.saturating_sub(1)..=last.0 + 1).contains(&key.0) && {
                let near = |edge: (usize, usize)| key.0 == edge.0 && key.1.abs_diff(edge.1) <= 2;
                (first..=last).contains(key) || near(first) || near(last)
            }
        });
    }

    fn marks(&self, shown: &Shown, search: Option<(&Regex, Option<Point>)>) -> Vec<(Range<usize>, Style)> {
        let (item, section) = (shown.spot.item, shown.section);
        let mut marks: Vec<_> =
            self.dragged_in(item, section).map(|range| (range, Ink::Selected.into())).into_iter().collect();
        if let Some((pattern, current)) = search
            && let Some(row) = shown.source()
        {
            let text = self.items[item].text(section);
            let from = text.floor_char_boundary(row.start.saturating_sub(MATCH_REACH));
            for found in pattern.find_iter(&text[from..text.floor_char_boundary(row.end + MATCH_REACH)]) {
                let offset = from + found.start();
                let ink = if current == Some(Point { item, section, offset }) { Ink::Current } else { Ink::Found };
                marks.push((offset..from + found.end(), ink.into()));
            }
        }
        marks
    }

    fn thumb(&self) -> Range<u16> {
        let (height, width) = (usize::from(self.area.height), self.width());
        let Some(first) = self.shown.first() else { return 0..0 };
        let rows = |items: &[super::Item]| items.iter().map(|item| item.estimated_rows(width)).sum::<usize>();
        let (before, rest) = self.items.split_at(first.spot.item);
        let offset = self.shown.iter().take_while(|shown| shown.spot.item == first.spot.item).find_map(Shown::source);
        let inside = match (first.section, offset) {
            (Section::Body, Some(offset)) => rows(&rest[..1]) * offset.start / rest[0].body.text().len().max(1),
            (Section::Title, _) => 0,
            _ => rows(&rest[..1]),
        };
        let (above, total) = (rows(before), rows(rest));
        let total = (above + total).max(height + 1);
        let length = (height * height / total).max(1);
        let free = height - length;
        let start = match (self.more_above, self.more_below) {
            (false, _) => 0,
            (_, false) => free,
            _ => (free * (above + inside) / (total - height)).max(1).min(free.saturating_sub(1)),
        };
        start as u16..(start + length) as u16
    }
}
