//! CommonMark finds the ends of emphasis by the spaces around it, and Chinese has none: in `**重点：**后文` the closing
//! stars sit between punctuation and a letter, and close nothing.

const LETTER: &str = "字";
const PUNCTUATION: &str = "。";

/// A copy to parse in place of `source`, with the same offsets, in which such stars can both open and close.
pub fn loosen(source: &str) -> String {
    let mut copy = source.to_owned();
    let mut from = 0;
    while let Some(found) = source[from..].find(['*', '~']) {
        let start = from + found;
        from = source.len() - source[start..].trim_start_matches(['*', '~']).len();
        let (Some(before), Some(after)) = (source[..start].chars().next_back(), source[from..].chars().next()) else {
            continue;
        };
        if before.is_whitespace() || after.is_whitespace() || before.is_alphanumeric() == after.is_alphanumeric() {
            continue;
        }
        let like = |other: char| if other.is_alphanumeric() { LETTER } else { PUNCTUATION };
        if before.len_utf8() == LETTER.len() {
            copy.replace_range(start - LETTER.len()..start, like(after));
        } else if after.len_utf8() == LETTER.len() {
            copy.replace_range(from..from + LETTER.len(), like(before));
        }
    }
    copy
}
