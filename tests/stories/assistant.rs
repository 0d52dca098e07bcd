//! What a person does on the first day, through the real screen and over every wire format.

use serde_json::json;

use crate::support::model::{self, Model, Scripted, Wire, calls, runs, says};
use crate::support::project::{Project, assert_has, is_running, wait_until};
use crate::support::terminal::{CTRL_C, ENTER, ESC, TAB, Terminal};

/// With the sandbox off, these stories go the same way on every machine.
const UNCONFINED: [&str; 2] = ["--sandbox", "off"];

fn on_every_wire<const N: usize>(replies: [Scripted; N], story: impl Fn(Project, &Model) + Sync) {
    std::thread::scope(|threads| {
        for wire in Wire::ALL {
            let (replies, story) = (replies.clone(), &story);
            threads.spawn(move || {
                let model = Model::start(replies);
                story(Project::new().wire(wire), &model);
                assert_eq!(model.refusals(), [""; 0], "{wire:?}");
            });
        }
    });
}

fn results(model: &Model) -> Vec<String> {
    model.requests().last().unwrap().results()
}

#[test]
fn it_lists_the_folder_writes_hello_and_runs_it() {
    let write = calls("write_file", json!({ "path": "hello.py", "content": "print('Hello', 6 * 7)\n" }));
    on_every_wire(
        [calls("list_dir", json!({ "path": "." })), write, runs("python3 hello.py"), says("It greets.")],
        |project, model| {
            let project = project.file("notes.md", "hi");
            project.shell("git init -qb trunk");
            let mut terminal = project.open(model, &UNCONFINED);
            terminal.submit("write hello.py and run it").wait_for("Approve?").answer("y");
            terminal.wait_for("It greets.").wait_for("Hello 42").quit();
            assert_eq!(project.read("hello.py"), "print('Hello', 6 * 7)\n");
            assert_eq!(results(model), [".git/\nnotes.md (2 B)", "Created hello.py (1 line).", "Hello 42\n[exit 0]"]);
            for fact in [project.root.to_str().unwrap(), std::env::consts::OS, "Git branch: trunk", "notes.md"] {
                assert_has(model.requests()[0].system(), fact);
            }
        },
    );
}

#[test]
fn it_shows_the_tree_then_reads_and_refactors_a_file() {
    let edit = json!({ "path": "src/area.py", "old_text": "def f(w, h):", "new_text": "def area(w, h):" });
    let look = calls("tree_view", json!({ "path": "." })).and(calls("read_file", json!({ "path": "src/area.py" })));
    on_every_wire([look, calls("edit_file", edit), says("Renamed.")], |project, model| {
        let project = project
            .file("src/area.py", "def f(w, h):\n    return w * h\n")
            .file(".gitignore", "dist\n")
            .file("dist/a.js", "");
        project
            .open(model, &[])
            .submit("rename f")
            .wait_for("Renamed.")
            .wait_for("def area(w, h):")
            .wait_for("1 file changed");
        assert_eq!(project.read("src/area.py"), "def area(w, h):\n    return w * h\n");
        assert_eq!(results(model)[0], "./\n  .gitignore\n  src/\n    area.py\n");
    });
}

#[test]
fn a_missing_module_gets_a_hint_and_an_approved_install_fixes_the_tests() {
    let test = || runs("python3 -B check.py");
    on_every_wire([test(), runs("pip install tinymod"), test(), says("Green.")], |project, model| {
        // A stand-in for pip, since tests have no network.
        project.write(project.home.join("bin/pip"), "#!/bin/sh\necho 'ok = True' > \"$2.py\"\n");
        project.shell("chmod +x ~/bin/pip");
        let path = format!("{}/bin:{}", project.home.display(), std::env::var("PATH").unwrap());
        let project = project.file("check.py", "import tinymod\nprint('1 passed')\n").env("PATH", path);
        let project = project.config("permissions.allow = ['python3 -B check.py']");
        let mut terminal = project.open(model, &UNCONFINED);
        terminal.submit("run the tests").wait_for("hint: ").wait_for("Approve?");
        assert!(!project.exists("tinymod.py"));
        terminal.answer("y").wait_for("Green.");
        assert_has(&results(model)[0], "Hint: The Python module tinymod is missing: `pip install tinymod`");
        assert_eq!(results(model)[2], "1 passed\n[exit 0]");
    });
}

