//! What `find_files` and `search_code` share: a parallel walk whose result does not depend on thread order.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context as _, Result};
use globset::{GlobBuilder, GlobMatcher};
use ignore::{DirEntry, WalkState};

use super::{Context, capped, require_exists};
use crate::workspace::walk::walker;

pub const MAX_LINES: usize = 200;

/// A pattern without a slash matches file names at any depth, as in `.gitignore`.
pub struct Glob {
    matcher: GlobMatcher,
    name_only: bool,
}

impl Glob {
    pub fn new(pattern: &str) -> Result<Self> {
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        let glob = GlobBuilder::new(pattern).literal_separator(true).build().context("Bad glob")?;
        Ok(Self { matcher: glob.compile_matcher(), name_only: !pattern.contains('/') })
    }

    pub fn matches(&self, entry: &DirEntry, folder: &Path, context: &Context) -> bool {
        if self.name_only {
            return self.matcher.is_match(entry.file_name());
        }
        let from = |base: &Path| self.matcher.is_match(entry.path().strip_prefix(base).unwrap_or(entry.path()));
        let is_absolute = Path::new(self.matcher.glob().glob()).has_root();
        if is_absolute {
            return self.matcher.is_match(entry.path());
        }
        from(folder) || folder != context.settings.root() && from(context.settings.root())
    }
}

/// What one file gave: how many matches, and the lines to show for the first of them.
pub struct Hits {
    pub count: usize,
    pub lines: Vec<String>,
}

#[derive(Default)]
struct Collected {
    total: usize,
    /// The files that sort first; the others are only counted.
    first: BTreeMap<std::ffi::OsString, Vec<String>>,
}

/// `new_visitor` is called once for each thread. The result is `None` when nothing matched.
pub fn collect<V>(
    folder: &Path,
    context: &Context,
    new_visitor: impl Fn() -> V,
    for_the_rest: &str,
) -> Result<Option<String>>
where
    V: FnMut(&DirEntry) -> Option<Hits> + Send,
{
    require_exists(folder, context)?;
    let collected = Mutex::new(Collected::default());
    walker(folder).build_parallel().run(|| {
        let (mut visit, collected) = (new_visitor(), &collected);
        Box::new(move |entry| {
            if let Ok(entry) = entry
                && let Some(hits) = visit(&entry)
            {
                let mut collected = collected.lock().unwrap();
                collected.total += hits.count;
                collected.first.insert(PathBuf::into_os_string(entry.into_path()), hits.lines);
                if collected.first.len() > MAX_LINES {
                    collected.first.pop_last();
                }
            }
            if context.cancel.is_cancelled() { WalkState::Quit } else { WalkState::Continue }
        })
    });
    let Collected { total, first } = collected.into_inner().unwrap();
    Ok((total > 0)
        .then(|| capped(first.into_values().flatten().take(MAX_LINES), total, context.max_tokens, for_the_rest)))
}
