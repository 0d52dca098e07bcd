//! The tools of MCP servers, over stdio and streamable HTTP. No other module knows rmcp.

mod call;
mod name;
mod server;
mod transport;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use self::server::{Server, State};
use super::document::one_line;
use crate::config::Settings;
use crate::protocol::{Event, Level, Outcome, ToolSpec};
use crate::t;

#[derive(Debug, Clone)]
pub struct McpTool {
    pub server: String,
    /// As the server names it; the model uses the name in `spec`.
    pub tool: String,
    pub spec: ToolSpec,
}

/// Dropping it stops them all.
pub struct Servers {
    states: BTreeMap<String, watch::Receiver<State>>,
    /// Weak, since clients take the closing of the channel to mean that the agent has shut down.
    notices: mpsc::WeakSender<Event>,
    _running: JoinSet<()>,
}

impl Servers {
    /// Returns at once. A server that fails, now or later, is reported through `notices`.
    pub fn start(settings: &Settings, notices: mpsc::Sender<Event>) -> Self {
        let (shared, notices) = (Arc::new(settings.clone()), notices.downgrade());
        let (mut states, mut running) = (BTreeMap::new(), JoinSet::new());
        for name in settings.mcp.keys() {
            let server =
                Server { name: name.clone(), settings: shared.clone(), state: watch::Sender::new(State::Starting) };
            states.insert(name.clone(), server.state.subscribe());
            let notices = notices.clone();
            running.spawn(async move {
                let cause = server.run().await;
                warn(&notices, t!("extend.mcp_notice", server = server.name, cause = one_line(&cause, 300))).await;
                server.state.send_replace(State::Down(cause));
            });
        }
        Self { states, notices, _running: running }
    }

    /// Waits until each server is ready or has failed, and reports those that take longer than `patience`.
    pub async fn settled(&self, patience: Duration) {
        let deadline = tokio::time::Instant::now() + patience;
        for (name, state) in &self.states {
            let mut state = state.clone();
            let started = async { state.wait_for(|state| !matches!(state, State::Starting)).await.is_ok() };
            if tokio::time::timeout_at(deadline, started).await.is_err() {
                warn(&self.notices, t!("extend.mcp_slow", server = name)).await;
            }
        }
    }

    /// Sorted by server and tool, so that the list changes only when the tools do.
    pub fn tools(&self) -> Vec<Arc<McpTool>> {
        let tools = self.states.values().map(|state| match &*state.borrow() {
            State::Ready { tools, .. } => tools.clone(),
            _ => Vec::new(),
        });
        tools.flatten().collect()
    }

    /// Dropping the future tells the server to stop.
    pub async fn call(&self, tool: &McpTool, arguments: serde_json::Value) -> Outcome {
        let peer = self.states.get(&tool.server).and_then(|state| match &*state.borrow() {
            State::Ready { peer, .. } => Some(peer.clone()),
            _ => None,
        });
        let result = match peer {
            Some(peer) => call::call(peer, &tool.tool, arguments).await,
            None => Err(anyhow::anyhow!("it is not running")),
        };
        result.unwrap_or_else(|error| {
            Outcome::failed(format!("The MCP server {} gave no result: {}", tool.server, server::cause(&error)))
        })
    }

    /// Markdown for `/mcp`.
    pub fn report(&self) -> String {
        let section = |(name, state): (&String, &watch::Receiver<State>)| {
            let body = match &*state.borrow() {
                State::Starting => t!("extend.mcp_starting").into(),
                State::Down(cause) => format!("{}\n\n    {}", t!("extend.mcp_down"), cause.replace('\n', "\n    ")),
                State::Ready { tools, .. } => {
                    let line =
                        |tool: &Arc<McpTool>| format!("\n- `{}` {}", tool.tool, one_line(&tool.spec.description, 100));
                    format!(
                        "{}\n{}",
                        t!("extend.mcp_ready", count = tools.len()),
                        tools.iter().map(line).collect::<String>()
                    )
                }
            };
            format!("## {name}\n\n{body}\n\n")
        };
        if self.states.is_empty() { t!("extend.mcp_none").into() } else { self.states.iter().map(section).collect() }
    }
}

async fn warn(notices: &mpsc::WeakSender<Event>, text: String) {
    if let Some(notices) = notices.upgrade() {
        let _ = notices.send(Event::Toast { level: Level::Warning, text }).await;
    }
}
