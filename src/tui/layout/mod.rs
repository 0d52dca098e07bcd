//! Source text becomes rows. Nothing here touches the terminal.

mod body;
mod code;
mod diff;
mod emphasis;
mod highlight;
mod parts;
mod prose;
mod row;
mod table;
mod wrap;

pub use body::{Body, Format, Source};
pub use diff::tally;
pub use highlight::Highlighter;
pub use row::*;
pub use wrap::{Breaks, indent, wrap, wrap_text};

/// All the rows of a Markdown text, as the transcript lays them out before highlighting.
pub fn markdown(source: &str, width: usize) -> Vec<Row> {
    let mut body = Body::new(source.to_owned(), Format::Markdown);
    (0..body.part_count()).flat_map(|part| body.rows(part, width, &Highlighter::default())).collect()
}
