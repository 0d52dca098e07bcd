use std::time::Duration;

use tokio::sync::mpsc;

use crate::config::Settings;
use crate::protocol::{Event, Outcome, ToolSpec};

#[derive(Debug, Clone)]
pub struct McpTool {
    pub server: String,
    pub tool: String,
    pub spec: ToolSpec,
}

pub struct Servers {}

impl Servers {
    pub fn start(_settings: &Settings, _notices: mpsc::Sender<Event>) -> Self {
        Self {}
    }

    pub async fn settled(&self, _patience: Duration) {}

    pub fn tools(&self) -> Vec<McpTool> {
        Vec::new()
    }

    pub async fn call(&self, _tool: &McpTool, _arguments: serde_json::Value) -> Outcome {
        Outcome::default()
    }

    pub fn report(&self) -> String {
        String::new()
    }
}
