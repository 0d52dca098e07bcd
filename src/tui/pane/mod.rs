//! A scrolling list of items. Its position is a place in the text and not a row number, so nothing outside the view is
//! ever laid out, and the view stays put when text arrives or the width changes.

mod draw;
mod item;
mod selection;

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

pub use item::{Heading, Item, Label, Preview, Role, Section};
use ratatui::layout::Rect;
pub use selection::Point;

use super::layout::{Highlighter, Row};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Spot {
    item: usize,
    part: usize,
    row: usize,
}

struct LaidOut {
    rows: Rc<[Row]>,
    lacks_inks: bool,
}

/// A row in view.
struct Shown {
    spot: Spot,
    section: Section,
    rows: Rc<[Row]>,
}

impl Shown {
    fn row(&self) -> &Row {
        &self.rows[self.spot.row]
    }

    fn source(&self) -> Option<Range<usize>> {
        source_of(self.row())
    }
}

fn source_of(row: &Row) -> Option<Range<usize>> {
    row.iter().filter_map(|run| run.source.clone()).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
}

#[derive(Default)]
pub struct Pane {
    items: Vec<Item>,
    pub selected: Option<usize>,
    /// The first row in view; absent while the view follows the end.
    top: Option<Spot>,
    /// Where the top row starts in its source, kept through resizes so that many of them do not drift.
    top_offset: Option<usize>,
    /// It never follows the end.
    fixed: bool,
    area: Rect,
    shown: Vec<Shown>,
    more_above: bool,
    more_below: bool,
    /// The rows of the parts in view, by item and part.
    laid_out: HashMap<(usize, usize), LaidOut>,
    highlighter: Highlighter,
    /// What the mouse went down on, and what it is over now.
    dragged: Option<[Range<Point>; 2]>,
    /// Revealed in the next frame, when the size is known.
    wanted: Option<Point>,
}

impl Pane {
    pub fn following(highlighter: &Highlighter) -> Self {
        Self { highlighter: highlighter.clone(), ..Self::default() }
    }

    pub fn from_top(items: Vec<Item>, highlighter: &Highlighter) -> Self {
        Self { items, top: Some(Spot::default()), fixed: true, ..Self::following(highlighter) }
    }

    pub fn items(&self) -> &[Item] {
        &self.items
    }

    pub fn edit(&mut self, index: usize) -> &mut Item {
        self.laid_out.retain(|key, _| key.0 != index);
        &mut self.items[index]
    }

    /// Adds to an item's body, and keeps the rows that stay as they are.
    pub fn append(&mut self, index: usize, more: &str) {
        let item = &mut self.items[index];
        let unchanged = item.body.grow(more);
        let last_kept = if item.showing() == Preview::All { unchanged } else { 0 };
        self.laid_out.retain(|key, _| key.0 != index || key.1 <= last_kept);
    }

    pub fn push(&mut self, item: Item) -> usize {
        self.items.push(item);
        self.items.len() - 1
    }

    pub fn insert(&mut self, index: usize, item: Item) {
        self.items.insert(index, item);
        self.renumber(index, 1);
    }

    pub fn remove(&mut self, index: usize) {
        self.items.remove(index);
        self.selected.take_if(|selected| *selected == index);
        self.renumber(index + 1, -1);
    }

    fn renumber(&mut self, from: usize, by: isize) {
        for index in self.selected.iter_mut().chain(self.top.as_mut().map(|top| &mut top.item)) {
            *index = index.saturating_add_signed(if *index >= from { by } else { 0 });
        }
        self.laid_out.retain(|key, _| key.0 + 1 < from);
        self.dragged.take_if(|ends| ends.iter().any(|end| end.start.item + 1 >= from));
    }

    pub fn find(&self, role: Role) -> Option<usize> {
        self.items.iter().rposition(|item| item.role == role)
    }

    /// For when the same text would now look different.
    pub fn restyle(&mut self) {
        self.laid_out.clear();
    }

    /// For when more code has been highlighted.
    pub fn take_inks(&mut self) {
        self.laid_out.retain(|_, laid_out| !laid_out.lacks_inks);
    }

    pub fn has_more_below(&self) -> bool {
        self.more_below
    }

    pub fn overflows(&self) -> bool {
        self.more_above || self.more_below
    }

    pub fn page(&self) -> isize {
        (self.area.height as isize - 2).max(1)
    }

    pub fn scroll(&mut self, rows: isize) {
        let top = self.top.unwrap_or_else(|| self.last_page());
        let top = if rows < 0 {
            self.back(top, rows.unsigned_abs())
        } else {
            self.rows_from(top, rows.unsigned_abs() + 1).last().map_or(top, |last| last.spot)
        };
        self.set_top(Some(top));
    }

    pub fn scroll_to_start(&mut self) {
        self.set_top(Some(Spot::default()));
    }

