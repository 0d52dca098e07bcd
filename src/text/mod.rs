//! Text from files, commands and models, made fit to show.

mod diff;
mod file;
mod hidden;
mod output;
mod tokens;
mod units;

pub use diff::{changed_bytes, line_diff, unified_diff};
pub use file::{decode, encoding_of, read_document};
pub use hidden::{printable, reveal};
pub use output::{Colour, Output, Pen, is_plain, plain_output};
pub use tokens::{clip_middle, estimate_tokens, first_tokens, last_tokens};
pub use units::{byte_size, duration, token_count};
