//! The full-screen client.

use tokio::sync::mpsc;

use crate::config::Settings;
use crate::protocol::{Command, Event};

pub enum Exit {
    Quit,
    /// SIGINT, SIGTERM, a hang-up or a closed terminal.
    Interrupted,
}

/// Runs until the user quits, a signal comes or the agent shuts down. The terminal is restored by then.
pub async fn run(
    _settings: &Settings,
    _commands: mpsc::Sender<Command>,
    _events: &mut mpsc::Receiver<Event>,
) -> anyhow::Result<Exit> {
    todo!()
}
