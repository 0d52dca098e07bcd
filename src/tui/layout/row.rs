//! Rows of styled text that remember where in their source each piece came from.

use std::ops::Range;

use ratatui::buffer::{Buffer, CellWidth};
use ratatui::layout::Rect;
use ratatui::style::Style;
use unicode_segmentation::UnicodeSegmentation;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Run {
    pub text: String,
    pub style: Style,
    /// Absent for decoration, which is never copied.
    pub source: Option<Range<usize>>,
}

pub type Row = Vec<Run>;

impl Run {
    pub fn new(text: impl Into<String>, style: impl Into<Style>) -> Self {
        Self { text: text.into(), style: style.into(), source: None }
    }

    pub fn of(source: &str, range: Range<usize>, style: impl Into<Style>) -> Self {
        Self { text: source[range.clone()].into(), style: style.into(), source: Some(range) }
    }

    pub fn blank(width: usize) -> Self {
        Self::new(" ".repeat(width), Style::new())
    }

    /// The source of some bytes of the text. A run that is not a literal copy, such as a tab, stands for all of it.
    pub fn source_of(&self, bytes: Range<usize>) -> Option<Range<usize>> {
        let source = self.source.clone()?;
        Some(if source.len() == self.text.len() {
            source.start + bytes.start..source.start + bytes.end
        } else {
            source
        })
    }

    pub fn slice(&self, bytes: Range<usize>) -> Self {
        Self { text: self.text[bytes.clone()].into(), style: self.style, source: self.source_of(bytes) }
    }
}

/// What takes one or two cells. Control characters and others without a shape have no width, and are never drawn.
pub struct Glyph<'a> {
    pub offset: usize,
    pub text: &'a str,
    pub width: usize,
}

impl Glyph<'_> {
    pub fn bytes(&self) -> Range<usize> {
        self.offset..self.offset + self.text.len()
    }
}

/// Nearly all that is drawn is ASCII, borders or Chinese. These never join each other, which spares the tables.
fn lone_width(character: char) -> Option<usize> {
    match character {
        '\0'..='\x7f' => Some(usize::from(!character.is_ascii_control())),
        '─'..='▟' => Some(1),
        '\u{4e00}'..='\u{9fff}' => Some(2),
        _ => None,
    }
}

pub fn glyphs(text: &str) -> impl Iterator<Item = Glyph<'_>> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let rest = &text[offset..];
        let mut characters = rest.chars();
        let first = characters.next()?;
        let (text, width) = match lone_width(first) {
            Some(width) if characters.next().is_none_or(|next| lone_width(next).is_some()) => {
                (&rest[..first.len_utf8()], width)
            }
            _ => {
                let cluster = rest.graphemes(true).next()?;
                let shapeless = cluster.contains(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'));
                (cluster, if shapeless { 0 } else { usize::from(cluster.cell_width().min(2)) })
            }
        };
        offset += text.len();
        Some(Glyph { offset: offset - text.len(), text, width })
    })
}

pub fn text_width(text: &str) -> usize {
    glyphs(text).map(|glyph| glyph.width).sum()
}

pub fn row_width(row: &[Run]) -> usize {
    row.iter().map(|run| text_width(&run.text)).sum()
}

/// Cuts a row to `width`, with an ellipsis where something is missing.
pub fn clip(row: Row, width: usize) -> Row {
    let mut used = 0;
    let mut cut = None;
    for (index, run) in row.iter().enumerate() {
        for glyph in glyphs(&run.text) {
            used += glyph.width;
            if used >= width && glyph.width > 0 {
                cut = cut.or(Some((index, glyph.offset)));
            }
            if let Some((index, offset)) = cut.filter(|_| used > width) {
                let kept = row[index].slice(0..offset);
                let ellipsis = Run::new(if width > 0 { "…" } else { "" }, kept.style);
                return row[..index].iter().cloned().chain([kept, ellipsis]).collect();
            }
        }
    }
    row
}

/// `left`, then `filler` up to `right`, which ends at `width`. The left side gives way first.
pub fn spread(left: Row, filler: &Run, right: Row, width: usize) -> Row {
    let right = clip(right, width * 2 / 3);
    let room = width - row_width(&right);
    let mut row = clip(left, room);
    row.push(Run::new(filler.text.repeat(room - row_width(&row)), filler.style));
    row.extend(right);
    row
}

/// Fills a row to `width` and lays `ground` under all of it.
pub fn tint(row: &mut Row, width: usize, ground: Style) {
    row.push(Run::blank(width.saturating_sub(row_width(row))));
    row.iter_mut().for_each(|run| run.style = ground.patch(run.style));
}

/// Line breaks and tabs become spaces, byte for byte.
pub fn one_line(text: &str) -> String {
    const MORE_THAN_FITS: usize = 2000;
    text[..text.floor_char_boundary(MORE_THAN_FITS)].replace(['\n', '\t'], " ")
}

/// Draws on the first line of `area`. `marks` restyle whatever came from their ranges of the source.
pub fn paint_marked(buffer: &mut Buffer, area: Rect, row: &[Run], marks: &[(Range<usize>, Style)]) {
    let area = area.intersection(buffer.area);
    if area.is_empty() {
        return;
    }
    let start = buffer.index_of(area.x, area.y);
    let mut cells = &mut buffer.content[start..start + usize::from(area.width)];
    for run in row {
        for glyph in glyphs(&run.text).filter(|glyph| glyph.width > 0) {
            let Some(taken) = cells.split_off_mut(..glyph.width) else { return };
            taken.iter_mut().for_each(|cell| cell.reset());
            taken[0].set_symbol(glyph.text).set_style(run.style);
            for (range, style) in marks {
                if run.source_of(glyph.bytes()).is_some_and(|source| range.contains(&source.start)) {
                    taken[0].set_style(*style);
                }
            }
        }
    }
}

pub fn paint(buffer: &mut Buffer, area: Rect, row: &[Run]) {
    paint_marked(buffer, area, row, &[]);
}

pub fn paint_rows(buffer: &mut Buffer, area: Rect, rows: &[Row]) {
    area.rows().zip(rows).for_each(|(line, row)| paint(buffer, line, row));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortcut_agrees_with_the_unicode_tables() {
        for (character, width) in (' '..='\u{ffff}').filter_map(|character| Some((character, lone_width(character)?))) {
            let twice = String::from_iter([character; 2]);
            assert_eq!(twice.graphemes(true).count(), 2, "{character:?}");
            assert!(width == 0 || usize::from(twice.cell_width()) == 2 * width, "{character:?}");
        }
    }
}
