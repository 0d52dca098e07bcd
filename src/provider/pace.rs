//! Waking up costs several times more than reading a token, so the tokens of a fast stream are read in batches.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// Well under a frame, since it also delays whatever else the thread is waiting for.
const NAP: Duration = Duration::from_millis(5);
/// A shorter reply is over before batches would pay.
const LEAST_PIECES: u32 = 64;

thread_local! {
    static MORE_IS_COMING: Cell<bool> = const { Cell::new(false) };
}

/// For a runtime to call when it has nothing left to do. Asleep, the thread is not woken by each packet.
pub fn let_tokens_gather() {
    if MORE_IS_COMING.take() {
        std::thread::sleep(NAP);
    }
}

/// How fast the pieces of one reply arrive.
#[derive(Default)]
pub struct Pace {
    first: Option<Instant>,
    pieces: u32,
}

impl Pace {
    pub fn count_piece(&mut self) {
        self.pieces = self.pieces.saturating_add(1);
        let elapsed = self.first.get_or_insert_with(Instant::now).elapsed();
        MORE_IS_COMING.set(self.pieces > LEAST_PIECES && elapsed < NAP / 2 * self.pieces);
    }
}

impl Drop for Pace {
    fn drop(&mut self) {
        MORE_IS_COMING.set(false);
    }
}
