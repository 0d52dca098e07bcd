//! Paths, text files, processes and checkpoints.

pub mod checkpoint;
pub mod files;
pub mod paths;
pub mod process;
pub mod secrets;
pub mod walk;
