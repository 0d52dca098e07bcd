use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use std::path::PathBuf;

use super::matches::{Glob, Hits, collect};
use super::{Context, Host, Tool};
use crate::protocol::{Effect, Outcome};

/// Find files by glob, such as *.rs or src/**/test_*.py.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct FindFiles {
    pattern: String,
    #[serde(default)]
    path: PathBuf,
}

impl Tool for FindFiles {
    const NAME: &'static str = "find_files";

    fn path(&mut self) -> Option<&mut PathBuf> {
        Some(&mut self.path)
    }

    fn subject(&self) -> Option<String> {
        Some(self.pattern.clone())
    }

    fn effect(&self) -> Effect {
        Effect::Read(self.path.clone())
    }

    async fn run(self, context: Context, _: &dyn Host) -> Result<Outcome> {
        context.blocking(move |context| self.find(context)).await
    }
}

impl FindFiles {
    fn find(&self, context: &Context) -> Result<Outcome> {
        let glob = Glob::new(&self.pattern)?;
        let visitor = |entry: &ignore::DirEntry| {
            let slash = if entry.file_type()?.is_dir() { "/" } else { "" };
            let wanted = entry.depth() > 0 && glob.matches(entry, &self.path, context);
            wanted.then(|| Hits { count: 1, lines: vec![context.display(entry.path()) + slash] })
        };
        let found = collect(&self.path, context, || visitor, "Narrow the pattern or the path.")?;
        let nothing = "No files match. Ignored files are skipped, and part of a name needs stars: *name*.";
        Ok(Outcome::done(found.unwrap_or_else(|| nothing.to_owned())))
    }
}
