//! Editable text. This is the only module that knows the text area library.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::widgets::Widget;
use tui_textarea::{AtomicRange, CursorMove, CursorRenderMode, TextArea, WrapMode};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthChar;

use crate::text::printable;
use crate::tui::keys::Edit;
use crate::tui::layout::{Run, clip, paint, text_width};
use crate::tui::theme::Ink;

/// A one-line field takes no more than this from a paste.
const MAX_LINE_BYTES: usize = 16 * 1024;

pub struct Field {
    area: TextArea<'static>,
    labels: Vec<String>,
    drawn_height: u16,
}

impl Field {
    pub fn one_line() -> Self {
        let mut area = TextArea::default();
        area.set_cursor_line_style(Style::new());
        area.set_cursor_render_mode(CursorRenderMode::Hidden);
        Self { area, labels: Vec::new(), drawn_height: 1 }
    }

    pub fn growing() -> Self {
        let mut field = Self::one_line();
        field.area.set_wrap_mode(WrapMode::WordOrGlyph);
        field
    }

    pub fn mask(&mut self) {
        self.area.set_mask_char('•');
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    pub fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    pub fn insert(&mut self, text: &str) {
        let text = printable(text);
        if self.area.wrap_mode() == WrapMode::None {
            self.area
                .insert_str(text[..text.floor_char_boundary(MAX_LINE_BYTES)].trim_end_matches('\n').replace('\n', " "));
        } else {
            self.area.insert_str(text);
        }
        self.protect_wholes();
    }

    /// The cursor's line, before and after it.
    pub fn around_cursor(&self) -> (&str, &str) {
        let (row, column) = self.area.cursor();
        let line = &self.area.lines()[row];
        line.split_at(line.char_indices().nth(column).map_or(line.len(), |at| at.0))
    }

    pub fn delete_before_cursor(&mut self, word: &str) {
        word.graphemes(true).for_each(|_| self.edit(Edit::Backspace));
    }

    /// From now on the cursor steps over `label`, and it is deleted whole and drawn in the accent.
    pub fn insert_label(&mut self, label: &str) {
        self.labels.push(label.into());
        self.insert(label);
    }

    /// The library edits by character, which would split a label or an emoji, or take the accent off its letter.
    fn protect_wholes(&mut self) {
        let (mut wholes, mut labels) = (Vec::new(), Vec::new());
        for (row, line) in self.area.lines().iter().enumerate() {
            let mut rest = &**line;
            let mut start_col = 0;
            while let Some(cluster) = rest.graphemes(true).next() {
                let label = self.labels.iter().find(|label| rest.starts_with(*label));
                let whole = label.map_or(cluster, String::as_str);
                let (start, end_col) = (line.len() - rest.len(), start_col + whole.chars().count());
                labels.extend(label.map(|label| ((row, start), (row, start + label.len()))));
                wholes.extend((end_col > start_col + 1).then_some(AtomicRange { row, start_col, end_col }));
                (rest, start_col) = (&rest[whole.len()..], end_col);
            }
        }
        self.area.clear_custom_highlight();
        labels.into_iter().for_each(|label| self.area.custom_highlight(label, Ink::Accent.into(), 1));
        self.area.set_atomic_ranges(wholes);
    }

    pub fn edit(&mut self, edit: Edit) {
        let area = &mut self.area;
        match edit {
            Edit::Left => area.move_cursor(CursorMove::Back),
            Edit::Right => area.move_cursor(CursorMove::Forward),
            Edit::WordLeft => area.move_cursor(CursorMove::WordBack),
            Edit::WordRight => area.move_cursor(CursorMove::WordForward),
            Edit::LineStart => area.move_cursor(CursorMove::Head),
            Edit::LineEnd => area.move_cursor(CursorMove::End),
            Edit::Backspace => _ = area.delete_char(),
            Edit::Delete => _ = area.delete_next_char(),
            Edit::CutWordLeft => _ = area.delete_word(),
            Edit::CutWordRight => _ = area.delete_next_word(),
            Edit::CutToStart => _ = area.delete_line_by_head(),
            Edit::CutToEnd => _ = area.delete_line_by_end(),
            Edit::Yank => _ = area.paste(),
            Edit::Undo => _ = area.undo(),
        }
        self.protect_wholes();
    }

    /// False at the first or the last row.
    pub fn move_vertically(&mut self, down: bool) -> bool {
        let before = self.area.cursor();
        self.area.move_cursor(if down { CursorMove::Down } else { CursorMove::Up });
        self.area.cursor() != before
    }

    pub fn click(&mut self, position: Position) {
        if let Some((row, column)) = self.area.cursor_at_position(position) {
            self.area.move_cursor(CursorMove::Jump(row as u16, column as u16));
        }
    }

    pub fn height(&mut self, width: u16) -> u16 {
        self.area.measure(width.max(1)).content_rows.max(1)
    }

    /// Returns where the real cursor belongs.
    pub fn draw(&mut self, buffer: &mut Buffer, area: Rect, placeholder: &str) -> Option<Position> {
        let area = area.intersection(buffer.area);
        if area.is_empty() {
            return None;
        }
        let resized = std::mem::replace(&mut self.drawn_height, area.height) != area.height;
        if resized && self.height(area.width) <= area.height {
            // While the field was still too low, the library scrolled its first rows away.
            let (row, column) = self.area.cursor();
            self.area.scroll((-i16::MAX, 0));
            self.area.move_cursor(CursorMove::Jump(row as u16, column as u16));
        }
        self.area.render(area, buffer);
        if self.is_empty() {
            paint(buffer, area, &clip(vec![Run::new(placeholder, Ink::Muted)], area.width.into()));
        }
        let mut cursor = self.area.rendered_cursor_position()?;
        // The library adds up the widths of characters, and a joined emoji is narrower than its parts.
        let row_start = self.area.cursor_at_position(Position { x: area.x, ..cursor }).map_or(0, |start| start.1);
        let before: String = self.around_cursor().0.chars().skip(row_start).collect();
        let counted: usize = before.chars().filter_map(UnicodeWidthChar::width).sum();
        let x = (usize::from(cursor.x) + text_width(&before)).saturating_sub(counted);
        cursor.x = (x as u16).clamp(area.x, area.right() - 1);
        Some(cursor)
    }
}
