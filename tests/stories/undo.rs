//! Taking back what the assistant did, through the real binary. `--auto-approve` stands in for a sandbox, which a
//! machine may lack.
#![cfg(unix)]

use serde_json::json;

use crate::checkpoints::picture;
use crate::support::model::{Model, calls, runs, says};
use crate::support::project::{Project, assert_has, is_running, wait_until};
use crate::support::terminal::{DOWN, ENTER, ESC, Terminal};

const UNASKED: &[&str] = &["--auto-approve"];

fn undo(project: &Project) -> String {
    project.run(&["undo", "--yes"]).succeeded().stdout
}

#[track_caller]
fn finish_turn(project: &Project, screen: &mut Terminal, prompt: &str) {
    let ended = || if project.logs().is_empty() { 0 } else { project.logged("turn_ended").len() };
    let before = ended();
    screen.submit(prompt);
    wait_until("the turn ends", || ended() > before);
}

#[test]
fn edits_and_commands_are_undone_and_git_is_left_alone() {
    let project =
        Project::new().file(".gitignore", ".env\ndata/\n").file(".env", "A=1\n").file("data/rows.csv", "1,2\n");
    project.shell("echo old > main.py; echo run > tool; git init -q; git add .");
    let before = picture(&project.root);
    let model = Model::start([
        calls("write_file", json!({ "path": "docs/新.md", "content": "new" })),
        runs("rm -r data; echo B=2 >> .env; mv main.py app.py; ln -s app.py main.py; chmod +x tool"),
        says("Done."),
    ]);
    project.print(&model, "rearrange", UNASKED).succeeded();
    let logged = project.logged("call_ended")[1]["changes"].to_string();
    [".env", "app.py", "data/rows.csv", "main.py", "tool"].iter().for_each(|path| assert_has(&logged, path));

    let after = picture(&project.root);
    let unconfirmed = project.run(&["undo"]);
    assert_has(unconfirmed.stdout, "data/rows.csv");
    assert_eq!((unconfirmed.code, picture(&project.root)), (Some(2), after.clone()));
    undo(&project);
    assert_eq!(picture(&project.root), before);
    assert_has(undo(&project), "no file changes");
    project.run(&["undo", "--redo", "--yes"]).succeeded();
    assert_eq!(picture(&project.root), after);
}

#[test]
fn what_the_user_did_since_is_kept_and_what_is_lost_is_named() {
    let project = Project::new().file("a", "old").file("b", "old").file("node_modules/left/pad.js", "");
    let model = Model::start([runs("echo new | tee a b; rm -r node_modules"), says("Done.")]);
    project.print(&model, "change both", UNASKED).succeeded();
    project.write("b", "mine");
    project.write("c", "mine");
    let undone = project.run(&["undo", "--yes"]);
    assert_eq!(["a", "b", "c"].map(|name| project.read(name)), ["old", "mine", "mine"]);
    assert_has(&undone.stdout, "Kept b: changed since");
    assert_has(&undone.stdout, "Could not restore node_modules");
    assert_eq!(undone.code, Some(1));
}

#[test]
fn the_screen_shows_the_diff_lists_before_undoing_and_redoes() {
    let project = Project::new().file("first.txt", "old\n").file("second.txt", "old\n");
    let model = Model::start([runs("echo $((6 * 7))nd | tee *.txt > /dev/null"), says("Done."), says("I see.")]);
    let mut screen = project.open(&model, UNASKED);
    finish_turn(&project, &mut screen, "change both");
    screen.wait_for("second.txt");
    screen.submit("/diff").wait_for("Changes in this conversation").wait_for("42nd").press(ESC);
    screen.wait_until_gone("Changes in this conversation");

    screen.submit("/undo").wait_for("Untick").answer(ESC).wait_until_gone("Untick");
    assert_eq!(project.read("second.txt"), "42nd\n");
    screen.submit("/undo").wait_for("Untick").answer(" ").press(ENTER).wait_for("Kept first.txt");
    assert_eq!([project.read("first.txt"), project.read("second.txt")], ["42nd\n", "old\n"]);
    finish_turn(&project, &mut screen, "go on");
    assert_has(model.requests()[2].user_texts().join("\n"), "second.txt");

    screen.submit("/redo").wait_for("Untick").answer(ENTER);
    wait_until("the file is redone", || project.read("second.txt") == "42nd\n");
}

#[test]
fn rewind_takes_back_files_the_conversation_or_both() {
    for (way, expected, forgotten) in [(0, "1\n", true), (1, "1\n2\n3\n", true), (2, "1\n", false)] {
        let project = Project::new();
        let model =
            Model::start((1..=3).flat_map(|n| [runs(format!("echo {n} >> count")), says(format!("Wrote {n}."))]));
        let mut screen = project.open(&model, UNASKED);
        ["one", "two", "three"].iter().for_each(|prompt| finish_turn(&project, &mut screen, prompt));
        screen.submit("/rewind").wait_for("just before this message").answer(DOWN).press(ENTER);
        screen.wait_for("Files only").answer(&DOWN.repeat(way)).press(ENTER);
        if way != 1 {
            screen.wait_for("Untick").answer(ENTER).wait_for("Restored: count");
        }
        if forgotten {
            screen.wait_until_gone("Wrote 3.");
        }
        assert_eq!(project.read("count"), expected);
        assert_eq!(project.logged("rewound").len(), usize::from(forgotten));
    }
}

