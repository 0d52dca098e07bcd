//! Cuts bytes into events: server-sent ones, or one to a line.
//!
//! Written here because servers stray from the standard: they end without a blank line, or answer with plain JSON.

use super::EVENT_LIMIT;
use crate::provider::failure::{Cause, Failure};
use crate::t;

type Handler<'a> = dyn FnMut(&str) -> Result<(), Failure> + 'a;

#[derive(Default)]
pub struct Frames {
    one_to_a_line: bool,
    /// The start of a line whose end has not come.
    partial: Vec<u8>,
    after_carriage_return: bool,
    data: Vec<u8>,
    stray: Vec<u8>,
}

impl Frames {
    pub fn new(one_to_a_line: bool) -> Self {
        Self { one_to_a_line, ..Self::default() }
    }

    pub fn feed(&mut self, mut bytes: &[u8], handle: &mut Handler) -> Result<(), Failure> {
        while let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) {
            let ends_crlf = end == 0 && bytes[0] == b'\n' && self.after_carriage_return;
            self.after_carriage_return = bytes[end] == b'\r';
            if !ends_crlf {
                self.gather(&bytes[..end])?;
                let mut line = std::mem::take(&mut self.partial);
                self.line(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line), handle)?;
                line.clear();
                self.partial = line;
            }
            bytes = &bytes[end + 1..];
        }
        self.after_carriage_return &= bytes.is_empty();
        self.gather(bytes)
    }

    fn gather(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        if self.partial.len() + self.data.len() + self.stray.len() + bytes.len() > EVENT_LIMIT {
            return Err(Failure::new(Cause::Refused, t!("provider.event_too_large", limit = EVENT_LIMIT >> 20)));
        }
        self.partial.extend_from_slice(bytes);
        Ok(())
    }

    fn line(&mut self, line: &[u8], handle: &mut Handler) -> Result<(), Failure> {
        if self.one_to_a_line && line.starts_with(b"{\"") {
            return handle(&String::from_utf8_lossy(line));
        }
        if line.is_empty() {
            let outcome = match String::from_utf8_lossy(&self.data).trim() {
                "" => Ok(()),
                event => handle(event),
            };
            self.data.clear();
            return outcome;
        }
        let (field, value) = line.split_at(memchr::memchr(b':', line).unwrap_or(line.len()));
        let (kept, text) = match field {
            b"data" => (&mut self.data, value.get(1..).unwrap_or_default()),
            b"" | b"event" | b"id" | b"retry" => return Ok(()),
            // Older builds of llama.cpp.
            b"error" => return Err(Failure::from_event(&String::from_utf8_lossy(value.get(1..).unwrap_or_default()))),
            _ => (&mut self.stray, line),
        };
        kept.extend_from_slice(text.strip_prefix(b" ").unwrap_or(text));
        kept.push(b'\n');
        Ok(())
    }

    /// The lines that were no part of any event: a body that is not a stream at all.
    pub fn stray(&self) -> String {
        String::from_utf8_lossy(&self.stray).trim().to_owned()
    }
}
