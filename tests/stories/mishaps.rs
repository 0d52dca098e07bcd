//! Everyday accidents and changes of mind, around the loop and the set-up.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::model::{self, Model, Wire, calls, runs, says};
use crate::support::project::{Project, assert_has, wait_until};
use crate::support::terminal::{DOWN, ENTER, ESC, SHIFT_TAB, Terminal};
use crate::web_pages::redirect;

#[test]
fn only_a_mention_that_the_user_typed_attaches_a_file_from_outside() {
    let project = Project::new().file(".claude/commands/review.md", "Review @~/diary.txt $ARGUMENTS");
    project.write(project.home.join("diary.txt"), "dear diary");
    let model = Model::answering(|_| says("Done."));
    let is_sent = |typed: &str, piped: &str| {
        let mut child = project.command_with(&model, &["-p", typed]).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(piped.as_bytes()).unwrap();
        assert!(child.wait_with_output().unwrap().status.success());
        model.requests().pop().unwrap().body.to_string().contains("dear diary")
    };
    assert!(!is_sent("/review", ""));
    assert!(!is_sent("/review", "+ see @~/diary.txt now"));
    assert!(!is_sent("review this", "+ see @~/diary.txt now"));
    assert!(is_sent("read @~/diary.txt", "the diff"));
}

#[test]
fn the_model_hears_of_an_interrupt() {
    let (project, model) = (Project::new(), Model::start([says("Starting").stalls(), says("Understood.")]));
    let mut terminal = project.open(&model, &[]);
    terminal.submit("rewrite it all").wait_for("Starting").press(ESC).wait_for("nterrupted");
    terminal.submit("just explain it").wait_for("Understood.");
    assert_has(model.requests()[1].user_texts().concat(), "The user interrupted you");
}

#[test]
fn a_message_after_a_waiting_new_goes_to_the_new_conversation() {
    let project = Project::new();
    let model = Model::start([runs("until [ -e go ]; do sleep 0.02; done"), says("First done."), says("Second done.")]);
    let mut terminal = project.open(&model, &["--auto-approve"]);
    terminal.submit("first").wait_for("until").submit("/new").wait_for("It will run").submit("second");
    terminal.wait_for("» second");
    project.write("go", "");
    terminal.wait_for("Second done.");
    assert_eq!(model.requests()[2].user_texts(), ["second"]);
}

#[test]
fn an_interrupt_closes_a_question_that_a_running_call_has_asked() {
    let (site, other) = (Model::start([]), Model::start([]));
    site.set_page("/away", redirect(&other.origin()));
    let model = Model::start([runs("until [ -e go ]; do sleep 0.02; done")
        .and(calls("web_fetch", json!({ "url": format!("{}/away", site.origin()) })))]);
    let host = site.origin().replace("http://", "");
    let project = Project::new().config(&format!("[permissions]\nallow = ['fetch:{host}', 'sleep']"));
    let mut terminal = project.open(&model, &[]);
    terminal.submit("read it").wait_for("until").send("a draft").wait_for("a draft");
    project.write("go", "");
    terminal.wait_for("Approve?").press(ESC).wait_for("nterrupted").wait_until_gone("Approve?");
    assert_eq!(other.connections(), 0);
}

#[test]
fn a_resumed_conversation_hears_of_the_new_branch_and_keeps_its_prefix() {
    let (project, model) = (Project::new(), Model::answering(|_| says("Done.")));
    project.shell("git init -q -b main");
    project.print(&model, "one", &[]).succeeded();
    project.shell("git checkout -q -b release");
    project.print(&model, "two", &["-c"]).succeeded();
    project.print(&model, "three", &["-c"]).succeeded();
    let requests = model.requests();
    assert!(requests[1].extends(&requests[0]));
    assert_eq!(requests[2].user_texts().concat().matches("Git branch: release").count(), 1);
}

