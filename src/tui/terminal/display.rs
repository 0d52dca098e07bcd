//! Sends the terminal what has changed. Ratatui's own `Terminal` clears and compares every cell in every frame; this
//! keeps the frame, so that a key costs only the rows of the input.

use std::fmt::Write;
use std::io;
use std::ops::Range;

use ratatui::buffer::{Buffer, Cell, CellWidth};
use ratatui::layout::Position;
use ratatui::style::{Color, Modifier};

use super::depth::{Depth, reduce};

const ATTRIBUTES: [(Modifier, &str); 6] = [
    (Modifier::BOLD, ";1"),
    (Modifier::DIM, ";2"),
    (Modifier::ITALIC, ";3"),
    (Modifier::UNDERLINED, ";4"),
    (Modifier::REVERSED, ";7"),
    (Modifier::CROSSED_OUT, ";9"),
];

pub struct Display {
    depth: Depth,
    shown: Buffer,
    cursor: Option<Position>,
}

impl Display {
    pub fn new(depth: Depth) -> Self {
        Self { depth, shown: Buffer::default(), cursor: None }
    }

    /// The next frame is sent whole.
    pub fn forget(&mut self) {
        self.shown = Buffer::default();
    }

    /// Only `rows` may differ from the last frame.
    pub fn show(&mut self, frame: &Buffer, rows: Range<u16>, cursor: Option<Position>) -> io::Result<()> {
        let codes = self.changes(frame, rows);
        if std::mem::replace(&mut self.cursor, cursor) == cursor && codes.is_empty() {
            return Ok(());
        }
        let place = cursor.map(|cursor| format!("\x1b[{};{}H\x1b[?25h", cursor.y + 1, cursor.x + 1));
        // Synchronised output: the terminal shows the frame whole.
        super::send(&format!("\x1b[?2026h\x1b[?25l{codes}\x1b[m{}\x1b[?2026l", place.unwrap_or_default()))
    }

    fn changes(&mut self, frame: &Buffer, mut rows: Range<u16>) -> String {
        let mut codes = String::new();
        if self.shown.area != frame.area {
            (self.shown, rows) = (Buffer::empty(frame.area), 0..frame.area.height);
            codes.push_str("\x1b[2J");
        }
        let width = usize::from(frame.area.width);
        let mut pen = (Color::Reset, Color::Reset, Modifier::empty());
        for y in rows.map(usize::from) {
            let (old, new) = (&mut self.shown.content[y * width..][..width], &frame.content[y * width..][..width]);
            let (mut at, mut spoilt_to) = (None, 0);
            for (x, cell) in new.iter().enumerate() {
                let is_covered = || x > 0 && new[x - 1].cell_width() > 1;
                if (x < spoilt_to || *cell != old[x]) && !is_covered() {
                    let cell_width = usize::from(cell.cell_width().max(1));
                    if at != Some(x) {
                        let _ = write!(codes, "\x1b[{};{}H", y + 1, x + 1);
                    }
                    if std::mem::replace(&mut pen, (cell.fg, cell.bg, cell.modifier)) != pen {
                        select_style(&mut codes, cell, self.depth);
                    }
                    codes.extend(cell.symbol().chars().filter(|c| !c.is_control()));
                    // Terminals disagree on the width of joined emoji, so the cursor is placed again after one.
                    at = cell.symbol().chars().nth(1).is_none().then_some(x + cell_width);
                    for covered in x..(x + cell_width).min(width) {
                        // Writing over half of a wide character erases its other half.
                        spoilt_to = spoilt_to.max(covered + usize::from(old[covered].cell_width()));
                        old[covered].clone_from(&new[covered]);
                    }
                }
            }
        }
        codes
    }
}

fn select_style(codes: &mut String, cell: &Cell, depth: Depth) {
    codes.push_str("\x1b[0");
    codes
        .extend(ATTRIBUTES.iter().filter(|attribute| cell.modifier.contains(attribute.0)).map(|attribute| attribute.1));
    for (colour, base) in [(cell.fg, 30), (cell.bg, 40)] {
        let _ = match reduce(colour, depth) {
            Color::Indexed(index @ ..8) => write!(codes, ";{}", base + index),
            Color::Indexed(index @ ..16) => write!(codes, ";{}", base + 52 + index),
            Color::Indexed(index) => write!(codes, ";{};5;{index}", base + 8),
            Color::Rgb(r, g, b) => write!(codes, ";{};2;{r};{g};{b}", base + 8),
            _ => Ok(()),
        };
    }
    codes.push('m');
}

#[cfg(test)]
mod tests {
    use ratatui::layout::Rect;
    use ratatui::style::Style;

    use super::*;
    use crate::tui::chrome::clear;
    use crate::tui::layout::{Run, paint};

    #[test]
    fn a_terminal_fed_the_changes_shows_each_frame() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut display, mut terminal) = (Display::new(Depth::True), vt100::Parser::default());
        for _ in 0..500 {
            let mut frame = Buffer::empty(Rect::new(0, 0, 12, 1));
            for area in [frame.area, Rect::new(rng.u16(..8), 0, 4, 1)] {
                let text: String = (0..8).filter_map(|_| rng.choice(["a", " ", "字", "词", "e\u{301}"])).collect();
                clear(&mut frame, area);
                paint(&mut frame, area, &[Run::new(text, Style::new().fg(Color::Indexed(rng.u8(7..9))))]);
            }
            terminal.process((display.changes(&frame, 0..1) + "\x1b[m").as_bytes());
            for (x, cell) in (0..).zip(&frame.content) {
                assert_eq!(terminal.screen().cell(0, x).unwrap().contents().trim(), cell.symbol().trim());
            }
        }
    }
}
