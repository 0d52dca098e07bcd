//! The loop: think, call tools, observe, repeat. The conversation and each delegate run the same one.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::json;

use super::Agent;
use super::compaction::Pressure;
use super::context::Context;
use super::model::{Answered, Model};
use super::repeats::Repeats;
use super::thread::Thread;
use super::turn::{Rounds, Turn};
use crate::config::HookEvent;
use crate::protocol::{Activity, CallId, CallState, Entry, Level, Outcome, Prompt, Reply, StopReason};
use crate::provider::{ProviderError, Request};
use crate::t;
use crate::tools::Registry;

const MAX_OVERFLOWS: u32 = 3;
/// A hook that never lets a turn end must not run up a bill.
const MAX_HOOK_OBJECTIONS: u32 = 5;

pub struct Run<'a> {
    pub agent: &'a Arc<Agent>,
    pub turn: &'a Turn,
    pub thread: Thread,
    /// Absent only for the user's own command, which needs none.
    pub model: Option<Arc<Model>>,
    pub repeats: Repeats,
    /// A summary failed, so another is tried only when there is no other way.
    pub summary_failed: AtomicBool,
    /// How long each open call has waited for the user, which is no part of its own time.
    pub waited: Mutex<HashMap<CallId, Duration>>,
}

impl<'a> Run<'a> {
    pub fn new(agent: &'a Arc<Agent>, turn: &'a Turn, thread: Thread, model: Option<Arc<Model>>) -> Self {
        Self {
            agent,
            turn,
            thread,
            model,
            repeats: Repeats::default(),
            summary_failed: AtomicBool::new(false),
            waited: Mutex::default(),
        }
    }

    pub async fn drive(&self) -> Result<StopReason> {
        let (mut rounds, mut nudged, mut objections) = (0, false, 0);
        let mut tools = Registry::new(&self.agent.servers, !self.thread.is_main());
        loop {
            self.hear_steering().await;
            tools.refresh();
            self.brief(&tools).await;
            let Some(reply) = self.think(&tools).await? else { return Ok(StopReason::Interrupted) };
            rounds += 1;
            if !reply.calls.is_empty() {
                nudged = false;
                self.activity(Activity::Working).await;
                self.call_all(&reply.calls, &tools).await;
            } else if reply.text.trim().is_empty() {
                if std::mem::replace(&mut nudged, true) {
                    bail!(t!("agent.empty_reply"));
                }
                self.thread.note("Your reply was empty. Answer, or call one of the offered tools.").await;
            } else if self.hear_steering().await {
                continue;
            } else if objections < MAX_HOOK_OBJECTIONS && self.hook_objects(&reply).await {
                objections += 1;
            } else {
                return Ok(StopReason::Done);
            }
            if self.turn.cancel.is_cancelled() {
                return Ok(StopReason::Interrupted);
            }
            if self.repeats.is_stuck() {
                self.thread.notice(Level::Warning, t!("agent.stuck")).await;
                return Ok(StopReason::Paused);
            }
            if self.turn.rounds == Rounds::Limited && rounds >= self.agent.settings.max_iterations {
                return Ok(StopReason::Paused);
            }
        }
    }

