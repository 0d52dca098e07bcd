//! One turn of the conversation: from the user's message to the line that closes it.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::Agent;
use super::context::Context;
use super::prompt::{INTERRUPTED, PLAN_ACCEPTED};
use super::run::Run;
use super::thread::Thread;
use crate::protocol::{Activity, Entry, Event, Level, Mode, Prompt, StopReason, TurnEnded, Usage};
use crate::t;
use crate::tools::Registry;

/// Without a screen there is no later turn that could pick up a slow server's tools.
const MCP_PATIENCE: Duration = Duration::from_secs(10);

pub enum Start {
    Prompt { text: String, expanded: Option<String> },
    Continue,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rounds {
    Limited,
    UntilDone,
}

/// Shared by the main run and its delegates.
pub struct Turn {
    pub id: String,
    pub cancel: CancellationToken,
    pub rounds: Rounds,
    pub tally: Mutex<Tally>,
}

#[derive(Default)]
pub struct Tally {
    pub rounds: u32,
    pub usage: Usage,
    pub changed: BTreeSet<String>,
}

impl Turn {
    pub fn new(rounds: Rounds, cancel: &CancellationToken) -> Self {
        Self { id: format!("{:016x}", fastrand::u64(..)), cancel: cancel.clone(), rounds, tally: Mutex::default() }
    }
}

impl Agent {
    pub(super) fn main_thread(&self) -> Thread {
        Thread::main(self.conversation(), self.seen.clone())
    }

    pub(super) async fn turn(self: &Arc<Self>, start: Start, rounds: Rounds, cancel: &CancellationToken) -> Result<()> {
        let model = self.require_model(cancel).await;
        if let (Err(_), Start::Prompt { text, .. }) = (&model, &start) {
            self.link.send(Event::Draft { text: text.clone() }).await;
        }
        let (began, mut turn) = (Instant::now(), Turn::new(rounds, cancel));
        if let Start::Continue = start {
            let Some(paused) = last_prompt(&self.conversation().entries()).map(|prompt| prompt.turn.clone()) else {
                return Ok(());
            };
            turn.id = paused;
        }
        let run = Run::new(self, &turn, self.main_thread(), Some(model?));
        self.link.activity(Activity::Thinking).await;
        if let Start::Prompt { text, expanded } = start {
            run.hear(Prompt { text, expanded, ..Prompt::default() }).await;
        }
        if !self.link.attended {
            cancel.run_until_cancelled(self.servers.settled(MCP_PATIENCE)).await;
        }
        let reason = match run.drive().await {
            Ok(StopReason::Done) if self.link.mode() == Mode::Plan => StopReason::PlanReady,
            Ok(reason) => reason,
            Err(error) => {
                run.thread.notice(Level::Error, format!("{error:#}")).await;
                StopReason::Failed
            }
        };
        if reason == StopReason::Interrupted {
            run.thread.note(INTERRUPTED).await;
        }
        let Tally { rounds, usage, changed } = std::mem::take(&mut *turn.tally.lock().unwrap());
        let duration_ms = began.elapsed().as_millis() as u64;
        tracing::info!(?reason, rounds, duration_ms, "turn ended");
        run.thread
            .record(Entry::TurnEnded(TurnEnded { reason, duration_ms, rounds, files_changed: changed.len(), usage }))
            .await;
        self.show_main_context().await;
        Ok(())
    }

    pub(super) async fn accept_plan(self: &Arc<Self>, cancel: &CancellationToken) -> Result<()> {
        let before = self.mode_before_plan.lock().unwrap().take().unwrap_or(self.settings.mode);
        let mode = if before == Mode::Plan { Mode::Normal } else { before };
        self.link.update_status(|status| status.mode = mode).await;
        let start =
            Start::Prompt { text: t!("agent.plan_accepted").to_owned(), expanded: Some(PLAN_ACCEPTED.to_owned()) };
        self.turn(start, Rounds::UntilDone, cancel).await
    }

    pub(super) async fn show_main_context(&self) {
        let entries = self.conversation().entries();
        let context = Context::of(&entries);
        let tokens = if context.messages.is_empty() { 0 } else { context.tokens(&self.main_tools()) };
        self.show_context(tokens, context.usage()).await;
    }

    pub(super) fn main_tools(&self) -> Registry {
        Registry::new(&self.servers, false)
    }
}

pub fn last_prompt(entries: &[Arc<Entry>]) -> Option<&Prompt> {
    prompts(entries).next_back().map(|(_, prompt)| prompt)
}

/// Each with its place in the log.
pub fn prompts(entries: &[Arc<Entry>]) -> impl DoubleEndedIterator<Item = (usize, &Prompt)> {
    entries.iter().enumerate().filter_map(|(place, entry)| match &**entry {
        Entry::Prompt(prompt) => Some((place, prompt)),
        _ => None,
    })
}
