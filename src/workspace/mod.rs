//! Paths, text files, processes and checkpoints.

pub mod checkpoint;
pub mod secrets;
pub mod walk;
