//! Flags, environment and files become one checked [`Settings`].

mod layer;
mod load;
mod project;
pub mod providers;
mod saving;
mod settings;

pub use load::{Flags, Loaded, load};
pub use project::Untrusted;
pub use saving::{save_key, save_model};
pub use settings::*;
