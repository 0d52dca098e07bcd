//! The state of the screen. Input and events go in; commands, requests and frames come out. It never touches the
//! terminal, and is told the time.

mod browse;
mod draw;
mod events;
mod keyboard;
mod mouse;
mod search;
mod writing;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crossterm::event::KeyEvent;
use ratatui::buffer::Buffer;

pub use self::draw::Frame;
use super::calls::Calls;
use super::compose::{Draft, History, Menu};
use super::dialog::{Modal, Question};
use super::layout::Highlighter;
use super::pane::Pane;
use super::status::{Progress, SPINNER_STEP_MS};
use super::transcript::Transcript;
use super::work::{Done, Reporter};
use crate::config::Settings;
use crate::protocol::{Answer, Command, DialogId, Level, Response, SlashCommand, Status, Step, StopReason};

/// How long news that keeps coming waits for a frame. Longer than the pace of a model's words, whose frames it shares.
const STREAM_FRAME: Duration = Duration::from_millis(60);
const TOAST_TIME: Duration = Duration::from_secs(4);

/// What only the owner of the terminal can do.
#[derive(Debug, Clone, PartialEq)]
pub enum Request {
    Quit,
    Copy(String),
    Edit(String),
    Suspend,
    Notify(&'static str),
    Redraw,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    Chat,
    Tools,
    Pager,
}

/// How much of the frame is out of date, and so how soon it is drawn.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Damage {
    None,
    Streamed,
    Draft,
    All,
}

enum Layer {
    Approval(DialogId, Box<Modal>),
    Question(Asker, Box<Question>),
}

enum Asker {
    Agent(DialogId),
    /// The text that is picked becomes the draft.
    History(Vec<String>),
    /// The text that is picked is copied.
    Code(Vec<String>),
}

impl Layer {
    fn id(&self) -> Option<DialogId> {
        match self {
            Self::Approval(id, _) | Self::Question(Asker::Agent(id), _) => Some(*id),
            Self::Question(..) => None,
        }
    }
}

struct Toast {
    level: Level,
    text: String,
    /// Warnings and errors stay until the next key.
    until: Option<Instant>,
}

pub struct App {
    pub commands: VecDeque<Command>,
    pub requests: VecDeque<Request>,

    chat: Transcript,
    calls: Calls,
    pager: Option<(String, Pane)>,
    /// Only the first is shown.
    layers: VecDeque<Layer>,
    search: Option<search::Search>,
    /// Absent while the input has the keyboard.
    focus: Option<Side>,
    before_pager: Option<Side>,
    tools_shown: bool,
    tools_percent: u16,

    draft: Draft,
    history: History,
    menu: Menu,
    slash_commands: Vec<SlashCommand>,

    status: Status,
    progress: Progress,
    plan: Vec<Step>,
    waiting: Vec<String>,
    /// Why the last turn ended, until the next starts.
    stopped: Option<StopReason>,
    toast: Option<Toast>,

    folder: String,
    notify: bool,
    window_focused: bool,
    last_key: Option<(Option<KeyEvent>, Instant)>,
    /// How often in a row the last key has come at the pace of a held one.
    repeats: usize,
    /// The first press of a key that does more when pressed twice.
    first_press: Option<(KeyEvent, Instant)>,
    grabbed: Option<mouse::Grab>,

    highlighter: Highlighter,
    reporter: Reporter,
    frame: Buffer,
    areas: draw::Areas,
    damage: Damage,
    drawn_at: Option<Instant>,
}

impl App {
    pub fn new(settings: &Settings, reporter: Reporter) -> Self {
        let highlighted = reporter.clone();
        let highlighter = Highlighter::new(move || highlighted.report(Done::Highlighted));
        let in_home = settings.dirs.home.as_ref().and_then(|home| settings.root().strip_prefix(home).ok());
        Self {
            commands: VecDeque::new(),
            requests: VecDeque::new(),
            chat: Transcript::new(&highlighter),
            calls: Calls::new(&highlighter),
            pager: None,
            layers: VecDeque::new(),
            search: None,
            focus: None,
            before_pager: None,
            tools_shown: true,
            tools_percent: 40,
            draft: Draft::new(),
            history: History::open(settings, reporter.clone()),
            menu: Menu::new(settings.root().clone(), reporter.clone()),
            slash_commands: writing::own_commands(),
            status: Status { mode: settings.mode, auto_approve: settings.auto_approve, ..Status::default() },
            progress: Progress::default(),
            plan: Vec::new(),
            waiting: Vec::new(),
            stopped: None,
            toast: None,
            folder: in_home
                .map_or_else(|| settings.root().display().to_string(), |path| format!("~/{}", path.display())),
            notify: settings.notify,
            window_focused: true,
            last_key: None,
            repeats: 0,
            first_press: None,
            grabbed: None,
            highlighter,
            reporter,
            frame: Buffer::default(),
            areas: draw::Areas::default(),
            damage: Damage::All,
            drawn_at: None,
        }
    }

