//! Response bodies, recorded and odd, and what they assemble to however they are cut.

use codelite_tui::config::providers::Wire;
use codelite_tui::protocol::{Reply, ToolSpec, Usage};
use codelite_tui::provider::Cause;
use codelite_tui::provider::stream::{CALL_LIMIT, EVENT_LIMIT, REPLY_LIMIT, assemble};
use serde_json::{Value, json};

const DONE: &str = "data: [DONE]\n\n";

fn tools() -> Vec<ToolSpec> {
    let properties = json!({"path": {"type": "string"}, "limit": {"type": "integer"}, "all": {"type": "boolean"}});
    let tool = |name: &str| ToolSpec {
        name: name.into(),
        description: String::new(),
        parameters: json!({"properties": properties}),
    };
    vec![tool("read"), tool("list")]
}

/// Assembles `body` whole, byte by byte and cut at seeded random places, and requires one result of all.
#[track_caller]
fn read(wire: Wire, body: &str) -> Result<Reply, Cause> {
    let (bytes, tools) = (body.as_bytes(), tools());
    let whole = assemble(wire, [bytes], &tools);
    assert_eq!(assemble(wire, bytes.chunks(1), &tools), whole, "byte by byte: {body}");
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..25 {
        let mut cuts: Vec<_> =
            (0..random.usize(1..12)).map(|_| random.usize(..=bytes.len())).chain([0, bytes.len()]).collect();
        cuts.sort_unstable();
        let pieces = cuts.windows(2).map(|cut| &bytes[cut[0]..cut[1]]);
        assert_eq!(assemble(wire, pieces, &tools), whole, "cut at {cuts:?}: {body}");
    }
    whole.map_err(|failure| failure.cause)
}

/// `expected` is written `(reasoning) text name{arguments} name! …`, where `!` marks a call that must not run and
/// `…` a reply that was cut off. A failure is written as its cause.
#[track_caller]
fn check(wire: Wire, body: &str, expected: &str) {
    let describe = |reply: Reply| {
        let ids: std::collections::HashSet<_> =
            reply.calls.iter().map(|call| &call.id).filter(|id| !id.is_empty()).collect();
        assert_eq!(ids.len(), reply.calls.len(), "each call has its own id");
        let mut words = vec![format!("({})", reply.reasoning.trim()), reply.text.clone()];
        for call in &reply.calls {
            let arguments: Value = serde_json::from_str(&call.arguments).unwrap();
            words.push(if call.fault.is_some() {
                format!("{}!", call.name)
            } else {
                format!("{}{arguments}", call.name)
            });
        }
        words.extend(reply.cut_off.then(|| "…".to_owned()));
        words.retain(|word| !word.is_empty() && word != "()");
        words.join(" ")
    };
    assert_eq!(read(wire, body).map_or_else(|cause| format!("{cause:?}"), describe), expected, "{body}");
}

fn events(events: impl IntoIterator<Item = Value>) -> String {
    events.into_iter().map(|event| format!("data: {event}\n\n")).collect()
}

fn deltas(deltas: impl IntoIterator<Item = Value>) -> String {
    events(deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]})))
}

fn finish(reason: &str) -> String {
    events([json!({"choices": [{"finish_reason": reason}]})])
}

/// Each character in an event of its own, so that every tag is split.
fn spelled(text: &str) -> String {
    deltas(text.chars().map(|character| json!({"content": character})))
}

fn call(index: Value, id: Value, name: Value, arguments: Value) -> String {
    deltas([json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]})])
}

macro_rules! calls {
    ($([$($field:tt),*]),*) => { [$(call($(json!($field)),*)),*].concat() };
}

