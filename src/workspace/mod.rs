//! Paths, text files, processes and checkpoints.

pub mod checkpoint;
pub mod paths;
pub mod process;
pub mod secrets;
pub mod walk;
