//! How many colours the terminal has, and the nearest of them to any other.

use ratatui::style::Color;

const CUBE_LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    None,
    Sixteen,
    Indexed,
    True,
}

impl Depth {
    pub fn from_environment() -> Self {
        if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
            return Self::None;
        }
        match crossterm::style::available_color_count() {
            ..256 => Self::Sixteen,
            256 => Self::Indexed,
            _ => Self::True,
        }
    }
}

/// The nearest colour that the terminal has.
pub fn reduce(colour: Color, depth: Depth) -> Color {
    match (colour, depth) {
        (_, Depth::None) => Color::Reset,
        (Color::Rgb(r, g, b), Depth::Indexed) => Color::Indexed(nearest_indexed([r, g, b])),
        (Color::Rgb(r, g, b), Depth::Sixteen) => Color::Indexed(nearest_basic([r, g, b])),
        (Color::Indexed(index @ 16..), Depth::Sixteen) => Color::Indexed(nearest_basic(indexed_rgb(index))),
        _ => colour,
    }
}

fn indexed_rgb(index: u8) -> [u8; 3] {
    match index {
        232.. => [8 + 10 * (index - 232); 3],
        _ => [36, 6, 1].map(|step| CUBE_LEVELS[usize::from((index - 16) / step % 6)]),
    }
}

/// A colour with a hue stays in the cube, though a grey may be nearer: the tint of an added line has a meaning.
fn nearest_indexed(rgb: [u8; 3]) -> u8 {
    let (low, high) = (rgb.into_iter().min().unwrap_or(0), rgb.into_iter().max().unwrap_or(0));
    let level = |value: u8| (0..6).min_by_key(|&level| CUBE_LEVELS[usize::from(level)].abs_diff(value)).unwrap_or(0);
    if high - low < 16 || high - low < 25 && (64..200).contains(&high) {
        return 232 + (low.midpoint(high).saturating_sub(3) / 10).min(23);
    }
    let levels = match rgb.map(level) {
        [r, g, b] if r == g && g == b => rgb.map(|value| r.clamp(1, 5) - u8::from(value < high)),
        levels => levels,
    };
    16 + 36 * levels[0] + 6 * levels[1] + levels[2]
}

fn nearest_basic(rgb: [u8; 3]) -> u8 {
    let high = rgb.into_iter().max().unwrap_or(0);
    let [r, g, b] = rgb.map(|value| u8::from(value > 63 && value > high / 3 * 2));
    r + 2 * g + 4 * b
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_keep_their_hue_on_poorer_terminals() {
        let check = |colour, depth, index| assert_eq!(reduce(colour, depth), Color::Indexed(index), "{colour}");
        check(Color::Rgb(0x1a, 0x33, 0x24), Depth::Indexed, 22);
        check(Color::Rgb(0xfd, 0xe9, 0xe9), Depth::Indexed, 224);
        check(Color::Rgb(0x20, 0x24, 0x2c), Depth::Indexed, 235);
        check(Color::Rgb(250, 40, 40), Depth::Sixteen, 1);
        check(Color::Indexed(46), Depth::Sixteen, 2);
    }
}
