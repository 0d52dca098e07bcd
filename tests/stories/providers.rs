//! What each provider is sent, and what comes of its answers.

mod errors;
mod keys;
mod learning;
mod real_ollama;
mod requests;

use codelite_tui::config::ModelSettings;
use codelite_tui::protocol::{Delta, Image, Message, Reply, ToolSpec};
use codelite_tui::provider::{Provider, ProviderError, Request};
use serde_json::{Value, json};

use crate::support::model::{Model, Wire};

const KEY: &str = "sk-the-secret-key";

/// `tables` are written as under `[providers]`.
fn settings(provider: &str, tables: &str) -> ModelSettings {
    ModelSettings {
        provider: Some(provider.into()),
        overrides: toml::from_str(tables).unwrap(),
        ..ModelSettings::default()
    }
}

fn connect(settings: &ModelSettings) -> Provider {
    Provider::new(settings.endpoint_with(&|_| Some(KEY.into())).unwrap().unwrap())
}

/// A provider of the user's own. `more` holds further fields.
fn own(model: &Model, wire: Wire, more: &str) -> Provider {
    let table =
        format!("[own]\nwire = '{}'\nbase_url = '{}'\nkey_env = 'KEY'\n{more}", wire.name(), model.base_url(wire));
    connect(&settings("own", &table))
}

/// A preset, moved to the scripted model.
fn preset(name: &str, model: &Model) -> Provider {
    connect(&settings(name, &format!("[{name}]\nbase_url = '{}/v1'", model.origin())))
}

enum Line {
    User(String, Vec<Image>),
    Reply(Reply),
    Result(String, Vec<Image>),
}

/// Plays the agent's part: keeps the history and answers each call.
struct Conversation {
    lines: Vec<Line>,
    tools: Vec<ToolSpec>,
    /// The replies among this many lines were made under another prefix.
    compacted: usize,
    estimate: u64,
    result_images: Vec<Image>,
    deltas: Vec<Delta>,
}

impl Conversation {
    fn new() -> Self {
        let tools =
            vec![ToolSpec { name: "read".into(), description: "Reads.".into(), parameters: json!({"type": "object"}) }];
        let lines = vec![Line::User("Hello".into(), Vec::new())];
        Self { lines, tools, compacted: 0, estimate: 100, result_images: Vec::new(), deltas: Vec::new() }
    }

    fn say(&mut self, text: &str) -> &mut Self {
        self.lines.push(Line::User(text.into(), Vec::new()));
        self
    }

    async fn step(&mut self, provider: &Provider) -> Result<Reply, ProviderError> {
        let messages = self.lines.iter().enumerate().map(|(index, line)| match line {
            Line::User(text, images) => Message::User { text: text.into(), images },
            Line::Reply(reply) => Message::Assistant { reply, prefix_changed: index < self.compacted },
            Line::Result(id, images) => Message::Tool { id, text: "", failed: false, images },
        });
        let messages: Vec<_> = messages.collect();
        let request = Request {
            system: "Be brief.",
            messages: &messages,
            tools: &self.tools,
            prompt_tokens: self.estimate,
            cache_key: "c1",
        };
        let (sender, mut receiver) = tokio::sync::mpsc::channel(1_000);
        let outcome = provider.reply(&request, &sender).await;
        self.deltas = std::iter::from_fn(|| receiver.try_recv().ok()).collect();
        let reply = outcome?;
        // As after a resume, the history is what the log holds.
        self.lines.push(Line::Reply(serde_json::from_str(&json!(reply).to_string()).unwrap()));
        self.lines.extend(reply.calls.iter().map(|call| Line::Result(call.id.clone(), self.result_images.clone())));
        Ok(reply)
    }

    /// The text on the screen, had it followed the deltas.
    fn shown(&self) -> String {
        let last_attempt = self.deltas.rsplit(|delta| matches!(delta, Delta::Retrying { .. })).next().unwrap();
        last_attempt
            .iter()
            .filter_map(|delta| if let Delta::Text { text } = delta { Some(&**text) } else { None })
            .collect()
    }

    fn waits(&self) -> Vec<u64> {
        let wait = |delta: &Delta| if let Delta::Retrying { wait_ms, .. } = delta { Some(*wait_ms) } else { None };
        self.deltas.iter().filter_map(wait).collect()
    }
}

fn last_body(model: &Model) -> Value {
    model.requests().pop().unwrap().body
}

/// The text of the error that one request ends with.
async fn failure(provider: &Provider) -> String {
    match Conversation::new().step(provider).await {
        Err(ProviderError::Failed(text)) => text,
        other => panic!("expected a failure, got {other:?}"),
    }
}