    pub fn scroll_to_end(&mut self) {
        self.set_top(None);
    }

    /// Jumps to a share of the whole, as dragging the scrollbar does.
    pub fn scroll_to_share(&mut self, share: f64) {
        let width = self.width();
        let mut rows = self.items.iter().map(|item| item.estimated_rows(width)).sum::<usize>() as f64 * share;
        for (index, item) in self.items.iter_mut().enumerate() {
            let own = item.estimated_rows(width) as f64;
            if rows < own {
                let part = (rows / own * item.part_count() as f64) as usize;
                return self.set_top(Some(Spot { item: index, part, row: 0 }));
            }
            rows -= own;
        }
        self.scroll_to_end();
    }

    fn set_top(&mut self, top: Option<Spot>) {
        (self.top, self.top_offset, self.wanted) = (top, None, None);
    }

    pub fn select(&mut self, index: usize) {
        self.selected = Some(index);
        self.reveal(Point { item: index, section: Section::Title, offset: 0 });
    }

    /// The nearest item that suits, from the selection or else from the view.
    pub fn neighbour(&self, forwards: bool, suits: impl Fn(&Item) -> bool) -> Option<usize> {
        let in_view = |shown: Option<&Shown>| shown.map(|shown| shown.spot.item);
        if forwards {
            let from = self.selected.map(|index| index + 1).or(in_view(self.shown.first())).unwrap_or(0);
            (from..self.items.len()).find(|&index| suits(&self.items[index]))
        } else {
            let last = in_view(self.shown.last()).filter(|_| self.more_below).map(|index| index + 1);
            self.items.iter().take(self.selected.or(last).unwrap_or(usize::MAX)).rposition(suits)
        }
    }

    pub fn reveal(&mut self, point: Point) {
        self.wanted = Some(point);
    }

    fn bring_into_view(&mut self, point: Point) {
        let Some(item) = self.items.get_mut(point.item) else { return };
        let part = item.part_at(point.section, point.offset);
        let row = match point.section {
            Section::Title => usize::from(item.gap_before),
            _ => self.row_at(point.item, part, point.offset),
        };
        let Some(spot) = self.rows_from(Spot { item: point.item, part, row }, 1).first().map(|shown| shown.spot) else {
            return;
        };
        let (top, height) = (self.top.unwrap_or_else(|| self.last_page()), usize::from(self.area.height));
        if !self.rows_from(top, height).iter().any(|shown| shown.spot == spot) {
            let top = self.back(spot, height / 3);
            self.set_top(Some(top));
        }
    }

    fn row_at(&mut self, item: usize, part: usize, offset: usize) -> usize {
        let rows = self.rows(item, part);
        rows.iter().rposition(|row| source_of(row).is_some_and(|source| source.start <= offset)).unwrap_or(0)
    }

    fn width(&self) -> usize {
        self.area.width.into()
    }

    fn rows(&mut self, item: usize, part: usize) -> Rc<[Row]> {
        let width = self.width();
        let lay_out = || {
            let misses = self.highlighter.misses();
            let rows = self.items[item].rows(part, width, &self.highlighter).into();
            LaidOut { rows, lacks_inks: self.highlighter.misses() != misses }
        };
        self.laid_out.entry((item, part)).or_insert_with(lay_out).rows.clone()
    }

    fn rows_from(&mut self, mut spot: Spot, count: usize) -> Vec<Shown> {
        let mut found = Vec::new();
        while found.len() < count && spot.item < self.items.len() {
            if spot.part >= self.items[spot.item].part_count() {
                spot = Spot { item: spot.item + 1, part: 0, row: 0 };
                continue;
            }
            let (rows, section) = (self.rows(spot.item, spot.part), self.items[spot.item].section_of(spot.part));
            let shown = |row| Shown { spot: Spot { row, ..spot }, section, rows: rows.clone() };
            found.extend((spot.row..rows.len()).take(count - found.len()).map(shown));
            spot = Spot { part: spot.part + 1, row: 0, ..spot };
        }
        found
    }

    fn back(&mut self, mut spot: Spot, mut count: usize) -> Spot {
        spot = spot.min(self.end());
        while count > spot.row {
            count -= spot.row;
            match (spot.item, spot.part) {
                (0, 0) => return Spot::default(),
                (_, 0) => (spot.item, spot.part) = (spot.item - 1, self.items[spot.item - 1].part_count() - 1),
                _ => spot.part = spot.part.min(self.items[spot.item].part_count()) - 1,
            }
            spot.row = self.rows(spot.item, spot.part).len();
        }
        Spot { row: spot.row - count, ..spot }
    }

    fn end(&self) -> Spot {
        Spot { item: self.items.len(), part: 0, row: 0 }
    }

    fn last_page(&mut self) -> Spot {
        self.back(self.end(), self.area.height.into())
    }
}