#[test]
fn a_job_from_after_the_rewind_point_keeps_its_row() {
    let project = Project::new();
    let job = calls("run_command", serde_json::json!({ "command": "sleep 593.1", "background": true }));
    let model = Model::start([job, says("It is up.")]);
    let mut screen = project.open(&model, UNASKED);
    finish_turn(&project, &mut screen, "serve");
    screen.submit("/rewind").wait_for("just before this message").answer(ENTER);
    screen.wait_for("Files only").answer(DOWN).press(ENTER).wait_until_gone("It is up.");
    screen.wait_for("job 1 sleep 593.1");
}

#[test]
fn a_command_that_was_running_when_we_were_killed_is_undone() {
    let project = Project::new().file("changed", "old").file("gone", "old");
    let before = picture(&project.root);
    let model = Model::start([runs("echo new > changed; mv gone made; sleep 581.7")]);
    let mut running = project.command_with(&model, &["--auto-approve", "-p", "go"]).spawn().unwrap();
    wait_until("the command has done its work", || project.exists("made"));
    wait_until("we have outlived that work", || {
        let worked = project.path("").metadata().unwrap().modified().unwrap();
        let leases = project.stored_files().into_iter().filter(|file| file.extension() == Some("lease".as_ref()));
        leases.into_iter().any(|lease| lease.metadata().unwrap().modified().unwrap() > worked)
    });
    running.kill().unwrap();
    running.wait().unwrap();
    wait_until("the command dies with us", || !is_running("sleep 581.7"));
    undo(&project);
    assert_eq!(picture(&project.root), before);
}

#[test]
fn an_undo_that_is_killed_carries_on_and_can_still_be_redone() {
    let project = Project::new();
    project.shell("mkdir many; for n in $(seq 1000 2500); do echo $n > many/$n; done");
    let before = picture(&project.root);
    project.print(&Model::start([runs("rm -r many; echo file > many"), says("Done.")]), "go", UNASKED).succeeded();
    let after = picture(&project.root);
    let mut undoing = project.command(&["undo", "--yes"]).stdout(std::process::Stdio::null()).spawn().unwrap();
    wait_until("the undo is under way", || project.exists("many/1000"));
    undoing.kill().unwrap();
    undoing.wait().unwrap();
    undo(&project);
    assert_eq!(picture(&project.root), before);
    project.run(&["undo", "--redo", "--yes"]).succeeded();
    assert_eq!(picture(&project.root), after);
}

#[test]
fn a_file_saved_while_a_job_ran_is_listed_and_kept() {
    let project = Project::new().file("notes", "old");
    let job = calls("run_command", json!({ "command": "touch started; sleep 600", "background": true }));
    let model = Model::start([job, runs("echo new > made"), says("It runs.")]);
    let mut screen = project.open(&model, UNASKED);
    finish_turn(&project, &mut screen, "start it");
    project.write("notes", "mine");
    screen.submit("/undo").wait_for("while a background job ran").answer(ENTER).wait_for("Kept notes");
    assert_eq!((project.read("notes").as_str(), project.exists("made")), ("mine", false));
}

#[test]
fn without_a_checkpoint_commands_ask() {
    let project = Project::new().file("file", "old");
    let model = Model::start([runs("cat file"), says("Read."), runs("echo new > file"), says("Refused.")]);
    project.print(&model, "read", &[]).succeeded();
    assert_has(model.requests()[1].last_result(), "old");
    let store = project.logs()[0].parent().unwrap().with_file_name("checkpoints");
    let _ = std::fs::remove_dir_all(&store);
    std::fs::write(&store, "in the way").unwrap();
    project.print(&model, "write", &[]).succeeded();
    assert_eq!(project.read("file"), "old");
    assert_eq!(project.logged("call_ended")[0]["state"], "refused");
}

#[test]
fn real_changes_come_before_ignored_output_and_the_model_hears_of_a_redo_as_one() {
    let project = Project::new().file(".gitignore", "a-report/\n").file("z.txt", "old\n");
    let model =
        Model::start([runs("mkdir a-report; touch a-report/{1..9}; echo new > z.txt"), says("Done."), says("I see.")]);
    let mut screen = project.open(&model, UNASKED);
    finish_turn(&project, &mut screen, "measure it");
    assert_eq!(project.logged("call_ended")[0]["changes"][0]["path"], "z.txt");
    screen.submit("/undo").wait_for("Untick").wait_for("│ › measure it").answer(ENTER).wait_for("Restored:");
    screen.submit("/redo").wait_for("change again").answer(ENTER).wait_for("Redone:");
    finish_turn(&project, &mut screen, "and now?");
    assert_has(model.requests()[2].user_texts().concat(), "took back their undo");
}
