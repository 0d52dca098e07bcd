//! The full-screen client: one loop over the terminal, the agent and our own threads.

mod app;
mod calls;
mod chrome;
mod compose;
mod dialog;
mod external;
mod keys;
pub mod layout;
mod pane;
mod status;
mod terminal;
mod theme;
mod transcript;
mod work;

use std::io;
use std::time::Instant;

pub use app::{App, Frame, Request};
pub use keys::help;
use ratatui::layout::Size;
pub use terminal::Input;
use terminal::{Depth, Display, Keyboard};
use theme::Palette;
use tokio::sync::mpsc;
pub use work::{Done, Reporter};

use crate::config::{Settings, ThemeChoice};
use crate::protocol::{Command, Event, Level};
use crate::t;
use crate::text::byte_size;
use crate::workspace::process::while_none_starts;
use crate::workspace::signals::Signals;

/// Keys get a turn after this many events.
const EVENTS_AT_ONCE: usize = 256;
/// Terminals drop or choke on a larger OSC 52.
const MAX_COPY_BYTES: usize = 8_000_000;

pub enum Exit {
    Quit,
    /// SIGINT, SIGTERM, a hang-up or a closed terminal.
    Interrupted,
}

/// Runs until the user quits, a signal comes or the agent shuts down. The terminal is restored by then.
pub async fn run(
    settings: &Settings,
    commands: mpsc::Sender<Command>,
    events: &mut mpsc::Receiver<Event>,
) -> anyhow::Result<Exit> {
    let signals = Signals::new()?;
    let _guard = terminal::Guard::new()?;
    let depth = Depth::from_environment();
    let follows_background = choose_palette(depth, settings.theme);
    let (reporter, work) = Reporter::new();
    let app = App::new(settings, reporter);
    let mut screen = Screen { app, settings, signals, display: Display::new(depth), size: size()?, follows_background };
    // Reading from or writing to a terminal fails only when it has been closed.
    Ok(screen.run(&commands, events, work).await.unwrap_or(Exit::Interrupted))
}

/// Returns whether the terminal's own background should decide, once it is known.
fn choose_palette(depth: Depth, theme: ThemeChoice) -> bool {
    let hinted_light =
        || std::env::var("COLORFGBG").is_ok_and(|colours| colours.ends_with(";15") || colours.ends_with(";7"));
    let palette = match (depth, theme) {
        (Depth::None, _) => Palette::Plain,
        (Depth::Sixteen, _) => Palette::Basic,
        (_, ThemeChoice::Light) => Palette::Light,
        (_, ThemeChoice::Auto) if hinted_light() => Palette::Light,
        _ => Palette::Dark,
    };
    palette.apply();
    theme == ThemeChoice::Auto && matches!(palette, Palette::Dark | Palette::Light)
}

fn size() -> io::Result<Size> {
    crossterm::terminal::size().map(Size::from)
}

struct Screen<'a> {
    app: App,
    settings: &'a Settings,
    signals: Signals,
    display: Display,
    size: Size,
    follows_background: bool,
}

impl Screen<'_> {
    async fn run(
        &mut self,
        commands: &mpsc::Sender<Command>,
        events: &mut mpsc::Receiver<Event>,
        mut work: mpsc::UnboundedReceiver<Done>,
    ) -> io::Result<Exit> {
        let mut keyboard = Keyboard::new();
        if self.follows_background {
            terminal::ask_background()?;
        }
        let mut received = Vec::new();
        loop {
            while let Ok(permit) = commands.try_reserve()
                && let Some(command) = self.app.commands.pop_front()
            {
                permit.send(command);
            }
            while let Some(request) = self.app.requests.pop_front() {
                if let Some(exit) = self.serve(request, events).await? {
                    return Ok(exit);
                }
            }
            if !terminal::is_taken() {
                return Ok(Exit::Interrupted);
            }
            if let Some(frame) = self.app.draw(self.size, Instant::now()) {
                self.display.show(frame.buffer, frame.changed, frame.cursor)?;
            }
            let deadline = self.app.deadline();
            tokio::select! {
                biased;
                () = self.signals.stop(false) => return Ok(Exit::Interrupted),
                inputs = keyboard.next() => inputs?.into_iter().try_for_each(|input| self.input(input))?,
                // Never waited for alone: the agent may itself be waiting for us to take an event.
                Ok(_) = commands.reserve(), if !self.app.commands.is_empty() => {}
                Some(done) = work.recv() => self.app.done(done, Instant::now()),
                count = events.recv_many(&mut received, EVENTS_AT_ONCE) => {
                    if count == 0 {
                        return Ok(Exit::Quit);
                    }
                    let now = Instant::now();
                    received.drain(..).for_each(|event| self.app.event(event, now));
                }
                () = async { tokio::time::sleep_until(deadline.unwrap_or_else(Instant::now).into()).await }, if deadline.is_some() => {}
            }
        }
    }

    fn input(&mut self, input: Input) -> io::Result<()> {
        match input {
            Input::Resize => self.size = size()?,
            Input::Background { light } if self.follows_background => {
                if light { Palette::Light } else { Palette::Dark }.apply();
                self.app.restyle();
            }
            // The system may have switched between dark and light meanwhile.
            Input::Focus(true) if self.follows_background => terminal::ask_background()?,
            _ => {}
        }
        self.app.input(input, Instant::now());
        Ok(())
    }

    async fn serve(&mut self, request: Request, events: &mut mpsc::Receiver<Event>) -> io::Result<Option<Exit>> {
        match request {
            Request::Quit => return Ok(Some(Exit::Quit)),
            Request::Notify(message) => terminal::notify(message)?,
            Request::Copy(text) => self.copy(text)?,
            Request::Redraw => self.redraw()?,
            Request::Suspend => {
                terminal::restore();
                while_none_starts(terminal::suspend);
                terminal::take()?;
                self.redraw()?;
            }
            Request::Edit(draft) => {
                terminal::restore();
                let mut editing = std::pin::pin!(external::edit(&draft, self.settings));
                let edited = loop {
                    tokio::select! {
                        biased;
                        () = self.signals.stop(true) => return Ok(Some(Exit::Interrupted)),
                        edited = &mut editing => break edited,
                        Some(event) = events.recv() => self.app.event(event, Instant::now()),
                    }
                };
                terminal::take()?;
                match edited {
                    Ok(text) => self.app.set_draft(&text),
                    Err(error) => {
                        self.app.toast(
                            Level::Error,
                            t!("screen.editor_failed", error = format!("{error:#}")),
                            Instant::now(),
                        );
                    }
                }
                self.redraw()?;
            }
        }
        Ok(None)
    }

    fn copy(&mut self, text: String) -> io::Result<()> {
        let size = byte_size(text.len() as u64);
        if text.len() > MAX_COPY_BYTES {
            let refusal = t!("screen.copy_too_large", size = size, limit = byte_size(MAX_COPY_BYTES as u64));
            self.app.toast(Level::Error, refusal, Instant::now());
            return Ok(());
        }
        self.app.toast(Level::Info, t!("screen.copied", size = size), Instant::now());
        terminal::copy(text, external::program("tmux", self.settings))
    }

    fn redraw(&mut self) -> io::Result<()> {
        self.display.forget();
        self.input(Input::Resize)
    }
}
