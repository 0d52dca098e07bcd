//! What other threads hand back to the screen.

use std::io::{self, Read};
use std::path::Path;

use tokio::sync::mpsc;

use crate::protocol::CallId;
use crate::text::Output;

pub enum Done {
    Highlighted,
    History(Vec<String>),
    Files {
        query: String,
        paths: Vec<String>,
    },
    /// The whole of a long output.
    Read {
        call: CallId,
        purpose: Purpose,
        output: io::Result<Output>,
    },
    /// Where `query` occurs in a long output.
    Found {
        query: String,
        call: CallId,
        offsets: Vec<usize>,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Page,
    Copy,
    ShowMatch,
}

#[derive(Clone)]
pub struct Reporter(mpsc::UnboundedSender<Done>);

impl Reporter {
    pub fn new() -> (Self, mpsc::UnboundedReceiver<Done>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), receiver)
    }

    pub fn report(&self, done: Done) {
        // No one listens once the screen has closed.
        let _ = self.0.send(done);
    }
}

/// Blocks. It stops at the size that the file had when opened, since its command may still be writing.
pub fn read_spool(path: &Path) -> io::Result<Output> {
    let file = std::fs::File::open(path)?;
    let size = file.metadata()?.len();
    let mut raw = Vec::with_capacity(size as usize);
    file.take(size).read_to_end(&mut raw)?;
    Ok(Output::parse(&raw))
}
