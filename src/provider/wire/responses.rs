//! OpenAI's Responses, with nothing stored on the server.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Body, Prompt, Reader, count, data_url, error_event, fill_slots, list, object, parse, text};
use crate::config::providers::Replay;
use crate::protocol::Usage;
use crate::provider::failure::Failure;
use crate::provider::history::{AssistantTurn, Turn, UserTurn};
use crate::provider::stream::{CallPiece, Draft};

pub fn body(prompt: &Prompt) -> Body {
    let input = prompt.turns.iter().flat_map(|turn| match turn {
        Turn::User(turn) => user(turn),
        Turn::Assistant(turn) => assistant(turn, prompt.replay),
    });
    let tools = prompt.tools(|tool, schema| {
        object! {"type": "function", "name": &*tool.name, "description": &*tool.description, "parameters": schema, "strict": false}
    });
    let optional = json!({
        "store": false,
        "include": ["reasoning.encrypted_content"],
        "max_output_tokens": prompt.max_output,
        "prompt_cache_key": prompt.cache_key(),
    });
    Body {
        required: object! {"tools": tools, "instructions": prompt.system(), "input": input.collect::<Value>()},
        optional,
    }
}

fn user(turn: &UserTurn) -> Vec<Value> {
    let results = turn.results.iter();
    let results =
        results.map(|result| object! {"type": "function_call_output", "call_id": &*result.id, "output": result.text});
    let texts = turn.texts.iter().map(|text| object! {"type": "input_text", "text": &**text});
    let images =
        turn.images.iter().map(|image| object! {"type": "input_image", "image_url": data_url(image), "detail": "auto"});
    let said =
        (!turn.texts.is_empty()).then(|| object! {"role": "user", "content": texts.chain(images).collect::<Value>()});
    results.chain(said).collect()
}

fn assistant(turn: &AssistantTurn, replay: Replay) -> Vec<Value> {
    let saved = turn.native.filter(|_| replay != Replay::Never).map(list);
    let plain = Vec::from_iter((saved.is_none() && !turn.text.is_empty()).then(|| {
        object! {"type": "message", "role": "assistant", "content": vec![object! {"type": "output_text", "text": &*turn.text}]}
    }));
    fill_slots(saved.unwrap_or(&plain), "function_call", &turn.calls, |call, slot| {
        object! {"type": "function_call", "id": slot["id"].clone(), "call_id": &*call.id, "name": &*call.name, "arguments": call.arguments}
    })
}

#[derive(Default)]
pub struct Events {
    /// The finished items, by their index in the output.
    items: BTreeMap<u64, Value>,
    /// The items whose content came in deltas.
    streamed: BTreeSet<u64>,
}

impl Reader for Events {
    fn event(&mut self, data: &str, draft: &mut Draft) -> Result<(), Failure> {
        if data == "[DONE]" {
            return Ok(());
        }
        let event: Value = parse(data)?;
        let (index, delta) = (count(&event["output_index"]), &event["delta"]);
        if !text(delta).is_empty() && self.streamed.insert(index) {
            draft.count(size_of::<Value>());
        }
        match text(&event["type"]).trim_start_matches("response.") {
            "output_text.delta" | "refusal.delta" => draft.text(text(delta)),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => draft.reasoning(text(delta)),
            "reasoning_summary_part.added" if count(&event["summary_index"]) > 0 => draft.reasoning("\n\n"),
            "function_call_arguments.delta" => draft.call(CallPiece::arguments(index, delta)),
            "output_item.added" if event["item"]["type"] == "function_call" => {
                draft.call(CallPiece { arguments: &Value::Null, ..call(index, &event["item"]) });
            }
            "output_item.done" => self.finish_item(index, &event["item"], draft),
            status @ ("completed" | "incomplete" | "failed") => self.finish(status, &event["response"], draft)?,
            kind if kind == "error" || !event["error"].is_null() => return Err(Failure::from_event(data)),
            _ => {}
        }
        Ok(())
    }

    fn document(&mut self, document: &str, draft: &mut Draft) -> Result<(), Failure> {
        let response: Value = parse(document)?;
        if response["output"].is_array() { self.finish(text(&response["status"]), &response, draft) } else { Ok(()) }
    }

    fn native(&mut self) -> Option<Value> {
        // Text that never became an item would be missing from the replay.
        if self.streamed.iter().any(|index| !self.items.contains_key(index)) {
            return None;
        }
        let mut items: Vec<_> = std::mem::take(&mut self.items).into_values().collect();
        let all = items.len();
        items.retain(|item| match text(&item["type"]) {
            "reasoning" => !text(&item["encrypted_content"]).is_empty() || !list(&item["content"]).is_empty(),
            kind => kind == "message" || kind == "function_call",
        });
        while items.pop_if(|last| last["type"] == "reasoning").is_some() {}
        // The server checks that an item with an id comes with the reasoning that led to it.
        if items.len() < all {
            items.retain(|item| item["type"] != "reasoning");
            items.iter_mut().filter_map(Value::as_object_mut).for_each(|item| drop(item.shift_remove("id")));
        }
        items.iter().any(|item| item["type"] == "reasoning" || item["phase"].is_string()).then(|| items.into())
    }
}

fn call(index: u64, item: &Value) -> CallPiece<'_> {
    CallPiece {
        id: text(&item["call_id"]),
        name: text(&item["name"]),
        ..CallPiece::arguments(index, &item["arguments"])
    }
}

impl Events {
    fn finish_item(&mut self, index: u64, item: &Value, draft: &mut Draft) {
        let saved = if item["type"] == "function_call" {
            draft.whole_call(call(index, item));
            object! {"type": "function_call", "id": item["id"].clone()}
        } else {
            item.clone()
        };
        for part in
            list(&item["summary"]).iter().chain(list(&item["content"])).filter(|_| !self.streamed.contains(&index))
        {
            let said = text(part.get("text").unwrap_or(&part["refusal"]));
            if item["type"] == "reasoning" { draft.reasoning(said) } else { draft.text(said) }
        }
        draft.count(saved.to_string().len());
        self.items.insert(index, saved);
    }

    fn finish(&mut self, status: &str, response: &Value, draft: &mut Draft) -> Result<(), Failure> {
        if !response["error"].is_null() {
            return Err(error_event(&response["error"]));
        }
        if self.items.is_empty() {
            (0..).zip(list(&response["output"])).for_each(|(index, item)| self.finish_item(index, item, draft));
        }
        let usage = &response["usage"];
        let cached = count(&usage["input_tokens_details"]["cached_tokens"]);
        draft.usage(Usage { input: count(&usage["input_tokens"]), cached, output: count(&usage["output_tokens"]) });
        draft.stop(response["incomplete_details"]["reason"].as_str().unwrap_or(status))?;
        draft.close();
        Ok(())
    }
}
