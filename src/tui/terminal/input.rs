//! What the terminal sends, with pastes told from typing even where it does not bracket them.

use std::io;
use std::sync::mpsc as blocking;
use std::time::{Duration, Instant};

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEvent};
use tokio::sync::mpsc;

/// Long enough to find what has been read already. It must not be zero, or crossterm does not look.
const ALREADY_HERE: Duration = Duration::from_micros(20);
/// No one types two keys this close together.
const BURST_GAP: Duration = Duration::from_millis(8);
/// A long paste comes in packets, and over a network they can be this far apart.
const PACKET_GAP: Duration = Duration::from_millis(100);
const PACKET_KEYS: usize = 200;

#[derive(Debug, Clone, PartialEq)]
pub enum Input {
    Key(KeyEvent),
    /// Text that came faster than fingers: from an input method, or a paste that was not bracketed.
    Burst(String),
    Paste(String),
    Mouse(MouseEvent),
    Resize,
    Focus(bool),
    Background {
        light: bool,
    },
}

/// Reads on a thread of its own, and only when asked, so that an editor can have the terminal in between.
pub struct Keyboard {
    batches: mpsc::Receiver<io::Result<Vec<Input>>>,
    ask: blocking::Sender<()>,
    asked: bool,
}

impl Keyboard {
    pub fn new() -> Self {
        let (sender, batches) = mpsc::channel(1);
        let (ask, asked) = blocking::channel();
        std::thread::spawn(move || {
            // The first look starts the watch for resizes, and one may have come before it.
            let mut batch = event::poll(Duration::ZERO).map(|_| vec![Input::Resize]);
            let mut decoder = Decoder::default();
            while asked.recv().is_ok() {
                if batch.as_ref().is_ok_and(Vec::is_empty) {
                    batch = decoder.read_batch();
                }
                let _ = sender.blocking_send(std::mem::replace(&mut batch, Ok(Vec::new())));
            }
        });
        Self { batches, ask, asked: false }
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> io::Result<Vec<Input>> {
        if !std::mem::replace(&mut self.asked, true) {
            let _ = self.ask.send(());
        }
        let batch = self.batches.recv().await;
        self.asked = false;
        batch.unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into()))
    }
}

#[derive(Default)]
struct Decoder {
    inputs: Vec<Input>,
    /// Keys that would make text, and have come with no pause between them.
    run: Vec<KeyEvent>,
    /// The terminal's answer about its background, which crossterm takes for Alt+] and more keys.
    report: Option<String>,
    last_key: Option<Instant>,
    /// How many single keys in a row have each come at once after the one before.
    rapid_keys: usize,
}

impl Decoder {
    fn read_batch(&mut self) -> io::Result<Vec<Input>> {
        loop {
            self.push(event::read()?);
            let patience = match self.run.len() {
                _ if self.report.is_some() => PACKET_GAP,
                0 | 1 => ALREADY_HERE,
                2..PACKET_KEYS => BURST_GAP,
                _ => PACKET_GAP,
            };
            if !event::poll(patience)? {
                return Ok(self.finish(Instant::now()));
            }
        }
    }

    fn push(&mut self, event: Event) {
        let input = match event {
            Event::Key(key) if key.kind == KeyEventKind::Release => return,
            Event::Key(key) => match (&mut self.report, key.code, key.modifiers) {
                (None, KeyCode::Char(']'), KeyModifiers::ALT) => return self.report = Some(String::new()),
                (None, ..) if text_of(&key).is_some() => return self.run.push(key),
                (None, ..) => Input::Key(key),
                (Some(report), ..) => match text_of(&key) {
                    Some(character) => return report.push(character),
                    None => return self.inputs.extend(self.report.take().as_deref().and_then(background)),
                },
            },
            Event::Paste(text) => Input::Paste(text),
            Event::Mouse(mouse) => Input::Mouse(mouse),
            Event::Resize(..) => Input::Resize,
            Event::FocusGained => Input::Focus(true),
            Event::FocusLost => Input::Focus(false),
        };
        self.end_run();
        self.inputs.push(input);
    }

    fn end_run(&mut self) {
        let run = std::mem::take(&mut self.run);
        let held = run.len() < PACKET_KEYS && run.iter().all(|key| *key == run[0] && key.code != KeyCode::Enter);
        if run.len() == 1 || held {
            self.inputs.extend(run.into_iter().map(Input::Key));
        } else {
            self.inputs.push(Input::Burst(run.iter().filter_map(text_of).collect()));
        }
    }

    fn finish(&mut self, now: Instant) -> Vec<Input> {
        self.report = None;
        // Some terminals hand over a paste one key at a time.
        let lone_key = self.run.len() == 1 && self.inputs.is_empty();
        let last_key = std::mem::replace(&mut self.last_key, lone_key.then_some(now));
        let rapid = lone_key && last_key.is_some_and(|last| now - last < BURST_GAP);
        self.rapid_keys = if rapid { self.rapid_keys + 1 } else { 0 };
        if self.rapid_keys > 2 {
            return vec![Input::Burst(self.run.drain(..).filter_map(|key| text_of(&key)).collect())];
        }
        self.end_run();
        std::mem::take(&mut self.inputs)
    }
}

fn text_of(key: &KeyEvent) -> Option<char> {
    match (key.code, key.modifiers) {
        (KeyCode::Char(character), KeyModifiers::NONE | KeyModifiers::SHIFT) => Some(character),
        (KeyCode::Char('j'), KeyModifiers::CONTROL) => Some('\n'),
        (KeyCode::Enter, KeyModifiers::NONE) => Some('\r'),
        (KeyCode::Tab, KeyModifiers::NONE) => Some('\t'),
        _ => None,
    }
}

/// `11;rgb:1c1c/1c1c/1c1c`, with one to four digits in each channel.
fn background(report: &str) -> Option<Input> {
    let channels = report.strip_prefix("11;rgb")?.split_once(':')?.1.split('/');
    let leading_digit = |channel: &str| channel.chars().next()?.to_digit(16);
    let luma: Option<u32> =
        channels.zip([3, 6, 1]).map(|(channel, weight)| Some(leading_digit(channel)? * weight)).sum();
    Some(Input::Background { light: luma? >= 80 })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `keys` arrive in one read.
    fn decode(decoder: &mut Decoder, keys: &str, now: Instant) -> Vec<Input> {
        let code = |character| if character == '\r' { KeyCode::Enter } else { KeyCode::Char(character) };
        keys.chars().for_each(|character| decoder.push(Event::Key(code(character).into())));
        decoder.finish(now)
    }

    #[test]
    fn enter_is_a_key_only_at_the_pace_of_fingers() {
        let check = |reads: &[&str], gap_ms: u32, last: Input| {
            let (mut decoder, start) = (Decoder::default(), Instant::now());
            let at = |index: u32| start + Duration::from_millis(1) * gap_ms * index;
            let inputs: Vec<_> =
                (0..).zip(reads).flat_map(|(index, keys)| decode(&mut decoder, keys, at(index))).collect();
            assert_eq!(inputs.last(), Some(&last), "{reads:?}");
        };
        check(&["l", "s", " ", "a", "\r"], 80, Input::Key(KeyCode::Enter.into()));
        check(&["l", "s", " ", "a", "\r"], 1, Input::Burst("\r".into()));
        check(&["y\r"], 80, Input::Burst("y\r".into()));
        check(&["\r\r"], 80, Input::Burst("\r\r".into()));
        check(&["jjj"], 80, Input::Key(KeyCode::Char('j').into()));
    }
}
