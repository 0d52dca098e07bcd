//! Text files: read in any encoding, changed only where asked, and never over content that the model has not seen.

mod document;
pub mod image;
mod lines;
pub mod matching;
mod seen;
mod write;

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, bail};

pub use document::{Document, MAX_EDIT_BYTES};
pub use lines::{Excerpt, LineRange, MAX_LINE_CHARS, read_lines};
pub use seen::Seen;
pub use write::write_atomically;

/// Opening a FIFO or a device could block for ever, so the kind is checked first.
fn open_regular(path: &Path) -> Result<(File, u64)> {
    let metadata = match path.metadata() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            bail!("it does not exist. find_files can look for it")
        }
        other => other?,
    };
    if metadata.is_dir() {
        bail!("it is a folder. list_dir shows what is in it");
    }
    if !metadata.is_file() {
        bail!("it is a pipe, socket or device, not a regular file");
    }
    Ok((File::open(path).context("it cannot be opened")?, metadata.len()))
}
