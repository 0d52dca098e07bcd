//! OpenAI's Chat Completions, and the many dialects of it.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Body, Prompt, Reader, append, count, data_url, error_event, function_tool, list, object, parse, text};
use crate::config::providers::Replay;
use crate::protocol::Usage;
use crate::provider::failure::Failure;
use crate::provider::history::{AssistantTurn, Turn, UserTurn};
use crate::provider::stream::{CallPiece, Draft};

const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];

pub fn body(prompt: &Prompt) -> Body {
    let mut messages = Vec::from_iter(prompt.system().map(|system| object! {"role": "system", "content": system}));
    for turn in &prompt.turns {
        match turn {
            Turn::User(turn) => {
                let results = turn.results.iter();
                messages.extend(
                    results.map(|result| object! {"role": "tool", "tool_call_id": &*result.id, "content": result.text}),
                );
                messages.extend(user(turn));
            }
            Turn::Assistant(turn) => messages.push(assistant(turn, prompt)),
        }
    }
    let mut optional = json!({"stream_options": {"include_usage": true}, "prompt_cache_key": prompt.cache_key()});
    if prompt.options.cache_control_for.as_ref().is_some_and(|family| prompt.model.starts_with(family)) {
        optional["cache_control"] = json!({"type": "ephemeral"});
    }
    optional[prompt.options.max_output_field.as_deref().unwrap_or("max_tokens")] = prompt.max_output.into();
    Body { required: object! {"tools": prompt.tools(function_tool), "messages": messages}, optional }
}

fn user(turn: &UserTurn) -> Option<Value> {
    let said = Some(turn.texts.join("\n\n")).filter(|said| !said.is_empty())?;
    let images =
        turn.images.iter().map(|image| object! {"type": "image_url", "image_url": object! {"url": data_url(image)}});
    let content: Value = match turn.images.len() {
        0 => said.into(),
        _ => [object! {"type": "text", "text": said}].into_iter().chain(images).collect(),
    };
    Some(object! {"role": "user", "content": content})
}

fn assistant(turn: &AssistantTurn, prompt: &Prompt) -> Value {
    let omitted = turn.text.is_empty() && prompt.options.omit_empty_content == Some(true);
    let unsigned =
        prompt.options.unsigned_call.as_ref().filter(|_| turn.calls.iter().all(|call| call.extra_content.is_none()));
    let calls = turn.calls.iter().map(|call| {
        let function = object! {"name": &*call.name, "arguments": call.arguments};
        let extra_content = call.extra_content.or(unsigned).cloned();
        object! {"id": &*call.id, "type": "function", "function": function, "extra_content": extra_content}
    });
    let mut message = object! {
        "role": "assistant",
        "content": (!omitted).then_some(&*turn.text),
        "tool_calls": (!turn.calls.is_empty()).then(|| calls.collect::<Value>()),
    };
    let native = turn.native.unwrap_or(&Value::Null);
    match (prompt.replay, native["details"].as_array(), native["field"].as_str()) {
        (Replay::Always, ..) => message["reasoning_content"] = turn.reasoning.into(),
        (Replay::Own, Some(details), _) => {
            let valid = details.iter().filter(|detail| is_still_valid(detail, turn.prefix_changed));
            message["reasoning_details"] = valid.cloned().collect();
        }
        (Replay::Own, None, Some(field)) => message[field] = turn.reasoning.into(),
        _ => {}
    }
    message
}

/// Claude and Gemini refuse thoughts without a signature, and Claude's are bound to all that came before them.
fn is_still_valid(detail: &Value, prefix_changed: bool) -> bool {
    let made_by = |vendor| text(&detail["format"]).starts_with(vendor);
    let unsigned = detail["type"] == "reasoning.text" && text(&detail["signature"]).is_empty();
    if made_by("anthropic") { !unsigned && !prefix_changed } else { !(unsigned && made_by("google")) }
}

/// Typed where each token passes, and loose where servers disagree.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Value,
    timings: Value,
    x_groq: Value,
    error: Value,
    /// With no choices, it is the message of an error.
    message: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    delta: Option<Delta>,
    message: Option<Delta>,
    finish_reason: Option<String>,
    usage: Value,
    error: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Delta {
    content: Value,
    refusal: Value,
    reasoning_content: Value,
    reasoning: Value,
    reasoning_text: Value,
    reasoning_details: Option<Vec<Value>>,
    tool_calls: Value,
    function_call: Value,
}

