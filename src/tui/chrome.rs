//! Borders, pop-ups and lists.

use ratatui::buffer::{Buffer, CellWidth};
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;

use super::layout::{Row, Run, clip, one_line, paint, row_width, spread, text_width, tint};
use super::theme::Ink;
use crate::protocol::Choice;

/// A horizontal border between two corners, with a label near each end.
pub fn rule(buffer: &mut Buffer, line: Rect, corners: [&str; 2], labels: [Row; 2], ink: Ink) {
    let width = usize::from(line.width).saturating_sub(2);
    let padded = |label: Row, width: usize| match row_width(&label) {
        0 => Row::new(),
        _ => [vec![Run::blank(1)], clip(label, width.saturating_sub(2)), vec![Run::blank(1)]].concat(),
    };
    let [left, right] = labels;
    let right = padded(right, width * 2 / 3);
    let left = padded(left, width.saturating_sub(row_width(&right)));
    let middle = spread(left, &Run::new("─", ink), right, width);
    paint(buffer, line, &[vec![Run::new(corners[0], ink)], middle, vec![Run::new(corners[1], ink)]].concat());
}

pub fn upright(buffer: &mut Buffer, x: u16, beside: Rect, ink: Ink) {
    for y in beside.top()..beside.bottom() {
        if let Some(cell) = buffer.cell_mut((x, y)) {
            cell.reset();
            cell.set_symbol("│").set_style(ink);
        }
    }
}

pub fn clear(buffer: &mut Buffer, area: Rect) {
    let area = area.intersection(buffer.area);
    for line in area.rows().filter(|line| !line.is_empty()) {
        let start = buffer.index_of(line.x, line.y);
        // Half of a wide character cannot stay.
        let cut = usize::from(line.x > 0 && buffer.content[start - 1].cell_width() > 1);
        buffer.content[start - cut..start + usize::from(line.width)].iter_mut().for_each(|cell| cell.reset());
    }
}

/// Lets what is behind a pop-up recede. Borders are fainter already.
pub fn fade(buffer: &mut Buffer, area: Rect) {
    let (muted, border) = (Style::from(Ink::Muted).not_bold(), Style::from(Ink::Border).fg);
    for position in area.intersection(buffer.area).positions() {
        if Some(buffer[position].fg) != border {
            buffer[position].set_style(muted);
        }
    }
}

/// Clears and frames `area`, and returns its inside.
pub fn popup(buffer: &mut Buffer, area: Rect, title: Run, hint: &str, ink: Ink) -> Rect {
    clear(buffer, area);
    let inner = area.inner(Margin::new(1, 1));
    if !inner.is_empty() {
        upright(buffer, area.left(), inner, ink);
        upright(buffer, inner.right(), inner, ink);
        rule(buffer, area, ["╭", "╮"], [vec![title], Row::new()], ink);
        let bottom = Rect { y: inner.bottom(), ..area };
        rule(buffer, bottom, ["╰", "╯"], [vec![Run::new(hint, Ink::Muted)], Row::new()], ink);
    }
    inner
}

pub fn centred(space: Rect, width: u16, height: u16) -> Rect {
    let (width, height) = (width.min(space.width), height.min(space.height));
    Rect::new(space.x + (space.width - width) / 2, space.y + (space.height - height) / 2, width, height)
}

/// The first `height` rows of `area`, which keeps the rest.
pub fn take_top(area: &mut Rect, height: u16) -> Rect {
    let top = Rect { height: height.min(area.height), ..*area };
    (area.y, area.height) = (top.bottom(), area.height - top.height);
    top
}

pub fn take_bottom(area: &mut Rect, height: u16) -> Rect {
    let height = height.min(area.height);
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}

pub fn inset(area: Rect, left: u16, right: u16) -> Rect {
    Rect { x: area.x + left.min(area.width), width: area.width.saturating_sub(left + right), ..area }
}

/// The selection in a list of choices, and the part of it in view.
#[derive(Default)]
pub struct List {
    pub selected: usize,
    first: usize,
}

impl List {
    pub fn at(selected: usize) -> Self {
        Self { selected, first: 0 }
    }

    pub fn step(&mut self, by: isize, count: usize) {
        self.selected = self.selected.saturating_add_signed(by).min(count.saturating_sub(1));
    }

    /// `choice` gives the mark before a row, and the row.
    pub fn draw<'a>(
        &mut self,
        buffer: &mut Buffer,
        area: Rect,
        count: usize,
        choice: impl Fn(usize) -> (&'a str, &'a Choice),
    ) {
        let (width, height) = (usize::from(area.width), usize::from(area.height).max(1));
        self.first = self.first.clamp((self.selected + 1).saturating_sub(height), self.selected);
        let visible = self.first..count.min(self.first + height);
        let size =
            |index| (text_width(&one_line(&choice(index).1.label)), text_width(&one_line(&choice(index).1.detail)));
        let (labels, details) = visible.clone().map(size).fold((0, 0), |a, b| (a.0.max(b.0), a.1.max(b.1)));
        let column = labels.min(width.saturating_sub(details + 10).max(width / 2));
        for (line, index) in area.rows().zip(visible) {
            let ((mark, choice), selected) = (choice(index), index == self.selected);
            let mut row = clip(vec![Run::new(one_line(&choice.label), Ink::Text)], column);
            tint(&mut row, column + 2, Style::new());
            row.splice(0..0, [Run::new(if selected { " › " } else { "   " }, Ink::Title), Run::new(mark, Ink::Accent)]);
            row.push(Run::new(one_line(&choice.detail), Ink::Muted));
            let mut row = clip(row, width.saturating_sub(1));
            tint(&mut row, width, if selected { Ink::Selected.into() } else { Style::new() });
            paint(buffer, line, &row);
        }
        if count > height && !area.is_empty() {
            let y = area.y + (self.selected * (height - 1) / (count - 1)) as u16;
            paint(buffer, Rect::new(area.right(), y, 1, 1), &[Run::new("┃", Ink::Muted)]);
        }
    }
}
