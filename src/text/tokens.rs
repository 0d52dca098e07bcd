//! Sizes in tokens, without a tokenizer.

use std::borrow::Cow;

/// Four ASCII characters make about one token; any other character, Chinese above all, is about one by itself.
pub fn estimate_tokens(text: &str) -> u64 {
    text.bytes().map(quarter_tokens).sum::<u64>().div_ceil(4)
}

fn quarter_tokens(byte: u8) -> u64 {
    match byte {
        0..0x80 => 1,
        0x80..0xc0 => 0,
        0xc0.. => 4,
    }
}

/// How many of `bytes` fit into `tokens`.
fn fitting(bytes: impl Iterator<Item = u8>, tokens: u64) -> usize {
    let mut quarters = 0;
    let fits = |byte: &u8| {
        quarters += quarter_tokens(*byte);
        quarters <= tokens * 4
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