#[derive(Default)]
pub struct Events {
    reasoning_field: Option<&'static str>,
    /// OpenRouter's `reasoning_details`.
    details: Option<Vec<Value>>,
}

impl Reader for Events {
    fn event(&mut self, event: &str, draft: &mut Draft) -> Result<(), Failure> {
        if event == "[DONE]" {
            draft.close();
            return Ok(());
        }
        let chunk: Chunk = parse(event)?;
        if !chunk.error.is_null() || chunk.choices.is_none() && chunk.message.is_string() {
            return Err(Failure::from_event(event));
        }
        let choice = chunk.choices.into_iter().flatten().next().unwrap_or_default();
        if let Some(error) = [&choice.error, &chunk.x_groq["error"]].into_iter().find(|error| !error.is_null()) {
            return Err(error_event(error));
        }
        if let Some(delta) = choice.delta.or(choice.message.filter(|_| draft.is_empty())) {
            self.delta(delta, draft);
        }
        if let Some(usage) =
            [&chunk.usage, &choice.usage, &chunk.x_groq["usage"]].into_iter().find(|usage| usage.is_object())
        {
            let cached = [
                &usage["prompt_tokens_details"]["cached_tokens"],
                &usage["prompt_cache_hit_tokens"],
                &usage["cached_tokens"],
                &chunk.timings["cache_n"],
            ];
            let cached = cached.into_iter().map(count).max().unwrap_or_default();
            draft.usage(Usage {
                input: count(&usage["prompt_tokens"]),
                cached,
                output: count(&usage["completion_tokens"]),
            });
        }
        draft.stop(&choice.finish_reason.unwrap_or_default())
    }

    fn native(&mut self) -> Option<Value> {
        let is_needed = self.reasoning_field.is_some() || self.details.is_some();
        is_needed.then(|| object! {"field": self.reasoning_field, "details": self.details.take()})
    }
}

impl Events {
    fn delta(&mut self, delta: Delta, draft: &mut Draft) {
        let thoughts = [&delta.reasoning_content, &delta.reasoning, &delta.reasoning_text].map(text);
        let thought = REASONING_FIELDS.into_iter().zip(thoughts).find(|(_, thought)| !thought.is_empty());
        if let Some((field, thought)) = thought {
            self.reasoning_field = Some(field);
            draft.reasoning(thought);
        }
        if let Some(pieces) = delta.reasoning_details {
            let details = self.details.get_or_insert_default();
            for piece in pieces.into_iter().filter(Value::is_object) {
                if thought.is_none() {
                    draft.reasoning(text(piece.get("text").unwrap_or(&piece["summary"])));
                }
                draft.count(add_detail(details, piece));
            }
        }
        for said in
            [&delta.content, &delta.refusal].into_iter().chain(list(&delta.content).iter().map(|part| &part["text"]))
        {
            draft.tagged_text(text(said));
        }
        list(&delta.tool_calls).iter().for_each(|call| draft.call(piece(call, &call["function"])));
        if delta.function_call.is_object() {
            draft.call(piece(&Value::Null, &delta.function_call));
        }
    }
}

pub fn piece<'a>(call: &'a Value, function: &'a Value) -> CallPiece<'a> {
    CallPiece {
        index: call["index"].as_u64(),
        id: text(&call["id"]),
        name: text(&function["name"]),
        arguments: &function["arguments"],
        extra_content: &call["extra_content"],
    }
}

/// Joins the pieces of one thought, whose signature may come last. Returns the bytes that were added.
fn add_detail(details: &mut Vec<Value>, piece: Value) -> usize {
    let field = text(&piece["type"]).strip_prefix("reasoning.").filter(|field| ["text", "summary"].contains(field));
    let is_open = |last: &&mut Value| last["type"] == piece["type"] && text(&last["signature"]).is_empty();
    let (Some(field), Some(last)) = (field, details.last_mut().filter(is_open)) else {
        let size = piece.to_string().len();
        details.push(piece);
        return size;
    };
    append(&mut last[field], text(&piece[field]));
    for late in ["signature", "format"].into_iter().filter(|late| !text(&piece[late]).is_empty()) {
        last[late] = piece[late].clone();
    }
    text(&piece[field]).len() + text(&piece["signature"]).len()
}