fn recording(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/fixtures/streams/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn recordings_of_real_servers_are_understood() {
    let two_calls = r#"read_file{"path":"a.txt"} read_file{"path":"b.txt"}"#;
    let reasoned = "(The user asks about France. Its capital is Paris.) Paris.";
    for (name, expected) in [
        ("llamacpp-text.sse", "The capital of France is Paris."),
        ("llamacpp-one-tool-call.sse", r#"write_file{"path":"hello.py","content":"print(\"Hello World\")\n"}"#),
        ("llamacpp-two-tool-calls.sse", two_calls),
        ("llamacpp-reasoning.sse", reasoned),
        ("llamacpp-tool-call-cut-off.sse", "write_file! …"),
        ("llamacpp-context-overflow.json", "Overflow"),
        ("llamacpp-router-unknown-model.json", "Model"),
        (
            "ollama-text.sse",
            "The capital of France is Paris, a city known for its historical landmarks and cultural significance.",
        ),
        ("ollama-one-tool-call.sse", r#"write_file{"content":"print(\"Hello World\")\n","path":"hello.py"}"#),
        ("ollama-two-tool-calls.sse", two_calls),
        ("ollama-two-tool-calls.ndjson", two_calls),
        ("ollama-reasoning.sse", reasoned),
        ("ollama-reasoning.ndjson", reasoned),
        ("ollama-tool-call-cut-off.sse", "…"),
        ("ollama-empty-reply.sse", ""),
        ("ollama-unknown-model.json", "Model"),
    ] {
        check(if name.ends_with(".ndjson") { Wire::Ollama } else { Wire::Chat }, &recording(name), expected);
    }
}

#[test]
fn a_stream_that_ends_before_the_model_stopped_is_always_retried() {
    for (wire, name, stop) in [
        (Wire::Chat, "ollama-two-tool-calls.sse", r#""finish_reason":"tool_calls""#),
        (Wire::Ollama, "ollama-two-tool-calls.ndjson", r#""done":true"#),
    ] {
        let body = recording(name);
        for end in 0..body.find(stop).unwrap() {
            let outcome = assemble(wire, [&body.as_bytes()[..end]], &[]).map_err(|failure| failure.cause);
            assert_eq!(outcome, Err(Cause::Busy), "{}", &body[..end]);
        }
    }
}

#[test]
fn every_framing_gives_the_same_text() {
    let usual = spelled("你好 🌍") + &finish("stop") + DONE;
    for body in [
        usual.clone(),
        usual.replace("data: ", "data:"),
        usual.replace('\n', "\r\n"),
        usual.replace('\n', "\r"),
        format!("\u{feff}{usual}"),
        usual.replace("data: ", ": keep-alive\n\nevent:chunk\nid: 1\ndata: "),
        usual.replace("[{", "[\ndata: {"),
        usual.replace(DONE, ""),
        usual.replace(DONE, "").trim_end().to_owned(),
        usual.replace(DONE, "data: {\"usa"),
        usual.replace(&finish("stop"), ""),
        usual.replace("stop", "end"),
        usual.replace(DONE, &events([json!({"choices": [{"finish_reason": null, "delta": null}], "usage": null})])),
        events([json!({"choices": [], "prompt_filter_results": []})]) + &usual + "data: garbage\n\n",
        format!("{:#}", json!({"choices": [{"message": {"content": "你好 🌍"}, "finish_reason": "stop"}]})),
    ] {
        check(Wire::Chat, &body, "你好 🌍");
    }
}

#[test]
fn failures_inside_a_200_are_noticed() {
    for (ending, expected) in [
        (String::new(), "Busy"),
        (events([json!({"error": {"message": "upstream died"}})]) + DONE, "Busy"),
        (events([json!({"object": "error", "message": "maximum context length is 4096 tokens"})]), "Overflow"),
        (events([json!({"choices": [], "x_groq": {"error": "over capacity"}})]) + DONE, "Busy"),
        (
            events([json!({"error": {"code": 402, "message": "no"}, "choices": [{"finish_reason": "error"}]})]),
            "Balance",
        ),
        ("error: {\"code\":400,\"message\":\"exceeds the available context size\"}\n\n".to_owned(), "Overflow"),
        ("data: {broken\n\n".to_owned() + &finish("stop"), "Busy"),
        (finish("network_error") + DONE, "Busy"),
        (finish("model_context_window_exceeded") + DONE, "Overflow"),
        (finish("content_filter") + DONE, "Half …"),
    ] {
        check(Wire::Chat, &(spelled("Half") + &ending), expected);
    }
    check(Wire::Chat, "", "Busy");
    check(Wire::Chat, &finish("content_filter"), "Refused");
    check(Wire::Chat, r#"{"error":"Unexpected endpoint or method."}"#, "Address");
    check(Wire::Chat, "<!doctype html>\n<p>Welcome", "Address");
    check(Wire::Ollama, "{\"message\":{\"content\":\"a\"}}\n{\"error\":\"runner crashed\"}\n", "Busy");
}

#[test]
fn calls_are_put_together_however_they_are_numbered() {
    let (a, b, open, close) = (r#"{"path":"a"}"#, r#"{"path":"b"}"#, r#"{"path":"#, r#""a"}"#);
    let (one, two) = (format!("read{a}"), format!("read{a} read{b}"));
    for (body, expected) in [
        (calls!([0, "x", "read", open], [0, "", "", close]), &*one),
        (calls!([0, "x", "read", null], [0, null, null, a]), &one),
        (calls!([0, "x", "read", open], [0, "x", "read", close]), &one),
        (calls!([null, null, "read", open], [null, null, null, close]), &one),
        (calls!([0, "x", "read", {"path": "a"}]), &one),
        (calls!([0, "x", "read", "{}"], [0, null, null, a]), &one),
        (calls!([0, "x", "read", (json!(a).to_string())]), &one),
        (calls!([0, "x", "read", "<parameter=path>\na\n</parameter>"]), &one),
        (calls!([0, "x", "read", open], [1, "y", "read", b], [0, null, null, close]), &two),
        (calls!([null, "x", "read", open], [null, "y", "read", b], [null, "x", null, close]), &two),
        (calls!([0, "x", "read", a], [0, "y", "read", b]), &two),
        (calls!([0, null, "read", a], [0, null, "read", b]), &two),
        (calls!([0, "x", "read", a], [1, "x", "read", b]), &two),
        (calls!([0, null, "read", a], [0, null, "list", ""]), &format!("{one} list{{}}")),
        (calls!([0, "x", "read", a], [1, "y", "read", open]), &format!("{one} read!")),
        (calls!([0, "x", "read", "{'path': 'a'}"]), "read!"),
        (calls!([0, "x", "read", "[1]"]), "read!"),
    ] {
        for reason in ["tool_calls", "stop"] {
            check(Wire::Chat, &(body.clone() + &finish(reason) + DONE), expected);
        }
    }
    check(Wire::Chat, &(calls!([0, "x", "read", a]) + DONE), &one);
    check(Wire::Chat, &(calls!([0, "x", "read", open]) + DONE), "Busy");
    check(Wire::Chat, &calls!([0, "x", "read", a]), "Busy");
    check(Wire::Chat, &(calls!([0, "x", "list", ""]) + &finish("length") + &finish("stop")), "list! …");

    let signature = json!({"google": {"thought_signature": "s"}});
    let body = calls!([0, "x", "read", a]) + &deltas([json!({"tool_calls": [{"extra_content": signature}]})]) + DONE;
    assert_eq!(read(Wire::Chat, &body).unwrap().calls[0].extra_content, Some(signature));
}

#[test]
fn reasoning_is_told_from_text() {
    for fields in [
        json!({"reasoning_content": "Hm.", "reasoning": "Hm."}),
        json!({"reasoning_content": "", "reasoning_text": "Hm."}),
        json!({"reasoning": "Hm.", "reasoning_details": [{"type": "reasoning.text", "text": "Hm."}]}),
    ] {
        check(Wire::Chat, &(deltas([fields]) + &spelled("Yes") + DONE), "(Hm.) Yes");
    }
    for (text, expected) in [
        ("\n<think>\n1 < 2\n</think>\n\nYes", "(1 < 2) Yes"),
        ("Hm.\n</think>\n\nYes", "(Hm.) Yes"),
        ("<think>Hm.\n<tool_call>{\"name\":\"list\",\"arguments\":{}}</tool_call>", "(Hm.) list{}"),
        ("Use <think>this</think>\ntag", "Use <think>this</think>\ntag"),
        ("```\n</think>\n```", "```\n</think>\n```"),
        ("<thin", "<thin"),
    ] {
        check(Wire::Chat, &(spelled(text) + &finish("stop")), expected);
    }
}

#[test]
fn a_printed_call_runs_only_when_it_ends_the_reply() {
    let reply = |text: &str, reason| deltas([json!({"content": text})]) + &finish(reason);
    let plain = r#"{"name": "read", "arguments": {"path": "7", "limit": 7}}"#;
    let call = r#"read{"path":"7","limit":7}"#;
    let qwen = "<function=read>\n<parameter=path>\n7\n</parameter>\n<parameter=limit>\n7\n</parameter>\n</function>\n</tool_call>";
    let deepseek = r#"<|function_calls>
<|invoke name="read">
<|parameter name="path" string="true">7</|parameter>
<|parameter name="limit" string="false">7</|parameter>
</|invoke>
</|function_calls>"#;
    for block in [
        format!("<tool_call>\n{plain}\n</tool_call>"),
        format!("<tool_call>\n{qwen}"),
        qwen.to_owned(),
        "<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>7</arg_value><arg_key>limit</arg_key><arg_value>7</arg_value></tool_call>".to_owned(),
        format!("[TOOL_REQUEST]{plain}[END_TOOL_REQUEST]"),
        deepseek.replace('|', "｜DSML｜"),
    ] {
        check(Wire::Chat, &reply(&format!("Looking.\n{block}\n"), "stop"), &format!("Looking. {call}"));
        check(Wire::Chat, &reply(&format!("{block}\n{block}"), "stop"), &format!("{call} {call}"));
        check(Wire::Chat, &reply(&block, "length"), &format!("{block} …"));
        for quoted in [
            format!("{block}\nThat is how a call looks."),
            format!("Like so:\n```\n{block}\n```"),
            format!("Like so:\n````\n```\n{block}"),
            format!("Write it as {}", block.replace('\n', "")),
            format!("The file says:\n> {}", block.replace('\n', "\n> ")),
            block.replace("read", "erase"),
        ] {
            check(Wire::Chat, &reply(&quoted, "stop"), &quoted);
        }
    }
    check(Wire::Chat, &reply(&format!("{plain}\n{plain}"), "stop"), &format!("{call} {call}"));
    check(Wire::Chat, &reply(&format!("```json\n{plain}\n```"), "stop"), call);
    for quoted in [format!("For example:\n{plain}"), format!("Write it as <tool_call>\n{qwen}")] {
        check(Wire::Chat, &reply(&quoted, "stop"), &quoted);
    }
}

#[test]
fn usage_is_found_wherever_a_provider_puts_it() {
    let usage = |field: &str, cached: Value| json!({"prompt_tokens": 100, "completion_tokens": 5, field: cached});
    for last in [
        json!({"choices": [], "usage": usage("prompt_tokens_details", json!({"cached_tokens": 60}))}),
        json!({"usage": usage("prompt_cache_hit_tokens", json!(60))}),
        json!({"choices": [{"usage": usage("cached_tokens", json!(60))}]}),
        json!({"x_groq": {"usage": usage("cached_tokens", json!(60))}}),
        json!({"usage": usage("prompt_tokens_details", Value::Null), "timings": {"cache_n": 60}}),
    ] {
        let body = spelled("a") + &finish("stop") + &events([last, json!({"usage": null})]) + DONE;
        assert_eq!(read(Wire::Chat, &body).unwrap().usage, Some(Usage { input: 100, cached: 60, output: 5 }));
    }
}

#[test]
fn anthropic_keeps_signed_thinking_in_its_place() {
    let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let usage = json!({"input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30});
    let content = events([
        json!({"type": "message_start", "message": {"usage": usage}}),
        start(0, json!({"type": "thinking", "thinking": ""})),
        delta(0, json!({"type": "signature_delta", "signature": "s"})),
        start(1, json!({"type": "tool_use", "id": "t", "name": "list", "input": {}})),
        json!({"type": "something_new"}),
        start(2, json!({"type": "redacted_thinking", "data": "d"})),
        start(3, json!({"type": "thinking", "thinking": ""})),
        delta(3, json!({"type": "thinking_delta", "thinking": "未签名"})),
    ]);
    let last = json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 5}});
    let body = content.clone() + &events([last, json!({"type": "message_stop"})]);
    check(Wire::Anthropic, &body, "(未签名) list{}");
    let reply = read(Wire::Anthropic, &body).unwrap();
    let blocks = json!([{"type": "thinking", "thinking": "", "signature": "s"}, {"type": "tool_use"}, {"type": "redacted_thinking", "data": "d"}]);
    assert_eq!((reply.native, reply.usage), (Some(blocks), Some(Usage { input: 100, cached: 60, output: 5 })));
    check(Wire::Anthropic, &content, "Busy");
    check(
        Wire::Anthropic,
        &(content + &events([json!({"type": "error", "error": {"type": "overloaded_error"}})])),
        "Busy",
    );
}

#[test]
fn responses_keeps_only_reasoning_that_can_be_sent_back() {
    let done = |index, item| json!({"type": "response.output_item.done", "output_index": index, "item": item});
    let content = events([
        done(0, json!({"type": "reasoning", "id": "rs", "summary": [{"text": "Hm."}]})),
        json!({"type": "response.output_text.delta", "output_index": 1, "delta": "好"}),
        done(1, json!({"type": "message", "id": "m", "phase": "commentary", "content": [{"text": "好"}]})),
        done(2, json!({"type": "function_call", "id": "fc", "call_id": "c", "name": "list", "arguments": "{}"})),
    ]);
    let ended = |kind: &str, response| content.clone() + &events([json!({"type": kind, "response": response})]) + DONE;
    let body = ended("response.completed", json!({}));
    check(Wire::Responses, &body, "(Hm.) 好 list{}");
    let items =
        json!([{"type": "message", "phase": "commentary", "content": [{"text": "好"}]}, {"type": "function_call"}]);
    assert_eq!(read(Wire::Responses, &body).unwrap().native, Some(items));
    check(Wire::Responses, &(content.clone() + DONE), "Busy");
    check(Wire::Responses, &ended("response.failed", json!({})), "Busy");
    check(
        Wire::Responses,
        &ended("response.failed", json!({"error": {"code": "context_length_exceeded"}})),
        "Overflow",
    );
    check(Wire::Responses, &ended("response.incomplete", json!({})), "(Hm.) 好 list{} …");
}

#[test]
fn endless_replies_are_refused_at_the_limits() {
    let refuses = |piece: &[u8], count| {
        let failure = assemble(Wire::Chat, std::iter::repeat_n(piece, count), &[]).unwrap_err();
        assert_eq!(failure.cause, Cause::Refused, "{}", failure.words);
    };
    let block = "x".repeat(1 << 20);
    refuses(block.as_bytes(), (EVENT_LIMIT >> 20) + 1);
    refuses(deltas([json!({"content": block})]).as_bytes(), (REPLY_LIMIT >> 20) + 1);
    refuses((0..=CALL_LIMIT).map(|index| calls!([index, null, "list", ""])).collect::<String>().as_bytes(), 1);
}
