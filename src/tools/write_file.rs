use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use std::path::PathBuf;

use super::change::{Change, unchanged_on_error};
use super::{Context, Host, Tool};
use crate::protocol::{Effect, Outcome};
use crate::workspace::files::Document;
use crate::workspace::files::matching::Replacement;

/// Create a file, or replace all of one that you have read.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct WriteFile {
    path: PathBuf,
    content: String,
}

impl Tool for WriteFile {
    const NAME: &'static str = "write_file";

    fn path(&mut self) -> Option<&mut PathBuf> {
        Some(&mut self.path)
    }

    fn effect(&self) -> Effect {
        Effect::Write(self.path.clone())
    }

    fn preview(&self, context: &Context) -> Result<Option<String>> {
        Ok(Some(unchanged_on_error(self.change(context), &self.path, context)?.diff))
    }

    async fn run(self, context: Context, _: &dyn Host) -> Result<Outcome> {
        context
            .blocking(move |context| {
                unchanged_on_error(self.change(context), &self.path, context)?.apply(&self.path, context)
            })
            .await
    }
}

impl WriteFile {
    fn change(&self, context: &Context) -> Result<Change> {
        let (verb, document) = match self.path.exists() {
            true => ("Replaced", context.seen.open_unchanged(&self.path, true)?),
            false => ("Created", Document::from_bytes(Vec::new())?),
        };
        let text =
            self.content.strip_prefix('\u{feff}').filter(|_| document.has_bom()).unwrap_or(&self.content).to_owned();
        let everything = Replacement { range: 0..document.text().len(), text };
        let name = context.display(&self.path);
        let lines = self.content.lines().count();
        let summary = format!("{verb} {name} ({lines} line{}).", if lines == 1 { "" } else { "s" });
        Change::new(&name, &document, &[everything], true, summary)
    }
}
