use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use std::path::PathBuf;

use super::{Context, Host, Tool, require_exists};
use crate::protocol::{Effect, Outcome};
use crate::text::estimate_tokens;
use crate::workspace::walk::walker;

const DEFAULT_DEPTH: usize = 3;
/// So that one crowded folder does not hide its neighbours.
const MAX_FILES_IN_FOLDER: usize = 40;
const MAX_TOKENS: u64 = 3000;

/// Show a folder as a tree, without ignored files.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct TreeView {
    #[serde(default)]
    path: PathBuf,
    max_depth: Option<usize>,
}

impl Tool for TreeView {
    const NAME: &'static str = "tree_view";

    fn path(&mut self) -> Option<&mut PathBuf> {
        Some(&mut self.path)
    }

    fn effect(&self) -> Effect {
        Effect::Read(self.path.clone())
    }

    async fn run(self, context: Context, _: &dyn Host) -> Result<Outcome> {
        context.blocking(move |context| self.tree(context)).await
    }
}

impl TreeView {
    fn tree(&self, context: &Context) -> Result<Outcome> {
        require_exists(&self.path, context)?;
        anyhow::ensure!(self.path.is_dir(), "{} is not a folder", context.display(&self.path));
        // A whole tree at less depth tells more than the start of a deep one.
        let wanted = self.max_depth.unwrap_or(DEFAULT_DEPTH).max(1);
        let (mut tree, mut deepest) = (String::new(), 0);
        for depth in 1..=wanted {
            let (deeper, whole) = self.draw(depth, context);
            if whole && deeper == tree {
                break;
            }
            if !whole {
                let shown = if deepest == 0 { deeper } else { tree };
                return Ok(Outcome::done(format!("{shown}[Too large to show deeper. Call tree_view on a subfolder.]")));
            }
            (tree, deepest) = (deeper, depth);
        }
        Ok(Outcome::done(tree))
    }

    fn draw(&self, max_depth: usize, context: &Context) -> (String, bool) {
        let mut tree = format!("{}/\n", context.display(&self.path));
        let (mut tokens, mut files_in_folder) = (0, vec![0; max_depth + 2]);
        let mut walk = walker(&self.path);
        for entry in walk.max_depth(Some(max_depth)).sort_by_file_name(Ord::cmp).build().flatten().skip(1) {
            let (depth, name) = (entry.depth(), entry.file_name().to_string_lossy());
            let label = if entry.file_type().is_some_and(|kind| kind.is_dir()) {
                files_in_folder[depth + 1] = 0;
                format!("{name}/")
            } else {
                files_in_folder[depth] += 1;
                match files_in_folder[depth] {
                    ..=MAX_FILES_IN_FOLDER => name.into_owned(),
                    count if count == MAX_FILES_IN_FOLDER + 1 => "[more files: use list_dir]".to_owned(),
                    _ => continue,
                }
            };
            let line = format!("{}{label}\n", "  ".repeat(depth));
            tokens += estimate_tokens(&line);
            if tokens > context.max_tokens.min(MAX_TOKENS) || context.cancel.is_cancelled() {
                return (tree, false);
            }
            tree += &line;
        }
        (tree, true)
    }
}
