//! Opt-in, against the server that `real_servers` describes.

use super::*;

fn ollama(base_url: &str, provider: Option<&str>, context_window: Option<u64>) -> Provider {
    let (provider, base_url, model) = (provider.map(Into::into), Some(base_url.into()), Some("smollm2".into()));
    connect(&ModelSettings { provider, base_url, model, context_window, ..settings("", "ollama.max_output = 4") })
}

#[tokio::test]
#[ignore = "needs a real Ollama"]
async fn a_long_prompt_is_read_whole_or_refused_and_never_cut() {
    let long = || {
        let mut conversation = Conversation { estimate: 2_500, ..Conversation::new() };
        conversation.say(&"word ".repeat(2_500));
        conversation
    };
    // The model's own window is 2,048.
    let reply = long().step(&ollama("http://127.0.0.1:11434", Some("ollama"), None)).await.unwrap();
    println!("Ollama read {:?}", reply.usage);
    assert!(reply.usage.unwrap().input > 2_500);
    for provider in
        [ollama("http://127.0.0.1:11434", Some("ollama"), Some(2_048)), ollama("http://127.0.0.1:11434/v1", None, None)]
    {
        let outcome = long().step(&provider).await;
        println!("With a window of {:?}: {outcome:?}", provider.window());
        assert!(matches!(outcome, Err(ProviderError::Overflow(_))));
    }
}
