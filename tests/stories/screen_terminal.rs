//! The real binary and a real terminal: modes, signals, pastes, the clipboard, colours and languages.

use base64::Engine;

use crate::support::model::*;
use crate::support::project::*;
use crate::support::terminal::*;

const ASKS_BACKGROUND: &str = "\x1b]11;?";

fn is_restored(screen: &vt100::Screen) -> bool {
    let mouse_off = screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None;
    !screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste() && mouse_off
}

#[test]
fn the_terminal_is_restored_after_quitting_and_after_each_signal() {
    let (project, model) = (Project::new(), Model::start([]));
    for signal in [None, Some(libc::SIGTERM), Some(libc::SIGINT), Some(libc::SIGHUP)] {
        let mut terminal = project.open(&model, &[]);
        assert!(!is_restored(&terminal.screen()));
        match signal {
            Some(signal) => terminal.signal(signal),
            None => terminal.send(CTRL_C).send(CTRL_C),
        };
        assert_eq!(terminal.exit_code(), if signal.is_some() { 130 } else { 0 });
        terminal.wait_for_screen("the shell's screen", is_restored);
    }
}

fn as_a_job(project: &Project, model: &Model) -> Terminal {
    let program = project.command_with(model, &[]);
    let mut shell = std::process::Command::new("bash");
    let script = r#"set -m; "$@"; echo suspended; read -r _; fg"#;
    shell.args(["-c", script, "bash", BINARY]).args(program.get_args()).current_dir(&project.root);
    shell.envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Terminal::start(&shell, 80, 24)
}

#[test]
fn ctrl_z_works_while_the_sandbox_is_still_being_probed() {
    let (project, model) = (Project::new(), Model::start([]));
    for _ in 0..20 {
        let mut terminal = as_a_job(&project, &model);
        terminal.wait_for("Chat").send("\x1a").wait_for("suspended");
        terminal.send(ENTER).wait_for("Chat").send(CTRL_C).send(CTRL_C).exit_code();
    }
}

#[test]
fn ctrl_z_gives_the_terminal_back_and_fg_brings_the_draft_back() {
    let (project, model) = (Project::new(), Model::start([]));
    let mut terminal = as_a_job(&project, &model);
    terminal.paste("unsent").wait_for("› unsent").send("\x1a").wait_for("suspended");
    assert!(is_restored(&terminal.screen()));
    terminal.send(ENTER).wait_for("› unsent").paste(" still").wait_for("› unsent still");
    terminal.send(CTRL_C).send(CTRL_C).exit_code();
}

#[test]
fn a_long_paste_without_brackets_is_one_draft_and_does_not_send_itself() {
    let (project, model) = (Project::new(), Model::start([says("Read it.")]));
    let mut terminal = project.open(&model, &[]);
    let pasted = "一行\ttext\r".repeat(300);
    terminal.send(&pasted).wait_for("[paste 1 · 300 lines");
    assert_eq!(model.request_count(), 0);
    terminal.press(ENTER).wait_for("Read it.");
    assert_has(model.requests()[0].user_texts().concat(), pasted.replace('\r', "\n").trim_end());
}

#[test]
fn the_editor_has_the_keyboard_and_no_key_of_the_model() {
    let editor = r#"sh -c 'echo editing; read -r more; echo " $more$CODELITE_API_KEY." >> "$0"'"#;
    let (project, model) = (Project::new().env("EDITOR", editor), Model::start([]));
    let mut terminal = project.open(&model, &[]);
    terminal.paste("begun").send("\x07").wait_for("editing").send("and ended\r").wait_for("› begun and ended.");
}

