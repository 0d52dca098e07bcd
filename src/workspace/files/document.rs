//! A whole text file, with what it takes to change part of it and keep every other byte.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use encoding_rs::{Encoding, GB18030, GBK, UTF_8, UTF_16BE, UTF_16LE};

use super::matching::Replacement;
use crate::text::{byte_size, changed_bytes, encoding_of, line_diff};

pub const MAX_EDIT_BYTES: u64 = 64 << 20;
const DIFF_PATIENCE: Duration = Duration::from_secs(1);
const SNIFFED_BYTES: usize = 8192;

pub struct Document {
    bytes: Vec<u8>,
    encoding: &'static Encoding,
    bom: usize,
    /// Decoded, with LF for each CRLF.
    text: String,
    /// The offsets in `text` of the line ends that are CRLF in the file.
    crlf: Vec<usize>,
    /// Every line ends with a lone CR, as on old Macs.
    cr_only: bool,
}

impl Document {
    pub fn open(path: &Path) -> Result<Self> {
        let (file, size) = super::open_regular(path)?;
        if size > MAX_EDIT_BYTES {
            bail!("it has {}, and the limit for editing is 64 MiB. Use run_command", byte_size(size));
        }
        let mut bytes = Vec::with_capacity(size as usize);
        file.take(MAX_EDIT_BYTES).read_to_end(&mut bytes)?;
        Self::from_bytes(bytes)
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        if Encoding::for_bom(&bytes).is_none() {
            refuse_binary(&bytes)?;
        }
        let (encoding, bom) = encoding_of(&bytes, true);
        let decoded = encoding.decode_without_bom_handling(&bytes[bom..]).0;
        let pairs = memchr::memmem::find_iter(decoded.as_bytes(), "\r\n");
        let crlf: Vec<usize> = pairs.enumerate().map(|(dropped, at)| at - dropped).collect();
        let cr_only = !decoded.contains('\n') && decoded.contains('\r');
        let text = match (cr_only, crlf.is_empty()) {
            (true, _) => decoded.replace('\r', "\n"),
            (false, true) => decoded.into_owned(),
            (false, false) => decoded.replace("\r\n", "\n"),
        };
        Ok(Self { bytes, encoding, bom, text, crlf, cr_only })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn has_bom(&self) -> bool {
        self.bom > 0
    }

    pub fn encoding(&self) -> &'static Encoding {
        self.encoding
    }

    /// The file's bytes after `replacements`, which are in order and do not overlap.
    pub fn replaced(&self, replacements: &[Replacement]) -> Result<Vec<u8>> {
        let mut result = Vec::with_capacity(self.bytes.len());
        let mut offsets = ByteOffsets::new(self);
        let mut copied = 0;
        for (range, text) in replacements.iter().flat_map(|replacement| self.changed_lines(replacement)) {
            result.extend_from_slice(&self.bytes[copied..offsets.of(range.start)]);
            result.extend_from_slice(&self.encode(&self.with_own_line_ends(text, &range))?);
            copied = offsets.of(range.end);
        }
        result.extend_from_slice(&self.bytes[copied..]);
        Ok(result)
    }

    /// Lines that a replacement repeats unchanged keep their own bytes, mixed line ends included.
    fn changed_lines<'a>(&self, replacement: &'a Replacement) -> Vec<(Range<usize>, &'a str)> {
        let (old, new) = (&self.text[replacement.range.clone()], replacement.text.as_str());
        if self.encoding == UTF_8 && self.crlf.is_empty() && self.bytes.len() == self.bom + self.text.len() {
            return vec![(replacement.range.clone(), new)];
        }
        let start = replacement.range.start;
        let changed = changed_bytes(&line_diff(old, new, DIFF_PATIENCE));
        changed.into_iter().map(|(in_old, in_new)| (start + in_old.start..start + in_old.end, &new[in_new])).collect()
    }

    /// Each new line ends as the one that it replaces did; further lines end like their neighbour.
    fn with_own_line_ends<'a>(&self, new: &'a str, range: &Range<usize>) -> Cow<'a, str> {
        if self.cr_only {
            return new.replace('\n', "\r").into();
        }
        if self.crlf.is_empty() || !new.contains('\n') {
            return new.into();
        }
        let is_crlf = |at: usize| self.crlf.binary_search(&at).is_ok();
        let mut replaced = self.text[range.clone()].match_indices('\n').map(|(at, _)| range.start + at).peekable();
        let following = || self.text[range.end..].find('\n').map(|at| range.end + at);
        let neighbour = replaced.peek().copied().or_else(following).or_else(|| self.text.rfind('\n'));
        let mut crlf = neighbour.is_some_and(is_crlf);
        let lines = new.split_inclusive('\n').map(|line| {
            crlf = replaced.next().map_or(crlf, is_crlf);
            match line.strip_suffix('\n') {
                Some(content) if crlf && !content.ends_with('\r') => Cow::from(format!("{content}\r\n")),
                _ => line.into(),
            }
        });
        lines.collect::<String>().into()
    }

    fn encode<'a>(&self, text: &'a str) -> Result<Cow<'a, [u8]>> {
        if self.encoding == UTF_16LE || self.encoding == UTF_16BE {
            let unit = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(text.encode_utf16().flat_map(unit).collect());
        }
        // GB18030 is how GBK files hold the characters that GBK lacks.
        let encoding = if self.encoding == GBK { GB18030 } else { self.encoding };
        match encoding.encode(text) {
            (bytes, _, false) => Ok(bytes),
            _ => {
                let foreign = text.chars().find(|c| encoding.encode(&c.to_string()).2).unwrap_or_default();
                bail!("its encoding, {}, has no {foreign:?}. Write it as an escape, or ask the user", encoding.name())
            }
        }
    }
}

pub(super) fn refuse_binary(bytes: &[u8]) -> Result<()> {
    if bytes[..bytes.len().min(SNIFFED_BYTES)].contains(&0) {
        bail!("it is a binary file. run_command can inspect it with `file` or `xxd`");
    }
    Ok(())
}

/// Maps rising offsets in the text to offsets in the file, by decoding up to them. Encoding the text again
/// would not do: legacy encodings have two spellings for some characters, and files have invalid bytes.
struct ByteOffsets<'a> {
    document: &'a Document,
    decoder: encoding_rs::Decoder,
    read: usize,
    decoded: usize,
    scratch: Vec<u8>,
}

impl<'a> ByteOffsets<'a> {
    const STEP: usize = 16 << 10;
    /// No byte decodes to more than this many.
    const GROWTH: usize = 4;

    fn new(document: &'a Document) -> Self {
        let decoder = document.encoding.new_decoder_without_bom_handling();
        Self { document, decoder, read: document.bom, decoded: 0, scratch: vec![0; Self::STEP * Self::GROWTH] }
    }

    fn of(&mut self, offset: usize) -> usize {
        let Document { bytes, crlf, .. } = self.document;
        let target = offset + crlf.partition_point(|&at| at < offset);
        while self.decoded < target && self.read < bytes.len() {
            let step = ((target - self.decoded) / Self::GROWTH).clamp(1, Self::STEP).min(bytes.len() - self.read);
            let piece = &bytes[self.read..self.read + step];
            let (_, _, written, _) = self.decoder.decode_to_utf8(piece, &mut self.scratch, false);
            if self.decoded + written > target {
                // This byte only showed that the one before it was invalid; it belongs to the next character.
                self.decoder = self.document.encoding.new_decoder_without_bom_handling();
                self.decoded = target;
            } else {
                self.read += step;
                self.decoded += written;
            }
        }
        self.read
    }
}