    /// The next reply, already recorded; `None` when the user interrupted.
    async fn think(&self, tools: &Registry) -> Result<Option<Reply>> {
        let (model, mut overflows) = (self.model()?, 0);
        loop {
            self.make_room(tools, if overflows > 0 { Pressure::Overflow(overflows) } else { Pressure::Budget }).await?;
            self.require_saved()?;
            self.activity(Activity::Thinking).await;
            let entries = self.thread.entries();
            let context = Context::of(&entries);
            let prompt_tokens = context.tokens(tools);
            if self.thread.is_main() {
                self.agent.show_context(prompt_tokens, context.usage()).await;
            }
            let cache_key = self.thread.conversation.id();
            let request = Request {
                system: context.system,
                messages: &context.messages,
                tools: &tools.specs,
                prompt_tokens,
                cache_key,
            };
            match model.ask(&request, &self.agent.link.events, self.thread.is_main(), &self.turn.cancel).await {
                Answered::Whole(reply) => {
                    self.agent.warm_secrets(&reply);
                    self.count(model, &reply);
                    self.turn.tally.lock().unwrap().rounds += 1;
                    self.thread.record(Entry::Reply(reply.clone())).await;
                    if reply.cut_off && reply.calls.is_empty() {
                        self.thread.notice(Level::Warning, t!("agent.cut_off")).await;
                    }
                    // A call that ran without a record of it could run again after a resume.
                    self.require_saved()?;
                    return Ok(Some(reply));
                }
                Answered::Interrupted(partial) => {
                    if !partial.text.is_empty() || !partial.reasoning.is_empty() {
                        self.thread.record(Entry::Reply(partial)).await;
                    }
                    return Ok(None);
                }
                Answered::Failed(ProviderError::Overflow(_)) if overflows < MAX_OVERFLOWS => overflows += 1,
                Answered::Failed(ProviderError::Overflow(message)) => {
                    bail!(t!("agent.does_not_fit", cause = message))
                }
                Answered::Failed(error) => bail!(error),
            }
        }
    }

    pub fn model(&self) -> Result<&Model> {
        self.model.as_deref().ok_or_else(|| anyhow::anyhow!(t!("agent.no_model")))
    }

    pub fn count(&self, model: &Model, reply: &Reply) {
        if let Some(usage) = reply.usage {
            self.turn.tally.lock().unwrap().usage += usage;
            self.agent.spend(model, usage);
        }
    }

    fn require_saved(&self) -> Result<()> {
        // A delegate leaves the news for the main run, which tells the user.
        self.thread.conversation.save_error(self.thread.is_main()).map_or(Ok(()), |error| bail!(error))
    }

    pub async fn activity(&self, activity: Activity) {
        if self.thread.is_main() {
            self.agent.link.activity(activity).await;
        }
    }

    /// Says whether there was any.
    async fn hear_steering(&self) -> bool {
        let messages = if self.thread.is_main() { self.agent.link.take_steering().await } else { Vec::new() };
        for text in &messages {
            self.hear(Prompt { text: text.clone(), steering: true, ..Prompt::default() }).await;
        }
        !messages.is_empty()
    }

    async fn hook_objects(&self, reply: &Reply) -> bool {
        if !self.thread.is_main() {
            return false;
        }
        let Some(reason) = self.hook(HookEvent::TurnEnd, None, || json!({ "reply": reply.text })).await else {
            return false;
        };
        self.thread.notice(Level::Info, t!("agent.hook_continues", reason = reason)).await;
        self.thread.note(format!("A hook says that the work is not finished: {reason}")).await;
        true
    }

    pub async fn delegate(&self, call: CallId, task: String) -> Outcome {
        let helper = Run::new(self.agent, self.turn, self.thread.for_delegate(call), self.model.clone());
        helper
            .thread
            .record(Entry::Prompt(Prompt { text: task, turn: self.turn.id.clone(), ..Prompt::default() }))
            .await;
        let ended = helper.drive().await;
        let last_words = helper.thread.entries().iter().rev().find_map(|entry| match &**entry {
            Entry::Reply(reply) if !reply.text.trim().is_empty() => Some(reply.text.clone()),
            _ => None,
        });
        let report = last_words.unwrap_or_else(|| "(no report)".to_owned());
        match ended {
            Ok(StopReason::Interrupted) => {
                Outcome::new(CallState::Cancelled, format!("The user interrupted the helper. {report}"))
            }
            Ok(StopReason::Paused) => Outcome::failed(format!(
                "The helper was stopped unfinished, out of rounds or repeating a failure. It last said: {report}"
            )),
            Ok(_) => Outcome::done(report),
            Err(error) => Outcome::failed(format!("The helper failed: {error:#}")),
        }
    }
}
