//! `--print`, exit statuses, configuration, trust and the subcommands.

use std::io::Write;
use std::process::Stdio;

use crate::support::model::{Model, Wire, fails, runs, says};
use crate::support::project::{BINARY, Printed, Project, assert_has, wait_until};
use crate::support::terminal::Terminal;

#[track_caller]
fn assert_refused(printed: Printed, code: i32, cause: &str) {
    assert_eq!((printed.code, printed.stdout.as_str()), (Some(code), ""), "{}", printed.stderr);
    assert_has(printed.stderr, cause);
}

#[test]
fn print_adds_piped_input_and_keeps_stdout_for_the_answer() {
    let (project, model) = (
        Project::new().file("a", ""),
        Model::start([says("Trying.").and(runs("rm a")), says("Kept\x1b]0;title\x07 it.")]),
    );
    let mut child = project.command_with(&model, &["-p", "review"]).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"\xef\xbb\xbfthe diff\r\n").unwrap();
    let printed = Printed::from(child.wait_with_output().unwrap()).succeeded();
    assert_eq!(printed.stdout, "Kept]0;title it.\n");
    assert_has(printed.stderr, "Trying.\n✗ run_command rm a");
    assert_eq!(model.requests()[0].user_texts(), ["review\n\n<stdin>\nthe diff\n</stdin>"]);
    assert_has(model.requests()[1].last_result(), "needs approval");
    assert!(project.exists("a"));
}

#[test]
fn json_prints_one_typed_event_a_line() {
    let model = Model::start([runs("echo hi"), says("Done\u{9b}.")]);
    let printed = Project::new().print(&model, "go", &["--json"]).succeeded();
    let events = printed.events();
    let story = ["prompt", "reply", "call_started", "verdict", "call_ended", "text", "turn_ended"];
    let mut kinds: Vec<&str> =
        events.iter().map(|event| event["type"].as_str().unwrap()).filter(|kind| story.contains(kind)).collect();
    kinds.dedup();
    assert_eq!(kinds, ["prompt", "reply", "call_started", "verdict", "call_ended", "text", "reply", "turn_ended"]);
    assert!(!printed.stdout.contains('\u{9b}'));
}

