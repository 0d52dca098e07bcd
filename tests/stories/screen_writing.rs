//! The input, its menus and the plain dialogs.

use codelite_tui::protocol::*;
use codelite_tui::tui::{Input, Request};
use ratatui::layout::Position;

use crate::support::screen::*;

fn submitted(text: &str) -> [Command; 1] {
    [Command::Submit(text.into())]
}

fn slash(name: &str, argument: &str) -> [Command; 1] {
    [Command::Slash { name: name.into(), argument: argument.into() }]
}

#[test]
fn the_input_grows_and_has_readline_keys() {
    let mut screen = Screen::new(40, 20);
    screen
        .write("one two three")
        .press("Ctrl+w Ctrl+a Ctrl+y Space Ctrl+e Ctrl+j")
        .write("second")
        .press("Shift+Enter");
    screen.write(&"word ".repeat(10)).shows("three one two").shows("second");
    screen.press("Ctrl+u Backspace Alt+b Ctrl+k");
    assert_eq!(screen.press("Enter").commands(), submitted("three one two \n"));
}

#[test]
fn the_cursor_follows_wide_text_while_streaming_and_clusters_go_whole() {
    let mut screen = Screen::new(40, 12);
    screen.write("中文").input(Input::Burst("👨‍👩‍👧e\u{301}".into())).stream("streaming");
    let (x, y) = screen.find("中文");
    assert_eq!(screen.cursor, Some(Position::new(x + 7, y)));
    assert_eq!(screen.press("Left Backspace").cursor, Some(Position::new(x + 4, y)));
    assert_eq!(
        screen.press("Right Home End").write("!").press("Left Left Delete Enter").commands(),
        submitted("中文!")
    );
    screen.input(Input::Burst("a\ne\u{301}".into()));
    assert_eq!(screen.write("!").press("Enter").commands(), submitted("a\ne\u{301}!"));
    let (x, y) = screen.press("Ctrl+f").write("找").find("找");
    assert_eq!(screen.cursor, Some(Position::new(x + 2, y)));
}

#[test]
fn the_cursor_stays_in_view_at_the_end_of_a_full_row() {
    let mut screen = Screen::new(16, 12);
    for _ in 0..25 {
        let cursor = screen.write("x").cursor.unwrap();
        assert_eq!(screen.buffer[(cursor.x - 1, cursor.y)].symbol(), "x", "{}", screen.text());
        assert_eq!(screen.buffer[cursor].symbol(), " ");
    }
    assert_eq!(screen.text().matches('x').count(), 25);
}

#[test]
fn a_long_paste_folds_opens_and_is_sent_whole() {
    let mut screen = Screen::new(80, 20);
    let pasted = numbered("line", 100_000);
    screen.write("see ").input(Input::Paste(pasted.replace('\n', "\r"))).shows("see [paste 1 · 100000 lines");
    assert_eq!(screen.commands(), []);
    screen.press("Ctrl+o").shows("line 2.").press("q Backspace").hides("paste").press("Ctrl+_").write("ok");
    assert!(screen.press("Enter").commands() == submitted(&format!("see {pasted}ok")));
    screen.input(Input::Paste("x".repeat(16_000_001))).shows("over the limit").hides("[paste");
}

#[test]
fn earlier_messages_come_back_by_arrow_and_by_search() {
    let mut screen = Screen::new(80, 20);
    screen.write("first thing").press("Enter").write("second thing").press("Enter").commands();
    screen.write("unsent").press("Up Up").shows("› first thing").press("Down Down").shows("› unsent");
    screen.press("Ctrl+c").hides("unsent").press("Up").shows("› unsent");
    assert_eq!(screen.press("Ctrl+r").write("fst").press("Enter Enter").commands(), submitted("first thing"));
}

#[test]
fn slash_opens_a_fuzzy_menu_and_a_path_is_no_command() {
    let mut screen = Screen::new(80, 20);
    let command = |name: &str| SlashCommand { name: name.into(), description: String::new(), argument: String::new() };
    screen.event(Event::Commands { commands: ["compact", "rewind", "undo"].map(command).into() });
    assert_eq!(screen.write("、rwd").shows("/rewind").press("Enter").commands(), slash("rewind", ""));
    assert_eq!(
        screen.write("/cmp").press("Tab").write("the API").press("Enter").commands(),
        slash("compact", "the API")
    );
    assert_eq!(screen.input(Input::Paste("/opt".into())).press("Enter").commands(), submitted("/opt"));
    assert_eq!(screen.write("!ls -l").press("Enter").commands(), [Command::Shell("ls -l".into())]);
    assert_eq!(screen.press("Esc Esc").commands(), slash("rewind", ""));
    assert_eq!(screen.press("BackTab").commands(), [Command::SetMode(Mode::Ask)]);
    assert_eq!(screen.press("Ctrl+c").requests(), []);
    assert_eq!(screen.press("Ctrl+c").requests(), [Request::Quit]);
}

#[test]
fn at_opens_a_file_picker_that_skips_ignored_files() {
    let mut screen = Screen::new(80, 20);
    for (name, content) in [(".gitignore", "*.log"), ("my notes.md", ""), ("notes.log", "")] {
        std::fs::write(screen.home.path().join("project").join(name), content).unwrap();
    }
    screen.write("看看@nts").work_until(|screen| screen.text().contains("my notes.md")).hides("notes.log");
    assert_eq!(screen.press("Enter Enter").commands(), submitted("看看@\"my notes.md\" "));
}

#[test]
fn a_waiting_message_is_visible_and_can_be_taken_back() {
    let mut screen = Screen::new(80, 20);
    screen.event(Event::Waiting { messages: vec!["use tabs".into()] }).shows("» use tabs");
    assert_eq!(screen.press("Up").commands(), [Command::Withdraw]);
    screen.write("and").event(Event::Waiting { messages: vec![] }).event(Event::Draft { text: "use tabs".into() });
    assert_eq!(screen.press("Enter").commands(), submitted("use tabs\nand"));
}

#[test]
fn pickers_checklists_and_fields_answer_in_turn() {
    let mut screen = Screen::new(80, 24);
    let (title, note) = (|| "Title".to_owned(), String::new);
    let choices = (0..5000).map(|number| Choice::new(format!("talk {number}"), "today")).collect();
    let items = ["a.rs", "b.rs"].map(|name| (Choice::new(name, ""), true)).into();
    let dialogs = [
        Dialog::Pick { title: title(), note: note(), choices, selected: 4000 },
        Dialog::Checklist { title: title(), note: note(), items },
        Dialog::Field { title: title(), note: note(), initial: String::new(), secret: true },
    ];
    (0..).zip(dialogs).for_each(|(id, dialog)| _ = screen.event(Event::Dialog { id, dialog }));
    screen.shows("› talk 4000").write("4321").press("Enter Down Space").shows("[ ] b.rs").press("Enter");
    screen.input(Input::Paste("sk-123\n".into())).hides("sk-123").shows("••••••").press("Enter");
    let responses = [Response::Picked(4321), Response::Checked(vec![true, false]), Response::Text("sk-123".into())];
    let expected: Vec<_> =
        (0..).zip(responses).map(|(dialog, response)| Command::Respond { dialog, response }).collect();
    assert_eq!(screen.commands(), expected);
}
