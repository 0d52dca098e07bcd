//! Which errors are waited out, which are mended, and which are the user's to cure.

use std::time::{Duration, SystemTime};

use codelite_tui::provider::{Cause, Failure};
use codelite_tui::t;

use super::*;
use crate::support::model::{NAME, Scripted, calls, fails, raw, says};

fn refuses(status: u16, message: &str) -> Scripted {
    fails(status, json!({"error": {"message": message}}))
}

fn classify(status: u16, body: &str) -> Failure {
    Failure::from_response(status, &Default::default(), body)
}

#[test]
fn each_providers_words_are_understood() {
    for (status, body, cause) in [
        (429, r#"{"error":{"code":"insufficient_quota"}}"#, Cause::Balance),
        (429, r#"{"error":{"code":"insufficient_quota","message":"see error-code#token-limit"}}"#, Cause::Busy),
        (429, r#"{"error":{"code":"project_spend_limit_exceeded"}}"#, Cause::Balance),
        (429, r#"{"error":{"code":"1113"}}"#, Cause::Balance),
        (429, r#"{"error":{"code":"1302"}}"#, Cause::Busy),
        (
            429,
            r#"[{"error":{"details":[{"quotaId":"RequestsPerDayPerProject"},{"retryDelay":"4s"}]}}]"#,
            Cause::Balance,
        ),
        (429, "too many tokens; reduce the length of the messages", Cause::Busy),
        (400, r#"{"error":{"code":"Arrearage"}}"#, Cause::Balance),
        (402, "", Cause::Balance),
        (403, "You've reached your usage limit", Cause::Balance),
        (400, r#"[{"error":{"message":"API key not valid."}}]"#, Cause::Key),
        (400, r#"{"error":{"message":"Model Not Exist"}}"#, Cause::Model),
        (404, r#"{"error":{"type":"not_found_error","message":"model: claude-2"}}"#, Cause::Model),
        (404, "404 page not found", Cause::Address),
        (400, r#"{"error":"library/gemma does not support tools"}"#, Cause::NoTools),
        (400, "Function tools with reasoning_effort are not supported", Cause::NeedsResponses),
        (
            400,
            r#"data:{"error":{"message":"Param Incorrect","param":"The reasoning_content must be passed back"}}"#,
            Cause::ReasoningMissing,
        ),
        (500, "Failed to parse tool call arguments as JSON", Cause::Refused),
        (503, "Loading model", Cause::Busy),
        (529, r#"{"error":{"type":"overloaded_error"}}"#, Cause::Busy),
        (502, "<html>Bad gateway</html>", Cause::Busy),
    ] {
        assert_eq!(classify(status, body).cause, cause, "{body}");
    }
    assert_eq!(
        classify(429, r#"[{"error":{"details":[{"retryDelay":"45.5s"}]}}]"#).wait,
        Some(Duration::from_millis(45_500))
    );
}

#[test]
fn an_overflow_is_recognised_with_the_window_that_it_states() {
    for (status, body, window) in [
        (400, "This model's maximum context length is 8000 tokens.", Some(8000)),
        (400, "Range of input length should be [1, 8000]", Some(8000)),
        (500, r#"{"error":{"type":"exceed_context_size_error","n_prompt_tokens":9000,"n_ctx":8000}}"#, Some(8000)),
        (400, "Cannot truncate prompt with n_keep (9000) >= n_ctx (8000)", Some(8000)),
        (400, "The input token count (9000) exceeds the maximum number of tokens allowed (8000).", Some(8000)),
        (400, "Your request exceeded model token limit: 8000", Some(8000)),
        (400, r#"{"error":{"message":"prompt is too long: 9000 tokens \u003e 8000 maximum"}}"#, Some(8000)),
        (413, "Request too large for model on tokens per minute (TPM): Limit 8000, Requested 9000", Some(8000)),
        (400, r#"{"error":{"metadata":{"raw":"exceeds the context window"}}}"#, None),
        (400, r#"{"error":{"code":"1261"}}"#, None),
        (400, r#"{"error":"the input length exceeds the context length"}"#, None),
    ] {
        let failure = classify(status, body);
        assert_eq!((failure.cause, failure.window()), (Cause::Overflow, window), "{body}");
    }
}

#[tokio::test]
async fn a_cut_stream_is_asked_for_again_and_its_text_is_taken_back() {
    let stories = Wire::ALL.map(async |wire| {
        let half = || says("Half of it").and(calls("read", "{}"));
        let model = Model::start([half().stalls(), half().dropped(), says("All of it.")]);
        let mut conversation = Conversation::new();
        let reply = conversation.step(&own(&model, wire, "idle_timeout_s = 1")).await.unwrap();
        assert_eq!((&*reply.text, reply.calls.len(), &*conversation.shown()), ("All of it.", 0, "All of it."));
        assert!(conversation.waits().len() >= 2);
    });
    futures_util::future::join_all(stories).await;
}

#[tokio::test]
async fn a_whole_reply_does_not_wait_for_the_connection_to_end() {
    let whole = r#"data: {"choices":[{"delta":{"content":"Hi"},"finish_reason":"stop"}]}"#;
    let model =
        Model::start([raw(format!("{whole}\n\ndata: [DONE]\n\n")).stalls(), raw(format!("{whole}\n\n")).dropped()]);
    for _ in 0..2 {
        assert_eq!(Conversation::new().step(&own(&model, Wire::Chat, "")).await.unwrap().text, "Hi");
    }
}

#[tokio::test]
async fn waits_are_as_long_as_the_provider_asks() {
    let past = httpdate::fmt_http_date(SystemTime::UNIX_EPOCH);
    let model = Model::start([
        refuses(429, "slow down").header("retry-after", "0.02"),
        refuses(500, "oops").header("retry-after", "60").header("retry-after-ms", "10"),
        refuses(400, "odd").header("retry-after", &past).header("x-should-retry", "true"),
        says("Hi"),
    ]);
    let mut conversation = Conversation::new();
    conversation.step(&own(&model, Wire::Chat, "")).await.unwrap();
    assert_eq!(conversation.waits(), [20, 10, 0]);
}

#[tokio::test]
async fn what_waiting_cannot_cure_ends_with_advice_and_the_providers_words() {
    let offered = t!("provider.offered", models = NAME);
    for (answer, advice, requests) in [
        (refuses(401, "their words"), &*t!("provider.advice_key", variable = "KEY"), 1),
        (refuses(402, "their words"), t!("provider.advice_balance"), 1),
        (refuses(404, "their words: model not found"), &offered, 1),
        (refuses(400, "their words"), t!("provider.advice_refused"), 1),
        (refuses(500, "their words").header("x-should-retry", "false"), t!("provider.advice_refused"), 1),
        (refuses(429, "their words").header("retry-after", "3600"), &t!("provider.advice_wait", seconds = 3600), 1),
        (refuses(503, "their words").header("retry-after", "0"), t!("provider.advice_busy"), 9),
    ] {
        let model = Model::answering(move |_| answer.clone());
        let text = failure(&own(&model, Wire::Chat, "")).await;
        assert!(text.contains(advice) && text.contains("their words"), "{text}");
        assert_eq!(model.request_count(), requests, "{text}");
    }
}

#[tokio::test]
async fn a_refused_field_is_dropped_for_good_unless_the_user_set_it() {
    let model =
        Model::answering(|seen| match ["stream_options", "top_k"].iter().find(|field| !seen.body[field].is_null()) {
            Some(field) => refuses(400, &format!("Unrecognized request argument: '{field}'")),
            None => says("Hi"),
        });
    let (provider, mut conversation) = (own(&model, Wire::Chat, ""), Conversation::new());
    conversation.step(&provider).await.unwrap();
    conversation.step(&provider).await.unwrap();
    assert_eq!(model.request_count(), 3);
    assert!(failure(&own(&model, Wire::Chat, "extra_body.top_k = 1")).await.contains("top_k"));
}

#[tokio::test]
async fn an_unknown_server_teaches_what_it_wants_of_reasoning_and_images() {
    let model = Model::start([
        says("Hi"),
        refuses(400, "The reasoning_content in the thinking mode must be passed back"),
        says("Hi"),
    ]);
    let (provider, mut conversation) = (own(&model, Wire::Chat, ""), Conversation::new());
    conversation.step(&provider).await.unwrap();
    conversation.step(&provider).await.unwrap();
    assert_eq!(last_body(&model)["messages"][2]["reasoning_content"], "");

    model.push([refuses(500, "image input is not supported"), says("I cannot see.")]);
    conversation
        .lines
        .push(Line::User("Look".into(), vec![Image { media_type: "image/png".into(), base64: "AAAA".into() }]));
    conversation.step(&provider).await.unwrap();
    assert!(!provider.takes_images() && model.requests().pop().unwrap().images().is_empty());
    assert!(matches!(&conversation.deltas[0], Delta::Retrying { reason, .. } if reason.contains("image input")));
}
