//! A change of model in the middle of a conversation, and reasoning that has to survive it.

use serde_json::{Value, json};

use crate::support::model::{Model, Seen, Wire, calls, runs, says};
use crate::support::project::{Project, assert_has};
use crate::support::terminal::{ENTER, Terminal};

fn reasoning_sent(request: &Seen) -> Vec<Value> {
    let replies = request.messages().iter().filter(|message| message["role"] == "assistant");
    replies.map(|message| message["reasoning_content"].clone()).collect()
}

#[test]
fn the_conversation_goes_on_at_another_provider_and_the_status_bar_follows() {
    let first = Model::start([
        runs("echo one").thinking("Private musing.").usage(0, 0, 0),
        says("From the first.").usage(2000, 1500, 1000),
        says("Back again."),
    ]);
    let second = Model::start([says("From the second.")]);
    let project = Project::new().env("FIRST_KEY", "sk-first-0123456789").config(&format!(
        "provider = 'first'
        [providers.first]
        like = 'deepseek'
        base_url = '{}'
        key_env = 'FIRST_KEY'
        model = 'scripted'
        context_window = 10000
        prices = {{ input = 100.0, cached = 20.0, output = 200.0, currency = '¥' }}
        [providers.second]
        wire = 'anthropic'
        base_url = '{}'",
        first.base_url(Wire::Chat),
        second.base_url(Wire::Anthropic),
    ));
    let mut terminal = Terminal::start(&project.command(&[]), 120, 36);
    terminal.submit("one").wait_for("From the first.").wait_for("context 30%").wait_for("cached 75%").wait_for("¥0.28");
    terminal
        .submit("/model second other-model")
        .wait_for("Now using other-model")
        .submit("two")
        .wait_for("From the second.");
    let carried = &second.requests()[0];
    assert_eq!((carried.results(), &carried.body["model"]), (vec!["one\n[exit 0]".to_owned()], &json!("other-model")));
    assert!(!format!("{carried:?}").contains("sk-first") && !carried.body.to_string().contains("Private musing."));

    terminal
        .submit("/model first")
        .wait_for("Now using scripted")
        .submit("/model")
        .wait_for("Choose a model")
        .press(ENTER);
    terminal.wait_until_gone("Choose a model").submit("three").wait_for("Back again.");
    assert_eq!(reasoning_sent(&first.requests()[2]), [json!("Private musing."), json!(""), json!("")]);
}

#[test]
fn reasoning_returns_after_a_resume_and_signed_thinking_is_dropped_after_a_compaction() {
    for wire in Wire::ALL {
        let look = |thought: &str| calls("list_dir", json!({ "path": "." })).thinking(thought);
        let model = Model::start([
            look("Early thought."),
            says("One."),
            says("Two."),
            look("Late thought."),
            says("Three."),
            says("Four."),
        ]);
        let project = Project::new().wire(wire);
        project.print(&model, "one", &[]).succeeded();
        project.print(&model, "two", &["-c"]).succeeded();
        let requests = model.requests();
        assert!(requests[2].extends(&requests[1]), "{wire:?}");
        assert_has(requests[2].body.to_string(), "Early thought.");

        for prompt in ["three", "/compact", "four"] {
            project.print(&model, prompt, &["-c"]).succeeded();
        }
        let after = model.requests().pop().unwrap().body.to_string();
        assert_eq!(after.contains("Late thought."), wire != Wire::Anthropic, "{wire:?}: {after}");
    }
}
