//! Plain data that crosses the channels between a client and the agent, or goes into the conversation log.

mod command;
mod dialog;
mod effect;
mod entry;
mod event;
mod message;

pub use command::*;
pub use dialog::*;
pub use effect::*;
pub use entry::*;
pub use event::*;
pub use message::*;

/// Lets serde leave empty fields out of the log.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
