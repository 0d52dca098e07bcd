//! A command's output, with secrets blanked, in bounded memory however much it prints.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use crate::store;
use crate::text::{byte_size, estimate_tokens, first_tokens, last_tokens, plain_output};
use crate::workspace::secrets::Redactor;

/// Output up to this size is kept in the conversation itself.
const INLINE_BYTES: usize = 32 << 10;
/// Past this, only the end is kept.
const MAX_SPOOL_BYTES: u64 = 63 << 20;
const TAIL_BYTES: usize = 128 << 10;
/// Dropped after a gap, where a secret may have been cut in two and so not be recognised.
const GAP_MARGIN: usize = 16 << 10;

pub struct Capture {
    redactor: Redactor,
    /// Not blanked yet.
    pending: Vec<u8>,
    /// Bytes before `pending` were dropped.
    gap: bool,
    printed: u64,
    /// The end of the blanked output, which has `length` bytes in all.
    tail: Vec<u8>,
    length: u64,
    spool_path: PathBuf,
    spool: Option<File>,
    spooled: u64,
    /// How much the screen and the model have had.
    shown: u64,
    read: u64,
    /// The start of what the model has not had.
    unread_head: Vec<u8>,
}

impl Capture {
    pub fn new(redactor: Redactor, spool_path: PathBuf) -> Self {
        let (pending, tail, unread_head) = Default::default();
        Self {
            redactor,
            pending,
            gap: false,
            printed: 0,
            tail,
            length: 0,
            spool_path,
            spool: None,
            spooled: 0,
            shown: 0,
            read: 0,
            unread_head,
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.printed += bytes.len() as u64;
        self.pending.extend_from_slice(bytes);
        if self.length < MAX_SPOOL_BYTES {
            self.blank_pending(false);
        } else if self.pending.len() > 8 * TAIL_BYTES {
            // No one will see most of a flood, so it is not worth blanking.
            self.length += self.pending.drain(..self.pending.len() - TAIL_BYTES).len() as u64;
            self.gap = true;
        }
    }

    pub fn finish(&mut self) {
        self.blank_pending(true);
        if let Some(spool) = self.spool.as_mut().filter(|_| self.spooled < self.length) {
            let rest = &self.tail[self.tail.len().saturating_sub((self.length - self.spooled) as usize)..];
            let missing = self.length - self.spooled - rest.len() as u64;
            let notice =
                if missing > 0 { format!("\n[… {} not kept …]\n", byte_size(missing)) } else { String::new() };
            let _ = spool.write_all(&[notice.as_bytes(), rest].concat());
        }
        self.pending = Vec::new();
    }

    fn blank_pending(&mut self, last: bool) {
        let mut blanked = Vec::new();
        self.redactor.blank_stream(&mut self.pending, &mut blanked, last);
        if std::mem::take(&mut self.gap) {
            self.length += blanked.drain(..GAP_MARGIN.min(blanked.len())).len() as u64;
            self.tail.clear();
        }
        if self.length == self.read + self.unread_head.len() as u64 {
            self.unread_head.extend(blanked.iter().take(INLINE_BYTES - self.unread_head.len()));
        }
        let contiguous = self.spooled == self.length || self.length <= INLINE_BYTES as u64;
        self.length += blanked.len() as u64;
        self.tail.extend_from_slice(&blanked);
        if self.length > INLINE_BYTES as u64 && self.spooled < MAX_SPOOL_BYTES && contiguous {
            self.save();
        }
        if self.tail.len() > 2 * TAIL_BYTES {
            self.tail.drain(..self.tail.len() - TAIL_BYTES);
        }
    }

    /// Writes what the spool lacks. If the disk is full the command goes on, and only its end is kept.
    fn save(&mut self) {
        let Some(from) = self.tail.len().checked_sub((self.length - self.spooled) as usize) else { return };
        let mut write = || -> io::Result<()> {
            if self.spool.is_none() {
                store::create_private_dir(self.spool_path.parent().ok_or(io::ErrorKind::InvalidInput)?)?;
                self.spool = Some(store::private_options().write(true).create_new(true).open(&self.spool_path)?);
            }
            self.spool.as_mut().map_or(Ok(()), |spool| spool.write_all(&self.tail[from..]))
        };
        match write() {
            Ok(()) => self.spooled = self.length,
            Err(error) => tracing::warn!(%error, "command output could not be saved"),
        }
    }

    pub fn spool(&self) -> Option<PathBuf> {
        self.spool.as_ref().map(|_| self.spool_path.clone())
    }

    /// The last `wanted` bytes as far as they are kept, from the start of a character.
    fn last_bytes(&self, wanted: u64) -> &[u8] {
        let bytes = &self.tail[self.tail.len().saturating_sub(wanted.min(INLINE_BYTES as u64) as usize)..];
        &bytes[bytes.iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80).count()..]
    }

    /// What the screen has not had, and whether something before it was passed over.
    pub fn take_live(&mut self) -> (String, bool) {
        self.blank_pending(false);
        let fresh = self.last_bytes(self.length - self.shown);
        let skipped = self.length - self.shown > fresh.len() as u64 + 3;
        let unfinished = fresh.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let text = String::from_utf8_lossy(&fresh[..fresh.len() - unfinished]).into_owned();
        self.shown = self.length - unfinished as u64;
        (text, skipped)
    }

    /// The end of the output with its colours, for the log.
    pub fn ending(&self) -> String {
        String::from_utf8_lossy(self.last_bytes(self.length)).into_owned()
    }

    /// What the model has not had: all of it, or both ends and where to find the rest.
    pub fn take_unread(&mut self, max_tokens: u64) -> String {
        let plain = |bytes: &[u8]| plain_output(&String::from_utf8_lossy(bytes));
        let unread = self.length - std::mem::replace(&mut self.read, self.length);
        let head = plain(&std::mem::take(&mut self.unread_head));
        if unread <= INLINE_BYTES as u64 && estimate_tokens(&head) <= max_tokens {
            return head;
        }
        if self.spool.is_none() {
            self.save();
        }
        let tail = plain(self.last_bytes(unread));
        let rest = match self.spool() {
            Some(path) if self.printed <= MAX_SPOOL_BYTES => format!("All of it is in {}", path.display()),
            Some(path) => format!("The first 63 MiB are in {}", path.display()),
            None => "Run it again with a filter".to_owned(),
        };
        let (head, tail) = (first_tokens(&head, max_tokens / 4), last_tokens(&tail, max_tokens / 2));
        format!("{}\n[… cut: the output has {}. {rest} …]\n{tail}", head.trim_end(), byte_size(self.printed))
    }
}
