//! What `write_file` and `edit_file` share: a change that is worked out, shown and then written.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};

use super::Context;
use crate::protocol::Outcome;
use crate::text::unified_diff;
use crate::workspace::files::matching::Replacement;
use crate::workspace::files::{Document, write_atomically};
use crate::workspace::secrets::MARKER;

pub struct Change {
    bytes: Vec<u8>,
    pub diff: String,
    whole: bool,
    summary: String,
}

impl Change {
    /// `whole`: the model wrote every line of the result.
    pub fn new(
        name: &str,
        document: &Document,
        replacements: &[Replacement],
        whole: bool,
        summary: String,
    ) -> Result<Self> {
        let old = document.text();
        let (mut new, mut copied) = (String::with_capacity(old.len()), 0);
        for replacement in replacements {
            new.extend([&old[copied..replacement.range.start], &replacement.text]);
            copied = replacement.range.end;
        }
        new += &old[copied..];
        ensure!(
            !new.contains(MARKER) || old.contains(MARKER),
            "{MARKER} only stands in for a secret and must not be written. Edit around that value"
        );
        Ok(Self { bytes: document.replaced(replacements)?, diff: unified_diff(name, old, &new), whole, summary })
    }

    pub fn apply(self, path: &Path, context: &Context) -> Result<Outcome> {
        unchanged_on_error(write_atomically(path, &self.bytes), path, context)?;
        context.seen.wrote(path, &self.bytes, self.whole);
        Ok(Outcome { diff: Some(self.diff), ..Outcome::done(self.summary) })
    }
}

pub fn unchanged_on_error<T>(result: Result<T>, path: &Path, context: &Context) -> Result<T> {
    result.with_context(|| format!("{} is unchanged", context.display(path)))
}
