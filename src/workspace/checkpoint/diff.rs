//! The assistant's changes as a unified diff. What the user did in between is left out.

use std::path::Path;

use anyhow::Result;

use super::ledger::stretches;
use super::record::State;
use super::store::Store;
use crate::text::{encoding_of, unified_diff};

const MAX_TEXT_BYTES: u32 = 8 << 20;

impl Store {
    pub fn diff(&mut self, turns: &[String]) -> Result<String> {
        self.capture_open_steps()?;
        let mut diff = String::new();
        for (path, changes) in self.ledger.history(&self.steps_of(turns)) {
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
        let modes = match (git_mode(before), git_mode(after)) {
            (None, Some(new)) if before == State::Absent => format!("new file mode {new:o}\n"),
            (Some(old), None) if after == State::Absent => format!("deleted file mode {old:o}\n"),
            (Some(old), Some(new)) if old != new => format!("old mode {old:o}\nnew mode {new:o}\n"),
            _ => String::new(),
        };
        let body = match self.text(before).zip(self.text(after)) {
            Some((old, new)) => unified_diff(&name, &old, &new),
            None if before.content().is_some() && before.content() == after.content() => String::new(),
            None => format!("Binary files a/{name} and b/{name} differ\n"),
        };
        format!("diff --git a/{name} b/{name}\n{modes}{body}")
    }

    /// `None` for what is binary, very large or not saved.
    fn text(&self, state: State) -> Option<String> {
        let Some(content) = state.content() else { return (!state.is_unsaved()).then(String::new) };
        self.ledger.contents.get(&content).filter(|location| location.len <= MAX_TEXT_BYTES)?;
        let bytes = self.read(content).ok()?;
        if encoding_rs::Encoding::for_bom(&bytes).is_none() && bytes.contains(&0) {
            return None;
        }
        Some(encoding_of(&bytes, true).0.decode(&bytes).0.into_owned())
    }
}

fn git_mode(state: State) -> Option<u32> {
    match state {
        State::File { mode, .. } => Some(0o100_000 | mode),
        State::Link { .. } => Some(0o120_000),
        _ => None,
    }
}
