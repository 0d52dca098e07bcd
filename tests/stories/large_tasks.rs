//! Plans, delegates, jobs, attachments and the project's check.

use serde_json::json;

use crate::support::model::{Model, Scripted, calls, fails, runs, says};
use crate::support::project::{Project, assert_has, is_running, wait_until};
use crate::support::terminal::{ENTER, ESC};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";

fn write(path: &str) -> Scripted {
    calls("write_file", json!({ "path": path, "content": "x\n" }))
}

fn delegate(task: &str) -> Scripted {
    calls("delegate", json!({ "task": task }))
}

fn job(action: &str) -> Scripted {
    calls("job", json!({ "id": 1, "action": action }))
}

#[test]
fn a_plan_only_reads_until_one_key_accepts_it_and_then_runs_past_the_round_limit() {
    let plan = calls("update_plan", json!({ "steps": [{ "text": "Write the three files", "status": "pending" }] }));
    let model = Model::start([
        write("early").and(plan),
        says("My plan."),
        write("a"),
        write("b"),
        write("c"),
        says("Finished."),
    ]);
    let project = Project::new();
    let mut terminal = project.open(&model, &["--mode", "plan", "--max-iterations", "2"]);
    terminal
        .submit("plan it")
        .wait_for("Write the three files")
        .wait_for("Enter accepts the plan")
        .press(ENTER)
        .wait_for("Finished.")
        .quit();
    assert_eq!(project.shell("ls"), "a\nb\nc\n");
    assert!(model.requests().windows(2).all(|pair| pair[1].extends(&pair[0])));
    project.open(&model, &["-c"]).wait_for("Write the three files");
}

#[test]
fn delegates_work_at_once_behind_the_same_gate_and_cannot_delegate() {
    let both_asked = std::sync::Barrier::new(2);
    let model = Model::answering(move |request| match (request.user_texts()[0].as_str(), request.results().len()) {
        ("go", 0) => delegate("left").and(delegate("right")),
        ("go", _) => says("Both reported."),
        (task, 0) => {
            both_asked.wait();
            write(task).and(runs("rm keep")).and(delegate("deeper"))
        }
        (task, _) => says(format!("{task}: {}", request.results()[1..].join(" | "))),
    });
    let project = Project::new().file("keep", "");
    project.print(&model, "go", &[]).succeeded();
    assert_eq!(project.shell("ls"), "keep\nleft\nright\n");
    let reports = model.requests().pop().unwrap().results();
    assert!(
        reports.len() == 2
            && reports[0].starts_with("left: Not run: it needs approval")
            && reports[1].contains("no tool delegate"),
        "{reports:?}"
    );
    assert_eq!(project.logged("call_started").iter().filter(|call| call["parent"].is_u64()).count(), 6);
    project.run(&["undo", "--yes"]).succeeded();
    assert_eq!(project.shell("ls"), "keep\n");
}

#[test]
fn esc_stops_delegates_and_their_commands() {
    let model = Model::start([delegate("wait"), runs("echo $((5 * 111)); sleep 831.1"), says("Back.")]);
    let project = Project::new();
    let mut terminal = project.open(&model, &["--auto-approve"]);
    terminal.submit("go").wait_for("555").press(ESC).wait_for("interrupted").submit("and now?").wait_for("Back.");
    wait_until("the command is gone", || !is_running("sleep 831.1"));
    assert_has(model.requests()[2].last_result(), "interrupted");
}

#[test]
fn a_delegates_retry_shows_a_countdown_and_yields_to_esc() {
    let model = Model::start([delegate("look"), fails(429, "slow down").header("retry-after", "100")]);
    let project = Project::new();
    project.open(&model, &[]).submit("go").wait_for("Retry 1 in").press(ESC).wait_for("interrupted");
    assert_eq!(model.request_count(), 2);
}

#[test]
fn a_job_gives_its_new_output_and_can_be_waited_for_or_stopped() {
    let start = |command: &str| calls("run_command", json!({ "command": command, "background": true }));
    let stop_second = calls("job", json!({ "id": 2, "action": "stop" }));
    let first = start("echo one; touch ready; until [ -e go ]; do sleep 0.02; done; echo two; exit 4");
    let ready = runs("until [ -e ready ]; do sleep 0.02; done; sleep 0.1");
    let model = Model::start([
        first,
        ready.and(job("read")),
        runs("touch go").and(job("wait")),
        start("sleep 841.1").and(stop_second),
        says("Done."),
    ]);
    Project::new().print(&model, "go", &["--auto-approve"]).succeeded();
    let results = model.requests().pop().unwrap().results();
    assert_has(&results[0], "as job 1");
    assert_has(results[..3].concat(), "one\n[still running]");
    assert_eq!([&results[4], &results[6]], ["two\n[exit 4]", "(no output)\n[stopped]"]);
}

#[test]
fn ctrl_b_turns_the_running_command_into_a_job() {
    let model = Model::start([
        runs("echo $((5 * 111)); until [ -e go ]; do sleep 0.02; done; echo $((6 * 111))"),
        says("Moving on."),
    ]);
    let project = Project::new();
    let mut terminal = project.open(&model, &["--auto-approve"]);
    terminal.submit("go").wait_for("555").press("\x02").wait_for("Moving on.").wait_for("jobs 1");
    project.write("go", "");
    terminal.wait_for("666").wait_until_gone("jobs 1");
}

#[test]
fn mentioned_files_are_attached_and_count_as_read_but_secrets_still_ask() {
    let project =
        Project::new().file("说明 文档.md", "正文").file("a.py", "x = 1\n").file(".env", "TOKEN=hunter2hunter2");
    let model =
        Model::start([calls("edit_file", json!({ "path": "a.py", "old_text": "1", "new_text": "2" })), says("Done.")]);
    let printed = project.print(&model, "看看@a.py和 @\"说明 文档.md\", @.env, me@a.py and @nobody", &[]).succeeded();
    let sent = model.requests()[0].user_texts().concat();
    assert!(
        sent.ends_with("<file path=\"a.py\">\nx = 1\n\n</file>\n\n<file path=\"说明 文档.md\">\n正文\n</file>"),
        "{sent}"
    );
    assert_has(printed.stderr, ".env was not attached");
    assert_eq!(project.read("a.py"), "x = 2\n");
}

#[test]
fn images_reach_a_model_that_takes_them_and_others_get_a_message() {
    let project = Project::new().file("shot.png", PNG).file("../my shot.png", PNG);
    let replies = || [calls("read_file", json!({ "path": "shot.png" })), says("Seen.")];
    let prompt = format!("@shot.png and '{}'", project.scratch.join("my shot.png").display());
    let model = Model::start(replies());
    project.print(&model, &prompt, &[]).succeeded();
    assert_eq!(model.requests()[1].images().len(), 3);

    let model = Model::start(replies());
    let project = project.config(&format!("[providers.blind]\nbase_url = '{}/v1'\nimages = false", model.origin()));
    let printed = project.print(&model, &prompt, &["--provider", "blind"]).succeeded();
    assert_has(printed.stderr, "does not take images");
    assert_has(model.requests()[1].last_result(), "does not take images");
    assert_eq!(model.requests()[1].images().len(), 0);
}

#[test]
fn the_projects_check_runs_after_edits_and_its_failure_goes_to_the_model() {
    let project = Project::new().config("check_command = 'ls a b'");
    let model = Model::start([write("a"), write("b"), says("Done.")]);
    project.print(&model, "go", &[]).succeeded();
    let told = model.requests()[2].user_texts();
    assert_eq!(told.len(), 2);
    assert_has(&told[1], "The project's check `ls a b` fails");
}