    /// When [`Self::tick`] and [`Self::draw`] next have something to do. Absent while idle.
    pub fn deadline(&self) -> Option<Instant> {
        let drawn_at = self.drawn_at?;
        let frame = match self.damage {
            Damage::None if self.is_busy() && self.layers.is_empty() => Some(Duration::from_millis(SPINNER_STEP_MS)),
            Damage::None => None,
            Damage::Streamed => Some(STREAM_FRAME),
            Damage::Draft | Damage::All => Some(Duration::ZERO),
        };
        let modal = self.modal().map(|modal| [modal.answer_due(), self.still_at().filter(|&still| still > drawn_at)]);
        let others = [frame.map(|wait| drawn_at + wait), self.toast.as_ref().and_then(|toast| toast.until)];
        others.into_iter().chain(modal.into_iter().flatten()).flatten().min()
    }

    /// Does whatever has fallen due by `now`.
    pub fn tick(&mut self, now: Instant) {
        if self.damage != Damage::Draft && self.deadline().is_some_and(|deadline| deadline <= now) {
            self.damage = Damage::All;
        }
        let expired = self.toast.take_if(|toast| toast.until.is_some_and(|until| until <= now));
        if let Some(answer) = self.modal_mut().and_then(|modal| modal.take_answer(now)) {
            self.answer(answer);
        }
        let free = self.draft.is_empty() && self.search.is_none() && self.pager.is_none() && self.is_still(now);
        let armed = self.modal_mut().is_some_and(|modal| free && !std::mem::replace(&mut modal.has_keyboard, true));
        if armed || expired.is_some() {
            self.damage = Damage::All;
        }
    }

    pub fn toast(&mut self, level: Level, text: impl Into<String>, now: Instant) {
        self.toast =
            Some(Toast { level, text: text.into(), until: (level == Level::Info).then_some(now + TOAST_TIME) });
        self.damage = Damage::All;
    }

    /// For when the same text would now look different.
    pub fn restyle(&mut self) {
        self.refresh_panes(Pane::restyle);
    }

    fn refresh_panes(&mut self, refresh: fn(&mut Pane)) {
        refresh(&mut self.chat.pane);
        refresh(&mut self.calls.pane);
        self.pager.iter_mut().for_each(|(_, pane)| refresh(pane));
        for layer in &mut self.layers {
            if let Layer::Approval(_, modal) = layer {
                refresh(&mut modal.body);
            }
        }
        self.streamed();
    }

    fn streamed(&mut self) {
        self.damage =
            if matches!(self.damage, Damage::None | Damage::Streamed) { Damage::Streamed } else { Damage::All };
    }

    fn is_busy(&self) -> bool {
        self.progress.since.is_some() || self.calls.any_in_foreground()
    }

    fn still_at(&self) -> Option<Instant> {
        self.modal()?.still_at(self.last_key.map(|(_, at)| at))
    }

    fn is_still(&self, now: Instant) -> bool {
        self.still_at().is_some_and(|still| still <= now)
    }

    fn modal(&self) -> Option<&Modal> {
        if let Some(Layer::Approval(_, modal)) = self.layers.front() { Some(modal) } else { None }
    }

    fn modal_mut(&mut self) -> Option<&mut Modal> {
        if let Some(Layer::Approval(_, modal)) = self.layers.front_mut() { Some(modal) } else { None }
    }

    fn answer(&mut self, answer: Answer) {
        self.respond(Response::Answer(answer));
    }

    /// Closes the first layer.
    fn respond(&mut self, response: Response) {
        self.damage = Damage::All;
        let Some(layer) = self.layers.pop_front() else { return };
        match (layer.id(), layer, response) {
            (Some(dialog), _, response) => self.commands.push_back(Command::Respond { dialog, response }),
            (_, Layer::Question(Asker::History(texts), _), Response::Picked(index)) => self.recall(&texts[index]),
            (_, Layer::Question(Asker::Code(mut texts), _), Response::Picked(index)) => {
                self.requests.push_back(Request::Copy(texts.swap_remove(index)));
            }
            _ => {}
        }
    }

    fn pane(&mut self, side: Side) -> &mut Pane {
        match (side, &mut self.pager) {
            (Side::Pager, Some((_, pane))) => pane,
            (Side::Tools, _) => &mut self.calls.pane,
            _ => &mut self.chat.pane,
        }
    }

    /// The pane that keys scroll.
    fn active_side(&self) -> Side {
        if self.pager.is_some() { Side::Pager } else { self.focus.unwrap_or(Side::Chat) }
    }
}
