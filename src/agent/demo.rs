//! A scripted stand-in for a model. The tools, the sandbox, the modal and undo that it drives are the real ones.

use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use tokio::sync::mpsc;

use crate::protocol::{Delta, Message, Reply, ToolCall};
use crate::provider::Request;
use crate::strings::Translated;

const PACE: Duration = Duration::from_millis(12);

#[derive(Deserialize)]
struct Script {
    prompt: Translated,
    afterwards: Translated,
    files: std::collections::BTreeMap<String, String>,
    step: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    text: Translated,
    /// Said instead when the call before it was refused.
    if_refused: Option<Translated>,
    #[serde(default)]
    calls: Vec<(String, serde_json::Value)>,
}

fn script() -> Script {
    toml::from_str(include_str!("../../assets/demo.toml")).expect("the demo script is valid")
}

/// Fills an empty folder with the demo's project, and gives the request that starts it.
pub fn lay_out(folder: &std::path::Path) -> Result<String> {
    let script = script();
    for (name, content) in &script.files {
        let path = folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
        std::fs::write(path, content)?;
    }
    Ok(script.prompt.get().to_owned())
}

pub(super) async fn reply(request: &Request<'_>, deltas: &mpsc::Sender<Delta>) -> Reply {
    let script = script();
    let played = request.messages.iter().filter(|message| matches!(message, Message::Assistant { .. })).count();
    let refused = matches!(request.messages.last(), Some(Message::Tool { failed: true, .. }));
    let step = script.step.get(played).filter(|_| !request.tools.is_empty());
    let text = step
        .map_or(&script.afterwards, |step| step.if_refused.as_ref().filter(|_| refused).unwrap_or(&step.text))
        .get();
    for piece in text.chars().collect::<Vec<_>>().chunks(3) {
        let _ = deltas.send(Delta::Text { text: piece.iter().collect() }).await;
        tokio::time::sleep(PACE).await;
    }
    let calls = step.iter().flat_map(|step| &step.calls).enumerate().map(|(at, (name, arguments))| ToolCall {
        id: format!("demo_{played}_{at}"),
        name: name.clone(),
        arguments: arguments.to_string(),
        ..ToolCall::default()
    });
    Reply { text: text.to_owned(), calls: calls.collect(), ..Reply::default() }
}
