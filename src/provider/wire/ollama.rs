//! Ollama's own `/api/chat`. Unlike its `/v1`, it can be given a window and told not to cut a prompt.

use serde_json::{Value, json};

use super::{Body, Prompt, Reader, chat, count, function_tool, list, object, parse, text};
use crate::config::providers::Replay;
use crate::protocol::Usage;
use crate::provider::failure::Failure;
use crate::provider::history::{Call, Turn};
use crate::provider::stream::{CallPiece, Draft};

pub fn body(prompt: &Prompt) -> Body {
    let mut messages = Vec::from_iter(prompt.system().map(|system| object! {"role": "system", "content": system}));
    for turn in &prompt.turns {
        match turn {
            Turn::User(turn) => {
                messages.extend(turn.results.iter().map(|result| {
                    object! {"role": "tool", "tool_call_id": &*result.id, "tool_name": &*result.name, "content": result.text}
                }));
                if !turn.texts.is_empty() {
                    let images = (!turn.images.is_empty())
                        .then(|| Value::from_iter(turn.images.iter().map(|image| &*image.base64)));
                    messages.push(object! {"role": "user", "content": turn.texts.join("\n\n"), "images": images});
                }
            }
            Turn::Assistant(turn) => {
                let replayed = turn.same_model && prompt.replay != Replay::Never && !turn.reasoning.is_empty();
                messages.push(object! {
                    "role": "assistant",
                    "content": &*turn.text,
                    "thinking": replayed.then_some(turn.reasoning),
                    "tool_calls": (!turn.calls.is_empty()).then(|| Value::from_iter(turn.calls.iter().map(call))),
                });
            }
        }
    }
    let required = object! {
        "options": object! {"num_ctx": prompt.window, "num_predict": prompt.max_output},
        "truncate": false,
        "shift": false,
        "tools": prompt.tools(function_tool),
        "messages": messages,
    };
    Body { required, optional: json!({}) }
}

fn call(call: &Call) -> Value {
    object! {"id": &*call.id, "function": object! {"name": &*call.name, "arguments": call.parsed_arguments()}}
}

pub struct Events;

impl Reader for Events {
    fn event(&mut self, line: &str, draft: &mut Draft) -> Result<(), Failure> {
        let event: Value = parse(line)?;
        if !event["error"].is_null() {
            return Err(Failure::from_event(line));
        }
        let message = &event["message"];
        draft.reasoning(text(&message["thinking"]));
        draft.tagged_text(text(&message["content"]));
        for call in list(&message["tool_calls"]) {
            // Each call comes whole.
            draft.call(CallPiece { index: Some(draft.call_count() as u64), ..chat::piece(call, &call["function"]) });
        }
        if event["done"] == true {
            draft.usage(Usage {
                input: count(&event["prompt_eval_count"]),
                cached: 0,
                output: count(&event["eval_count"]),
            });
            draft.stop(event["done_reason"].as_str().unwrap_or("stop"))?;
            draft.close();
        }
        Ok(())
    }

    fn native(&mut self) -> Option<Value> {
        None
    }
}
