//! Questions on top of the panes.

mod approval;
mod approval_view;
mod question;

pub use approval::{Modal, Reaction};
pub use question::Question;