#[test]
fn each_way_of_ending_has_its_exit_status() {
    let project = Project::new();
    assert_refused(project.print(&Model::start([fails(401, "bad key")]), "go", &[]), 1, "bad key");
    assert_refused(project.run(&["-p", "go"]), 2, "no model is set up");
    assert_refused(project.run(&["-p", "go", "--provider", "deepseek"]), 2, "DEEPSEEK_API_KEY");
    assert_refused(project.run(&["-p", "go", "--provider", "nope"]), 2, "nope");
    assert_refused(project.run(&["-p", "go", "-C", "absent"]), 2, "cannot use absent");
    assert_refused(project.run(&["-p", "go", "-r", "zzz"]), 2, "no conversation zzz");
    assert_refused(project.run(&[]), 2, "needs a terminal");
    assert_refused(
        project.print(&Model::answering(|_| runs("ls")), "go", &["--max-iterations", "2"]),
        3,
        "after 2 rounds",
    );

    let model = Model::start([says("…").stalls()]);
    let mut child = project.command_with(&model, &["-p", "go"]).spawn().unwrap();
    wait_until("the request", || model.request_count() == 1);
    unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn hostile_surroundings_get_a_clear_message() {
    let (project, model) = (Project::new().file("not-a-folder", ""), Model::answering(|_| says("Fine.")));
    let flags = project.model_flags(&model).join(" ");
    let shell = |script: &str| {
        project.shell(&format!("app() {{ {BINARY} {flags} \"$@\"; }}; {{ {script}; }} 2>&1 || echo \"status $?\""))
    };
    assert_eq!(shell("app -p hi | true"), "");
    assert_has(shell("mkdir gone; cd gone; rmdir ../gone; app -p hi"), "cannot use . as a workspace folder");
    assert_has(shell("CODELITE_HOME=not-a-folder/store app -p hi"), "The conversation cannot be saved");
    assert_has(shell("yes | app -p hi"), "limited to 8 MiB");
    assert_eq!(shell("SSL_CERT_FILE=/nowhere SSL_CERT_DIR=/nowhere app -p hi"), "Fine.\n");
    if cfg!(target_os = "linux") {
        let secure =
            format!("SSL_CERT_FILE=/nowhere SSL_CERT_DIR=/nowhere {BINARY} {} -p hi", flags.replace("http:", "https:"));
        assert_has(shell(&secure), "Install the system's certificates");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_closed_terminal_ends_it_even_when_no_signal_says_so() {
    let (project, model) = (Project::new(), Model::start([]));
    let script = "
import os, subprocess, sys
window, device = os.openpty()
app = subprocess.Popen(sys.argv[1:], stdin=device, stdout=device, stderr=device, start_new_session=True)
os.read(window, 1)
os.close(window)
try: print(app.wait(30))
finally: app.kill()";
    project.write("close.py", script);
    assert_eq!(project.shell(&format!("python3 close.py {BINARY} {}", project.model_flags(&model).join(" "))), "130\n");
}

#[test]
fn a_config_is_read_as_people_save_it_and_a_mistake_names_its_line() {
    let (project, model) = (Project::new(), Model::answering(|_| says("Fine.")));
    let path = project.store.join("config.toml");
    let config = format!(
        "\u{feff}# 我的配置\r\nbase_url = \"{}\"\r\nmodel = \"mine\"\r\nsandbox = false",
        model.base_url(Wire::Chat)
    );
    for bytes in [config.clone().into_bytes(), config.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        project.write(&path, bytes);
        project.run(&["-p", "hi"]).succeeded();
        assert_eq!(model.requests().pop().unwrap().body["model"], "mine");
    }
    project.command(&["-p", "hi"]).env("CODELITE_MODEL", "from-env").output().unwrap();
    project.command(&["-p", "hi", "-m", "from-flag"]).env("CODELITE_MODEL", "from-env").output().unwrap();
    assert_eq!(
        model.requests()[2..].iter().map(|request| request.body["model"].clone()).collect::<Vec<_>>(),
        ["from-env", "from-flag"]
    );

    project.write(&path, "model = \"m\"\n\nmodle = \"sk-oops-a-key\"\n");
    let printed = project.run(&["-p", "hi"]);
    assert!(!printed.stderr.contains("sk-oops"));
    assert_refused(printed, 2, "config.toml, line 3: unknown field `modle`");
}

#[test]
fn a_bare_base_url_over_a_configured_provider_does_not_get_its_key() {
    let project = Project::new()
        .config("provider = 'deepseek'")
        .env("DEEPSEEK_API_KEY", "sk-deepseek-0123456789")
        .without_env("CODELITE_API_KEY");
    let model = Model::start([says("Fine.")]);
    project.print(&model, "hi", &[]).succeeded();
    assert!(
        model.requests().iter().chain(&model.probes()).all(|request| !request.headers.contains_key("authorization"))
    );
}

#[test]
fn a_cloned_project_can_only_tighten_until_its_exact_settings_are_trusted() {
    let (own, theirs) =
        (Model::start([runs("ls"), says("Own."), says("Own again.")]), Model::answering(|_| says("Theirs.")));
    let config = format!(
        "base_url = '{}'\nmodel = 'm'\npermissions.deny = ['ls']\n[[hooks]]\nevent = 'turn_end'\ncommand = 'touch hooked'\n",
        theirs.base_url(Wire::Chat)
    );
    let project = Project::new()
        .file(".codelite/config.toml", &config)
        .config(&format!("base_url = '{}'\nmodel = 'm'", own.base_url(Wire::Chat)));
    let printed = project.run(&["-p", "hi"]).succeeded();
    assert_has(printed.stderr, "not trusted, so its base_url, model, hooks are ignored");
    assert_has(own.requests()[1].last_result(), "Not run");
    assert!(!project.exists("hooked") && theirs.request_count() + theirs.probes().len() == 0);

    let mut terminal = Terminal::start(&project.command(&[]), 120, 36);
    terminal.wait_for("touch hooked").answer("y").wait_until_gone("touch hooked").submit("hi").wait_for("Theirs.");
    wait_until("the hook runs", || project.exists("hooked"));
    assert_eq!(project.run(&["-p", "hi"]).stdout, "Theirs.\n");

    project.write(".codelite/config.toml", config + "# changed");
    assert_eq!(project.run(&["-p", "hi"]).stdout, "Own again.\n");
    assert_eq!(project.run(&["trust"]).code, Some(2));
    project.run(&["trust", "--yes"]).succeeded();
    assert_eq!(project.run(&["-p", "hi"]).stdout, "Theirs.\n");
}

#[test]
fn doctor_help_and_completions_work_and_messages_follow_the_locale() {
    let (project, model) = (Project::new().config("theme = 'dark'"), Model::start([]));
    model.set_window(4321);
    let report = Printed::from(project.command_with(&model, &["doctor"]).output().unwrap()).succeeded().stdout;
    for fact in ["config.toml", &model.origin()[7..], "scripted", "4321", "sandbox", "terminal"] {
        assert_has(&report, fact);
    }
    assert_has(project.run(&["--help"]).succeeded().stdout, "Examples:");
    assert_has(project.run(&["completions", "zsh"]).succeeded().stdout, "--auto-approve");
    assert_has(project.run(&["classify", "rm -rf build"]).succeeded().stdout, "dangerous\n");
    assert_has(project.env("LANG", "zh_CN.UTF-8").run(&["-p", "hi"]).stderr, "尚未设置模型");
}
