//! The model, its window and its prices, as a server tells them.

use codelite_tui::protocol::Usage;

use super::*;
use crate::support::model::{NAME, fails, raw, says};

fn serving(pages: &[(&str, Value)]) -> Model {
    let model = Model::start([says("Hi")]);
    pages.iter().for_each(|(path, page)| model.set_page(path, raw(page.to_string())));
    model
}

#[tokio::test]
async fn the_window_is_learnt_from_each_kind_of_server() {
    let listed = |field: &str, value: Value| ("/v1/models", json!({"data": [{"id": NAME, field: value}]}));
    let instance =
        json!({"key": NAME, "max_context_length": 99_999, "loaded_instances": [{"config": {"context_length": 5_000}}]});
    for page in [
        listed("context_window", json!(5_000)),
        listed("max_model_len", json!(5_000)),
        listed("max_input_tokens", json!(5_000)),
        listed("meta", json!({"n_ctx": 5_000, "n_ctx_train": 99_999})),
        ("/props", json!({"default_generation_settings": {"n_ctx": 5_000}})),
        ("/api/v1/models", json!({"models": [instance]})),
    ] {
        let model = serving(&[page]);
        for (fields, window) in [("", 5_000), ("context_window = 7_000", 7_000)] {
            let provider = own(&model, Wire::Chat, fields);
            provider.warm_up().await;
            assert_eq!((&*provider.model(), provider.window()), (NAME, Some(window)));
        }
    }
}

#[tokio::test]
async fn ollama_is_asked_for_a_window_that_holds_a_task() {
    for (trained, parameters, expected) in
        [(262_144, "", 32_768), (8_192, "num_ctx   2048", 8_192), (262_144, "num_ctx   65536", 65_536)]
    {
        let info = json!({"general.architecture": "qwen", "qwen.context_length": trained});
        let model =
            serving(&[("/api/show", json!({"model_info": info, "parameters": parameters, "capabilities": ["tools"]}))]);
        let provider = preset("ollama", &model);
        Conversation::new().step(&provider).await.unwrap();
        assert_eq!((&last_body(&model)["options"]["num_ctx"], provider.window()), (&json!(expected), Some(expected)));
        assert!(!provider.takes_images());
    }
}

#[tokio::test]
async fn ollama_behind_v1_is_never_sent_a_prompt_that_it_would_cut() {
    let model = serving(&[("/api/ps", json!({"models": [{"name": "scripted:latest", "context_length": 4_096}]}))]);
    let outcome = Conversation { estimate: 5_000, ..Conversation::new() }.step(&own(&model, Wire::Chat, "")).await;
    assert!(matches!(outcome, Err(ProviderError::Overflow(message)) if message.contains("--provider ollama")));
    assert_eq!(model.request_count(), 0);
}

#[tokio::test]
async fn an_overflow_is_handed_back_and_teaches_the_window() {
    for wire in [Wire::Chat, Wire::Responses, Wire::Anthropic] {
        let model = Model::start([]);
        model.set_unlisted_window(1_000);
        let provider = own(&model, wire, "");
        let outcome = Conversation::new().say(&"word ".repeat(2_000)).step(&provider).await;
        assert!(matches!(outcome, Err(ProviderError::Overflow(_))), "{outcome:?}");
        assert_eq!((provider.window(), model.refusals().len()), (Some(1_000), 1));
    }
}

#[tokio::test]
async fn a_prompt_that_fits_by_itself_only_lowers_the_cap() {
    let error =
        "maximum context length is 20000 tokens. You requested 77536 (12000 in the messages, 65536 in the completion)";
    let model = Model::start([fails(400, error), says("Hi")]);
    Conversation::new().step(&preset("deepseek", &model)).await.unwrap();
    assert_eq!(last_body(&model)["max_tokens"], 4_000);
}

#[tokio::test]
async fn a_reply_with_no_room_is_an_overflow() {
    let model = Model::start([says("").cut_off().usage(50, 0, 0), says("I").cut_off().usage(7_990, 0, 10)]);
    for _ in 0..2 {
        let mut conversation = Conversation::new();
        let outcome = conversation.step(&own(&model, Wire::Chat, "context_window = 8_000")).await;
        assert!(matches!(outcome, Err(ProviderError::Overflow(_))), "{outcome:?}");
        assert_eq!(conversation.shown(), "");
    }
}

#[tokio::test]
async fn prices_come_from_the_user_or_else_the_server() {
    let pricing = json!({"prompt": "0.000002", "completion": "0.00001", "input_cache_read": "0.0000005"});
    let model = serving(&[("/v1/models", json!({"data": [{"id": "paid", "pricing": pricing}, {"id": "unknown"}]}))]);
    for (fields, expected) in [
        ("model = 'paid'", Some("$13.00")),
        ("model = 'paid'\nmodels.paid.prices = { input = 1, output = 2, currency = '¥' }", Some("¥5.00")),
        ("model = 'unknown'", None),
    ] {
        let provider = own(&model, Wire::Chat, fields);
        provider.warm_up().await;
        let cost = provider.cost(Usage { input: 3_000_000, cached: 2_000_000, output: 1_000_000 });
        assert_eq!(cost.map(|(amount, sign)| format!("{sign}{amount:.2}")).as_deref(), expected);
    }
}

#[tokio::test]
async fn listing_models_checks_the_key_and_copes_with_a_vendor_that_has_no_list() {
    let model = Model::start([]);
    model.set_page("/v1/key", fails(401, "No auth credentials found"));
    assert_eq!(preset("groq", &model).models().await.unwrap(), [NAME]);
    assert!(preset("openrouter", &model).models().await.is_err());
    model.set_page("/v1/models", fails(404, ""));
    assert_eq!(preset("dashscope", &model).models().await.unwrap(), ["qwen3.7-plus", "qwen3.8-max"]);
}

#[tokio::test]
async fn a_running_server_is_offered_first_and_is_shown_no_key() {
    let (running, silent) = (Model::start([]), Model::start([]));
    silent.set_page("/v1/models", fails(404, ""));
    // Every local preset is moved, so that the test knocks at no port but its own.
    let elsewhere = |name| format!("{name}.base_url = '{}/none'\n", silent.origin());
    let tables = ["ollama", "lmstudio", "vllm", "llamacpp"].map(elsewhere).concat();
    let mut settings = settings("", &format!("{tables}llamacpp.also_at = ['{}']", running.base_url(Wire::Chat)));
    settings.saved_keys.insert("llamacpp".into(), KEY.into());
    let candidates = codelite_tui::provider::candidates(&settings).await;
    assert_eq!(
        (&*candidates[0].name, candidates[0].base_url.clone()),
        ("llamacpp", Some(running.base_url(Wire::Chat)))
    );
    assert!(!running.probes()[0].headers.contains_key("authorization"));
}
