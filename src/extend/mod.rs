//! What projects and users bring along: instructions, skills, commands, MCP servers, hooks, and pages from the web.

pub mod commands;
pub mod hooks;
pub mod instructions;
pub mod mcp;
pub mod skills;
pub mod web;

use std::path::Path;

use crate::config::Settings;

/// The working folder, then each one above it up to the root of its repository, if it is in one.
fn project_folders(settings: &Settings) -> Vec<&Path> {
    let depth = settings.root().ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
    settings.root().ancestors().take(depth + 1).collect()
}
