//! What the panes show, and moving through it.

use codelite_tui::protocol::*;
use codelite_tui::text::unified_diff;
use codelite_tui::tui::{Input, Request};
use crossterm::event::MouseEventKind;
use insta::assert_snapshot;
use ratatui::style::{Color, Modifier};

use crate::support::screen::*;

const MARKDOWN: &str = "## Findings\n\nThe **parser** drops `b`; see [the docs](https://example.com). 这是**重点：**后文\n\n\
    1. first\n1. second, which is long enough to be wrapped under its own number\n   - nested\n\n> quoted\n\n\
    | 名称 | size |\n|---|--:|\n| 解析器 | 12 |\n| io | 3456 |\n\n```rust\nfn main() {\n\tlet x = 1;\n}\n```\nDone.";

fn some_work() -> Vec<Entry> {
    let failure = Outcome {
        state: CallState::Failed,
        exit_code: Some(1),
        hint: Some("pip install requests".into()),
        changes: vec![FileChange { path: "report.xml".into(), kind: ChangeKind::Created }],
        ..printed("10%\r100%\n\x1b[31mE\x1b[0m no module\n")
    };
    let diff = unified_diff("parse.py", "def f(a):\n    return a[:-1]\n", "def f(a):\n    return a[:]\n");
    vec![
        prompt("run the tests and fix what fails"),
        Entry::Reply(Reply { text: "Looking.".into(), reasoning: "a hidden thought".into(), ..Reply::default() }),
        started(1, "read_file", "parse.py"),
        ended(1, Outcome { text: "folded needle".into(), ..Outcome::default() }),
        started(2, "run_command", "pytest -x"),
        ended(2, failure),
        started(3, "edit_file", "parse.py"),
        ended(3, Outcome { diff: Some(diff), ..Outcome::default() }),
        reply("The parser dropped the last field."),
        turn_ended(StopReason::Done),
    ]
}

#[test]
fn a_turn_is_shown_in_two_panes_and_leaves_no_timer() {
    let mut screen = Screen::new(100, 20);
    let status = Status {
        model: "deepseek-flash".into(),
        sandbox: Some(SandboxKind::Bubblewrap),
        context_tokens: 31,
        context_window: Some(100),
        cached_percent: Some(94),
        cost: Some("¥0.12".into()),
        ..Status::default()
    };
    screen.event(Event::Status(status)).history(some_work());
    assert_snapshot!(screen.text());
    assert_eq!(screen.cell("E no module").fg, Color::Indexed(1));
    assert!(screen.cell("1]").modifier.contains(Modifier::BOLD), "the changed word is marked");
    assert!(!screen.cell("return").modifier.contains(Modifier::BOLD));
    assert!(!screen.has_timer());
}

#[test]
fn markdown_looks_the_same_streamed_as_whole_and_code_gets_colours() {
    let mut screen = Screen::new(60, 28);
    MARKDOWN.chars().for_each(|character| _ = screen.stream(&character.to_string()));
    let streamed = screen.text();
    assert_eq!(screen.entry(reply(MARKDOWN)).text(), streamed);
    assert_snapshot!(streamed);
    assert!(screen.cell("重点").modifier.contains(Modifier::BOLD));
    assert!(!screen.cell("后文").modifier.contains(Modifier::BOLD));
    screen.work_until(|screen| screen.cell("fn main").fg != Color::Reset);
    assert_ne!(screen.cell("fn main").fg, screen.cell("main").fg);
}

#[test]
fn at_each_moment_of_a_stream_the_screen_is_what_the_text_so_far_would_give() {
    let text =
        [MARKDOWN, &"长句 goes on. ".repeat(200), "\n\n```\n", &numbered("line", 120), "```\n", MARKDOWN].concat();
    let (mut screen, mut random, mut end) = (Screen::new(60, 20), fastrand::Rng::with_seed(1), 0);
    while end < text.len() {
        let start = end;
        end = text.ceil_char_boundary(start + random.usize(1..60));
        assert_eq!(screen.stream(&text[start..end]).text(), Screen::new(60, 20).stream(&text[..end]).text());
    }
}

