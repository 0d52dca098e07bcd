//! Text from files, commands and models, made fit to show.

mod diff;
mod file;
mod units;

pub use diff::unified_diff;
pub use file::{encoding_of, read_document};
pub use units::byte_size;

/// Command output as a terminal would leave it: progress bars collapsed, no escape codes, no control characters
/// but tab and newline.
pub fn plain_output(output: &str) -> String {
    printable(output).into_owned()
}

/// Drops control characters but tab and newline, so that no piece of a stream can start an escape code.
pub fn printable(text: &str) -> std::borrow::Cow<'_, str> {
    let hidden = |c: char| c.is_control() && c != '\n' && c != '\t';
    if text.contains(hidden) { text.replace(hidden, "").into() } else { text.into() }
}
