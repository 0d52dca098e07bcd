//! Anthropic's Messages.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Body, Prompt, Reader, append, count, fill_slots, list, object, parse, text};
use crate::config::providers::Replay;
use crate::protocol::Usage;
use crate::provider::failure::Failure;
use crate::provider::history::{AssistantTurn, Turn, UserTurn};
use crate::provider::stream::{CallPiece, Draft};

/// The cap cannot be left out, so this one, which every model takes, stands in for one that was refused.
const MODEST_OUTPUT: u64 = 4_096;

pub fn body(prompt: &Prompt) -> Body {
    // The end of the previous request is marked too: a marker looks back only 20 blocks.
    let marked_from = prompt.turns.len().saturating_sub(3);
    let messages = prompt.turns.iter().enumerate().map(|(index, turn)| match turn {
        Turn::User(turn) if index >= marked_from => object! {"role": "user", "content": cached(user(turn))},
        Turn::User(turn) => object! {"role": "user", "content": user(turn)},
        Turn::Assistant(turn) => object! {"role": "assistant", "content": assistant(turn, prompt.replay)},
    });
    let required = object! {
        "max_tokens": MODEST_OUTPUT,
        "tools": prompt.tools(|tool, schema| object! {"name": &*tool.name, "description": &*tool.description, "input_schema": schema}),
        "system": prompt.system().map(|system| cached(vec![text_block(system)])),
        "messages": messages.collect::<Value>(),
    };
    Body { required, optional: json!({"max_tokens": prompt.max_output}) }
}

fn text_block(text: &str) -> Value {
    object! {"type": "text", "text": text}
}

fn cached(mut blocks: Vec<Value>) -> Vec<Value> {
    if let Some(last) = blocks.last_mut() {
        last["cache_control"] = json!({"type": "ephemeral"});
    }
    blocks
}

fn user(turn: &UserTurn) -> Vec<Value> {
    let results = turn.results.iter().map(|result| {
        object! {"type": "tool_result", "tool_use_id": &*result.id, "content": result.text, "is_error": result.failed.then_some(true)}
    });
    let images = turn.images.iter().map(|image| {
        object! {"type": "image", "source": object! {"type": "base64", "media_type": &*image.media_type, "data": &*image.base64}}
    });
    results.chain(turn.texts.iter().map(|text| text_block(text))).chain(images).collect()
}

fn assistant(turn: &AssistantTurn, replay: Replay) -> Vec<Value> {
    // Thinking is bound to all that came before it.
    let saved = turn.native.filter(|_| !turn.prefix_changed && replay != Replay::Never).map(list);
    let plain = Vec::from_iter((saved.is_none() && !turn.text.is_empty()).then(|| text_block(&turn.text)));
    fill_slots(saved.unwrap_or(&plain), "tool_use", &turn.calls, |call, _| {
        object! {"type": "tool_use", "id": &*call.id, "name": &*call.name, "input": call.parsed_arguments()}
    })
}

#[derive(Default)]
pub struct Events {
    blocks: BTreeMap<u64, Value>,
    /// Uncached, read from the cache, written to it, and output. Each report replaces the counts that it holds.
    tokens: [u64; 4],
}

impl Reader for Events {
    fn event(&mut self, data: &str, draft: &mut Draft) -> Result<(), Failure> {
        if data == "[DONE]" {
            return Ok(());
        }
        let event: Value = parse(data)?;
        let index = count(&event["index"]);
        match text(&event["type"]) {
            "message_start" => self.usage(&event["message"]["usage"], draft),
            "content_block_start" => self.open(index, &event["content_block"], draft),
            "content_block_delta" => self.extend(index, &event["delta"], draft),
            "message_delta" => {
                self.usage(&event["usage"], draft);
                draft.stop(text(&event["delta"]["stop_reason"]))?;
            }
            "message_stop" => draft.close(),
            // A whole reply that was not streamed.
            "message" => {
                (0..).zip(list(&event["content"])).for_each(|(index, block)| self.open(index, block, draft));
                self.usage(&event["usage"], draft);
                draft.stop(text(&event["stop_reason"]))?;
            }
            _ if !event["error"].is_null() => return Err(Failure::from_event(data)),
            _ => {}
        }
        Ok(())
    }

    fn native(&mut self) -> Option<Value> {
        let is_valid = |block: &Value| match text(&block["type"]) {
            "thinking" => !text(&block["signature"]).is_empty(),
            "text" => !text(&block["text"]).trim().is_empty(),
            kind => kind == "redacted_thinking" || kind == "tool_use",
        };
        let blocks: Vec<_> = std::mem::take(&mut self.blocks).into_values().filter(is_valid).collect();
        blocks.iter().any(|block| text(&block["type"]).ends_with("thinking")).then(|| blocks.into())
    }
}

impl Events {
    fn open(&mut self, index: u64, block: &Value, draft: &mut Draft) {
        let saved = match text(&block["type"]) {
            "" => return,
            "tool_use" => {
                // Empty when the arguments follow in pieces.
                let arguments = Some(&block["input"]).filter(|input| **input != json!({})).unwrap_or(&Value::Null);
                let (id, name) = (text(&block["id"]), text(&block["name"]));
                draft.call(CallPiece { id, name, ..CallPiece::arguments(index, arguments) });
                json!({"type": "tool_use"})
            }
            _ => block.clone(),
        };
        draft.text(text(&block["text"]));
        draft.reasoning(text(&block["thinking"]));
        draft.count(saved.to_string().len());
        self.blocks.insert(index, saved);
    }

    fn extend(&mut self, index: u64, delta: &Value, draft: &mut Draft) {
        let field = text(&delta["type"]).trim_end_matches("_delta");
        let piece = text(&delta[field]);
        let block = self.blocks.get_mut(&index);
        match field {
            "text" => draft.text(piece),
            "thinking" => draft.reasoning(piece),
            "signature" => draft.count(piece.len()),
            "input_json" if block.as_ref().is_some_and(|block| block["type"] == "tool_use") => {
                return draft.call(CallPiece::arguments(index, &delta["partial_json"]));
            }
            _ => return,
        }
        if let Some(block) = block {
            append(&mut block[field], piece);
        }
    }

    fn usage(&mut self, usage: &Value, draft: &mut Draft) {
        let fields = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];
        for (tokens, field) in self.tokens.iter_mut().zip(fields).filter(|(_, field)| count(&usage[field]) > 0) {
            *tokens = count(&usage[field]);
        }
        let [uncached, cached, written, output] = self.tokens;
        draft.usage(Usage { input: uncached + cached + written, cached, output });
    }
}