#[test]
fn the_input_history_outlives_the_program_without_the_key() {
    let (project, model) = (Project::new(), Model::start([says("Noted.")]));
    project.open(&model, &[]).submit(&format!("my key is {KEY}")).wait_for("Noted.").quit();
    let mut terminal = project.open(&model, &[]);
    wait_until("the message is recalled", || terminal.press(UP).text().contains("› my key is"));
    let file = project.stored_files().into_iter().find(|path| path.ends_with("history.jsonl")).unwrap();
    assert!(!project.read(&file).contains(KEY));
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o077, 0);
}

#[test]
fn only_our_own_codes_reach_the_terminal() {
    let hostile = r"printf 'a\033]52;c;ZXZpbA==\007\033]0;title\007\033[31mred\033[m\n'";
    let text = "**Safe**\x1b]52;c;ZXZpbA==\x07\x1b[?1049l to the end.";
    let (project, model) = (Project::new(), Model::start([runs(hostile), says(text)]));
    let mut terminal = project.open(&model, &["--auto-approve"]);
    terminal.send("\x1b[O").submit("go").wait_for("to the end.").wait_for("ared").wait_for("AUTO-APPROVE");
    wait_until("the unfocused window is told", || terminal.raw().contains("\x07\x1b]9;"));
    assert!(["\x1b]52", "\x1b]0;", "\x1b[?1049l"].iter().all(|code| !terminal.raw().contains(code)));

    terminal.submit("/copy").wait_for("Copied");
    assert_has(terminal.raw(), &format!("\x1b]52;c;{}", base64::prelude::BASE64_STANDARD.encode(text)));
}

#[test]
fn the_theme_follows_the_answer_that_the_first_frame_did_not_wait_for() {
    let (project, model) = (Project::new().env("COLORTERM", "truecolor"), Model::start([]));
    let mut terminal = project.open(&model, &[]);
    let border = |screen: &vt100::Screen| screen.cell(0, 0).unwrap().fgcolor();
    let on_dark = border(&terminal.screen());
    assert_has(terminal.raw(), ASKS_BACKGROUND);
    terminal.send("a\x1b]11;rgb:ffff/ffff/ffff\x07b").wait_for("› ab ");
    terminal.wait_for_screen("the light theme", |screen| border(screen) != on_dark);
}

#[test]
fn colours_stay_within_what_the_terminal_has() {
    let check = |name: &str, value: &str, present: &str, absent: &[&str]| {
        let model = Model::start([runs(r"printf '\033[38;2;250;0;0m%s\n' painted"), says("All `done`.")]);
        let project = Project::new().env(name, value);
        let raw = project.open(&model, &["--auto-approve"]).submit("go").wait_for("All done.").raw();
        assert!(raw.contains(present) && absent.iter().all(|code| !raw.contains(code)), "{name}={value}: {raw:?}");
    };
    check("COLORTERM", "truecolor", ";38;2;250;0;0m", &[";38;5;"]);
    check("TERM", "xterm-256color", ";38;5;196m", &[";38;2;"]);
    check("TERM", "xterm", "[0;31m", &[";38;", ";48;"]);
    check("NO_COLOR", "1", "[0;1m", &[";38;", ";48;", ";31m", ";36m"]);
}

#[test]
fn a_chinese_user_answers_with_full_width_digits() {
    let project = Project::new().env("LANG", "zh_CN.UTF-8").file("缓存/a.db", "x");
    let model = Model::start([runs("rm -rf 缓存"), says("这是**结果：**已删除")]);
    let mut terminal = project.open(&model, &[]);
    terminal.wait_for("对话").send("、").wait_for("/redo").send("\x7f").wait_until_gone("/redo");
    terminal.paste("清理").wait_for_screen("the cursor after the text", |screen| screen.cursor_position() == (34, 8));
    terminal.press(ENTER).wait_for("▸[n/3] 拒绝").send("１").wait_for("按 Enter 执行").send(ENTER);
    terminal.wait_for("这是结果：已删除");
    assert!(!project.exists("缓存"));
    terminal.resize(2, 2).resize(60, 20).wait_until_gone("工具").wait_for("这是结果：已删除").quit();
}
