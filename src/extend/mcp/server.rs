//! One server, from its start until it fails.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use rmcp::model::{ClientConfig, Implementation};
use rmcp::service::{ClientInitializeError, NotificationContext};
use rmcp::transport::Transport;
use rmcp::{ClientHandler, Peer, RoleClient, ServiceExt};
use tokio::sync::{Notify, watch};
use tokio::time::timeout;

use super::transport::{self, Address};
use super::{McpTool, name};
use crate::config::Settings;
use crate::extend::last_output;
use crate::protocol::ToolSpec;
use crate::provider::http;
use crate::workspace::process::exit_code;
use crate::{schema, t};

/// Generous, since `npx` and `uvx` first download the server.
const START_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a server that broke the connection is given to exit and say why.
const LAST_WORDS: Duration = Duration::from_millis(500);
const KEPT_STDERR_BYTES: usize = 600;
const MAX_DESCRIPTION_CHARS: usize = 2_000;

#[derive(Clone)]
pub enum State {
    Starting,
    Ready {
        peer: Peer<RoleClient>,
        tools: Vec<Arc<McpTool>>,
    },
    /// With the translated cause.
    Down(String),
}

pub struct Server {
    pub name: String,
    pub settings: Arc<Settings>,
    pub state: watch::Sender<State>,
}

impl Server {
    /// Gives the reason why it stopped. Dropping the future stops it too.
    pub async fn run(&self) -> String {
        self.start_and_serve().await.unwrap_or_else(|error| cause(&error))
    }

    async fn start_and_serve(&self) -> Result<String> {
        let config = &self.settings.mcp[&self.name];
        let program = match transport::address(config)? {
            Address::Url(url) => return self.serve(transport::connect(url, config).await?).await,
            Address::Program(program) => program,
        };
        let (mut child, pipes) = transport::spawn(program, config, &self.settings)?;
        let stderr = tokio::spawn(last_output(child.stderr.take(), KEPT_STDERR_BYTES));
        let ending = tokio::select! {
            status = child.wait() => Ok(status?),
            served = self.serve(pipes) => match timeout(LAST_WORDS, child.wait()).await {
                Ok(status) if !served.as_ref().is_err_and(|error| error.is::<Silent>()) => Ok(status?),
                _ => Err(served.unwrap_or_else(|error| cause(&error))),
            },
        };
        drop(child);
        let ending = ending.map_or_else(|cause| cause, |status| t!("extend.mcp_exited", code = exit_code(status)));
        let last_words = timeout(LAST_WORDS, stderr).await.ok().and_then(Result::ok).unwrap_or_default();
        Ok(format!("{ending}\n{last_words}").trim_end().into())
    }

    async fn serve(&self, transport: impl Transport<RoleClient> + 'static) -> Result<String> {
        let tools_changed = Arc::new(Notify::new());
        let service = patiently(Client { tools_changed: tools_changed.clone() }.serve(transport)).await?;
        let peer = service.peer().clone();
        let follow_tools = async {
            loop {
                self.publish_tools(&peer).await?;
                tools_changed.notified().await;
            }
        };
        tokio::select! {
            _ = service.waiting() => Ok(t!("extend.mcp_closed").into()),
            failed = follow_tools => failed,
        }
    }

    async fn publish_tools(&self, peer: &Peer<RoleClient>) -> Result<()> {
        let has_tools = peer.peer_info().is_none_or(|info| info.capabilities.tools.is_some());
        let listed = if has_tools { patiently(peer.list_all_tools()).await? } else { Vec::new() };
        let by_name: BTreeMap<_, _> = listed.iter().map(|tool| (&tool.name, tool)).collect();
        let describe = |tool: &rmcp::model::Tool| McpTool {
            server: self.name.clone(),
            tool: tool.name.to_string(),
            spec: ToolSpec {
                name: name::tool_name(&self.name, &tool.name),
                description: tool
                    .description
                    .as_deref()
                    .unwrap_or(&tool.name)
                    .chars()
                    .take(MAX_DESCRIPTION_CHARS)
                    .collect(),
                parameters: schema::portable(&tool.input_schema.as_ref().clone().into()),
            },
        };
        self.state.send_replace(State::Ready {
            peer: peer.clone(),
            tools: by_name.into_values().map(describe).map(Arc::new).collect(),
        });
        Ok(())
    }
}

#[derive(Debug)]
struct Silent;

impl std::fmt::Display for Silent {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&t!("extend.mcp_silent", seconds = START_TIMEOUT.as_secs()))
    }
}

async fn patiently<T, E: Into<anyhow::Error>>(request: impl Future<Output = Result<T, E>>) -> Result<T> {
    timeout(START_TIMEOUT, request).await.map_err(|_| anyhow!(Silent))?.map_err(Into::into)
}

/// The innermost cause. The outer ones name Rust types, and a URL that may hold a token.
pub fn cause(error: &anyhow::Error) -> String {
    let cause = http::root_cause(match error.downcast_ref() {
        Some(ClientInitializeError::TransportError { error, .. }) => &*error.error,
        _ => error.as_ref(),
    });
    // rmcp goes on to advise a call of its own API.
    if cause.contains("with_max_line_length") { t!("extend.mcp_too_large").to_owned() } else { cause }
}

struct Client {
    tools_changed: Arc<Notify>,
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(Default::default(), Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }
}
