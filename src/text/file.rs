//! Bytes become text.

use std::io;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

use crate::t;

const MAX_DOCUMENT_BYTES: u64 = 1 << 20;

/// The encoding of a file that starts with `bytes`, and the length of its BOM.
pub fn encoding_of(bytes: &[u8], whole: bool) -> (&'static Encoding, usize) {
    Encoding::for_bom(bytes).unwrap_or_else(|| match str::from_utf8(bytes) {
        // The detector gives the same answer for valid UTF-8, a hundred times slower.
        Ok(_) => (encoding_rs::UTF_8, 0),
        Err(cut) if !whole && cut.error_len().is_none() => (encoding_rs::UTF_8, 0),
        Err(_) => {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(bytes, whole);
            (detector.guess(None, Utf8Detection::Allow), 0)
        }
    })
}

/// A small file that people write for us, such as a config or instructions, with LF line ends. `None` if absent.
pub fn read_document(path: &Path) -> io::Result<Option<String>> {
    let metadata = match path.metadata() {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        other => other?,
    };
    if !metadata.is_file() || metadata.len() > MAX_DOCUMENT_BYTES {
        return Err(io::Error::other(t!("config.not_a_document")));
    }
    let bytes = std::fs::read(path)?;
    Ok(Some(encoding_of(&bytes, true).0.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n")))
}
