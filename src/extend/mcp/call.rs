//! One call of a server's tool, and its result as the model reads it.

use std::time::Duration;

use anyhow::{Result, bail};
use rmcp::model::{CallToolRequest, CallToolRequestParams, CancelledNotificationParam, RequestId};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleClient};
use serde_json::Value;

use crate::protocol::{CallState, Image, Outcome};
use crate::text::byte_size;

/// Each report of progress starts it again.
const SILENCE: Duration = Duration::from_secs(120);
const TOTAL: Duration = Duration::from_secs(1_800);
/// For the tool log. The model gets what its window has room for.
const MAX_TEXT_BYTES: usize = 1_000_000;
const MAX_IMAGES: usize = 4;
/// Providers refuse anything larger, and a refused image would stay in the conversation.
const MAX_IMAGE_BASE64: usize = 5_000_000;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

pub async fn call(peer: Peer<RoleClient>, tool: &str, arguments: Value) -> Result<Outcome> {
    let Value::Object(arguments) = arguments else { bail!("the arguments must be a JSON object") };
    let request = CallToolRequest::new(CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments));
    let options = PeerRequestOptions::with_timeout(SILENCE).reset_timeout_on_progress().with_max_total_timeout(TOTAL);
    let handle = peer.send_cancellable_request(request.into(), options).await?;
    let mut unanswered = CancelOnDrop(Some((peer, handle.id.clone())));
    let response = handle.await_response().await;
    unanswered.0 = None;
    Ok(outcome(&serde_json::to_value(response?)?))
}

struct CancelOnDrop(Option<(Peer<RoleClient>, RequestId)>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if let (Some((peer, id)), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(async move { peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None)).await });
        }
    }
}

/// Reads the wire form, which changes less often than rmcp's types.
fn outcome(result: &Value) -> Outcome {
    let (mut passages, mut images) = (Vec::new(), Vec::new());
    for block in result["content"].as_array().into_iter().flatten() {
        let block = block.get("resource").unwrap_or(block);
        let media_type = block["mimeType"].as_str().unwrap_or("data");
        match (block["text"].as_str(), block["data"].as_str().or(block["blob"].as_str())) {
            (Some(text), _) => passages.push(text.to_owned()),
            (_, Some(data))
                if IMAGE_TYPES.contains(&media_type) && data.len() <= MAX_IMAGE_BASE64 && images.len() < MAX_IMAGES =>
            {
                images.push(Image { media_type: media_type.into(), base64: data.into() });
            }
            (_, Some(data)) => {
                passages.push(format!("[{} of {media_type} left out]", byte_size(data.len() as u64 * 3 / 4)))
            }
            (None, None) => passages.push(block.to_string()),
        }
    }
    if passages.is_empty() {
        let nothing = if images.is_empty() { "(no output)" } else { "(image)" };
        passages.push(result.get("structuredContent").map_or(nothing.into(), Value::to_string));
    }
    let mut text = passages.join("\n");
    if text.len() > MAX_TEXT_BYTES {
        let whole = byte_size(text.len() as u64);
        text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
        text += &format!("\n[Cut: the result has {whole}.]");
    }
    let state = if result["isError"] == true { CallState::Failed } else { CallState::Done };
    Outcome { images, ..Outcome::new(state, text) }
}
