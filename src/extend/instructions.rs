//! Where standing instructions for the model are kept.

use std::path::{Path, PathBuf};

use crate::config::Settings;

/// The user's own, then the project's from the repository root down to the working folder.
pub fn find(settings: &Settings) -> Vec<PathBuf> {
    let own = [
        Some(settings.dirs.config.join("AGENTS.md")),
        settings.dirs.home.as_ref().map(|home| home.join(".claude/CLAUDE.md")),
    ];
    let own = own.into_iter().flatten().find(|path| path.is_file());
    let in_folder = |folder: &Path| {
        ["AGENTS.md", "CLAUDE.md"].map(|name| folder.join(name)).into_iter().find(|path| path.is_file())
    };
    let mut found: Vec<_> =
        own.into_iter().chain(super::project_folders(settings).into_iter().rev().filter_map(in_folder)).collect();
    found.dedup();
    found
}