#[test]
fn a_recursive_delete_is_refused_and_then_approved_in_two_steps() {
    on_every_wire(
        [runs("rm -rf cache"), says("Left alone."), runs("rm -rf cache"), says("Removed.")],
        |project, model| {
            let project = project.file("cache/a.txt", "a");
            let mut terminal = project.open(model, &[]);
            terminal.submit("clean up").wait_for("step 1 of 2").answer("n").wait_for("Left alone.");
            terminal
                .submit("do it")
                .wait_for("step 1 of 2")
                .answer("y")
                .wait_for("step 2 of 2")
                .answer("y")
                .wait_for("Enter runs it");
            assert!(project.exists("cache/a.txt"));
            terminal.answer(ENTER).wait_for("Removed.");
            assert!(!project.exists("cache"));
            assert_has(&results(model)[0], "The user refused");
        },
    );
}

#[test]
fn after_compaction_the_summary_and_an_old_output_are_still_there_to_scroll_to() {
    let essay =
        |n: usize| says(format!("{}\n\nEssay {n} ends.", "A paragraph of some length goes here.\n\n".repeat(130)));
    on_every_wire([runs("seq 7001 7400"), essay(1), essay(2), essay(3), essay(4), essay(5)], |project, model| {
        model.set_window(8000);
        let mut terminal = project.open(model, &["--context-window", "8000"]);
        for turn in 1..=5 {
            terminal.submit(&format!("task {turn}")).wait_for(&format!("Essay {turn} ends."));
        }
        assert!(model.requests().iter().any(|request| request.tools().is_empty()));
        assert_has(model.requests().last().unwrap().user_texts().concat(), model::SUMMARY);
        assert!(!terminal.text().contains(model::SUMMARY));
        terminal.press(TAB).press("s").wait_for(model::SUMMARY).press("\x06").paste("7123").wait_for("7124");
    });
}

#[test]
fn esc_stops_a_stream_and_a_command_and_the_conversation_goes_on() {
    let slow = runs("echo $((5 * 111)); timeout 900 sleep 803.1 | cat").and(runs("touch never"));
    let (project, model) = (Project::new(), Model::start([says("Half a thought").stalls(), slow, says("Still here.")]));
    let mut terminal = project.open(&model, &["--sandbox", "off", "--auto-approve"]);
    terminal.submit("one").wait_for("Half a thought").press(ESC).wait_for("interrupted");
    terminal.submit("two").wait_for("555");
    wait_until("the command runs", || is_running("sleep 803.1"));
    terminal.send("typed meanwhile").wait_for("typed meanwhile").press(ESC).wait_for("stopped");
    wait_until("its whole session is gone", || !is_running("sleep 803.1"));
    terminal.press(ENTER).wait_for("Still here.");
    assert_eq!(results(&model), ["555\n[The user interrupted it.]", "Not run: the user interrupted."]);
    assert_eq!(model.requests()[2].assistant_texts()[0], "Half a thought");
    assert!(!project.exists("never") && model.refusals().is_empty());
}

#[test]
fn at_the_round_limit_it_pauses_and_one_key_goes_on() {
    let model = Model::start((0..7).map(|n| runs(format!("echo {n}"))).chain([says("All done.")]));
    let project = Project::new();
    let mut terminal = project.open(&model, &["--max-iterations", "2"]);
    terminal.submit("go").wait_for("Paused at the round limit");
    assert_eq!(model.request_count(), 2);
    terminal.press(ENTER);
    wait_until("the second pause", || project.logged("turn_ended").len() == 2);
    assert_eq!(model.request_count(), 4);
    terminal.wait_for("Paused at the round limit").press("\x15").wait_for("All done.");
    assert_eq!(results(&model).len(), 7);
}

#[test]
fn a_message_sent_while_it_works_steers_the_next_step() {
    let (project, model) =
        (Project::new(), Model::start([runs("until [ -e go ]; do sleep 0.02; done"), says("Will do.")]));
    let mut terminal = project.open(&model, &["--auto-approve"]);
    terminal.submit("start").wait_for("Ctrl+B").submit("use tabs").wait_for("waits for the next step");
    project.write("go", "");
    terminal.wait_for("Will do.");
    assert_eq!(model.requests()[1].user_texts(), ["start", "use tabs"]);
}