#[test]
fn reasoning_is_live_then_folded_and_a_retry_shows_nothing_twice() {
    let mut screen = Screen::new(80, 20);
    screen.event(Event::Activity { activity: Activity::Thinking });
    screen.event(Event::Delta(Delta::Reasoning { text: "pondering".into() })).shows("pondering");
    screen.stream("half an ans").hides("pondering").press("Ctrl+o").shows("pondering");
    screen.event(Event::Delta(Delta::Retrying { attempt: 2, wait_ms: 3000, reason: "429".into() }));
    screen.hides("half an ans").shows("Retry 2 in 3s: 429").wait(1200).shows("Retry 2 in 2s");
    assert_eq!(screen.press("Esc").commands(), [Command::Interrupt]);
}

#[test]
fn a_view_scrolled_up_stays_put_while_text_streams_and_across_resizes() {
    let mut screen = Screen::new(70, 20);
    let paragraph = |number| format!("P{number}: {}\n\n", "some words ".repeat(12));
    let text: String = (0..60).map(paragraph).collect();
    screen.stream(&text).hides("more below").press("PageUp PageUp").shows("more below");
    while !screen.lines()[1].contains(':') {
        screen.mouse(MouseEventKind::ScrollUp, (5, 5));
    }
    let without_scrollbar = |screen: &Screen| screen.text().replace('┃', "│");
    let before = without_scrollbar(&screen);
    assert_eq!(without_scrollbar(screen.stream(&paragraph(60))), before);
    assert_eq!(without_scrollbar(screen.entry(reply(&(text + &paragraph(60))))), before);
    let first_word = screen.lines()[1].split(' ').nth(1).unwrap().to_owned();
    assert_eq!(screen.resize(30, 12).find(&first_word).1, 1);
    assert_eq!(without_scrollbar(screen.resize(1, 1).resize(70, 20)), before);
    screen.shows("┃").press("Ctrl+End").shows("P60").hides("more below");
}

#[test]
fn selecting_a_call_in_either_pane_shows_it_in_the_other() {
    let mut screen = Screen::new(100, 14);
    let call = |id| [started(id, "read_file", &format!("file{id}.rs")), ended(id, printed(&numbered("row", 30)))];
    screen.history((1..=20).flat_map(call));
    let selected = |screen: &Screen, id| screen.text().matches(&format!("▌✓ read_file file{id}.rs")).count();
    assert_eq!(selected(screen.press("Tab").press(&["Up"; 17].join(" ")), 3), 2);
    assert_eq!(selected(screen.press("Tab").press(&["Down"; 12].join(" ")), 15), 2);
    screen.hides("row 1.").press("Enter").shows("row 1.").press("End").shows("row 30.").press("q").shows("Tools");
}

#[test]
fn keys_jump_between_prompts_failures_and_summaries() {
    let mut screen = Screen::new(100, 12);
    let summary = Entry::Summary { text: "the gist".into(), pinned: String::new(), before: 3 };
    let filler = || reply(&numbered("filler", 40));
    screen.history(some_work().into_iter().chain([filler(), summary, filler(), prompt("later"), filler()]));
    screen.press("Tab p").shows("› later").press("s").shows("the gist").press("f").shows("▌✗ $ pytest");
    screen.press("p").shows("› run the tests").press("P").shows("› later");
}

#[test]
fn search_finds_what_is_folded_and_what_is_only_in_a_spool() {
    let mut screen = Screen::new(100, 20);
    let spool = screen.home.path().join("spool");
    std::fs::write(&spool, format!("deep \x1b[1mNee\x1b[0mdle\n{}", numbered("row", 5000))).unwrap();
    let long = [started(4, "run_command", "make"), ended(4, Outcome { spool: Some(spool), ..printed("row 5000.") })];
    screen.history(some_work().into_iter().chain(long)).hides("hidden thought");
    screen.press("Ctrl+f").write("hidden th").shows("a hidden thought").shows("1/1");
    screen.press("Ctrl+u").write("needle").shows("folded needle").work_until(|screen| screen.text().contains("1/2"));
    screen.hides("a hidden thought").press("Enter").work_until(|screen| screen.text().contains("deep Needle"));
    assert!(screen.cell("Needle").modifier.contains(Modifier::UNDERLINED));
    screen.press("Esc Enter").work_until(|screen| screen.text().contains("▸ make")).shows("deep Needle");
}

