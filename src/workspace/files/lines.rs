//! A range of lines from a file of any size.

use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, bail};
use encoding_rs::Encoding;
use tokio_util::sync::CancellationToken;

use super::document::refuse_binary;
use super::{Document, MAX_EDIT_BYTES};
use crate::text::{encoding_of, estimate_tokens};

pub const MAX_LINE_CHARS: usize = 2000;
/// How much of a huge file is decoded, from the first line asked for.
const WINDOW_BYTES: u64 = 4 << 20;

pub struct LineRange {
    /// Counted from 0.
    pub first: usize,
    pub count: usize,
    pub max_tokens: u64,
}

pub struct Excerpt {
    pub text: String,
    pub lines: Range<usize>,
    /// Unknown for a huge file, unless the excerpt reaches its end.
    pub total_lines: Option<usize>,
    pub long_lines_cut: bool,
    pub encoding: &'static Encoding,
    /// Of the whole file, if it is small enough to edit.
    pub digest: Option<blake3::Hash>,
}

pub fn read_lines(path: &Path, range: &LineRange, cancel: &CancellationToken) -> Result<Excerpt> {
    let (file, size) = super::open_regular(path)?;
    if size <= MAX_EDIT_BYTES {
        let document = Document::open(path)?;
        let total = document.text().split_inclusive('\n').count();
        if range.first >= total.max(1) {
            bail!("it ends at line {total}");
        }
        let mut excerpt =
            take_lines(document.text().split_inclusive('\n').skip(range.first), range, document.encoding());
        excerpt.total_lines = Some(total);
        excerpt.digest = Some(blake3::hash(document.bytes()));
        return Ok(excerpt);
    }
    let mut reader = BufReader::with_capacity(256 << 10, file);
    refuse_binary(reader.fill_buf()?)?;
    skip_lines(&mut reader, range.first, cancel)?;
    let mut window = Vec::new();
    let at_end = (reader.take(WINDOW_BYTES).read_to_end(&mut window)? as u64) < WINDOW_BYTES;
    if let Some(last) = memchr::memrchr(b'\n', &window).filter(|_| !at_end) {
        window.truncate(last + 1);
    }
    let encoding = encoding_of(&window, at_end).0;
    let text = encoding.decode(&window).0.replace("\r\n", "\n");
    let mut excerpt = take_lines(text.split_inclusive('\n'), range, encoding);
    excerpt.total_lines = at_end.then(|| range.first + text.lines().count());
    Ok(excerpt)
}

fn skip_lines(reader: &mut impl BufRead, wanted: usize, cancel: &CancellationToken) -> Result<()> {
    let mut skipped = 0;
    while skipped < wanted && !cancel.is_cancelled() {
        let block = reader.fill_buf()?;
        if block.is_empty() {
            bail!("it ends at line {skipped}");
        }
        let here = memchr::memchr_iter(b'\n', block).count().min(wanted - skipped);
        skipped += here;
        let last = (skipped == wanted).then(|| memchr::memchr_iter(b'\n', block).nth(here - 1)).flatten();
        let length = last.map_or(block.len(), |at| at + 1);
        reader.consume(length);
    }
    Ok(())
}

fn take_lines<'a>(lines: impl Iterator<Item = &'a str>, range: &LineRange, encoding: &'static Encoding) -> Excerpt {
    let (mut text, mut taken, mut tokens, mut long_lines_cut) = (String::new(), 0, 0, false);
    // Asking for a single line is the way to see more of a long one.
    let max_chars = if range.count == 1 { (range.max_tokens as usize).max(MAX_LINE_CHARS) } else { MAX_LINE_CHARS };
    for line in lines.take(range.count) {
        let cut = line.char_indices().nth(max_chars).map(|(at, _)| at).filter(|&at| &line[at..] != "\n");
        let shown = &line[..cut.unwrap_or(line.len())];
        tokens += estimate_tokens(shown);
        if tokens > range.max_tokens && taken > 0 {
            break;
        }
        text.push_str(shown);
        if let Some(at) = cut {
            text.push_str(&format!("[… {} more bytes]\n", line.len() - at));
            long_lines_cut = true;
        }
        taken += 1;
    }
    Excerpt { text, lines: range.first..range.first + taken, total_lines: None, long_lines_cut, encoding, digest: None }
}
