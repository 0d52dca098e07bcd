//! A scripted reply as the events of each wire format.

use serde_json::{Value, json};

use super::seen::tokens;
use super::{Ending, Scripted, Seen, Wire};

/// The content type and the pieces of the body. `number` goes into the ids of calls.
pub fn render(reply: &Scripted, seen: &Seen, number: usize) -> (&'static str, Vec<Vec<u8>>) {
    if let Some(body) = &reply.body {
        return ("application/json", vec![body.clone()]);
    }
    let usage = reply.usage.unwrap_or_else(|| [seen.tokens(), 0, 1 + tokens(&reply.text)]);
    let calls = reply.calls.iter().enumerate();
    let calls = calls.map(|(index, (name, arguments))| (format!("call_{number}_{index}"), &**name, &**arguments));
    let stream = Stream { reply, seen, calls: calls.collect(), usage };
    let (mut events, ending) = match seen.wire {
        Wire::Chat => stream.chat(),
        Wire::Responses => stream.responses(),
        Wire::Anthropic => stream.anthropic(),
        Wire::Ollama => stream.ollama(),
    };
    if reply.ending == Ending::Whole {
        events.extend(ending);
    }
    let frame = |event: &Value| match (seen.wire, event["type"].as_str()) {
        (Wire::Ollama, _) => format!("{event}\n"),
        (_, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
        _ if event.is_null() => "data: [DONE]\n\n".to_owned(),
        _ => format!("data: {event}\n\n"),
    };
    let content_type = if seen.wire == Wire::Ollama { "application/x-ndjson" } else { "text/event-stream" };
    (content_type, events.iter().map(|event| frame(event).into_bytes()).collect())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive([' ', '\n'])
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

struct Stream<'a> {
    reply: &'a Scripted,
    seen: &'a Seen,
    /// Ids, names and arguments.
    calls: Vec<(String, &'a str, &'a str)>,
    usage: [u64; 3],
}

/// The content, and what marks the reply as whole.
type Events = (Vec<Value>, Vec<Value>);

impl Stream<'_> {
    fn stop_reason(&self, [cut_off, calls, done]: [&'static str; 3]) -> &'static str {
        match self.calls.len() {
            _ if self.reply.cut_off => cut_off,
            0 => done,
            _ => calls,
        }
    }

    fn chat(&self) -> Events {
        let mut deltas = vec![json!({"role": "assistant", "content": null})];
        deltas.extend(words(&self.reply.thinking).map(|word| json!({"reasoning_content": word})));
        deltas.extend(words(&self.reply.text).map(|word| json!({"content": word})));
        for (index, (id, name, arguments)) in self.calls.iter().enumerate() {
            deltas.push(
                json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": {"name": name}}]}),
            );
            deltas.extend(
                halves(arguments)
                    .map(|half| json!({"tool_calls": [{"index": index, "function": {"arguments": half}}]})),
            );
        }
        let [input, cached, output] = self.usage;
        let usage = json!({"prompt_tokens": input, "completion_tokens": output, "prompt_tokens_details": {"cached_tokens": cached}});
        let finish =
            json!({"choices": [{"delta": {}, "finish_reason": self.stop_reason(["length", "tool_calls", "stop"])}]});
        let chunks =
            deltas.iter().map(|delta| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]}));
        (chunks.collect(), vec![finish, json!({"choices": [], "usage": usage}), Value::Null])
    }

    fn responses(&self) -> Events {
        let (thinking, text) = (&self.reply.thinking, &self.reply.text);
        let suffix = if thinking.is_empty() { "" } else { "_reasoned" };
        let mut items: Vec<(Value, &str, Vec<&str>)> = Vec::new();
        if !thinking.is_empty() {
            let summary = json!([{"type": "summary_text", "text": thinking}]);
            let item = json!({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": self.seen.body["model"]});
            items.push((item, "reasoning_summary_text", words(thinking).collect()));
        }
        if !text.is_empty() {
            let content = json!([{"type": "output_text", "text": text}]);
            let item = json!({
                "type": "message", "id": format!("msg{suffix}"), "role": "assistant", "phase": "commentary", "content": content,
            });
            items.push((item, "output_text", words(text).collect()));
        }
        for (id, name, arguments) in &self.calls {
            let item = json!({
                "type": "function_call", "id": format!("fc_{id}{suffix}"), "call_id": id, "name": name, "arguments": arguments,
            });
            items.push((item, "function_call_arguments", halves(arguments).into()));
        }
        let mut events = vec![json!({"type": "response.created"})];
        for (index, (item, kind, pieces)) in items.iter().enumerate() {
            let opened = json!({"type": item["type"], "call_id": item["call_id"], "name": item["name"]});
            let delta =
                |piece| json!({"type": format!("response.{kind}.delta"), "output_index": index, "delta": piece});
            events.push(json!({"type": "response.output_item.added", "output_index": index, "item": opened}));
            events.extend(pieces.iter().map(delta));
            events.push(json!({"type": "response.output_item.done", "output_index": index, "item": item}));
        }
        let [input, cached, output] = self.usage;
        let usage =
            json!({"input_tokens": input, "output_tokens": output, "input_tokens_details": {"cached_tokens": cached}});
        let details = self.reply.cut_off.then(|| json!({"reason": "max_output_tokens"}));
        let kind = if self.reply.cut_off { "response.incomplete" } else { "response.completed" };
        (events, vec![json!({"type": kind, "response": {"usage": usage, "incomplete_details": details}})])
    }

    fn anthropic(&self) -> Events {
        let mut blocks: Vec<(Value, Vec<Value>)> = Vec::new();
        if !self.reply.thinking.is_empty() {
            let signature =
                json!({"type": "signature_delta", "signature": self.seen.prefix(self.seen.messages().len())});
            let deltas = words(&self.reply.thinking).map(|word| json!({"type": "thinking_delta", "thinking": word}));
            blocks.push((json!({"type": "thinking", "thinking": ""}), deltas.chain([signature]).collect()));
        }
        if !self.reply.text.is_empty() {
            let deltas = words(&self.reply.text).map(|word| json!({"type": "text_delta", "text": word}));
            blocks.push((json!({"type": "text", "text": ""}), deltas.collect()));
        }
        for (id, name, arguments) in &self.calls {
            let deltas = halves(arguments).map(|half| json!({"type": "input_json_delta", "partial_json": half}));
            blocks.push((json!({"type": "tool_use", "id": id, "name": name, "input": {}}), deltas.into()));
        }
        let [input, cached, output] = self.usage;
        let usage = json!({"input_tokens": input - cached, "cache_read_input_tokens": cached, "output_tokens": 0});
        let mut events = vec![json!({"type": "message_start", "message": {"usage": usage}}), json!({"type": "ping"})];
        for (index, (block, deltas)) in blocks.iter().enumerate() {
            events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
            events.extend(
                deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
            );
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        let delta = json!({"stop_reason": self.stop_reason(["max_tokens", "tool_use", "end_turn"])});
        let last = json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": output}});
        (events, vec![last, json!({"type": "message_stop"})])
    }

    fn ollama(&self) -> Events {
        let mut messages: Vec<_> =
            words(&self.reply.thinking).map(|word| json!({"content": "", "thinking": word})).collect();
        messages.extend(words(&self.reply.text).map(|word| json!({"content": word})));
        for (index, (id, name, arguments)) in self.calls.iter().enumerate() {
            let arguments = serde_json::from_str(arguments).unwrap_or_else(|_| json!(arguments));
            let call = json!({"id": id, "function": {"index": index, "name": name, "arguments": arguments}});
            messages.push(json!({"content": "", "tool_calls": [call]}));
        }
        let [input, _, output] = self.usage;
        let reason = self.stop_reason(["length", "stop", "stop"]);
        let last = json!({"done": true, "done_reason": reason, "prompt_eval_count": input, "eval_count": output});
        (messages.iter().map(|message| json!({"message": message, "done": false})).collect(), vec![last])
    }
}
