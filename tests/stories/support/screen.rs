//! The screen without a terminal: the test plays the agent and keeps the clock, so that timing is exact.

use std::sync::Arc;
use std::time::{Duration, Instant};

use codelite_tui::config::{Dirs, Settings};
use codelite_tui::protocol::*;
use codelite_tui::strings::{Language, set_language};
use codelite_tui::tui::{App, Done, Input, Reporter, Request};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::buffer::{Buffer, Cell, CellWidth};
use ratatui::layout::{Position, Size};
use tempfile::TempDir;
use tokio::sync::mpsc::UnboundedReceiver;

pub struct Screen {
    app: App,
    work: UnboundedReceiver<Done>,
    now: Instant,
    size: Size,
    pub buffer: Buffer,
    pub cursor: Option<Position>,
    pub home: TempDir,
}

impl Screen {
    pub fn new(width: u16, height: u16) -> Self {
        set_language(Language::En);
        let home = TempDir::new().unwrap();
        let dirs = Dirs { home: Some(home.path().into()), config: home.path().into(), data: home.path().join("data") };
        let settings = Settings { roots: vec![home.path().join("project")], dirs, notify: true, ..Settings::default() };
        std::fs::create_dir(settings.root()).unwrap();
        let (reporter, work) = Reporter::new();
        let (app, size) = (App::new(&settings, reporter), Size::new(width, height));
        let mut screen = Self { app, work, now: Instant::now(), size, buffer: Buffer::default(), cursor: None, home };
        screen.draw();
        screen
    }

    fn draw(&mut self) -> &mut Self {
        if let Some(frame) = self.app.draw(self.size, self.now) {
            (self.buffer, self.cursor) = (frame.buffer.clone(), frame.cursor);
        }
        self
    }

    /// Lets time pass, waking when the real loop would.
    pub fn wait(&mut self, milliseconds: u64) -> &mut Self {
        let end = self.now + Duration::from_millis(milliseconds);
        while let Some(deadline) = self.app.deadline().filter(|&deadline| deadline <= end) {
            self.now = self.now.max(deadline);
            self.draw();
        }
        self.now = end;
        self
    }

    /// Takes what the screen's own threads report until `ready` holds.
    pub fn work_until(&mut self, ready: impl Fn(&Self) -> bool) -> &mut Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        while !ready(self) {
            let done =
                runtime.block_on(async { tokio::time::timeout(Duration::from_secs(30), self.work.recv()).await });
            let Ok(Some(done)) = done else { panic!("waited in vain:\n{}", self.text()) };
            self.app.done(done, self.now);
            self.wait(60);
        }
        self
    }

    pub fn has_timer(&self) -> bool {
        self.app.deadline().is_some()
    }

    pub fn event(&mut self, event: Event) -> &mut Self {
        self.app.event(event, self.now);
        self.wait(60)
    }

    pub fn entry(&mut self, entry: Entry) -> &mut Self {
        self.event(Event::Entry(Arc::new(entry)))
    }

    pub fn history(&mut self, entries: impl IntoIterator<Item = Entry>) -> &mut Self {
        self.event(Event::History { entries: entries.into_iter().map(Arc::new).collect() })
    }

    pub fn stream(&mut self, text: &str) -> &mut Self {
        self.event(Event::Delta(Delta::Text { text: text.into() }))
    }

    pub fn input(&mut self, input: Input) -> &mut Self {
        self.app.input(input, self.now);
        self.draw()
    }

    pub fn resize(&mut self, width: u16, height: u16) -> &mut Self {
        self.size = Size::new(width, height);
        self.input(Input::Resize)
    }

    /// Keys by name, such as `Ctrl+f Enter y`, at the pace of a quick typist.
    pub fn press(&mut self, names: &str) -> &mut Self {
        names.split(' ').for_each(|name| _ = self.input(Input::Key(key(name))).wait(100));
        self
    }

    pub fn write(&mut self, text: &str) -> &mut Self {
        text.chars().for_each(|character| _ = self.input(Input::Key(KeyCode::Char(character).into())).wait(100));
        self
    }

    pub fn mouse(&mut self, kind: MouseEventKind, (column, row): (u16, u16)) -> &mut Self {
        self.input(Input::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }))
    }

    pub fn drag(&mut self, from: (u16, u16), to: (u16, u16)) -> &mut Self {
        self.mouse(MouseEventKind::Down(MouseButton::Left), from);
        self.mouse(MouseEventKind::Drag(MouseButton::Left), to).mouse(MouseEventKind::Up(MouseButton::Left), to)
    }

    pub fn commands(&mut self) -> Vec<Command> {
        self.app.commands.drain(..).collect()
    }

    pub fn requests(&mut self) -> Vec<Request> {
        self.app.requests.drain(..).collect()
    }

    pub fn lines(&self) -> Vec<String> {
        let line = |cells: &[Cell]| {
            let mut covered = 0;
            let shown = cells.iter().filter(|cell| {
                let hidden = covered > 0;
                covered = if hidden { covered - 1 } else { cell.cell_width().saturating_sub(1) };
                !hidden
            });
            shown.map(Cell::symbol).collect()
        };
        self.buffer.content.chunks(usize::from(self.size.width.max(1))).map(line).collect()
    }

    pub fn text(&self) -> String {
        self.lines().join("\n")
    }

    /// The column and row of the first cell of `needle`.
    #[track_caller]
    pub fn find(&self, needle: &str) -> (u16, u16) {
        let in_line = |(row, line): (usize, &String)| Some((line[..line.find(needle)?].cell_width(), row as u16));
        self.lines().iter().enumerate().find_map(in_line).unwrap_or_else(|| panic!("no {needle:?} in\n{}", self.text()))
    }

    #[track_caller]
    pub fn cell(&self, needle: &str) -> &Cell {
        &self.buffer[self.find(needle)]
    }

    #[track_caller]
    pub fn shows(&mut self, needle: &str) -> &mut Self {
        self.find(needle);
        self
    }

    #[track_caller]
    pub fn hides(&mut self, needle: &str) -> &mut Self {
        assert!(!self.text().contains(needle), "{needle:?} in\n{}", self.text());
        self
    }
}

