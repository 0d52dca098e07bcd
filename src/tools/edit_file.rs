use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use std::path::PathBuf;

use super::change::{Change, unchanged_on_error};
use super::{Context, Host, Tool};
use crate::protocol::{Effect, Outcome};
use crate::workspace::files::matching;

/// Replace one exact passage in a file that you have read.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct EditFile {
    path: PathBuf,
    /// Must occur once; add nearby lines until it does
    old_text: String,
    new_text: String,
    #[serde(default)]
    replace_all: bool,
}

impl Tool for EditFile {
    const NAME: &'static str = "edit_file";

    fn path(&mut self) -> Option<&mut PathBuf> {
        Some(&mut self.path)
    }

    fn effect(&self) -> Effect {
        Effect::Write(self.path.clone())
    }

    fn preview(&self, context: &Context) -> Result<Option<String>> {
        Ok(Some(self.change(context)?.diff))
    }

    async fn run(self, context: Context, _: &dyn Host) -> Result<Outcome> {
        context.blocking(move |context| self.change(context)?.apply(&self.path, context)).await
    }
}

impl EditFile {
    fn change(&self, context: &Context) -> Result<Change> {
        let change = context.seen.open_unchanged(&self.path, false).and_then(|document| {
            let (old, new) = (self.old_text.replace("\r\n", "\n"), self.new_text.replace("\r\n", "\n"));
            let found = matching::find(document.text(), &old, &new, self.replace_all)?;
            let place = match &found.replacements[..] {
                [only] => format!("at line {}", matching::line_of(document.text(), only.range.start)),
                several => format!("in {} places", several.len()),
            };
            let remark =
                if found.forgiven { " old_text differed in indentation; the file's own was kept." } else { "" };
            let name = context.display(&self.path);
            Change::new(&name, &document, &found.replacements, false, format!("Edited {name} {place}.{remark}"))
        });
        unchanged_on_error(change, &self.path, context)
    }
}
