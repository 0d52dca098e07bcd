//! The bytes of a response become deltas and one reply. Nothing here does I/O, and where the bytes are cut makes
//! no difference to the result.

mod calls;
mod draft;
mod frames;
mod printed;
mod think;

pub(super) use self::calls::CallPiece;
pub(super) use self::draft::Draft;
use self::frames::Frames;
pub use self::printed::printed_calls;
use super::failure::{Cause, Failure};
use super::wire::Reader;
use crate::config::providers::Wire;
use crate::protocol::{Delta, Reply, ToolSpec};
use crate::t;

pub const EVENT_LIMIT: usize = 16 << 20;
/// For the text, reasoning and calls of one reply.
pub const REPLY_LIMIT: usize = 16 << 20;
pub const CALL_LIMIT: usize = 1_000;

/// Reads a whole response body, given in any pieces.
pub fn assemble<'a>(
    wire: Wire,
    pieces: impl IntoIterator<Item = &'a [u8]>,
    tools: &[ToolSpec],
) -> Result<Reply, Failure> {
    let mut assembler = Assembler::new(wire);
    pieces.into_iter().try_for_each(|piece| assembler.feed(piece))?;
    assembler.finish(tools)
}

pub struct Assembler {
    wire: Wire,
    frames: Frames,
    reader: Box<dyn Reader>,
    draft: Draft,
}

impl Assembler {
    pub fn new(wire: Wire) -> Self {
        Self { wire, frames: Frames::new(wire == Wire::Ollama), reader: wire.reader(), draft: Draft::default() }
    }

    pub fn feed(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        let outcome = self.frames.feed(bytes, &mut |event| {
            if self.draft.is_closed() {
                return Ok(());
            }
            self.reader.event(event, &mut self.draft)?;
            self.draft.check_limits()
        });
        // What follows the end of a reply cannot spoil it.
        outcome.or_else(
            |failure| if self.draft.is_closed() && self.draft.check_limits().is_ok() { Ok(()) } else { Err(failure) },
        )
    }

    /// What is new since the last call, merged.
    pub fn deltas(&mut self) -> impl Iterator<Item = Delta> + use<> {
        self.draft.deltas()
    }

    pub fn has_deltas(&self) -> bool {
        self.draft.has_deltas()
    }

    /// The model has stopped; only the usage may still come.
    pub fn has_stopped(&self) -> bool {
        self.draft.has_stopped()
    }

    /// Nothing more will come.
    pub fn is_whole(&self) -> bool {
        self.draft.is_closed()
    }

    /// Ends the input. `tools` are those on offer, for calls that were printed as text.
    pub fn finish(mut self, tools: &[ToolSpec]) -> Result<Reply, Failure> {
        // The last event may lack its blank line. If it is cut short, that matters only before the model has stopped.
        if let Err(failure) = self.feed(b"\n\n") {
            let is_cut = failure.cause == Cause::Busy && self.has_stopped();
            if !is_cut {
                return Err(failure);
            }
        }
        if !self.has_stopped() && !self.is_whole() {
            self.read_document()?;
        }
        let mut reply = self.draft.finish(tools)?;
        reply.native = self.reader.native();
        if reply.calls.is_empty()
            && !reply.cut_off
            && let Some((before, calls)) = printed_calls(&reply.text, tools)
        {
            reply.text.truncate(before.len());
            reply.calls = calls;
            // On the other wires it holds the text as it was.
            reply.native.take_if(|_| self.wire != Wire::Chat);
        }
        Ok(reply)
    }

    /// A body that is no stream may be a whole reply, an error, or some other page.
    fn read_document(&mut self) -> Result<(), Failure> {
        let document = self.frames.stray();
        if ["data", "event", "{"].iter().any(|start| start.starts_with(&document)) {
            return Err(broke_off());
        }
        if !self.draft.is_empty() || self.reader.document(&document, &mut self.draft).is_err() || !self.has_stopped() {
            return Err(Failure::from_document(&document));
        }
        self.draft.check_limits()
    }
}

fn broke_off() -> Failure {
    Failure::new(Cause::Busy, t!("provider.broke_off"))
}