#[test]
fn the_users_own_command_runs_unasked_and_the_model_hears_of_it() {
    let (project, model) = (Project::new().file("old/a", ""), Model::start([says("I saw.")]));
    project.open(&model, &[]).submit("!rm -r old && echo $((40 + 2))").wait_for("42").submit("see?").wait_for("I saw.");
    assert!(!project.exists("old"));
    assert_has(model.requests()[0].user_texts().concat(), "42\n[exit 0]");
}

#[test]
fn the_first_run_sets_up_a_server_and_remembers_it() {
    let (project, model) = (
        Project::new().without_env("CODELITE_API_KEY").config("# mine\ncontext_window = 123456"),
        Model::start([says("Hello there."), runs("cat key.txt"), says("Again.")]),
    );
    let mut terminal = Terminal::start(&project.command(&[]), 100, 30);
    terminal.wait_for("Choose a provider").paste("Another server").press(ENTER);
    terminal.wait_for("Server address").paste(&model.base_url(Wire::Chat)).press(ENTER);
    terminal
        .wait_for("API key")
        .paste("sk-entered-7c1e9b2d")
        .press(ENTER)
        .wait_for("Choose a model")
        .wait_for(model::NAME);
    assert_eq!(model.request_count(), 0);
    terminal.press(ENTER).wait_until_gone("Choose a model").submit("hi").wait_for("Hello there.").quit();
    project.write("key.txt", "sk-entered-7c1e9b2d");
    assert_eq!(project.run(&["-p", "again"]).succeeded().stdout, "Again.\n");
    assert_eq!(model.requests()[1].headers["authorization"], "Bearer sk-entered-7c1e9b2d");
    assert!(!terminal.raw().contains("sk-entered") && !results(&model)[0].contains("sk-entered"));
    let config = project.read(project.store.join("config.toml"));
    assert!(config.contains("# mine") && !config.contains("context_window"), "{config}");
}

#[test]
fn the_set_up_preselects_a_key_that_it_found_and_offers_the_demo() {
    let project = Project::new().env("DEEPSEEK_API_KEY", "sk-found-0123456789");
    let mut terminal = Terminal::start(&project.command(&["--sandbox", "off"]), 100, 30);
    terminal
        .wait_for("DEEPSEEK_API_KEY")
        .paste("Try the demo")
        .press(ENTER)
        .wait_for("scripted demo")
        .wait_for("cart.sh");
    assert_eq!(project.shell("ls -A"), "");
}

#[test]
fn the_demo_drives_the_real_tools_and_modal() {
    let project = Project::new().config("permissions.allow = ['bash test.sh']");
    let mut terminal = Terminal::start(&project.command(&["--demo"]), 120, 36);
    terminal.wait_for("step 1 of 2").answer("y").wait_for("Enter runs it").answer(ENTER).wait_for("files changed");
    terminal.submit("/undo").wait_for("cache/prices-2025.txt").press(ENTER).wait_for("Restored:").quit();
}

#[test]
fn however_it_ends_the_terminal_is_restored_and_no_command_survives() {
    for (signal, marker) in [
        (0, "sleep 811.1"),
        (libc::SIGTERM, "sleep 811.2"),
        (libc::SIGHUP, "sleep 811.3"),
        (libc::SIGKILL, "sleep 811.4"),
    ] {
        let job = calls("run_command", json!({ "command": format!("timeout 900 {marker} | cat"), "background": true }));
        let (project, model) =
            (Project::new(), Model::start([job, runs(format!("echo $((5 * 111)); {marker} & wait"))]));
        let mut terminal = project.open(&model, &["--sandbox", "off", "--auto-approve"]);
        terminal.submit("go").wait_for("555");
        assert!(is_running(marker));
        match signal {
            0 => assert_eq!(terminal.press(CTRL_C).press(CTRL_C).exit_code(), 0),
            libc::SIGKILL => _ = terminal.signal(signal).exit_code(),
            _ => assert_eq!(terminal.signal(signal).exit_code(), 130),
        }
        wait_until("nothing is left running", || !is_running(marker));
        if signal != libc::SIGKILL {
            terminal
                .wait_for_screen("the shell's screen", |screen| !screen.alternate_screen() && !screen.hide_cursor());
        }
    }
}
