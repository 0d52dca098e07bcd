//! Selecting with the mouse. A selection is a range of the source, so a copy has no borders, padding or wrap breaks.

use std::ops::Range;

use ratatui::layout::Position;

use super::{Pane, Preview, Section, Shown};
use crate::tui::layout::glyphs;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub item: usize,
    pub section: Section,
    pub offset: usize,
}

impl Pane {
    pub fn item_at(&self, position: Position) -> Option<usize> {
        let shown = self.shown.get(usize::from(position.y.checked_sub(self.area.y)?))?;
        Some(shown.spot.item).filter(|&index| index < self.items.len())
    }

    pub fn start_drag(&mut self, position: Position) {
        self.dragged = self.under(position).map(|under| [under.clone(), under]);
    }

    pub fn drag(&mut self, position: Position) {
        if let (Some(under), Some(ends)) = (self.under(position), &mut self.dragged) {
            ends[1] = under;
        }
        if position.y < self.area.top() {
            self.scroll(-1);
        } else if position.y >= self.area.bottom() {
            self.scroll(1);
        }
    }

    pub fn clear_drag(&mut self) -> bool {
        self.dragged.take().is_some()
    }

    pub fn dragged_text(&self) -> String {
        let Some(range) = self.dragged_range() else { return String::new() };
        let mut text = String::new();
        for (index, item) in self.items.iter().enumerate().take(range.end.item + 1).skip(range.start.item) {
            for section in [Section::Title, Section::Body, Section::Foot] {
                let folded_away = section == Section::Body && item.showing() == Preview::Nothing;
                let piece = self.dragged_in(index, section).and_then(|range| item.text(section).get(range));
                if let Some(piece) = piece.filter(|piece| !piece.is_empty() && !folded_away) {
                    let separator = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
                    text.extend([separator, piece]);
                }
            }
        }
        text
    }

    fn dragged_range(&self) -> Option<Range<Point>> {
        let [from, to] = self.dragged.as_ref().filter(|[from, to]| from != to)?;
        Some(from.start.min(to.start)..from.end.max(to.end))
    }

    pub(super) fn dragged_in(&self, item: usize, section: Section) -> Option<Range<usize>> {
        let range = self.dragged_range()?;
        let point = |offset| Point { item, section, offset };
        let (start, end) = (range.start.max(point(0)), range.end.min(point(self.items[item].text(section).len())));
        (start < end).then_some(start.offset..end.offset)
    }

    /// The source of the character at `position`, or the nearest edge of text.
    fn under(&self, position: Position) -> Option<Range<Point>> {
        let y = usize::from(position.y.saturating_sub(self.area.y));
        let x = usize::from(position.x.saturating_sub(self.area.x));
        let has_source = |shown: &&Shown| shown.source().is_some();
        let (shown, x) = match self.shown.get(y).filter(has_source) {
            Some(shown) => (shown, x),
            None => match self.shown.iter().take(y).rfind(has_source) {
                Some(above) => (above, usize::MAX),
                None => (self.shown.iter().find(has_source)?, 0),
            },
        };
        let row = shown.source()?;
        let mut column = 0;
        let mut bytes = row.end..row.end;
        let (mut decorated, mut on_text) = (false, false);
        'search: for run in shown.row() {
            for glyph in glyphs(&run.text) {
                column += glyph.width;
                if let Some(source) = run.source_of(glyph.bytes()).filter(|_| column > x) {
                    (bytes, on_text) = (source, column - glyph.width <= x);
                    break 'search;
                }
                decorated |= run.source.is_none();
            }
        }
        let text = self.items.get(shown.spot.item)?.text(shown.section);
        // At the edge of a line, the markup that is not drawn belongs to the selection: `## `, `**`.
        let is_markup = |c: char| c != '\n' && c.is_ascii() && !c.is_ascii_alphabetic();
        let before = text.get(..bytes.start)?;
        let after = text.get(bytes.end..)?.trim_start_matches(is_markup);
        if bytes.start == row.start {
            let bare = before.trim_end_matches(is_markup);
            // A bullet or a sign is drawn, so the mouse can take it or leave it.
            let whole_line = (bare.is_empty() || bare.ends_with('\n')) && !(decorated && on_text);
            bytes.start = if whole_line { bare } else { before.trim_end_matches(['*', '`', '~']) }.len();
        }
        if bytes.end == row.end && (after.is_empty() || after.starts_with('\n')) {
            bytes.end = text.len() - after.len();
        }
        let point = |offset| Point { item: shown.spot.item, section: shown.section, offset };
        Some(point(bytes.start)..point(bytes.end))
    }
}
