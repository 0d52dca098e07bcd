//! Replaces known values in text, also when it arrives in pieces.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, MatchKind, packed};

/// Stands in for a secret value. It is never written into a file.
pub const MARKER: &str = "[secret blanked]";

/// The values to blank, as they were when it was made. Cheap to clone.
#[derive(Clone, Default)]
pub struct Redactor(Option<Arc<Values>>);

struct Values {
    matcher: AhoCorasick,
    /// Rules out most output at several gigabytes a second. There is none for very many values.
    quick: Option<packed::Searcher>,
    sorted: Vec<String>,
}

impl Values {
    /// Where the longest end of `bytes` starts that more bytes could make into a value.
    fn open_end(&self, bytes: &[u8]) -> usize {
        let can_grow = |start: &usize| {
            let end = &bytes[*start..];
            let next = self.sorted.partition_point(|value| value.as_bytes() <= end);
            self.sorted.get(next).is_some_and(|value| value.as_bytes().starts_with(end))
        };
        (bytes.len().saturating_sub(self.matcher.max_pattern_len())..bytes.len()).find(can_grow).unwrap_or(bytes.len())
    }
}

impl Redactor {
    pub(super) fn new(values: BTreeSet<String>) -> Self {
        Self((!values.is_empty()).then(|| {
            let matcher = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&values);
            Arc::new(Values {
                matcher: matcher.expect("far fewer states than the limit"),
                quick: packed::Searcher::new(&values),
                sorted: Vec::from_iter(values),
            })
        }))
    }

    pub fn blank<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some(values) = self.0.as_ref().filter(|values| values.matcher.is_match(text)) else { return text.into() };
        values.matcher.replace_all(text, &vec![MARKER; values.sorted.len()]).into()
    }

    /// Appends `pending` to `blanked` with secrets blanked. Unless `last`, an end that may be the start of a
    /// secret stays in `pending` for the next call.
    pub fn blank_stream(&self, pending: &mut Vec<u8>, blanked: &mut Vec<u8>, last: bool) {
        let Some(values) = &self.0 else { return blanked.append(pending) };
        let mut held = if last { pending.len() } else { values.open_end(pending) };
        let mut done = 0;
        let is_clean = values.quick.as_ref().is_some_and(|quick| quick.find(&*pending).is_none());
        for found in values.matcher.find_iter(if is_clean { &[] } else { &pending[..] }) {
            if found.start() >= held {
                break;
            }
            blanked.extend_from_slice(&pending[done..found.start()]);
            blanked.extend_from_slice(MARKER.as_bytes());
            done = found.end();
            if done > held {
                held = done + values.open_end(&pending[done..]);
            }
        }
        blanked.extend_from_slice(&pending[done..held]);
        pending.drain(..held);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_the_possible_start_of_a_secret_is_held_back() {
        let (mut pending, mut blanked) = (b"progress 50% sk-12".to_vec(), Vec::new());
        Redactor::new(["sk-12345678".to_owned()].into()).blank_stream(&mut pending, &mut blanked, false);
        assert_eq!((&blanked[..], &pending[..]), (&b"progress 50% "[..], &b"sk-12"[..]));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_cut_of_a_stream_gives_the_same_text(
            values in prop::collection::btree_set("[ab密]{2,5}", 0..4),
            text in "[ab密 ]{0,40}",
            size in 1..7usize,
        ) {
            let redactor = Redactor::new(values);
            let (mut pending, mut blanked) = (Vec::new(), Vec::new());
            for piece in text.as_bytes().chunks(size) {
                pending.extend_from_slice(piece);
                redactor.blank_stream(&mut pending, &mut blanked, false);
            }
            redactor.blank_stream(&mut pending, &mut blanked, true);
            prop_assert_eq!(String::from_utf8(blanked).unwrap(), redactor.blank(&text));
        }
    }
}
