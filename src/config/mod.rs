//! Flags, environment and files become one checked [`Settings`].

pub mod providers;
mod settings;

pub use settings::*;
