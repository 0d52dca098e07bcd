//! Seeded random text, keys, mouse, pastes and sizes.

use codelite_tui::protocol::*;
use codelite_tui::tui::Input;
use codelite_tui::tui::layout::{markdown, row_width};
use crossterm::event::{MouseButton, MouseEventKind};
use fastrand::Rng;

use crate::support::screen::*;

#[rustfmt::skip]
const FRAGMENTS: [&str; 44] = [
    "# ", "- ", "1. ", "> ", "  ", "    ", "\t", "\n", "\n", "\n\n", "\r\n", "\r", "```", "```rust\n", "~~~", "**", "*",
    "~~", "`", "|", "| a | 表 |\n|---|:-:|\n", "---", "[x] ", "[", "](u)", "<br>", "<p>", "&amp;", "\\", "word ", "字",
    "这是**重点：**后文", "，", "👨‍👩‍👧", "❤️", "e\u{301}", "\u{301}", "\u{202e}", "\x1b[31m", "\x1b]52;c;\x07", "\u{9b}",
    "--- a/x.py\n+++ b/x.py\n", "@@ -1,2 +1,2 @@\n", "\n+",
];
const KEYS: &str = "y y n a e 1 2 Enter Enter Esc Tab Tab BackTab Up Down Left Right Home End PageUp PageDown Space \
    Backspace Delete / @ ? ! 、 字 j k c f p s q Ctrl+f Ctrl+o Ctrl+r Ctrl+t Ctrl+c Ctrl+j Ctrl+w Ctrl+u Ctrl+y Ctrl+_ \
    Alt+, Alt+. Alt+Up Alt+Down";

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("SCREEN_SEEDS").map_or(20, |count| count.parse().unwrap())
}

fn random_text(rng: &mut Rng) -> String {
    let piece = |rng: &mut Rng| rng.choice(FRAGMENTS).unwrap().repeat(if rng.u8(..100) == 0 { 300 } else { 1 });
    (0..rng.usize(..60)).map(|_| piece(rng)).collect()
}

fn random_size(rng: &mut Rng) -> (u16, u16) {
    if rng.u8(..4) == 0 { (rng.u16(1..20), rng.u16(1..10)) } else { (rng.u16(20..130), rng.u16(6..36)) }
}

#[test]
fn random_markdown_fits_its_width_and_streams_to_the_same_screen() {
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        for _ in 0..10 {
            let (text, width) = (random_text(&mut rng), rng.usize(12..120));
            for row in markdown(&text, width) {
                assert!(row_width(&row) <= width, "seed {seed}: {row:?} at {width} from {text:?}");
                assert!(row.into_iter().filter_map(|run| run.source).all(|source| text.get(source).is_some()));
            }
        }

        let (text, (width, height)) = (format!("start {}", random_text(&mut rng)), random_size(&mut rng));
        let (mut streamed, mut rest) = (Screen::new(width, height), &*text);
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(rest.ceil_char_boundary(rng.usize(1..=text.len() / 10 + 1)));
            streamed.stream(piece);
            rest = after;
        }
        assert_eq!(streamed.text(), Screen::new(width, height).entry(reply(&text)).text(), "seed {seed}");
    }
}

fn random_event(rng: &mut Rng, id: u64) -> Event {
    let (text, earlier) = (random_text(rng), id.saturating_sub(rng.u64(..20)));
    let entry = |entry| Event::Entry(std::sync::Arc::new(entry));
    match rng.u8(..17) {
        0..3 => Event::Delta(Delta::Text { text }),
        3 => Event::Delta(Delta::Reasoning { text }),
        4 => Event::Delta(Delta::Retrying { attempt: 1, wait_ms: 500, reason: text }),
        5 => entry(reply(&text)),
        6 => entry(prompt(&text)),
        7 | 8 => {
            let parent = rng.bool().then(|| rng.u64(..8));
            entry(Entry::CallStarted(CallStarted { call: id % 8, parent, subject: text, ..CallStarted::default() }))
        }
        9 => Event::Output { call: id % 8, text, skipped: rng.bool(), spool: None },
        10 => entry(ended(id % 8, Outcome { diff: rng.bool().then(|| text.clone()), ..printed(&text) })),
        11 => Event::DialogClosed { id: earlier },
        12 => Event::Report { title: text.clone(), body: ReportBody::Diff(text) },
        13 => Event::Toast { level: Level::Warning, text },
        14 if rng.u8(..4) == 0 => Event::History { entries: Vec::new() },
        14 => entry(Entry::Plan { steps: vec![Step { text, status: StepStatus::Active }; 4] }),
        _ => asks(id, Approval { diff: rng.bool().then(|| text.clone()), ..approval(&text, risk_of(id)) }),
    }
}

