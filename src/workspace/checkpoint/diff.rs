//! The assistant's changes as a unified diff. What the user did in between is left out.

use std::path::Path;

use anyhow::Result;

use super::ledger::stretches;
use super::record::State;
use super::store::Store;
use crate::t;
use crate::text::{decode, unified_diff};

const MAX_TEXT_BYTES: u32 = 8 << 20;

impl Store {
    pub fn diff(&mut self, turns: &[String]) -> Result<String> {
        self.capture_open_steps()?;
        let mut diff = String::new();
        let (mut history, is_ignored) =
            (Vec::from_iter(self.ledger.history(&self.steps_of(turns))), self.layout.ignored());
        history.sort_by_cached_key(|(path, _)| is_ignored(path));
        for (path, changes) in history {
            for (before, after) in stretches(&changes).filter(|(before, after)| before != after) {
                diff += &self.file_diff(path, before, after);
            }
        }
        Ok(diff)
    }

    fn file_diff(&self, path: &Path, before: State, after: State) -> String {
        if [before, after].iter().all(|state| matches!(state, State::Absent | State::Folder { .. })) {
            return String::new();
        }
        let name = path.to_string_lossy().replace(char::is_control, "\u{fffd}");
        let header = format!("--- a/{name}\n+++ b/{name}\n");
        let lines = match self.text(before).zip(self.text(after)) {
            Some((old, new)) => unified_diff(&name, &old, &new),
            None if before.content().is_some() && before.content() == after.content() => String::new(),
            None => format!("{}\n", t!("undo.diff_not_text")),
        };
        let note = beyond_lines(before, after).map(|note| note + "\n").unwrap_or_default();
        format!("{header}{}{note}", lines.strip_prefix(&header).unwrap_or(&lines))
    }

    /// `None` for what is binary, very large or not saved.
    fn text(&self, state: State) -> Option<String> {
        let Some(content) = state.content() else { return (!state.is_unsaved()).then(String::new) };
        self.ledger.contents.get(&content).filter(|location| location.len <= MAX_TEXT_BYTES)?;
        let bytes = self.read(content).ok()?;
        if encoding_rs::Encoding::for_bom(&bytes).is_none() && bytes.contains(&0) {
            return None;
        }
        Some(decode(&bytes).into_owned())
    }
}

/// What the lines of a diff cannot show.
fn beyond_lines(before: State, after: State) -> Option<String> {
    match (before, after) {
        (_, State::Link { .. }) => Some(t!("undo.diff_link").into()),
        (State::Absent | State::Folder { .. }, _) => Some(t!("undo.diff_created").into()),
        (_, State::Absent | State::Folder { .. }) => Some(t!("undo.diff_deleted").into()),
        (State::Link { .. }, _) => Some(t!("undo.diff_was_link").into()),
        (State::File { mode: old, .. }, State::File { mode: new, .. }) if old != new => {
            Some(t!("undo.diff_mode", old = format!("{old:o}"), new = format!("{new:o}")))
        }
        _ => None,
    }
}
