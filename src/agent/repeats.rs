//! Notices a model that makes the same failing call again and again.

use std::collections::HashMap;
use std::sync::Mutex;

use crate::protocol::{CallState, Outcome, ToolCall};

const REPEATS_TO_WARN: u32 = 2;
const REPEATS_TO_PAUSE: u32 = 5;

/// How often each call has failed in the same way since a file last changed.
#[derive(Default)]
pub struct Repeats(Mutex<HashMap<blake3::Hash, u32>>);

impl Repeats {
    pub fn count(&self, call: &ToolCall, outcome: &mut Outcome) {
        let mut failures = self.0.lock().unwrap();
        if outcome.state == CallState::Done && !outcome.changes.is_empty() {
            failures.clear();
        }
        if matches!(outcome.state, CallState::Failed | CallState::Refused) {
            // Timings and process ids differ from run to run of the same failure.
            let failure: String = outcome.text.chars().filter(|c| !c.is_ascii_digit()).collect();
            let times = failures
                .entry(blake3::hash([&call.name, &call.arguments, &failure].map(String::as_str).concat().as_bytes()))
                .or_default();
            *times += 1;
            if *times >= REPEATS_TO_WARN {
                outcome.text += &format!(
                    "\n[This same call has now failed {times} times. Do not repeat it: change your approach, or ask the user.]"
                );
            }
        }
    }

    pub fn is_stuck(&self) -> bool {
        self.0.lock().unwrap().values().any(|&times| times >= REPEATS_TO_PAUSE)
    }
}
