//! Bytes become text.

use std::borrow::Cow;
use std::io;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

use crate::t;

const MAX_DOCUMENT_BYTES: u64 = 1 << 20;
const SAMPLE_BYTES: usize = 32 << 10;

/// The encoding of a file that starts with `bytes`, and the length of its BOM.
pub fn encoding_of(bytes: &[u8], whole: bool) -> (&'static Encoding, usize) {
    Encoding::for_bom(bytes).unwrap_or_else(|| match str::from_utf8(bytes) {
        // The detector gives the same answer for valid UTF-8, a hundred times slower.
        Ok(_) => (encoding_rs::UTF_8, 0),
        Err(cut) if !whole && cut.error_len().is_none() => (encoding_rs::UTF_8, 0),
        Err(_) => (guess(bytes), 0),
    })
}

pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_of(bytes, true).0.decode(bytes).0
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // The detector is slow, and lines of plain ASCII tell it nothing.
    let telling = bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.is_ascii());
    detector.feed(&telling.flatten().take(SAMPLE_BYTES).copied().collect::<Vec<_>>(), false);
    detector.guess(None, Utf8Detection::Deny)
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
    Ok(Some(decode(&bytes).replace("\r\n", "\n").replace('\r', "\n")))
}

#[cfg(test)]
mod tests {
    use encoding_rs::{BIG5, EUC_KR, GBK, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};

    use super::*;

    #[track_caller]
    fn check(encoding: &'static Encoding, comments: &[&str]) {
        for comment in comments {
            let text = format!("x = 1  # {comment}\n");
            let bytes = encoding.encode(&text).0;
            assert_eq!(decode(&bytes), text);
        }
    }

    #[test]
    fn a_short_comment_is_enough_to_tell_the_encoding() {
        check(GBK, &["你好，世界！", "计算订单的总价格，并打印出来"]);
        check(WINDOWS_1252, &["café", "OPÇÃO", "função", "Größe"]);
        check(WINDOWS_1251, &["Привет, мир"]);
        check(SHIFT_JIS, &["こんにちは"]);
        check(BIG5, &["計算訂單的總價格"]);
        check(EUC_KR, &["주문의 전체 가격을 계산합니다"]);
    }
}
