//! MCP servers through the real binary.
#![cfg(unix)]

use serde_json::{Value, json};

use crate::checkpoints::picture;
use crate::mcp_servers::{MOCK, http_server, reference_server};
use crate::support::model::{Model, calls, runs, says};
use crate::support::project::{Project, assert_has, is_running, wait_until};
use crate::support::terminal::{ENTER, ESC};

fn mock(argument: &str) -> Value {
    json!({ "command": "bash", "args": [MOCK, argument] })
}

fn project_with(servers: Value) -> Project {
    Project::new().file(".mcp.json", format!("\u{feff}{:#}", json!({ "mcpServers": servers })).replace('\n', "\r\n"))
}

fn trusted(servers: Value) -> Project {
    let project = project_with(servers);
    project.run(&["trust", "--yes"]).succeeded();
    project
}

#[test]
fn a_projects_servers_start_only_once_trusted_and_their_tools_ask() {
    let web = json!({ "type": "http", "url": http_server(), "headers": { "Authorization": "Bearer ${TOKEN}" } });
    let project = project_with(json!({ "local": mock(""), "web": web })).env("TOKEN", "codelite-tui");
    let echoes =
        || calls("mcp__local__echo", json!({ "text": "one" })).and(calls("mcp__web__echo", json!({ "text": "two" })));
    let model = Model::start([says("Hello."), echoes(), says("Refused."), echoes(), says("Done.")]);
    project.print(&model, "hello", &[]).succeeded();
    assert!(model.requests()[0].tools().iter().all(|tool| !tool.starts_with("mcp__")));

    project.run(&["trust", "--yes"]).succeeded();
    project.print(&model, "echo", &[]).succeeded();
    assert!(project.logged("call_ended").iter().all(|call| call["state"] == "refused"));
    assert!(!model.requests()[1].body.to_string().contains("$ref"));
    project.print(&model, "echo", &["--auto-approve"]).succeeded();
    assert_eq!(model.requests()[4].results(), ["echo one", "two"]);
}

#[test]
fn servers_that_hang_or_die_are_shown_and_the_rest_carry_on() {
    let project =
        trusted(json!({ "crashes": mock("crash"), "dies": mock(""), "hangs": mock("hang"), "works": mock("") }));
    let model = Model::start([
        calls("mcp__dies__die", json!({})),
        calls("mcp__works__echo", json!({ "text": "hi" })),
        says("Over."),
    ]);
    let mut screen = project.open(&model, &["--auto-approve"]);
    screen.resize(120, 60).wait_for("crashes is unavailable");
    wait_until("two servers are ready", || {
        let report = screen.submit("/mcp").wait_for("Starting").text();
        screen.press(ESC).wait_until_gone("Starting");
        report.contains("no database") && report.matches("Ready").count() == 2
    });
    screen.submit("go").wait_for("Over.");
    let results = model.requests()[2].results();
    assert_has(&results[0], "gave no result");
    assert_eq!(results[1], "echo hi");
}

#[test]
fn a_server_does_not_outlive_a_kill() {
    let marker = format!("outlives-{}", std::process::id());
    // It strikes in its first moment, when the least is known about it.
    let server = json!({ "command": "bash", "args": ["-c", "kill -9 $PPID; sleep 600; :", marker] });
    let project = trusted(json!({ "absent": { "command": "no-such-program" }, "deaf": server }));
    assert_eq!(project.print(&Model::start([]), "hello", &[]).code, None);
    wait_until("the server is gone", || !is_running(&marker));
}

#[test]
fn a_plan_two_delegates_a_job_and_a_server_work_together_and_are_undone() {
    let (server, lookup, found) = match reference_server("everything") {
        Some(program) => (json!({ "command": program }), json!({ "message": "answer" }), "Echo: answer"),
        None => (mock(""), json!({ "text": "answer" }), "echo answer"),
    };
    let project = trusted(json!({ "tools": server })).file("README.md", "old\n");
    let before = picture(&project.root);
    let plan = |status| calls("update_plan", json!({ "steps": [{ "text": "Build both halves", "status": status }] }));
    let both_started = std::sync::Barrier::new(2);
    let model = Model::answering(move |seen| {
        let task = ["left", "right"].into_iter().find(|half| seen.user_texts()[0].contains(&format!("Build {half}")));
        match (task, seen.assistant_texts().len().max(seen.results().len())) {
            (Some(half), 0) => {
                both_started.wait();
                calls("write_file", json!({ "path": format!("src/{half}.py"), "content": half }))
            }
            (Some(half), 1) => runs(format!("echo {half} >> README.md")),
            (Some(half), _) => says(format!("The {half} half is built.")),
            (None, 0) => plan("active"),
            (None, 1) => calls("run_command", json!({ "command": "echo serving; sleep 600", "background": true })),
            (None, 2) => calls("delegate", json!({ "task": "Build left" }))
                .and(calls("delegate", json!({ "task": "Build right" }))),
            (None, 4) => calls("mcp__tools__echo", &lookup),
            (None, 5) => calls("job", json!({ "id": 1, "action": "stop" })),
            (None, 6) => plan("done"),
            (None, _) => says("All built."),
        }
    });
    let mut screen = project.open(&model, &["--auto-approve"]);
    wait_until("the server is ready", || {
        let report = screen.submit("/mcp").wait_until_gone("Tools ─").text();
        screen.press(ESC).wait_for("Tools ─");
        report.contains("Ready")
    });
    screen.submit("do the large task").wait_for("All built.");
    let results = model.requests().pop().unwrap().results().join("\n");
    ["left half is built", "right half is built", found].iter().for_each(|part| assert_has(&results, part));
    assert_eq!(project.read("README.md").lines().count(), 3);
    assert_eq!(project.read("src/right.py"), "right");

    wait_until("the turn ends", || !project.logged("turn_ended").is_empty());
    screen.submit("/undo").wait_for("Untick").answer(ENTER).wait_for("Restored:");
    assert_eq!(picture(&project.root), before);
}
