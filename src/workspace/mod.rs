//! Paths, text files, processes and checkpoints.

pub mod checkpoint;
pub mod files;
pub mod paths;
pub mod process;
pub mod programs;
pub mod repository;
pub mod secrets;
pub mod temporary;
pub mod walk;