fn risk_of(dialog: DialogId) -> Risk {
    if dialog.is_multiple_of(2) { Risk::Dangerous } else { Risk::Confirm }
}

#[test]
fn random_use_never_panics_and_never_approves_by_accident() {
    use MouseEventKind::*;
    let mouse = [Down(MouseButton::Left), Drag(MouseButton::Left), Up(MouseButton::Left), ScrollUp, ScrollDown];
    let mut approvals = 0;
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let mut screen = Screen::new(80, 24);
        // Each key or paste, and how long the keyboard was still before it.
        let (mut pressed, mut still) = (Vec::new(), 0);
        for step in 0..200 {
            match rng.u8(..20) {
                0..4 => still += (screen.event(random_event(&mut rng, step)), 50).1,
                4..7 => _ = screen.mouse(rng.choice(mouse).unwrap(), (rng.u16(..100), rng.u16(..30))),
                7 => {
                    let (width, height) = random_size(&mut rng);
                    screen.resize(width, height);
                }
                8 => {
                    screen.input(rng.choice([Input::Paste, Input::Burst]).unwrap()(format!(
                        "y\r{}",
                        random_text(&mut rng)
                    )));
                    pressed.push(("paste", std::mem::take(&mut still)));
                }
                _ => {
                    let name = rng.choice(KEYS.split(' ').collect::<Vec<_>>()).unwrap();
                    screen.input(Input::Key(key(name)));
                    pressed.push((name, std::mem::take(&mut still)));
                }
            }
            let pause = rng.choice([0, 30, 120, 600]).unwrap();
            still += pause;
            assert!(!screen.wait(pause).lines().concat().contains(char::is_control), "seed {seed}");
            for command in screen.commands() {
                let Command::Respond { dialog, response: Response::Answer(Answer::Once | Answer::Always) } = command
                else {
                    continue;
                };
                approvals += 1;
                // The key after an answer may be what sends it on its way.
                let deliberate = pressed.iter().rev().take(2).any(|&(name, still)| match risk_of(dialog) {
                    Risk::Dangerous => name == "Enter" && still >= 400,
                    _ => ["y", "1", "Enter"].contains(&name),
                });
                let had_keyboard = pressed.iter().any(|&(name, still)| name == "Tab" || still >= 400);
                assert!(deliberate && had_keyboard && pressed.last().unwrap().0 != "paste", "seed {seed}: {pressed:?}");
            }
        }
    }
    assert!(approvals > 0, "the keys never reached a modal");
}

#[test]
fn every_small_size_draws_with_each_kind_of_layer() {
    let mut screen = Screen::new(80, 24);
    screen.history([prompt("你好"), reply("| a | b |\n|-|-|\n| 1 | 2 |"), started(1, "run_command", "ls")]);
    for keys in ["/", "Ctrl+u Ctrl+r", "Esc ?", "Ctrl+f 字", "Esc q Tab Tab", "Enter"] {
        if keys == "Enter" {
            screen.event(asks(1, approval("git push", Risk::Confirm)));
        }
        screen.press(keys);
        for (width, height) in (1..=14).flat_map(|width| (1..=10).map(move |height| (width, height))) {
            assert_eq!(screen.resize(width, height).lines().len(), usize::from(height));
            assert!(screen.cursor.is_none_or(|cursor| screen.buffer.area.contains(cursor)));
        }
    }
}
