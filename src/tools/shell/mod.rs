//! Commands that run, in the foreground or as jobs.

mod capture;
mod jobs;
mod running;

use std::path::PathBuf;

pub use jobs::Jobs;
pub use running::{Ending, Running};

use super::Context;
use crate::session;

/// Where this call's output is kept if it is long.
pub fn spool_path(context: &Context) -> PathBuf {
    // After a rewind a call's number can come again, and a fork may still point at the old file.
    let name = format!("{}-{:04x}.log", context.call, fastrand::u16(..));
    session::output_folder(&context.settings).join(context.conversation.id()).join(name)
}
