//! Which key goes where.

use super::*;
use crate::support::model::{fails, says};

#[test]
fn a_providers_key_goes_only_to_its_own_hosts() {
    let tables =
        "moved = { like = 'deepseek', base_url = 'https://gateway.example' }\ngroq.base_url = 'https://proxy.example'";
    for (provider, url, expected) in [
        (Some("deepseek"), None, Some("DEEPSEEK_API_KEY")),
        (Some("deepseek"), Some("https://api.deepseek.com/v1"), Some("DEEPSEEK_API_KEY")),
        (Some("deepseek"), Some("http://api.deepseek.com"), Some("CODELITE_API_KEY")),
        (Some("deepseek"), Some("https://api.deepseek.com@other.example"), Some("CODELITE_API_KEY")),
        (None, Some("https://api.deepseek.com"), Some("CODELITE_API_KEY")),
        (Some("dashscope"), Some("https://w1.ap-southeast-1.maas.aliyuncs.com/v1"), Some("DASHSCOPE_API_KEY")),
        (Some("dashscope"), Some("https://bucket.oss.aliyuncs.com"), Some("CODELITE_API_KEY")),
        (Some("dashscope"), Some("https://notmaas.aliyuncs.com"), Some("CODELITE_API_KEY")),
        (Some("azure"), Some("https://mine.openai.azure.com/openai/v1"), Some("AZURE_OPENAI_API_KEY")),
        (Some("ollama"), None, None),
        (Some("ollama"), Some("http://gpu.example:11434"), Some("CODELITE_API_KEY")),
        (Some("groq"), None, Some("GROQ_API_KEY")),
        (Some("moved"), None, None),
    ] {
        let settings =
            ModelSettings { provider: provider.map(Into::into), base_url: url.map(Into::into), ..settings("", tables) };
        let endpoint = settings.endpoint_with(&|variable| Some(variable.to_owned())).unwrap().unwrap();
        assert_eq!(endpoint.key.as_deref(), expected, "{provider:?} at {url:?}");
        assert!(!format!("{endpoint:?}").contains("_KEY"));
    }
}

#[tokio::test]
async fn a_saved_key_and_headers_stay_behind_when_the_address_changes() {
    let model = Model::start([says("Hi")]);
    let mut settings = settings("deepseek", "deepseek.headers.X-Token = 'private'");
    assert_eq!(settings.endpoint_with(&|_| None).unwrap().unwrap().missing_key.unwrap(), "DEEPSEEK_API_KEY");
    settings.saved_keys.insert("deepseek".into(), "private".into());
    assert_eq!(settings.endpoint_with(&|_| Some(" ".into())).unwrap().unwrap().key.unwrap(), "private");

    settings.base_url = Some(model.base_url(Wire::Chat));
    Conversation::new().step(&Provider::new(settings.endpoint_with(&|_| None).unwrap().unwrap())).await.unwrap();
    assert!(!format!("{:?}{:?}", model.requests(), model.probes()).contains("private"));
}

#[tokio::test]
async fn a_redirect_is_reported_and_not_followed() {
    let elsewhere = Model::start([]);
    let model = Model::start([fails(307, "").header("location", &elsewhere.origin())]);
    assert!(failure(&own(&model, Wire::Anthropic, "")).await.contains(&elsewhere.origin()));
    assert_eq!(elsewhere.connections(), 0);
}

#[tokio::test]
async fn an_error_that_repeats_the_key_is_shown_without_it() {
    let model = Model::start([fails(401, json!({"error": {"message": format!("Incorrect API key: {KEY}\u{1b}[2J")}}))]);
    let text = failure(&own(&model, Wire::Chat, "")).await;
    assert!(text.contains("Incorrect API key: ***") && !text.contains(KEY) && !text.contains('\u{1b}'), "{text}");
}

#[test]
fn a_mistake_in_the_choice_is_named() {
    for (provider, tables, expected) in [
        ("depseek", "", "deepseek"),
        ("azure", "", "--base-url"),
        ("own", "own.base_url = 'localhost:8080'", "localhost:8080"),
        ("own", "own.like = 'nobody'", "nobody"),
        ("groq", r#"groq.headers.X-Team = "a\nb""#, "X-Team"),
        ("groq", "groq.extra_body.stream = false", "stream"),
        ("groq", "groq.key_env = 'SPACED'", "SPACED"),
    ] {
        let error =
            settings(provider, tables).endpoint_with(&|name| (name == "SPACED").then(|| "a b".into())).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
    let misspelt = toml::from_str::<codelite_tui::config::providers::ProviderOverride>("baseurl = ''");
    assert!(misspelt.unwrap_err().to_string().contains("baseurl"));
}
