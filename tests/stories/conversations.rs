//! Conversations that survive: compaction, resuming, crashes and the stored format.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::model::{self, Model, Scripted, Seen, calls, fails, runs, says};
use crate::support::project::{Project, assert_has, wait_until};
use crate::support::terminal::ENTER;

const FORMAT_1: &str = include_str!("../fixtures/conversation-1.jsonl");

fn last(model: &Model) -> Seen {
    model.requests().pop().unwrap()
}

/// Works for `rounds` rounds with long remarks in Chinese, and answers a request for a summary with `summary`.
fn long_worker(rounds: usize, summary: Scripted) -> Model {
    let round = std::sync::atomic::AtomicUsize::new(0);
    Model::answering(move |request| {
        if request.tools().is_empty() {
            return summary.clone();
        }
        match round.fetch_add(1, std::sync::atomic::Ordering::Relaxed) {
            0 => says("Noted."),
            1 => calls("update_plan", json!({ "steps": [{ "text": "Port the parser", "status": "active" }] }))
                .and(calls("write_file", json!({ "path": "parser.py", "content": "" })))
                .and(calls("run_command", json!({ "command": "sleep 571.3", "background": true }))),
            n if n < rounds => says("这一步需要仔细分析。".repeat(40)).and(runs(format!("echo step {n}"))),
            _ => says("Finished."),
        }
    })
}

#[test]
fn in_one_long_turn_the_task_survives_a_summary_that_says_only_ok() {
    let (project, model) = (Project::new().file("AGENTS.md", "Indent with tabs."), long_worker(28, says("ok")));
    model.set_window(6000);
    project.print(&model, "Never touch vendor/.", &["--context-window", "6000"]).succeeded();
    project.print(&model, "把解析器迁移到 Python 3", &["-c", "--context-window", "6000"]).succeeded();
    assert!(project.logged("summary").len() >= 2 && model.refusals().is_empty(), "{:?}", model.refusals());
    for kept in ["Never touch vendor/.", "把解析器迁移到 Python 3", "Port the parser", "parser.py", "job 1: sleep"]
    {
        assert_has(last(&model).user_texts().concat(), kept);
    }
    assert_has(last(&model).system(), "Indent with tabs.");
    assert_eq!(last(&model).last_result(), "step 27\n[exit 0]");
    assert_eq!(project.logged("call_ended").len(), 30);
}

#[test]
fn a_file_whose_text_has_left_the_context_is_not_replaced_from_memory() {
    let notes = "a note worth keeping\n".repeat(40);
    let project = Project::new().file("notes.md", &notes).file("big.txt", "一行很长的中文内容\n".repeat(5_000));
    let read = |path| calls("read_file", json!({ "path": path }));
    let write = calls("write_file", json!({ "path": "notes.md", "content": "what I remember" }));
    let reads = ["notes.md", "big.txt", "big.txt", "big.txt", "big.txt"].map(read);
    let model = Model::start(reads.into_iter().chain([write, says("Done.")]));
    project.print(&model, "tidy the notes", &["--context-window", "12000"]).succeeded();
    assert_has(last(&model).last_result(), "not all of it is in your context");
    assert_eq!(project.read("notes.md"), notes);
}

#[test]
fn old_tool_output_goes_first_and_one_result_never_overflows() {
    let project = Project::new().file("big.txt", "一行很长的中文内容\n".repeat(50_000));
    let read = |offset: usize| calls("read_file", json!({ "path": "big.txt", "offset": offset }));
    let model = Model::start((1..8).map(read).chain([says("Done.")]));
    model.set_window(12_000);
    project.print(&model, "read it", &["--context-window", "12000"]).succeeded();
    assert!(model.refusals().is_empty() && project.logged("summary").is_empty());
    assert_has(&last(&model).results()[0], "Old output removed");
    assert_has(last(&model).last_result(), "Use offset=");
}

