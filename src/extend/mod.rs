//! What projects and users bring along: instructions, skills, commands, MCP servers, hooks, and pages from the web.

pub mod commands;
mod document;
pub mod hooks;
pub mod instructions;
pub mod mcp;
pub mod skills;
pub mod web;

use std::path::Path;

use tokio::io::{AsyncRead, AsyncReadExt};

use crate::config::Settings;
use crate::text::plain_output;

/// The working folder, then each one above it up to the root of its repository, if it is in one.
fn project_folders(settings: &Settings) -> Vec<&Path> {
    let ceilings = std::env::var_os("GIT_CEILING_DIRECTORIES").unwrap_or_default();
    // A home folder that is a repository of dotfiles does not make all that is in it one project.
    let ceilings: Vec<_> = std::env::split_paths(&ceilings).chain(settings.dirs.home.clone()).collect();
    let mut below = settings.root().ancestors().take_while(|folder| ceilings.iter().all(|ceiling| ceiling != folder));
    let depth = below.position(|folder| folder.join(".git").exists()).unwrap_or(0);
    settings.root().ancestors().take(depth + 1).collect()
}

/// Reads a child's pipe to its end, and keeps the last `limit` bytes.
async fn last_output(pipe: Option<impl AsyncRead + Unpin>, limit: usize) -> String {
    let Some(mut pipe) = pipe else { return String::new() };
    let mut kept = Vec::with_capacity(2 * limit);
    while pipe.read_buf(&mut kept).await.is_ok_and(|read| read > 0) {
        kept.drain(..kept.len().saturating_sub(limit));
    }
    plain_output(&String::from_utf8_lossy(&kept)).trim().into()
}
