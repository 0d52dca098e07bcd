//! The one way in which folders are walked for people and for the model.

use std::path::Path;

use ignore::WalkBuilder;

/// Respects `.gitignore`, also outside a repository. Hidden files are part of a project, `.git` is not.
pub fn walker(folder: &Path) -> WalkBuilder {
    let mut builder = WalkBuilder::new(folder);
    builder.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git");
    builder
}
