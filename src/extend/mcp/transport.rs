//! From a server's entry in the config to a way of talking to it.

use std::collections::HashMap;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail};
use reqwest::{Url, redirect};
use rmcp::RoleClient;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use tokio::process::{ChildStdin, ChildStdout};

use crate::config::{McpServer, Settings};
use crate::provider::http;
use crate::t;
use crate::workspace::process::Child;
use crate::workspace::programs::Programs;

const MAX_MESSAGE_BYTES: usize = 16_000_000;

pub enum Address<'a> {
    Program(&'a str),
    Url(&'a str),
}

pub fn address(config: &McpServer) -> Result<Address<'_>> {
    match (config.transport.as_deref(), &config.command, &config.url) {
        (None | Some("stdio"), Some(program), _) => Ok(Address::Program(program)),
        (None | Some("http" | "streamable-http" | "streamableHttp"), _, Some(url)) => Ok(Address::Url(url)),
        (Some(name), ..) if !matches!(name, "stdio" | "http") => bail!(t!("extend.mcp_transport", name = name)),
        _ => bail!(t!("extend.mcp_incomplete")),
    }
}

pub fn spawn(
    program: &str,
    config: &McpServer,
    settings: &Settings,
) -> Result<(Child, AsyncRwTransport<RoleClient, ChildStdout, ChildStdin>)> {
    let mut command = Command::new(expand(program)?);
    Programs::new(settings).put_system_first(&mut command);
    for argument in &config.args {
        command.arg(expand(argument)?);
    }
    for (name, value) in &config.env {
        command.env(name, expand(value)?);
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = Child::spawn(command, settings)
        .map_err(|cause| anyhow!(t!("extend.mcp_unstarted", command = program, cause = cause)))?;
    let (stdout, stdin) = child.stdout.take().zip(child.stdin.take()).expect("both are piped");
    Ok((child, AsyncRwTransport::new_client(stdout, stdin).with_max_line_length(MAX_MESSAGE_BYTES)))
}

pub async fn connect(url: &str, config: &McpServer) -> Result<StreamableHttpClientTransport<reqwest::Client>> {
    let url = Url::parse(&expand(url)?)?;
    let mut headers = HashMap::new();
    for (name, value) in &config.headers {
        let header = name.parse().ok().zip(expand(value)?.parse().ok());
        headers.extend([header.with_context(|| t!("extend.mcp_header", name = name))?]);
    }
    // The headers hold the user's token, which is for this server alone.
    let origin = url.origin();
    let within_origin = redirect::Policy::custom(move |attempt| {
        if attempt.url().origin() == origin && attempt.previous().len() < 5 { attempt.follow() } else { attempt.stop() }
    });
    let client = http::build(http::builder(&url).redirect(within_origin)).await?;
    let options = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(headers)
        .max_sse_event_size(MAX_MESSAGE_BYTES)
        .max_json_response_size(MAX_MESSAGE_BYTES);
    Ok(StreamableHttpClientTransport::with_client(client, options))
}

/// Fills in `${NAME}` and `${NAME:-default}`.
fn expand(mut text: &str) -> Result<String> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((inside, after)) = rest.split_once('}')
    {
        let value = match inside.split_once(":-") {
            Some((name, default)) => std::env::var(name).ok().filter(|set| !set.is_empty()).unwrap_or(default.into()),
            None => std::env::var(inside).map_err(|_| anyhow!(t!("extend.mcp_unset", name = inside)))?,
        };
        expanded.extend([before, &value]);
        text = after;
    }
    Ok(expanded + text)
}
