//! The agent's end of the channels. It always listens, so that Esc and answers get through while work runs.

mod dialogs;

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use tokio::sync::{Notify, mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::slash;
use crate::config::Settings;
use crate::protocol::{Activity, Command, DialogId, Event, Level, Mode, Response, Status};
use crate::t;

pub struct Link {
    pub events: mpsc::Sender<Event>,
    pub attended: bool,
    pub move_to_background: Arc<Notify>,
    pub shutdown: CancellationToken,
    status: Mutex<Status>,
    inbox: Mutex<Inbox>,
    arrived: Notify,
    aside_arrived: Notify,
    dialogs: Mutex<HashMap<DialogId, oneshot::Sender<Response>>>,
    next_dialog: AtomicU64,
}

#[derive(Default)]
struct Inbox {
    queue: VecDeque<Command>,
    /// Slash commands that only look, and so need not wait for the turn to end.
    asides: VecDeque<Command>,
    /// Cancels the work in progress.
    working: Option<CancellationToken>,
}

impl Link {
    pub fn new(events: mpsc::Sender<Event>, attended: bool, settings: &Settings) -> Self {
        let status = Status { mode: settings.mode, auto_approve: settings.auto_approve, ..Status::default() };
        Self {
            events,
            attended,
            move_to_background: Arc::default(),
            shutdown: CancellationToken::new(),
            status: Mutex::new(status),
            inbox: Mutex::default(),
            arrived: Notify::new(),
            aside_arrived: Notify::new(),
            dialogs: Mutex::default(),
            next_dialog: AtomicU64::new(1),
        }
    }

    /// Never returns: once the client is gone, the work still has to wind down.
    pub async fn listen<T>(&self, mut commands: mpsc::Receiver<Command>) -> T {
        while let Some(command) = commands.recv().await {
            match command {
                Command::Interrupt => {
                    self.inbox.lock().unwrap().working.iter().for_each(CancellationToken::cancel);
                    self.withdraw().await;
                }
                Command::Withdraw => self.withdraw().await,
                Command::Background => self.move_to_background.notify_waiters(),
                Command::SetMode(mode) => self.update_status(|status| status.mode = mode).await,
                Command::Respond { dialog, response } => {
                    if let Some(asker) = self.dialogs.lock().unwrap().remove(&dialog) {
                        let _ = asker.send(response);
                    }
                }
                work => self.enqueue(work).await,
            }
        }
        self.shutdown.cancel();
        std::future::pending().await
    }

    async fn enqueue(&self, work: Command) {
        let steers = matches!(work, Command::Submit(_));
        let must_wait = {
            let mut inbox = self.inbox.lock().unwrap();
            if inbox.working.is_some() && matches!(&work, Command::Slash { name, .. } if slash::only_looks(name)) {
                inbox.asides.push_back(work);
                return self.aside_arrived.notify_one();
            }
            inbox.queue.push_back(work);
            inbox.working.is_some()
        };
        self.arrived.notify_one();
        match (must_wait, steers) {
            (true, true) => self.show_waiting().await,
            (true, false) => self.toast(Level::Info, t!("agent.queued")).await,
            (false, _) => {}
        }
    }

    /// The next piece of work and what cancels it; `None` once the client is gone.
    pub async fn next_work(&self) -> Option<(Command, CancellationToken)> {
        let mut was_waiting = true;
        while !self.shutdown.is_cancelled() {
            let next = {
                let mut inbox = self.inbox.lock().unwrap();
                let next = inbox.queue.pop_front().map(|work| (work, self.shutdown.child_token()));
                inbox.working = next.as_ref().map(|(_, cancel)| cancel.clone());
                next
            };
            if next.is_some() {
                if was_waiting {
                    self.show_waiting().await;
                }
                return next;
            }
            was_waiting = false;
            self.shutdown.run_until_cancelled(self.arrived.notified()).await;
        }
        None
    }

    pub async fn next_aside(&self) -> Command {
        loop {
            if let Some(aside) = self.inbox.lock().unwrap().asides.pop_front() {
                return aside;
            }
            self.aside_arrived.notified().await;
        }
    }

    /// The messages that the user has sent since the turn began, but for those meant for another conversation.
    pub async fn take_steering(&self) -> Vec<String> {
        self.take_messages(|work| matches!(work, Command::Slash { name, .. } if slash::leaves_conversation(name))).await
    }

    async fn take_messages(&self, stop_at: fn(&Command) -> bool) -> Vec<String> {
        let (mut messages, mut stopped) = (Vec::new(), false);
        self.inbox.lock().unwrap().queue.retain_mut(|work| match work {
            Command::Submit(text) if !stopped => {
                messages.push(std::mem::take(text));
                false
            }
            _ => {
                stopped |= stop_at(work);
                true
            }
        });
        if !messages.is_empty() {
            self.show_waiting().await;
        }
        messages
    }

    async fn withdraw(&self) {
        let messages = self.take_messages(|_| false).await;
        if !messages.is_empty() {
            self.send(Event::Draft { text: messages.join("\n") }).await;
        }
    }

    async fn show_waiting(&self) {
        let Some(place) = self.events.reserve().await.ok().filter(|_| self.attended) else { return };
        let inbox = self.inbox.lock().unwrap();
        let texts =
            inbox.queue.iter().filter_map(|work| if let Command::Submit(text) = work { Some(text) } else { None });
        place.send(Event::Waiting { messages: texts.cloned().collect() });
    }

    /// A client that has gone needs no events.
    pub async fn send(&self, event: Event) {
        let _ = self.events.send(event).await;
    }

    pub async fn toast(&self, level: Level, text: impl Into<String>) {
        self.send(Event::Toast { level, text: text.into() }).await;
    }

    pub async fn activity(&self, activity: Activity) {
        self.send(Event::Activity { activity }).await;
    }

    pub fn mode(&self) -> Mode {
        self.status.lock().unwrap().mode
    }

    pub async fn update_status(&self, change: impl FnOnce(&mut Status)) {
        let place = self.events.reserve().await;
        let mut status = self.status.lock().unwrap();
        let before = status.clone();
        change(&mut status);
        if let Some(place) = place.ok().filter(|_| *status != before) {
            place.send(Event::Status(status.clone()));
        }
    }
}
