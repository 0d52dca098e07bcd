//! Writing: the input, its history and its menus.

mod draft;
mod field;
mod files;
mod fuzzy;
mod history;
mod menu;

pub use draft::{Draft, MAX_DRAFT_BYTES};
pub use field::Field;
pub use fuzzy::Ranker;
pub use history::History;
pub use menu::{Completion, Menu};
