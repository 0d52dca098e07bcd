//! How much the results of one reply may add together. More would be summarised away before the model had read it.

use std::sync::Mutex;

use crate::protocol::Outcome;
use crate::text::estimate_tokens;

/// Holding back a shorter result would save nothing.
const SMALL_TOKENS: u64 = 100;

pub struct Allowance {
    tokens: u64,
    used: Mutex<u64>,
}

impl Allowance {
    pub fn new(tokens: u64) -> Self {
        Self { tokens, used: Mutex::new(0) }
    }

    /// Counts the result unless it is too much and can be had again. The first large one always passes.
    pub fn admits(&self, outcome: &Outcome, repeatable: bool) -> bool {
        let (tokens, mut used) = (estimate_tokens(&outcome.text), self.used.lock().unwrap());
        let admitted =
            !repeatable || tokens <= SMALL_TOKENS || *used <= 2 * SMALL_TOKENS || *used + tokens <= self.tokens;
        *used += if admitted { tokens } else { 0 };
        admitted
    }
}
