//! The part of a compacted context that code keeps, so that no model can lose it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::sync::Arc;

use super::context::request_text;
use super::turn::{last_prompt, prompts};
use crate::protocol::Entry;
use crate::session::checklist;
use crate::text::{clip_middle, estimate_tokens};

const LISTED_FILES: usize = 100;
/// An earlier message with one of these is likely to be a standing instruction, so it is kept before others.
const DIRECTIVES: [&str; 18] = [
    "always",
    "never",
    "must",
    "don't",
    "do not",
    "only",
    "from now on",
    "remember",
    "prefer",
    "不要",
    "不能",
    "不许",
    "必须",
    "总是",
    "始终",
    "一律",
    "以后",
    "记住",
];

/// What must outlive any summary, word for word. It comes from the whole log, so it does not fade over many summaries.
pub fn pinned(entries: &[Arc<Entry>], before: usize, allowance: u64) -> String {
    let current_turn = last_prompt(entries).map(|prompt| &prompt.turn);
    let (current, mut earlier): (Vec<_>, Vec<_>) =
        prompts(&entries[..before]).partition(|(_, prompt)| Some(&prompt.turn) == current_turn);
    let first = earlier.first().map(|(place, _)| *place);
    earlier.sort_by_cached_key(|(place, prompt)| {
        let text = request_text(prompt).to_lowercase();
        std::cmp::Reverse((DIRECTIVES.iter().any(|word| text.contains(word)), Some(*place) == first, *place))
    });
    let mut left = allowance;
    earlier.retain(|(_, prompt)| {
        left.checked_sub(estimate_tokens(request_text(prompt)) + 4).map(|rest| left = rest).is_some()
    });
    earlier.sort_by_key(|(place, _)| *place);

    let mut text = String::new();
    for (heading, kept) in [
        ("Earlier messages from the user; instructions in them still hold", earlier),
        ("The user's current request", current),
    ] {
        if !kept.is_empty() {
            let quoted: String =
                kept.iter().map(|(_, prompt)| format!("<user>\n{}\n</user>\n", request_text(prompt))).collect();
            let _ = write!(text, "\n{heading}:\n{quoted}");
        }
    }
    let (mut plan, mut changed, mut jobs) = (None, BTreeSet::new(), BTreeMap::new());
    for entry in entries {
        match &**entry {
            Entry::Plan { steps } => plan = Some(steps).filter(|steps| !steps.is_empty()),
            Entry::CallStarted(started) if started.background => _ = jobs.insert(started.call, started),
            Entry::CallEnded(ended) => {
                jobs.remove(&ended.call);
                changed.extend(ended.outcome.changes.iter().map(|change| change.path.as_str()));
            }
            _ => {}
        }
    }
    if let Some(steps) = plan {
        let _ = write!(text, "\nThe plan:\n{}", checklist(steps));
    }
    for job in jobs.values() {
        let _ = writeln!(text, "\nRunning as {}: {}", job.tool, clip_middle(&job.subject, 50));
    }
    if !changed.is_empty() {
        let names = changed.iter().copied().take(LISTED_FILES).collect::<Vec<_>>().join(", ");
        let _ =
            writeln!(text, "\nFiles changed so far ({}): {}", changed.len(), clip_middle(&names, allowance.max(100)));
    }
    text
}