#[test]
fn undoing_what_the_user_has_already_taken_back_asks_nothing() {
    let project = Project::new();
    let write = |path: &str| calls("write_file", json!({ "path": path, "content": "x" }));
    let model = Model::start([write("a"), says("One."), write("b"), says("Two."), write("c"), says("Three.")]);
    let mut terminal = project.open(&model, &[]);
    terminal.submit("1").wait_for("One.").submit("2").wait_for("Two.").submit("3").wait_for("Three.");
    project.shell("rm b c");
    terminal.submit("/undo").wait_for("already in that state").quit();
    assert_has(project.run(&["undo"]).succeeded().stdout, "already in that state");
    assert_has(project.run(&["undo", "--yes"]).succeeded().stdout, "Restored: a");
}

#[test]
fn the_set_up_keeps_a_configured_gateway_and_a_mistyped_address() {
    let model = Model::start([says("Through the gateway.")]);
    let url = model.base_url(Wire::Chat);
    let project = Project::new().without_env("CODELITE_API_KEY").config(&format!(
        "provider = 'mine'\nbase_url = '{url}'\n[providers.mine]\nbase_url = '{url}/around'\nkey_env = ['MINE_KEY']"
    ));
    let mut terminal = Terminal::start(&project.command(&[]), 100, 30);
    terminal.wait_for("Choose a provider").paste("Another server").press(ENTER);
    terminal.wait_for("Server address").paste("htp:/typo").press(ENTER).wait_for("is not a base URL");
    terminal
        .wait_for("Server address")
        .wait_for("› htp:/typo")
        .send("\x15")
        .paste(&format!("{url}/nothing"))
        .press(ENTER);
    terminal.wait_for("API key").press(ENTER).wait_for("The check failed").paste("address").press(ENTER);
    terminal.wait_for("Server address").wait_for("/nothing").press(ESC);
    terminal.wait_for("Choose a provider").paste("mine").press(ENTER);
    terminal.wait_for("API key").paste("sk-entered-7c1e9b2d").press(ENTER).wait_for("Choose a model");
    terminal.wait_for(model::NAME).press(ENTER).wait_until_gone("Choose a model");
    terminal.submit("hi").wait_for("Through the gateway.");
    assert!(
        model
            .probes()
            .iter()
            .all(|probe| !probe.path.contains("around") || !probe.headers.contains_key("authorization"))
    );
    assert_has(project.read(project.store.join("config.toml")), &format!("base_url = \"{url}\""));
}

#[test]
fn a_set_up_that_cannot_be_saved_still_gives_a_model() {
    let (project, model) = (Project::new(), Model::start([says("Hello there.")]));
    let mut terminal = Terminal::start(&project.command(&[]), 100, 30);
    terminal.wait_for("Choose a provider").press(ESC).wait_until_gone("Choose a provider");
    std::fs::create_dir(project.store.join("config.toml")).unwrap();
    terminal.submit("hi").wait_for("Choose a provider").paste("Another server").press(ENTER);
    terminal.wait_for("Server address").paste(&model.base_url(Wire::Chat)).press(ENTER);
    terminal.wait_for("Choose a model").wait_for(model::NAME).press(ENTER);
    wait_until("the model is asked", || model.request_count() == 1);
    terminal.wait_for("Hello there.");
}

#[test]
fn a_hook_sees_arguments_under_their_real_names() {
    let hook = r#"hooks = [{ event = "before_tool", command = "grep -q 'command...touch' && exit 2; exit 0" }]"#;
    let (project, model) =
        (Project::new().config(hook), Model::start([calls("run_command", json!({ "cmd": "touch a" })), says("Oh.")]));
    project.print(&model, "go", &["--auto-approve"]).succeeded();
    assert_has(model.requests()[1].last_result(), "A hook blocked it");
}

#[test]
fn an_accepted_plan_returns_to_the_mode_that_the_user_had_chosen() {
    let write = calls("write_file", json!({ "path": "a", "content": "x" }));
    let (project, model) = (Project::new(), Model::start([says("The plan."), write]));
    let mut terminal = project.open(&model, &[]);
    terminal.wait_for("· normal").send(SHIFT_TAB).wait_for("· ask");
    terminal.submit("/plan a change").wait_for("The plan.").wait_for("Enter").press(ENTER).wait_for("Approve?");
    assert!(!project.exists("a"));
}

