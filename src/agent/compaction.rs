//! Makes room in the context. Old tool output goes first; then the model summarises, and code keeps the task itself.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::{Result, anyhow, bail};

use super::context::{Context, message_tokens, request_text, total_tokens};
use super::model::Answered;
use super::run::Run;
use super::turn::{last_prompt, prompts};
use crate::protocol::{Activity, Entry, Level, Message};
use crate::provider::{ProviderError, Request};
use crate::session::checklist;
use crate::t;
use crate::text::{clip_middle, estimate_tokens};
use crate::tools::Registry;

const SUMMARY_PROMPT: &str = include_str!("../../assets/prompts/summary.md");
/// No usable window needs room made below this, so a short conversation need not wait to learn it.
const SMALLEST_BUDGET: u64 = 1600;
const KEPT_MESSAGES: usize = 10;
const LISTED_FILES: usize = 100;
/// An earlier message with one of these is likely to be a standing instruction, so it is kept before others.
const DIRECTIVES: [&str; 18] = [
    "always",
    "never",
    "must",
    "don't",
    "do not",
    "only",
    "from now on",
    "remember",
    "prefer",
    "不要",
    "不能",
    "不许",
    "必须",
    "总是",
    "始终",
    "一律",
    "以后",
    "记住",
];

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
        match self.summarise(older, budget, room / 5, pressure).await {
            Ok(Some(text)) => {
                self.thread.record(Entry::Summary { text, pinned, before }).await;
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

    /// In several passes where one request cannot hold it all. `None` when the user interrupts.
    async fn summarise(
        &self,
        older: &[Message<'_>],
        budget: u64,
        max_tokens: u64,
        pressure: Pressure<'_>,
    ) -> Result<Option<String>> {
        let (model, max_tokens) = (self.model()?, max_tokens.max(100));
        let focus = match pressure {
            Pressure::Asked(focus) if !focus.is_empty() => format!(" Focus on: {focus}"),
            _ => String::new(),
        };
        let (mut notes, mut rest, mut allowance) = (String::new(), older, budget * 2 / 3);
        while !rest.is_empty() {
            let (transcript, taken) = transcript(rest, allowance);
            let earlier =
                if notes.is_empty() { String::new() } else { format!("Notes so far, to be merged:\n{notes}\n\n") };
            let words = (max_tokens / 2).min(800);
            let text = format!(
                "{earlier}<transcript>\n{transcript}</transcript>\nWrite the summary now, in at most {words} words.{focus}"
            );
            let prompt_tokens = estimate_tokens(&text) + estimate_tokens(SUMMARY_PROMPT);
            let messages = [Message::User { text: text.into(), images: &[] }];
            let request = Request {
                system: SUMMARY_PROMPT,
                messages: &messages,
                tools: &[],
                prompt_tokens,
                cache_key: self.thread.conversation.id(),
            };
            match model.ask(&request, &self.agent.link.events, false, &self.turn.cancel).await {
                Answered::Whole(reply) if reply.text.trim().is_empty() => bail!(t!("agent.empty_reply")),
                Answered::Whole(reply) => {
                    self.count(model, &reply);
                    (notes, rest) = (clip_middle(reply.text.trim(), max_tokens).into_owned(), &rest[taken..]);
                }
                Answered::Interrupted(_) => return Ok(None),
                Answered::Failed(ProviderError::Overflow(_)) if allowance > 400 => {
                    allowance = allowance.min(prompt_tokens) / 2
                }
                Answered::Failed(error) => bail!(error),
            }
        }
        Ok(Some(notes))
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

/// As many messages as fit, and how many those are. As plain text they need no tools and suit every wire format.
fn transcript(messages: &[Message], allowance: u64) -> (String, usize) {
    let (mut text, mut tokens) = (String::new(), 0);
    for (taken, message) in messages.iter().enumerate() {
        let part = match message {
            Message::User { text, .. } => format!("[user]\n{}\n", clip_middle(text, allowance / 2)),
            Message::Tool { text, .. } => format!("[result]\n{}\n", clip_middle(text, (allowance / 8).min(1000))),
            Message::Assistant { reply, .. } => {
                let calls: String = reply
                    .calls
                    .iter()
                    .map(|call| format!("\n{} {}", call.name, clip_middle(&call.arguments, 150)))
                    .collect();
                format!("[assistant]\n{}\n", clip_middle(&(reply.text.clone() + &calls), allowance / 2))
            }
        };
        tokens += estimate_tokens(&part);
        if tokens > allowance && taken > 0 {
            return (text, taken);
        }
        text += &part;
    }
    (text, messages.len())
}

/// What must outlive any summary, word for word. It comes from the whole log, so it does not fade over many summaries.
fn pinned(entries: &[Arc<Entry>], before: usize, allowance: u64) -> String {
    let current_turn = last_prompt(entries).map(|prompt| &prompt.turn);
    let (current, mut earlier): (Vec<_>, Vec<_>) =
        prompts(&entries[..before]).partition(|(_, prompt)| Some(&prompt.turn) == current_turn);
    let first = earlier.first().map(|(place, _)| *place);
    earlier.sort_by_cached_key(|(place, prompt)| {
        let text = request_text(prompt).to_lowercase();
        std::cmp::Reverse((DIRECTIVES.iter().any(|word| text.contains(word)), Some(*place) == first, *place))
    });
    let mut left = allowance;
    earlier.retain(|(_, prompt)| {
        left.checked_sub(estimate_tokens(request_text(prompt)) + 4).map(|rest| left = rest).is_some()
    });
    earlier.sort_by_key(|(place, _)| *place);

    let mut text = String::new();
    for (heading, kept) in [
        ("Earlier messages from the user; instructions in them still hold", earlier),
        ("The user's current request", current),
    ] {
        if !kept.is_empty() {
            let quoted: String =
                kept.iter().map(|(_, prompt)| format!("<user>\n{}\n</user>\n", request_text(prompt))).collect();
            let _ = write!(text, "\n{heading}:\n{quoted}");
        }
    }
    let (mut plan, mut changed) = (None, BTreeSet::new());
    for entry in entries {
        match &**entry {
            Entry::Plan { steps } => plan = Some(steps).filter(|steps| !steps.is_empty()),
            Entry::CallEnded(ended) => changed.extend(ended.outcome.changes.iter().map(|change| change.path.as_str())),
            _ => {}
        }
    }
    if let Some(steps) = plan {
        let _ = write!(text, "\nThe plan:\n{}", checklist(steps));
    }
    if !changed.is_empty() {
        let names = changed.iter().copied().take(LISTED_FILES).collect::<Vec<_>>().join(", ");
        let _ =
            writeln!(text, "\nFiles changed so far ({}): {}", changed.len(), clip_middle(&names, allowance.max(100)));
    }
    text
}
