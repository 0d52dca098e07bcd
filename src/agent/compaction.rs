//! Makes room in the context. Old tool output goes first; then the model summarises, and code keeps the task itself.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::{Result, anyhow, bail};

use super::context::{Context, message_tokens, total_tokens};
use super::pinned::pinned;
use super::run::Run;
use crate::protocol::{Activity, Entry, Level, Message};
use crate::t;
use crate::text::estimate_tokens;
use crate::tools::Registry;

/// No usable window needs room made below this, so a short conversation need not wait to learn it.
const SMALLEST_BUDGET: u64 = 1600;
const KEPT_MESSAGES: usize = 10;
#[derive(Clone, Copy, PartialEq)]
pub enum Pressure<'a> {
    /// Only if the context has outgrown its budget.
    Budget,
    /// The provider has refused the prompt this many times.
    Overflow(u32),
    /// `/compact`, with what the summary should focus on.
    Asked(&'a str),
}

impl Run<'_> {
    pub async fn make_room(&self, tools: &Registry, pressure: Pressure<'_>) -> Result<()> {
        let model = self.model()?;
        let entries = self.thread.entries();
        let context = Context::of(&entries);
        let tokens = context.tokens(tools);
        if model.window().is_none()
            && tokens > SMALLEST_BUDGET
            && let Some(provider) = model.provider()
        {
            // Straight after a resume the server may not have told it yet.
            self.turn.cancel.run_until_cancelled(provider.warm_up()).await;
        }
        let budget = match pressure {
            Pressure::Budget if tokens < model.budget() => return Ok(()),
            // The provider knows better than our estimate, so each refusal asks for less.
            Pressure::Overflow(times) => model.budget().min(tokens) * 3 / (3 + u64::from(times)),
            _ => model.budget(),
        };
        let fixed = context.fixed_tokens(tools);
        let room = budget.saturating_sub(fixed);
        let before = first_kept(&context, room / 2, pressure).unwrap_or(entries.len());

        let old_tokens = tokens_before(&context, before);
        let if_pruned = [&entries[..], &[Arc::new(Entry::Pruned { before })]].concat();
        let pruned = Context::of(&if_pruned);
        let fits_when_pruned = before < entries.len() && total_tokens(&pruned.messages) <= room / 2;
        if pressure == Pressure::Budget && fits_when_pruned && tokens_before(&pruned, before) < old_tokens {
            self.thread.record(Entry::Pruned { before }).await;
            self.thread.seen.fade(true);
            self.thread.notice(Level::Info, t!("agent.pruned")).await;
            return Ok(());
        }

        let pinned = pinned(&entries, before, room / 4);
        let worthwhile = match pressure {
            Pressure::Budget => {
                old_tokens > estimate_tokens(&pinned) + room / 5 && !self.summary_failed.load(Ordering::Relaxed)
            }
            Pressure::Overflow(_) | Pressure::Asked(_) => {
                entries[..before].iter().any(|entry| matches!(**entry, Entry::Reply(_) | Entry::Prompt(_)))
            }
        };
        if !worthwhile {
            return if let Pressure::Asked(_) = pressure {
                Err(anyhow!(t!("agent.nothing_to_compact")))
            } else {
                Ok(())
            };
        }
        if let (Pressure::Overflow(_), Some(window)) = (pressure, model.window())
            && fixed + estimate_tokens(&pinned) > window
        {
            bail!(t!("agent.request_too_large", tokens = fixed + estimate_tokens(&pinned), window = window));
        }
        self.activity(Activity::Compacting).await;
        let older = &context.messages[..context.places.partition_point(|&place| place < before)];
        let focus = if let Pressure::Asked(focus) = pressure { focus } else { "" };
        match self.summarise(older, budget, room / 5, focus).await {
            Ok(Some(text)) => {
                self.thread.record(Entry::Summary { text, pinned, before }).await;
                self.thread.seen.fade(before < entries.len());
                // The prefix is new anyway, so this is the moment to pick up edited instructions.
                *self.agent.instructions.lock().unwrap() = None;
                self.brief(tools).await;
            }
            Ok(None) => {}
            Err(error) if pressure == Pressure::Budget => {
                self.summary_failed.store(true, Ordering::Relaxed);
                self.thread.notice(Level::Warning, t!("agent.summary_failed", cause = error)).await;
            }
            Err(error) => bail!(t!("agent.summary_failed", cause = error)),
        }
        Ok(())
    }

    /// What is free now, or else what a compaction would keep.
    pub fn room_for_results(&self, tools: &Registry) -> u64 {
        let Ok(model) = self.model() else { return u64::MAX };
        let free = model.budget().saturating_sub(Context::of(&self.thread.entries()).tokens(tools));
        (free / 10 * 9).max(model.budget() / 3)
    }
}

/// The place in the log from which messages stay: about the last ten, fewer if they are large, never from between a
/// call and its result. `None` when not even the last round fits.
fn first_kept(context: &Context, room: u64, pressure: Pressure) -> Option<usize> {
    // Something must be left to summarise.
    let most = if pressure == Pressure::Budget { KEPT_MESSAGES } else { KEPT_MESSAGES.min(context.messages.len() / 2) };
    let (mut tokens, mut first) = (0, None);
    for (kept, (message, &place)) in context.messages.iter().zip(&context.places).skip(1).rev().enumerate() {
        tokens += message_tokens(message);
        if tokens > room || kept >= most && first.is_some() {
            break;
        }
        if !matches!(message, Message::Tool { .. }) {
            first = Some(place);
        }
    }
    first
}

fn tokens_before(context: &Context, before: usize) -> u64 {
    total_tokens(&context.messages[..context.places.partition_point(|&place| place < before)])
}