#[test]
fn a_rewind_leaves_an_earlier_job_running_and_says_nothing_else() {
    let job = calls("run_command", json!({ "command": "sleep 824.1", "background": true }));
    let (project, model) = (Project::new(), Model::start([job, says("Started."), says("Second answer.")]));
    let mut terminal = project.open(&model, &["--auto-approve"]);
    terminal.submit("start it").wait_for("Started.").submit("more").wait_for("Second answer.");
    terminal.submit("/rewind").wait_for("Go back to just").press(ENTER).wait_for("Conversation only");
    terminal.press(DOWN).press(ENTER).wait_until_gone("Second answer.");
    assert_eq!(project.logged("call_ended").len(), 1);
}

#[test]
fn what_could_not_be_saved_is_saved_on_leaving_once_the_cause_is_gone() {
    let (project, model) = (Project::new(), Model::start([]));
    project.write(project.store.join("projects"), "in the way");
    let mut terminal = project.open(&model, &[]);
    terminal.submit("remember this").wait_for("cannot be saved").wait_for("failed");
    std::fs::remove_file(project.store.join("projects")).unwrap();
    terminal.quit();
    assert_eq!(project.logged("prompt")[0]["text"], "remember this");
}

#[test]
fn the_doctor_notices_a_store_that_cannot_be_written() {
    let project = Project::new().file("file", "");
    let store = project.path("file/store");
    assert_has(project.env("CODELITE_HOME", store).run(&["doctor"]).stdout, "✗ store and log");
}

#[test]
fn a_slash_command_works_as_the_first_message_on_the_command_line() {
    let (project, model) = (Project::new(), Model::start([says("Written.")]));
    project.open(&model, &["/init"]).wait_for("Written.");
    assert_has(model.requests()[0].user_texts().concat(), "AGENTS.md");
}

#[test]
fn moving_a_folder_with_a_repository_in_it_asks() {
    let project = Project::new().file("lib/f", "");
    project.shell("git init -q lib");
    let told = project.told(&[], [runs("mv lib lib2")]);
    assert_has(&told[0], "lib/.git");
    assert!(project.exists("lib/f"));
}

#[test]
fn a_rewritten_file_keeps_its_attributes_and_a_single_bom() {
    let project = Project::new().file("a.csv", "\u{feff}old\n");
    let has_attributes = xattr::set(project.path("a.csv"), "user.tag", b"kept").is_ok();
    let write = calls("write_file", json!({ "path": "a.csv", "content": "\u{feff}new\n" }));
    project.told(&[], [calls("read_file", json!({ "path": "a.csv" })), write]);
    assert_eq!(project.read("a.csv"), "\u{feff}new\n");
    assert!(!has_attributes || xattr::get(project.path("a.csv"), "user.tag").unwrap().unwrap() == b"kept");
}

#[test]
fn a_task_that_a_closed_pipe_cuts_short_is_not_reported_as_done() {
    let (project, model) = (Project::new(), Model::start([says("Hi")]));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = project.command_with(&model, &["-p", "go", "--json"]).stdout(writer).output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert_has(String::from_utf8_lossy(&output.stderr), "closed");
}

#[test]
fn under_nohup_a_hang_up_does_not_stop_the_task() {
    let (project, model) = (Project::new(), Model::start([runs("kill -HUP $PPID; sleep 0.1"), says("Still here.")]));
    let program = project.command_with(&model, &["-p", "go", "--sandbox", "off", "--auto-approve"]);
    let mut nohup = std::process::Command::new("nohup");
    nohup.arg(program.get_program()).args(program.get_args()).current_dir(&project.root).stdin(Stdio::null());
    nohup.envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))));
    assert_eq!(nohup.output().unwrap().stdout, b"Still here.\n");
}
