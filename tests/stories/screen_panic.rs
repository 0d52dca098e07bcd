//! The product has no panic to ask for, so this test runs itself in a terminal with an agent that has one.

use std::process::Command;

use codelite_tui::config::{Dirs, Settings};

use crate::support::project::{Project, wait_until};
use crate::support::terminal::Terminal;

const IN_TERMINAL: &str = "CODELITE_TEST_PANIC";

#[test]
fn a_panic_gives_the_terminal_back_before_it_is_reported() {
    if std::env::var_os(IN_TERMINAL).is_some() {
        return run_screen_with_a_faulty_agent();
    }
    let (project, mut command) = (Project::new(), Command::new(std::env::current_exe().unwrap()));
    command.args(["--nocapture", "screen_panic::"]).env(IN_TERMINAL, "1").current_dir(&project.root);
    let mut terminal = Terminal::start(&command, 100, 30);
    terminal.wait_for("Ask anything").submit("go").exit_code();
    wait_until("the report is on the shell's screen", || terminal.text().contains("the agent broke"));
    assert!(!terminal.screen().alternate_screen() && !terminal.screen().hide_cursor());
}

fn run_screen_with_a_faulty_agent() {
    let here = std::env::current_dir().unwrap();
    let settings =
        Settings { roots: vec![here.clone()], dirs: Dirs { data: here, ..Dirs::default() }, ..Settings::default() };
    let ((commands, mut incoming), (_outgoing, mut events)) =
        (tokio::sync::mpsc::channel(1), tokio::sync::mpsc::channel(1));
    let agent = std::thread::spawn(move || assert!(incoming.blocking_recv().is_none(), "the agent broke"));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(codelite_tui::tui::run(&settings, commands, &mut events)).unwrap();
    assert!(agent.join().is_err());
}