#[test]
fn an_overflow_error_compacts_and_the_work_goes_on() {
    let model = long_worker(22, says("ok"));
    model.set_unlisted_window(5000);
    let project = Project::new();
    project.print(&model, "hello", &[]).succeeded();
    assert_eq!(project.print(&model, "port it", &["-c"]).succeeded().stdout, "Finished.\n");
    assert_has(last(&model).user_texts().concat(), "port it");
    assert_eq!(model.refusals().len(), 1, "one refusal teaches it the window");
}

#[test]
fn a_request_too_large_for_the_window_is_refused_and_the_next_one_works() {
    let (project, model) = (Project::new(), Model::answering(|_| says("Fine.")));
    model.set_window(4000);
    let printed = project.print(&model, &"word ".repeat(8000), &["--context-window", "4000"]);
    assert_eq!(printed.code, Some(1));
    assert_has(printed.stderr, "window has 4000");
    assert_eq!(model.refusals().len(), 1);
    assert_eq!(project.print(&model, "short", &["-c", "--context-window", "4000"]).succeeded().stdout, "Fine.\n");
}

#[test]
fn a_resumed_conversation_is_measured_against_the_window_that_the_server_states() {
    let (project, model) = (Project::new(), Model::answering(|_| says("word ".repeat(30_000))));
    model.set_window(200_000);
    project.print(&model, "one", &[]).succeeded();
    project.print(&model, "two", &["-c"]).succeeded();
    assert_eq!((model.request_count(), project.logged("summary").len()), (2, 0));
}

#[test]
fn a_failed_summary_loses_nothing() {
    let (project, model) = (Project::new(), long_worker(14, fails(400, "no summaries today")));
    project.print(&model, "hello", &[]).succeeded();
    let printed = project.print(&model, "port it", &["-c", "--context-window", "6000"]).succeeded();
    assert_has(printed.stderr, "no summaries today");
    assert_eq!(last(&model).results().len(), 15);
}

#[test]
fn compact_runs_by_hand_with_a_focus_and_context_shows_what_is_left() {
    let (project, model) =
        (Project::new(), Model::start([says("First answer."), says("Second answer."), says("Third answer.")]));
    let mut terminal = project.open(&model, &[]);
    terminal.submit("one").wait_for("First answer.").submit("two").wait_for("Second answer.");
    terminal.submit("/compact the parser").wait_for(model::SUMMARY).wait_for("First answer.");
    assert_has(last(&model).user_texts().concat(), "Focus on: the parser");
    terminal.submit("three").wait_for("Third answer.").submit("/context").wait_for("Tool definitions");
    assert_eq!(last(&model).assistant_texts(), ["Second answer."]);
}

#[test]
fn after_a_kill_and_a_torn_line_it_resumes_with_all_that_had_finished() {
    let project = Project::new();
    let model = Model::start([runs("echo finished").and(runs("echo once >> count; sleep 851")), says("Resumed.")]);
    let mut child = project.command_with(&model, &["--auto-approve", "-p", "work"]).spawn().unwrap();
    wait_until("the second command runs", || project.exists("count"));
    child.kill().and_then(|()| child.wait()).unwrap();
    let log = project.logs().remove(0);
    project.write(&log, project.read(&log) + r#"{"type":"reply","text":"to"#);
    project.print(&model, "go on", &["-c"]).succeeded();
    assert_eq!(last(&model).results()[0], "finished\n[exit 0]");
    assert_has(last(&model).last_result(), "may or may not have taken effect");
    assert_eq!((project.read("count"), model.refusals().len()), ("once\n".to_owned(), 0));
    assert!(project.read(&log).lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()));
    assert_eq!(log.metadata().unwrap().permissions().mode() & 0o077, 0);
}

