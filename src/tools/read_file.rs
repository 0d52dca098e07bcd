use anyhow::{Context as _, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use std::path::PathBuf;

use super::{Context, Host, Tool};
use crate::protocol::{Effect, Outcome};
use crate::workspace::files::{Excerpt, LineRange, image, read_lines};

const DEFAULT_LINES: usize = 2000;

/// Read a text file or an image.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct ReadFile {
    path: PathBuf,
    /// First line, from 1
    offset: Option<usize>,
    /// Number of lines
    limit: Option<usize>,
}

impl Tool for ReadFile {
    const NAME: &'static str = "read_file";

    fn path(&mut self) -> Option<&mut PathBuf> {
        Some(&mut self.path)
    }

    fn effect(&self) -> Effect {
        Effect::Read(self.path.clone())
    }

    async fn run(self, context: Context, _: &dyn Host) -> Result<Outcome> {
        let read = move |context: &Context| {
            self.read(context).with_context(|| format!("Cannot read {}", context.display(&self.path)))
        };
        context.blocking(read).await
    }
}

impl ReadFile {
    fn read(&self, context: &Context) -> Result<Outcome> {
        if image::is_image(&self.path) {
            ensure!(context.takes_images, "this model does not take images. The user can pick another with /model");
            let images = vec![image::read(&self.path)?];
            return Ok(Outcome { images, ..Outcome::done(format!("[Image: {}]", context.display(&self.path))) });
        }
        let range = LineRange {
            first: self.offset.unwrap_or(1).saturating_sub(1),
            count: self.limit.filter(|&limit| limit > 0).unwrap_or(DEFAULT_LINES),
            max_tokens: context.max_tokens,
        };
        let excerpt = read_lines(&self.path, &range, &context.cancel)?;
        // The result of a cancelled call never reaches the model.
        if !context.cancel.is_cancelled() {
            context.seen.read(&self.path, &excerpt);
        }
        Ok(Outcome::done(with_notes(excerpt)))
    }
}

fn with_notes(Excerpt { mut text, lines, total_lines, long_lines_cut, encoding, .. }: Excerpt) -> String {
    let mut notes = Vec::new();
    if text.is_empty() {
        notes.push("The file is empty.".to_owned());
    } else if lines.start > 0 || total_lines != Some(lines.end) {
        let total = total_lines.map(|total| format!(" of {total}")).unwrap_or_default();
        notes.push(format!("Lines {}-{}{total}.", lines.start + 1, lines.end));
    }
    if total_lines != Some(lines.end) {
        notes.push(format!("Use offset={} for more.", lines.end + 1));
    }
    if long_lines_cut {
        notes.push("Long lines are cut: read one alone with limit=1, or use `cut -c`.".to_owned());
    }
    if encoding != encoding_rs::UTF_8 {
        notes.push(format!("The encoding is {}; edits keep it.", encoding.name()));
    }
    if !notes.is_empty() {
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        text += &format!("{gap}[{}]", notes.join(" "));
    }
    text
}