#[test]
fn the_mouse_and_the_keys_copy_the_source_exactly() {
    let mut screen = Screen::new(80, 40);
    screen.history(some_work()).entry(reply(MARKDOWN));
    let copied = |text: &str| [Request::Copy(text.into())];
    let (start, end) = (screen.find("second"), screen.find("number"));
    assert_ne!(start.1, end.1);
    let sentence = "second, which is long enough to be wrapped under its own number";
    assert_eq!(screen.drag(start, (end.0 + 5, end.1)).requests(), copied(sentence));
    // Past the border, into the other pane.
    let (start, end) = (screen.find("Findings"), screen.find("Done."));
    assert_eq!(screen.drag((70, 0), (70, 0)).drag(start, (70, end.1)).requests(), copied(MARKDOWN));
    assert_eq!(screen.press("Tab y").requests(), copied(MARKDOWN));
    assert_eq!(screen.press("c").requests(), copied("fn main() {\n\tlet x = 1;\n}"));
    assert_eq!(screen.press("Tab f y").requests(), copied("100%\nE no module\n"));
}

#[test]
fn the_tool_pane_resizes_hides_and_takes_turns_on_a_narrow_screen() {
    let mut screen = Screen::new(100, 20);
    let column = screen.history(some_work()).find("Tools").0;
    assert!(screen.press("Alt+,").find("Tools").0 < column);
    let border = screen.find("Tools").0 - 2;
    assert_eq!(screen.drag((border, 5), (70, 5)).find("Tools").0, 72);
    screen.press("Ctrl+t").hides("Tools").press("Ctrl+t").shows("Tools");
    screen.resize(50, 20).hides("Tools").shows("$ pytest -x").press("Tab Tab").shows("no module").hides("Chat");
}

#[test]
fn delegates_nest_jobs_stay_open_and_the_plan_is_in_view() {
    let mut screen = Screen::new(100, 18);
    let child = |call, parent, subject: &str| {
        let (tool, subject) = ("read_file".into(), subject.into());
        Entry::CallStarted(CallStarted { call, parent: Some(parent), tool, subject, background: false })
    };
    let step = |text: &str, status| Step { text: text.into(), status };
    let steps =
        vec![step("survey", StepStatus::Done), step("fix", StepStatus::Active), step("test", StepStatus::Pending)];
    screen.entry(Entry::Plan { steps }).entry(started(1, "delegate", "left")).entry(started(2, "delegate", "right"));
    screen.entry(child(3, 2, "right.rs")).entry(child(4, 1, "left.rs")).entry(started(5, "run_command", "serve"));
    screen.event(Event::Output { call: 5, text: "listening\x1b[".into(), skipped: false, spool: None });
    screen.event(Event::Output { call: 5, text: "1m on 80".into(), skipped: false, spool: None });
    assert_snapshot!(screen.text());
    assert_eq!(screen.press("Ctrl+b").commands(), [Command::Background]);
}

#[test]
fn one_key_continues_a_pause_or_accepts_a_plan() {
    let mut screen = Screen::new(80, 20);
    assert_eq!(screen.press("Enter").commands(), []);
    screen.entry(turn_ended(StopReason::Paused)).shows("Enter continues");
    assert_eq!(screen.press("Enter Enter").commands(), [Command::Continue { until_done: false }]);
    screen.entry(turn_ended(StopReason::Paused));
    assert_eq!(screen.press("Ctrl+u").commands(), [Command::Continue { until_done: true }]);
    assert_eq!(screen.entry(turn_ended(StopReason::PlanReady)).press("Enter").commands(), [Command::AcceptPlan]);
}

#[test]
fn only_an_unfocused_window_rings() {
    let mut screen = Screen::new(80, 20);
    assert_eq!(screen.event(asks(1, approval("git push", Risk::Confirm))).requests(), []);
    screen.input(Input::Focus(false)).event(asks(2, approval("git push", Risk::Confirm)));
    assert!(matches!(screen.requests()[..], [Request::Notify(_)]));
}

#[test]
fn the_manual_lists_the_keys_as_they_are_bound() {
    Screen::new(100, 30).press("?").shows("Shift+Tab");
    let manual = include_str!("../../docs/keys.md");
    assert!(manual.contains(&codelite_tui::tui::help()), "docs/keys.md must hold:\n{}", codelite_tui::tui::help());
}
