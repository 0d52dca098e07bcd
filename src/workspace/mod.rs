//! Paths, text files, processes and checkpoints.

pub mod checkpoint;
pub mod files;
pub mod finder;
pub mod folders;
pub mod paths;
pub mod platform;
pub mod process;
pub mod programs;
pub mod repository;
pub mod secrets;
pub mod signals;
pub mod temporary;
pub mod walk;