pub fn key(name: &str) -> KeyEvent {
    let (modifiers, name) = match name.split_once('+') {
        Some(("Ctrl", name)) => (KeyModifiers::CONTROL, name),
        Some(("Alt", name)) => (KeyModifiers::ALT, name),
        Some(("Shift", name)) => (KeyModifiers::SHIFT, name),
        _ => (KeyModifiers::NONE, name),
    };
    use KeyCode::*;
    let named = [Enter, Esc, Tab, BackTab, Up, Down, Left, Right, Home, End, PageUp, PageDown, Backspace, Delete];
    let character = if name == "Space" { ' ' } else { name.chars().next().unwrap() };
    KeyEvent::new(named.into_iter().find(|code| format!("{code:?}") == name).unwrap_or(Char(character)), modifiers)
}

pub fn prompt(text: &str) -> Entry {
    Entry::Prompt(Prompt { text: text.into(), ..Prompt::default() })
}

pub fn reply(text: &str) -> Entry {
    Entry::Reply(Reply { text: text.into(), ..Reply::default() })
}

pub fn started(call: CallId, tool: &str, subject: &str) -> Entry {
    Entry::CallStarted(CallStarted { call, tool: tool.into(), subject: subject.into(), ..CallStarted::default() })
}

pub fn ended(call: CallId, outcome: Outcome) -> Entry {
    Entry::CallEnded(CallEnded { call, answers: None, duration_ms: 12, outcome })
}

pub fn printed(output: &str) -> Outcome {
    Outcome { output: Some(output.into()), ..Outcome::default() }
}

pub fn turn_ended(reason: StopReason) -> Entry {
    let usage = Usage { input: 12_400, cached: 0, output: 310 };
    Entry::TurnEnded(TurnEnded { reason, duration_ms: 8200, rounds: 30, files_changed: 2, usage })
}

pub fn approval(subject: &str, risk: Risk) -> Approval {
    Approval {
        call: None,
        risk,
        subject: subject.into(),
        risky_part: None,
        reason: "It changes shared state.".into(),
        access: None,
        diff: None,
        rule: Some("git push".into()),
        counting: false,
    }
}

pub fn asks(id: DialogId, approval: Approval) -> Event {
    Event::Dialog { id, dialog: Dialog::Approval(approval) }
}

pub fn numbered(name: &str, count: usize) -> String {
    (1..=count).map(|number| format!("{name} {number}.\n")).collect()
}
