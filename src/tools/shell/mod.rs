//! Commands that run, in the foreground or as jobs.

mod capture;
mod jobs;
mod running;
mod spool;

pub use jobs::Jobs;
pub use running::{Ending, Running};
pub use spool::{spool_path, trim_spools};
