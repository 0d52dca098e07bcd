//! The inside of `codelite-tui`. It is a library only so that tests, benchmarks and fuzzers can reach it.

pub mod agent;
pub mod cli;
pub mod config;
pub mod extend;
pub mod protocol;
pub mod provider;
pub mod safety;
mod schema;
pub mod session;
pub mod store;
pub mod strings;
pub mod text;
pub mod tools;
pub mod tui;
pub mod workspace;
