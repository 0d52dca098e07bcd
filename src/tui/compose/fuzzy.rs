//! Fuzzy matching for every menu and picker.

use std::cmp::Reverse;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

pub struct Ranker(Matcher);

impl Ranker {
    pub fn for_words() -> Self {
        let mut config = Config::DEFAULT;
        config.prefer_prefix = true;
        Self(Matcher::new(config))
    }

    pub fn for_paths() -> Self {
        Self(Matcher::new(Config::DEFAULT.match_paths()))
    }

    /// The indices of the candidates that match, best first, and in their own order where they match equally well.
    pub fn rank(&mut self, query: &str, candidates: impl Iterator<Item = impl AsRef<str>>) -> Vec<usize> {
        let pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
        let mut characters = Vec::new();
        let mut score = |text: &str| pattern.score(Utf32Str::new(text, &mut characters), &mut self.0);
        let mut scored: Vec<_> =
            candidates.enumerate().filter_map(|(index, text)| Some((Reverse(score(text.as_ref())?), index))).collect();
        scored.sort_unstable();
        scored.into_iter().map(|(_, index)| index).collect()
    }
}
