//! Inks name what a piece of text is; `assets/themes.toml` says how each looks.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering};

use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;

use crate::text::{Colour, Pen};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ink {
    #[default]
    Text,
    Strong,
    Muted,
    Border,
    Accent,
    Title,
    Thought,
    Success,
    Warning,
    Error,
    Alarm,
    Risky,
    Hidden,
    Selected,
    Found,
    Current,
    Link,
    Literal,
    Block,
    Added,
    Removed,
    AddedWord,
    RemovedWord,
    Keyword,
    String,
    Comment,
    Constant,
    Function,
    Type,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Palette {
    Dark,
    Light,
    Basic,
    Plain,
}

static PALETTE: AtomicU8 = AtomicU8::new(Palette::Dark as u8);

impl Palette {
    pub fn apply(self) {
        PALETTE.store(self as u8, Ordering::Relaxed);
    }
}

impl From<Ink> for Style {
    fn from(ink: Ink) -> Self {
        static STYLES: OnceLock<Vec<Vec<Style>>> = OnceLock::new();
        let styles = STYLES.get_or_init(|| {
            let table: BTreeMap<Ink, BTreeMap<Palette, String>> =
                toml::from_str(include_str!("../../assets/themes.toml")).expect("the embedded themes are valid");
            table.values().map(|palettes| palettes.values().map(|style| parse(style)).collect()).collect()
        });
        styles[ink as usize][usize::from(PALETTE.load(Ordering::Relaxed))]
    }
}

fn parse(description: &str) -> Style {
    let colour = |word: &str| word.parse::<Color>().expect("the embedded themes name colours");
    let mut style = Style::new();
    let mut words = description.split_whitespace();
    while let Some(word) = words.next() {
        style = match Modifier::from_name(&word.to_uppercase()) {
            Some(modifier) => style.add_modifier(modifier),
            None if word == "on" => style.bg(colour(words.next().unwrap_or_default())),
            None => style.fg(colour(word)),
        };
    }
    style
}

pub fn pen_style(pen: Pen) -> Style {
    let colour = |colour| match colour {
        Colour::Indexed(index) => Color::Indexed(index),
        Colour::Rgb(r, g, b) => Color::Rgb(r, g, b),
    };
    let mut style = Style { fg: pen.foreground.map(colour), bg: pen.background.map(colour), ..Style::new() };
    style.add_modifier.set(Modifier::BOLD, pen.bold);
    style.add_modifier.set(Modifier::DIM, pen.dim);
    style.add_modifier.set(Modifier::ITALIC, pen.italic);
    style.add_modifier.set(Modifier::UNDERLINED, pen.underlined);
    style.add_modifier.set(Modifier::REVERSED, pen.reversed);
    style
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_has_every_ink() {
        assert_eq!(Style::from(Ink::Type).fg, Some(Color::Rgb(0x7f, 0xcf, 0xcf)));
    }
}