#[test]
fn when_the_log_cannot_grow_the_work_stops_and_resumes_later() {
    use std::os::unix::process::CommandExt;
    let (project, model) = (
        Project::new(),
        Model::start([runs("echo small"), says("long ".repeat(2000)).and(runs("touch ran")), says("Resumed.")]),
    );
    let mut command = project.command_with(&model, &["--auto-approve", "-p", "work"]);
    // A limit on file size fails a write half-way, just as a full disk does.
    let limit = || unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 6000, rlim_max: 6000 });
        Ok(())
    };
    let output = unsafe { command.pre_exec(limit) }.output().unwrap();
    assert_has(String::from_utf8_lossy(&output.stderr), "The conversation cannot be saved");
    assert!(output.status.code() == Some(1) && !project.exists("ran"));
    project.print(&model, "go on", &["-c"]).succeeded();
    assert_eq!(last(&model).results(), ["small\n[exit 0]"]);
}

#[test]
fn a_second_instance_goes_on_in_a_copy() {
    let (project, model) = (Project::new(), Model::start([says("One."), says("Two."), says("Three.")]));
    let mut terminal = project.open(&model, &[]);
    terminal.submit("first").wait_for("One.");
    wait_until("the turn is saved", || project.logged("turn_ended").len() == 1);
    assert_has(project.print(&model, "elsewhere", &["-c"]).succeeded().stderr, "open in another window");
    assert_eq!(last(&model).user_texts(), ["first", "elsewhere"]);
    terminal.submit("here").wait_for("Three.");
    assert_eq!((last(&model).user_texts(), project.logs().len()), (vec!["first".to_owned(), "here".to_owned()], 2));
}

#[test]
fn conversations_are_started_listed_picked_forked_and_exported() {
    let (project, model) = (
        Project::new(),
        Model::start([runs("echo '```'"), says("About apples."), says("About pears."), says("More.")]),
    );
    let mut terminal = project.open(&model, &[]);
    terminal.submit("apples").wait_for("About apples.").submit("/new").wait_until_gone("About apples.");
    terminal.submit("pears").wait_for("About pears.").quit();
    let listed = project.run(&["sessions"]).succeeded().stdout;
    assert_eq!(listed.lines().map(|line| line.rsplit("  ").next().unwrap()).collect::<Vec<_>>(), ["pears", "apples"]);

    let mut terminal = project.open(&model, &["--resume"]);
    terminal.wait_for("Resume a conversation").paste("appl").press(ENTER).wait_for("About apples.");
    terminal
        .submit("/fork")
        .wait_for("This is now a copy")
        .submit("go on")
        .wait_for("More.")
        .submit("/export out.md")
        .wait_for("Exported");
    terminal.submit("/export out.md").wait_for("cannot create out.md");
    assert_eq!((last(&model).user_texts(), project.logs().len()), (vec!["apples".to_owned(), "go on".to_owned()], 3));
    assert_has(project.read("out.md"), "## User\n\napples\n\n### run_command\n\n````text\necho '```'\n````");
}

#[test]
fn a_conversation_in_the_first_format_opens_whole_and_a_newer_one_is_left_alone() {
    let (project, model) = (Project::new(), Model::answering(|_| says("Fine.")));
    project.print(&model, "make the folder", &[]).succeeded();
    let log = project.logs().remove(0);
    project.write(&log, FORMAT_1);
    project.print(&model, "/export out.md", &["-c"]).succeeded();
    assert!(!project.read("out.md").contains("damaged") && !project.read("out.md").contains("taken back"));
    project.print(&model, "go on", &["-c"]).succeeded();
    assert_eq!(last(&model).assistant_texts().concat(), "Fixing it.The tests need rich.");
    assert_eq!((last(&model).results().len(), last(&model).images().len(), model.refusals().len()), (4, 1, 0));
    assert_has(last(&model).user_texts().concat(), "The total was wrong.");
    assert!(project.read(&log).starts_with(FORMAT_1));

    let newer = FORMAT_1.replace(r#""codelite_conversation":1"#, r#""codelite_conversation":999"#);
    project.write(&log, &newer);
    assert_has(project.print(&model, "go on", &["-c"]).stderr, "newer codelite-tui");
    assert_eq!(project.read(&log), newer);
}
