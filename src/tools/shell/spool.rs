//! The files that keep long output.

use std::path::{Path, PathBuf};

use crate::session;
use crate::tools::Context;

const MAX_WORKSPACE_BYTES: u64 = 512 << 20;

/// Where this call's output is kept if it is long.
pub fn spool_path(context: &Context) -> PathBuf {
    // After a rewind a call's number can come again, and a fork may still point at the old file.
    let name = format!("{}-{:04x}.log", context.call, fastrand::u16(..));
    session::output_folder(&context.settings).join(context.conversation.id()).join(name)
}

/// Removes the oldest files of the workspace that `newest` belongs to, until the rest are within the cap. May block.
pub fn trim_spools(newest: &Path) {
    let list = |folder: &Path| folder.read_dir().into_iter().flatten().flatten();
    let conversations = newest.ancestors().nth(2).into_iter().flat_map(list);
    let mut files: Vec<_> = conversations
        .flat_map(|conversation| list(&conversation.path()))
        .filter_map(|file| Some((file.metadata().ok()?, file.path())))
        .collect();
    files.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.modified().ok()));
    let mut total = 0;
    for (metadata, path) in files {
        total += metadata.len();
        if total > MAX_WORKSPACE_BYTES && path != newest {
            // Another instance may have been quicker.
            let _ = std::fs::remove_file(path);
        }
    }
}
