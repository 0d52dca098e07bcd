//! Bytes become text.

use std::io;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

use crate::t;

const MAX_DOCUMENT_BYTES: u64 = 1 << 20;
const SAMPLE_BYTES: usize = 32 << 10;
const LITTLE_BYTES: usize = 16;

/// The encoding of a file that starts with `bytes`, and the length of its BOM.
pub fn encoding_of(bytes: &[u8], whole: bool) -> (&'static Encoding, usize) {
    Encoding::for_bom(bytes).unwrap_or_else(|| match str::from_utf8(bytes) {
        // The detector gives the same answer for valid UTF-8, a hundred times slower.
        Ok(_) => (encoding_rs::UTF_8, 0),
        Err(cut) if !whole && cut.error_len().is_none() => (encoding_rs::UTF_8, 0),
        Err(_) => (guess(&sample(bytes)), 0),
    })
}

/// The detector is slow, and lines of plain ASCII tell it nothing.
fn sample(bytes: &[u8]) -> Vec<u8> {
    let telling = bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.is_ascii());
    let from_first_sign = telling.flat_map(|line| {
        let first = line.iter().position(|byte| !byte.is_ascii()).unwrap_or(0);
        &line[first.saturating_sub(80)..]
    });
    from_first_sign.take(SAMPLE_BYTES).copied().collect()
}

fn guess(sample: &[u8]) -> &'static Encoding {
    if is_damaged_utf8(sample) {
        return encoding_rs::UTF_8;
    }
    if is_a_little_chinese(sample) {
        return encoding_rs::GBK;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // The sample may end inside a character.
    detector.feed(sample, false);
    detector.guess(None, Utf8Detection::Deny)
}

/// The detector rules UTF-8 out at the first stray byte, and would turn all the rest into nonsense.
fn is_damaged_utf8(sample: &[u8]) -> bool {
    let sound: usize = sample.utf8_chunks().map(|chunk| chunk.valid().chars().filter(|c| !c.is_ascii()).count()).sum();
    sound >= 4 * sample.utf8_chunks().filter(|chunk| !chunk.invalid().is_empty()).count()
}

/// A word or two is too little for the detector, which takes 你好 for Korean. These are GB2312's punctuation and
/// common characters; two accented capitals inside a Latin word have the same bytes.
fn is_a_little_chinese(sample: &[u8]) -> bool {
    let is_common = |pair: &[u8]| matches!(pair, [0xa1 | 0xa3 | 0xb0..=0xd7, 0xa1..=0xfe]);
    let inside_word =
        sample.windows(4).any(|four| matches!(four, [b'A'..=b'Z', 0x80..=0xff, 0x80..=0xff, b'A'..=b'Z']));
    sample.iter().filter(|byte| !byte.is_ascii()).count() <= LITTLE_BYTES
        && sample.split(u8::is_ascii).all(|run| run.chunks(2).all(is_common))
        && !inside_word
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

#[cfg(test)]
mod tests {
    use encoding_rs::{BIG5, EUC_KR, GBK, SHIFT_JIS, UTF_8, WINDOWS_1251, WINDOWS_1252};

    use super::*;

    #[track_caller]
    fn check(encoding: &'static Encoding, comments: &[&str]) {
        for comment in comments {
            let text = format!("x = 1  # {comment}\n");
            let bytes = encoding.encode(&text).0;
            assert_eq!(encoding_of(&bytes, true).0.decode(&bytes).0, text);
        }
    }

    #[test]
    fn a_short_comment_is_enough_to_tell_the_encoding() {
        check(GBK, &["你好", "联通", "函数", "版本", "是", "你好，世界！", "计算订单的总价格，并打印出来"]);
        check(WINDOWS_1252, &["café", "OPÇÃO", "função", "Größe"]);
        check(WINDOWS_1251, &["Привет, мир"]);
        check(SHIFT_JIS, &["こんにちは"]);
        check(BIG5, &["計算訂單的總價格"]);
        check(EUC_KR, &["주문의 전체 가격을 계산합니다"]);
    }

    #[test]
    fn a_stray_byte_does_not_spoil_a_utf8_file() {
        assert_eq!(encoding_of(&["# 计算订单的总价格\n".as_bytes(), b"# \xff\n"].concat(), true).0, UTF_8);
    }
}
