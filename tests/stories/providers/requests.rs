//! The history as each wire format and each provider wants it.

use codelite_tui::protocol::Usage;

use super::*;
use crate::support::model::{SUMMARY, Scripted, calls, raw, says};

fn reads() -> Scripted {
    says("Let me look.").thinking("I need the file.").and(calls("read", json!({"path": "文件"})))
}

#[tokio::test]
async fn each_request_extends_the_one_before_on_every_wire() {
    for wire in Wire::ALL {
        let odd_calls = calls("no such tool!", "{}").and(calls("read", r#"{"path": "cut"#)).cut_off();
        let model = Model::start([
            reads().usage(900, 0, 30),
            odd_calls,
            says(""),
            says("Half").cut_off(),
            says("Done."),
            says("Bye."),
        ]);
        let (provider, mut conversation) = (own(&model, wire, ""), Conversation::new());
        let first = conversation.step(&provider).await.unwrap();
        assert_eq!((&*first.text, &*first.reasoning), ("Let me look.", "I need the file."));
        assert_eq!(first.calls[0].arguments, r#"{"path":"文件"}"#);
        assert_eq!(first.usage, Some(Usage { input: 900, cached: 0, output: 30 }));
        assert_eq!(conversation.shown(), first.text);
        assert!(conversation.deltas.iter().any(|delta| matches!(delta, Delta::Reasoning { .. })));
        assert!(conversation.deltas.iter().any(|delta| matches!(delta, Delta::Calling { tool, .. } if tool == "read")));
        assert!(conversation.step(&provider).await.unwrap().calls[1].fault.is_some());
        conversation.say("One.").step(&provider).await.unwrap();
        conversation.say("Two.").step(&provider).await.unwrap();
        conversation.step(&provider).await.unwrap();
        conversation.say("Three.").step(&provider).await.unwrap();

        let requests = model.requests();
        assert!(requests.windows(2).all(|pair| pair[1].extends(&pair[0])), "{wire:?}");
        assert_eq!(requests[5].user_texts(), ["Hello", "One.\n\nTwo.", "Continue.", "Three."]);
        assert!(requests[5].body.to_string().contains("I need the file."), "{wire:?} returns reasoning");
    }
}

#[tokio::test]
async fn a_conversation_moves_between_any_models_and_their_reasoning_stays_behind() {
    let model = Model::answering(|seen| {
        reads().thinking(format!("thought of {} on {};", seen.body["model"].as_str().unwrap(), seen.wire.name()))
    });
    let mut conversation = Conversation::new();
    for _visit in 0..2 {
        for (wire, name) in Wire::ALL.into_iter().flat_map(|wire| [(wire, "a"), (wire, "b")]) {
            conversation.step(&own(&model, wire, &format!("model = '{name}'"))).await.unwrap();
            let sent = last_body(&model).to_string();
            assert!(
                !sent.replace(&format!("thought of {name} on {};", wire.name()), "").contains("thought of"),
                "{sent}"
            );
        }
    }
    assert!(last_body(&model).to_string().contains("thought of b on ollama"));
}

#[tokio::test]
async fn a_summary_and_what_follows_it_are_accepted_on_every_wire() {
    for wire in Wire::ALL {
        let model = Model::start([reads(), reads(), says("Done.")]);
        let (provider, mut conversation) = (own(&model, wire, ""), Conversation::new());
        conversation.step(&provider).await.unwrap();
        let tools = std::mem::take(&mut conversation.tools);
        assert_eq!(conversation.say("Summarise.").step(&provider).await.unwrap().text, SUMMARY);
        assert!(model.requests()[1].assistant_texts()[0].contains("文件"));

        conversation.lines.truncate(3);
        conversation.lines[0] = Line::User(SUMMARY.into(), Vec::new());
        (conversation.tools, conversation.compacted) = (tools, 3);
        conversation.step(&provider).await.unwrap();
        conversation.step(&provider).await.unwrap();
        assert_eq!(model.refusals(), [""; 0]);
    }
}

#[tokio::test]
async fn thinking_that_the_server_no_longer_accepts_is_left_out() {
    let model = Model::start([reads(), reads(), says("Done.")]);
    let (provider, mut conversation) = (own(&model, Wire::Anthropic, ""), Conversation::new());
    conversation.step(&provider).await.unwrap();
    conversation.tools[0].description = "Changed, and nobody said so.".into();
    conversation.step(&provider).await.unwrap();
    conversation.step(&provider).await.unwrap();
    assert_eq!(model.refusals(), ["request 2: thinking is bound to a different conversation"]);
}

#[tokio::test]
async fn images_go_out_on_every_wire_unless_the_model_takes_none() {
    let image = |base64: &str| vec![Image { media_type: "image/png".into(), base64: base64.into() }];
    for wire in Wire::ALL {
        let model = Model::start([calls("read", "{}"), says("A cat."), says("I cannot see.")]);
        let mut conversation = Conversation { result_images: image("BBBB"), ..Conversation::new() };
        conversation.lines.push(Line::User(String::new(), image("AAAA")));
        for fields in ["", "", "images = false"] {
            conversation.step(&own(&model, wire, fields)).await.unwrap();
        }
        let images: Vec<_> = model.requests().iter().map(|seen| seen.images().join(" ")).collect();
        assert_eq!(images, ["AAAA", "AAAA BBBB", ""]);
    }
}

#[tokio::test]
async fn every_preset_is_sent_what_its_provider_demands() {
    for (name, _) in ModelSettings::default().providers() {
        let model = Model::start([calls("read", "{}").thinking("Hm."), says("Done."), says("Bye.")]);
        let (provider, mut conversation) = (preset(name, &model), Conversation::new());
        for _ in 0..3 {
            conversation.step(&provider).await.unwrap();
        }
        let seen = model.requests().pop().unwrap();
        let (body, messages) = (&seen.body, seen.messages());
        let family = name.split('-').next().unwrap();
        let caps =
            ["max_tokens", "max_completion_tokens", "max_output_tokens"].into_iter().filter(|cap| body[cap].is_u64());
        let expected_cap = match (family, seen.wire) {
            (_, Wire::Responses) => "max_output_tokens",
            ("openai" | "azure" | "mimo" | "moonshot" | "groq", _) => "max_completion_tokens",
            ("ollama" | "llamacpp" | "lmstudio" | "vllm", _) => "",
            _ => "max_tokens",
        };
        assert_eq!(caps.collect::<String>(), expected_cap, "{name}");
        assert_eq!(body["prompt_cache_key"] == "c1", family == "openai", "{name}");
        assert_eq!(body["cache_control"].is_object(), family == "openrouter", "{name}");
        assert!(body["temperature"].is_null());
        if seen.wire == Wire::Chat {
            assert_eq!(messages[2]["reasoning_content"] == "Hm.", family != "groq", "{name}");
            assert_eq!(
                messages[4]["reasoning_content"] == "",
                ["deepseek", "mimo", "moonshot"].contains(&family),
                "{name}"
            );
            assert_eq!(messages[2].get("content").is_none(), family == "moonshot", "{name}");
            assert_eq!(body["reasoning_effort"] == "none", family == "openai", "{name}");
        }
        let (header, value) = match family {
            "anthropic" => ("x-api-key", KEY.to_owned()),
            "azure" => ("api-key", KEY.to_owned()),
            _ => ("authorization", format!("Bearer {KEY}")),
        };
        assert_eq!(seen.headers.get(header), Some(&value).filter(|_| name != "ollama"), "{name}");
    }
}

fn stream(deltas: &[Value]) -> Scripted {
    raw(deltas.iter().map(|delta| format!("data: {}\n\n", json!({"choices": [{"delta": delta}]}))).collect::<String>()
        + "data: [DONE]\n\n")
}

#[tokio::test]
async fn a_signature_on_a_call_returns_only_to_the_endpoint_that_sent_it() {
    let extra = json!({"google": {"thought_signature": "signed"}, "other": [1]});
    let signed =
        stream(&[json!({"tool_calls": [{"id": "f.read:0", "function": {"name": "read"}, "extra_content": extra}]})]);
    let (google, other) = (Model::start([signed, says("Done.")]), Model::start([calls("read", "{}")]));
    let mut conversation = Conversation::new();
    conversation.step(&preset("gemini", &google)).await.unwrap();
    conversation.step(&preset("deepseek", &other)).await.unwrap();
    conversation.step(&preset("gemini", &google)).await.unwrap();

    assert!(!last_body(&other).to_string().contains("signed"));
    let call = |index: usize| last_body(&google)["messages"][index]["tool_calls"][0].clone();
    assert_eq!((&call(2)["id"], &call(2)["extra_content"]), (&json!("f.read:0"), &extra));
    assert_eq!(call(4)["extra_content"]["google"]["thought_signature"], "skip_thought_signature_validator");
}

#[tokio::test]
async fn openrouter_gets_its_reasoning_details_back_joined_and_signed() {
    let thought = |text: &str, signature: Value| json!({"type": "reasoning.text", "format": "anthropic-claude-v1", "text": text, "signature": signature});
    let pieces = [
        thought("a", Value::Null),
        thought("b", Value::Null),
        thought("", json!("s")),
        thought("unsigned", Value::Null),
    ];
    let deltas: Vec<_> =
        pieces.iter().map(|piece| json!({"reasoning_details": [piece]})).chain([json!({"content": "Hi"})]).collect();
    let model = Model::start([stream(&deltas), says("One."), says("Two.")]);
    let (provider, mut conversation) = (preset("openrouter", &model), Conversation::new());
    conversation.step(&provider).await.unwrap();
    conversation.step(&provider).await.unwrap();
    assert_eq!(last_body(&model)["messages"][2]["reasoning_details"], json!([thought("ab", json!("s"))]));
    conversation.compacted = 2;
    conversation.step(&provider).await.unwrap();
    assert_eq!(last_body(&model)["messages"][2]["reasoning_details"], json!([]));
}

#[tokio::test]
async fn the_users_headers_and_fields_are_laid_over_the_request() {
    let model = Model::start([says("Hi")]);
    let fields = "headers.X-Team = 'blue'\nextra_body = { think = false, options.temperature = 0.5 }";
    Conversation::new().step(&own(&model, Wire::Ollama, fields)).await.unwrap();
    let seen = &model.requests()[0];
    assert_eq!((&*seen.headers["x-team"], &seen.body["think"]), ("blue", &json!(false)));
    assert_eq!(seen.body["options"], json!({"num_ctx": 32_768, "temperature": 0.5}));
}

#[tokio::test]
async fn connections_are_used_again() {
    let model = Model::answering(|_| says("Hi"));
    let (provider, mut conversation) = (own(&model, Wire::Chat, ""), Conversation::new());
    for _ in 0..30 {
        conversation.step(&provider).await.unwrap();
    }
    assert!(model.connections() < 10, "{} connections", model.connections());
}
