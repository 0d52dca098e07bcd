//! The modal: what it shows, and that only a deliberate key answers it.

use codelite_tui::protocol::*;
use codelite_tui::text::unified_diff;
use codelite_tui::tui::Input;
use insta::assert_snapshot;
use ratatui::style::Modifier;

use crate::support::screen::*;

/// With a modal that has just appeared.
fn asked(risk: Risk) -> Screen {
    let mut screen = Screen::new(80, 24);
    screen.event(asks(1, approval("git push origin", risk)));
    screen
}

fn answers(screen: &mut Screen) -> Vec<Answer> {
    let answer = |command| match command {
        Command::Respond { response: Response::Answer(answer), .. } => Some(answer),
        _ => None,
    };
    screen.wait(1000).commands().into_iter().filter_map(answer).collect()
}

fn hold(screen: &mut Screen, name: &str, delay: u64) {
    screen.input(Input::Key(key(name))).wait(delay);
    (0..60).for_each(|_| _ = screen.input(Input::Key(key(name))).wait(33));
}

#[test]
fn it_shows_the_whole_command_its_risk_its_access_and_its_consequences() {
    let mut screen = Screen::new(80, 24);
    screen.entry(prompt("clean up"));
    let command = "echo \x1b[8mhi\u{202e}\u{a0}\r; rm -rf build\nls";
    let risky_part = command.find("rm").map(|start| start..start + 12);
    let dangerous = approval(command, Risk::Dangerous);
    screen.event(asks(1, Approval { risky_part, access: Some(Access::Full), counting: true, ..dangerous }));
    screen.shows("Working out").wait(400);
    screen
        .event(Event::Consequences { dialog: 1, lines: vec!["214 files, 38 MB.".into(), "Undo restores 212.".into()] });
    assert_snapshot!(screen.text());
    assert!(screen.cell("rm -rf").modifier.contains(Modifier::UNDERLINED));
    assert!(!screen.cell("echo").modifier.contains(Modifier::UNDERLINED));
}

#[test]
fn a_long_script_cannot_hide_its_risky_part_below_the_fold() {
    let script = numbered("echo", 200) + "rm -rf data";
    let risky_part = script.find("rm").map(|start| start..script.len());
    let mut screen = Screen::new(80, 24);
    screen.event(asks(1, Approval { risky_part, ..approval(&script, Risk::Dangerous) }));
    screen.shows("rm -rf data").shows("shared state").shows("echo 1.").shows("PgDn for the rest");
}

#[test]
fn each_choice_has_a_letter_a_digit_and_the_arrows() {
    let check =
        |keys: &str, answer| assert_eq!(answers(asked(Risk::Confirm).wait(400).press(keys)), [answer], "{keys}");
    ["y", "1", "１", "Left Left Enter"].into_iter().for_each(|keys| check(keys, Answer::Once));
    ["n", "３", "Esc", "Enter", "a Esc n"].into_iter().for_each(|keys| check(keys, Answer::Refuse));
    check("a Enter", Answer::Always);
    check("e n o Space 1 Enter", Answer::RefuseBecause("no 1".into()));
    assert_eq!(answers(asked(Risk::Confirm).wait(400).press("a").shows("Always allow in this project:")), []);
}

#[test]
fn a_dangerous_command_takes_y_then_stillness_then_enter() {
    let mut screen = asked(Risk::Dangerous);
    screen.wait(400).hides("always").press("y").shows("step 2 of 2");
    assert_eq!(answers(screen.press("Enter y y 1 Enter")), []);
    assert_eq!(answers(screen.press("y")), []);
    assert_eq!(answers(screen.shows("Enter runs it").press("Enter")), [Answer::Once]);
}

#[test]
fn typing_never_answers_and_is_never_lost() {
    for (risk, pause) in [(Risk::Confirm, 0), (Risk::Confirm, 2000), (Risk::Dangerous, 2000)] {
        for text in ["yes and no", "not yet", "also this", "12 more", "wait"] {
            let mut screen = asked(risk);
            assert_eq!(answers(screen.wait(pause).write(text).wait(2000).write(" y")), [], "{text}");
            assert_eq!(screen.press("Enter").commands(), [Command::Submit(format!("{text} y"))]);
        }
    }
    let mut screen = asked(Risk::Confirm);
    assert_eq!(answers(screen.wait(2000).press("y Backspace Backspace")), []);
    assert_eq!(answers(screen.wait(2000).input(Input::Burst("y\r".into()))), []);
    assert_eq!(answers(screen.press("Tab y")), [Answer::Once]);
    screen.shows("› y");
}

#[test]
fn a_held_key_answers_nothing() {
    for delay in [250, 500, 660] {
        for name in ["y", "Enter"] {
            let mut screen = asked(Risk::Confirm);
            hold(&mut screen, name, delay);
            assert_eq!(answers(&mut screen), [], "{name} after {delay}");
        }

        let mut screen = asked(Risk::Dangerous);
        hold(screen.wait(400).press("Left"), "Enter", delay);
        assert_eq!(answers(&mut screen), [], "the second step after {delay}");

        let mut screen = asked(Risk::Confirm);
        hold(screen.event(asks(2, approval("git push again", Risk::Confirm))).wait(400), "y", delay);
        assert_eq!(answers(&mut screen), [Answer::Once], "the next question after {delay}");
    }
}

#[test]
fn a_modal_too_small_to_read_cannot_be_answered() {
    assert_eq!(answers(asked(Risk::Confirm).wait(400).resize(12, 4).wait(1000).press("Tab y")), []);
}

#[test]
fn a_long_diff_scrolls_and_a_withdrawn_question_keeps_what_was_typed() {
    let mut screen = Screen::new(80, 24);
    let diff = Some(unified_diff("a.txt", "", &numbered("added", 10_000)));
    screen.event(asks(1, Approval { diff, ..approval("write_file a.txt", Risk::Confirm) })).wait(400);
    screen.shows("+ added 1.").hides("added 20.").press("PageDown").shows("20 + added 20.").shows("[y/1]");
    screen.press("e").write("too long").event(Event::DialogClosed { id: 1 }).hides("[y/1]").shows("› too long");
}
