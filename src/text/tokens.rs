//! Sizes in tokens, without a tokenizer.

use std::borrow::Cow;

/// Four ASCII characters make about one token; a Chinese character is about one by itself.
pub fn estimate_tokens(text: &str) -> u64 {
    // The same sum as over `eighths`, but counting characters goes a word at a time.
    let characters = text.chars().count() as u64;
    (2 * characters + 3 * (text.len() as u64 - characters)).div_ceil(8)
}

/// Of a token: two for a character's first byte, three for each further one.
fn eighths(byte: u8) -> u64 {
    if byte & 0xc0 == 0x80 { 3 } else { 2 }
}

/// How many of `bytes` fit into `tokens`.
fn fitting(bytes: impl Iterator<Item = u8>, tokens: u64) -> usize {
    let mut used = 0;
    let fits = |byte: &u8| {
        used += eighths(*byte);
        used <= tokens * 8
    };
    bytes.take_while(fits).count()
}

/// The start of `text`, in whole lines where it has several.
pub fn first_tokens(text: &str, tokens: u64) -> &str {
    let head = &text[..text.floor_char_boundary(fitting(text.bytes(), tokens))];
    head.rfind('\n').filter(|&at| head.len() < text.len() && at > head.len() / 2).map_or(head, |at| &head[..=at])
}

/// The end of `text`, in whole lines where it has several.
pub fn last_tokens(text: &str, tokens: u64) -> &str {
    let tail = &text[text.ceil_char_boundary(text.len() - fitting(text.bytes().rev(), tokens))..];
    tail.find('\n').filter(|&at| tail.len() < text.len() && at < tail.len() / 2).map_or(tail, |at| &tail[at + 1..])
}

/// Keeps both ends of a text that is too long, and says what is missing between them.
pub fn clip_middle(text: &str, tokens: u64) -> Cow<'_, str> {
    if estimate_tokens(text) <= tokens {
        return text.into();
    }
    let (head, tail) = (first_tokens(text, tokens / 2), last_tokens(text, tokens / 2));
    format!("{head}\n[… {} bytes left out …]\n{tail}", text.len().saturating_sub(head.len() + tail.len())).into()
}
