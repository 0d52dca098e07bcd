//! The user's own programs around calls and turns, through the real binary.
#![cfg(unix)]

use serde_json::{Value, json};

use crate::support::model::{Model, Scripted, calls, says};
use crate::support::project::{KEY, Project, assert_has};

fn hook(event: &str, command: &str) -> String {
    format!("[[hooks]]\nevent = \"{event}\"\ncommand = '''{command} '''")
}

fn writes() -> Scripted {
    calls("write_file", json!({ "path": "made.txt", "content": "new" }))
}

#[test]
fn hooks_get_each_event_as_json_and_no_model_key() {
    let record = |event| hook(event, "cat >> ~/events; env > ~/environment");
    let project = Project::new().config(&["before_tool", "after_tool", "turn_end"].map(record).join("\n"));
    project.print(&Model::start([writes(), says("Done.")]), "write", &[]).succeeded();
    let events = project.read(project.home.join("events"));
    let events: Vec<Value> = events.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        events.iter().map(|event| &event["event"]).collect::<Vec<_>>(),
        ["before_tool", "after_tool", "turn_end"]
    );
    assert_eq!((&events[0]["tool"], &events[0]["cwd"]), (&json!("write_file"), &json!(project.root)));
    assert_has(events[0].to_string(), "made.txt");
    assert!(!project.read(project.home.join("environment")).contains(KEY));
}

#[test]
fn a_hook_before_a_tool_can_block_it_with_a_reason() {
    let check = |command: &str, more: &str, blocked: Option<&str>, warning: &str| {
        let project = Project::new().config(&hook("before_tool", command)).config(more);
        let model = Model::start([writes(), says("Done.")]);
        assert_has(project.print(&model, "write", &[]).succeeded().stderr, warning);
        assert_eq!(project.exists("made.txt"), blocked.is_none(), "{command}");
        assert_has(model.requests()[1].last_result(), blocked.unwrap_or_default());
    };
    check("echo frozen today >&2; exit 2", "", Some("frozen today"), "");
    check(r#"echo '{"decision": "block", "reason": "ask Mei"}'"#, "tools = ['write_*']", Some("ask Mei"), "");
    check("sleep 600", "timeout_s = 1", Some("did not finish"), "stopped after 1 s");
    check("exit 2", "tools = ['run_command']", None, "");
    check("echo typo >&2; exit 1", "", None, "status 1. typo");
    check("sleep 600 & head -c 5000000 /dev/zero", "", None, "");
}

#[test]
fn hooks_after_a_tool_and_a_turn_send_the_model_back_to_work() {
    let project = Project::new()
        .config(&hook("after_tool", "echo badly formatted >&2; exit 2"))
        .config(&hook("turn_end", "test -e made.txt || { echo made.txt is missing >&2; exit 2; }"));
    let model = Model::start([says("Done."), writes(), says("Really done.")]);
    assert_has(project.print(&model, "write", &[]).succeeded().stdout, "Really done.");
    assert_has(model.requests()[1].user_texts().join("\n"), "made.txt is missing");
    assert_has(model.requests()[2].last_result(), "badly formatted");
}

#[test]
fn a_projects_hook_runs_only_once_trusted() {
    let project = Project::new().file(".codelite/config.toml", hook("turn_end", "touch hooked"));
    let model = Model::start([says("One."), says("Two.")]);
    project.print(&model, "hello", &[]).succeeded();
    assert!(!project.exists("hooked"));
    project.run(&["trust", "--yes"]).succeeded();
    project.print(&model, "hello", &[]).succeeded();
    assert!(project.exists("hooked"));
}
