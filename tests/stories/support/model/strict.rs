//! What real providers refuse.

use std::collections::HashSet;

use serde_json::Value;

use super::seen::list;
use super::{Part, Seen, Wire};

fn require(holds: bool, reason: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(reason.to_owned()) }
}

pub fn check(seen: &Seen, window: Option<u64>) -> Result<(), String> {
    require(seen.body["model"].as_str().is_some_and(|model| !model.is_empty()), "no model is named")?;
    require(seen.body["stream"] == true, "only streaming is served")?;
    require(seen.body.get("tools").is_none_or(|tools| !list(tools).is_empty()), "the list of tools is empty")?;
    require(seen.tools().iter().all(|name| is_identifier(name, 64)), "a tool's name is invalid")?;
    require(!seen.body["tools"].to_string().contains("\"$ref\""), "a schema holds $ref")?;
    conversation(&seen.parts())?;
    match seen.wire {
        Wire::Chat | Wire::Ollama => chat(seen)?,
        Wire::Responses => responses(seen)?,
        Wire::Anthropic => anthropic(seen)?,
    }
    fits(seen, window)
}

fn is_identifier(text: &str, longest: usize) -> bool {
    (1..=longest).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

fn conversation(parts: &[Part]) -> Result<(), String> {
    require(parts.iter().any(|part| matches!(part, Part::User(_))), "there is no user message")?;
    require(matches!(parts.last(), Some(Part::User(_) | Part::Result { .. })), "the last message is the assistant's")?;
    let mut open = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        match part {
            Part::System(_) => require(index == 0, "a system message is not the first")?,
            Part::User(_) | Part::Assistant(_) => require(open.is_empty(), "a call has no result")?,
            Part::Call { id, name, arguments } => {
                require(is_identifier(name, 64), "a call's name is invalid")?;
                require(!id.is_empty() && !open.contains(&id), "a call's id is empty or repeated")?;
                let parsed = serde_json::from_str::<Value>(arguments);
                require(parsed.is_ok_and(|value| value.is_object()), "a call's arguments are not a JSON object")?;
                open.push(id);
            }
            Part::Result { id, text } => {
                require(!text.is_empty(), "a result is empty")?;
                open.remove(open.iter().position(|call| *call == id).ok_or("a result has no call")?);
            }
        }
    }
    require(open.is_empty(), "a call has no result")
}

fn alternates(messages: &[Value]) -> Result<(), String> {
    let repeats = |pair: &[Value]| pair[0]["role"] == pair[1]["role"] && pair[0]["role"] != "tool";
    require(!messages.windows(2).any(repeats), "roles must alternate")
}

fn chat(seen: &Seen) -> Result<(), String> {
    for message in seen.messages() {
        let (content, calls) = (&message["content"], list(&message["tool_calls"]));
        let has_content = content.as_str().is_some_and(|text| !text.is_empty()) || !list(content).is_empty();
        require(has_content || !calls.is_empty(), "a message is empty")?;
        let may_be_parts = seen.wire == Wire::Chat && message["role"] == "user";
        require(may_be_parts || !content.is_array(), "content must be a string")?;
        let is_valid =
            |call: &Value| call["type"] == "function" && call["id"].as_str().is_some_and(|id| id.len() <= 40);
        require(seen.wire == Wire::Ollama || calls.iter().all(is_valid), "a call has no type or too long an id")?;
    }
    alternates(seen.messages())
}

fn responses(seen: &Seen) -> Result<(), String> {
    let mut reasoned = false;
    for (index, item) in seen.messages().iter().enumerate() {
        if item["type"] == "reasoning" {
            require(
                item["encrypted_content"] == seen.body["model"],
                "Items are not persisted, or are another model's",
            )?;
            let next = seen.messages().get(index + 1);
            require(next.is_some_and(|next| next["id"].is_string()), "reasoning lacks the item that followed it")?;
            reasoned = true;
        }
        let follows_reasoning = item["id"].as_str().is_some_and(|id| id.ends_with("_reasoned"));
        require(reasoned || !follows_reasoning, "an item lacks the reasoning before it")?;
        reasoned &= item["role"] != "user" && item["type"] != "function_call_output";
    }
    Ok(())
}

fn anthropic(seen: &Seen) -> Result<(), String> {
    require(seen.headers.contains_key("anthropic-version"), "anthropic-version is required")?;
    require(seen.body["max_tokens"].is_u64(), "max_tokens is required")?;
    require(seen.body.to_string().matches(r#""cache_control":{"#).count() <= 4, "more than 4 cache markers")?;
    require(seen.messages()[0]["role"] == "user", "the first message must be the user's")?;
    let mut ids = HashSet::new();
    for (index, message) in seen.messages().iter().enumerate() {
        let blocks = list(&message["content"]);
        require(!blocks.is_empty(), "a message is empty")?;
        require(blocks.is_sorted_by_key(|block| block["type"] != "tool_result"), "results must come first")?;
        for block in blocks {
            let field = |name: &str| block[name].as_str().unwrap_or_default();
            match field("type") {
                "text" => require(!field("text").trim().is_empty(), "a text block is blank")?,
                "thinking" => {
                    require(field("signature") == seen.prefix(index), "thinking is bound to a different conversation")?
                }
                "tool_use" => {
                    require(seen.body.get("tools").is_some(), "a history with tool_use needs tools")?;
                    require(
                        is_identifier(field("id"), 64) && ids.insert(field("id")),
                        "a tool_use id is invalid or repeated",
                    )?;
                }
                _ => {}
            }
        }
    }
    alternates(seen.messages())
}

fn fits(seen: &Seen, window: Option<u64>) -> Result<(), String> {
    let mut window = window.unwrap_or(u64::MAX);
    if seen.wire == Wire::Ollama {
        require(seen.body["truncate"] == false, "Ollama would cut a long prompt in silence")?;
        window = window.min(seen.body["options"]["num_ctx"].as_u64().unwrap_or(4096));
    }
    let tokens = seen.tokens();
    let reason = match seen.wire {
        Wire::Chat | Wire::Responses => {
            format!(
                "This model's maximum context length is {window} tokens. Your messages resulted in {tokens} tokens."
            )
        }
        Wire::Anthropic => format!("prompt is too long: {tokens} tokens > {window} maximum"),
        Wire::Ollama => "the input length exceeds the context length".to_owned(),
    };
    require(tokens <= window, &reason)
}
