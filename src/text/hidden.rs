//! Characters that a reader would not see.

use std::borrow::Cow;

use unicode_width::UnicodeWidthChar;

/// Drops control characters but tab and newline, so that no piece of a stream can start an escape code.
pub fn printable(text: &str) -> Cow<'_, str> {
    let hidden = |c: char| c.is_control() && c != '\n' && c != '\t';
    if text.contains(hidden) { text.replace(hidden, "").into() } else { text.into() }
}

/// A visible name for a character that has no shape, or that looks like a space and is none to a shell.
pub fn reveal(character: char) -> Option<String> {
    let code = u32::from(character);
    match character {
        ' ' | '\n' => None,
        '\t' => Some(r"⟨\t⟩".into()),
        '\r' => Some(r"⟨\r⟩".into()),
        '\x1b' => Some("⟨ESC⟩".into()),
        // The blank Braille pattern has a width and is no white space, yet shows nothing.
        _ if character.is_whitespace() || character.width().unwrap_or(0) == 0 || character == '\u{2800}' => {
            Some(format!("⟨U+{code:04X}⟩"))
        }
        _ => None,
    }
}
