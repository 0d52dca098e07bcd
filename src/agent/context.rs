//! What the model is sent, derived from the log alone.

use std::borrow::Cow;
use std::sync::Arc;

use crate::protocol::{CallEnded, CallState, Entry, Message, Prompt, Reply, ToolCall, Usage};
use crate::text::estimate_tokens;
use crate::tools::Registry;

const NO_RESULT: &str =
    "No result: the program stopped during this call. It may or may not have taken effect; check before repeating it.";
const PRUNED: &str = "[Old output removed to save space. Repeat the call if you need it.]";
/// A shorter result is not worth pruning.
const PRUNABLE_BYTES: usize = 400;
const IMAGE_TOKENS: u64 = 1500;
const TOKENS_PER_MESSAGE: u64 = 4;

pub struct Context<'log> {
    pub system: &'log str,
    pub messages: Vec<Message<'log>>,
    /// For each message, the place in the log of the entry that it came from; for a result, that of its reply.
    pub places: Vec<usize>,
    /// The provider's own count for the newest reply that still has its prefix, and how many messages it covers.
    counted: Option<(Usage, usize)>,
}

impl<'log> Context<'log> {
    pub fn of(entries: &'log [Arc<Entry>]) -> Self {
        let mut context = Self { system: "", messages: Vec::new(), places: Vec::new(), counted: None };
        let (mut summary, mut start, mut pruned, mut last_reset) = (None, 0, 0, 0);
        for (place, entry) in entries.iter().enumerate() {
            match &**entry {
                Entry::System { text, .. } => context.system = text,
                Entry::Pruned { before } => pruned = *before,
                Entry::Summary { text, pinned, before } => (summary, start) = (Some((text, pinned)), *before),
                _ => continue,
            }
            last_reset = place;
        }
        if let Some((text, pinned)) = summary {
            let text =
                format!("Earlier messages were replaced by this summary.\n<summary>\n{text}\n</summary>\n{pinned}");
            context.push(0, Message::User { text: text.into(), images: &[] });
        }
        for (place, entry) in entries.iter().enumerate().skip(start) {
            match &**entry {
                Entry::Prompt(prompt) => {
                    context.push(place, Message::User { text: with_attachments(prompt), images: &prompt.images })
                }
                Entry::Note { text } => context.push(place, Message::User { text: text.into(), images: &[] }),
                Entry::Reply(reply) if reply.text.trim().is_empty() && reply.calls.is_empty() => {}
                Entry::Reply(reply) => {
                    context.push(place, Message::Assistant { reply, prefix_changed: place < last_reset });
                    if let Some(usage) = reply.usage.filter(|_| place > last_reset) {
                        context.counted = Some((usage, context.messages.len()));
                    }
                    for call in &reply.calls {
                        context.push(place, result_of(call, &entries[place + 1..], place < pruned));
                    }
                }
                _ => {}
            }
        }
        context
    }

    fn push(&mut self, place: usize, message: Message<'log>) {
        self.places.push(place);
        self.messages.push(message);
    }

    pub fn usage(&self) -> Option<Usage> {
        self.counted.map(|(usage, _)| usage)
    }

    pub fn fixed_tokens(&self, tools: &Registry) -> u64 {
        estimate_tokens(self.system) + tools.tokens
    }

    /// The provider's count where there is one, and an estimate for what came after it.
    pub fn tokens(&self, tools: &Registry) -> u64 {
        let covered = self.counted.map_or(0, |(_, messages)| messages);
        let (earlier, later) = self.messages.split_at(covered);
        let estimate = self.fixed_tokens(tools) + total_tokens(earlier);
        // A count far below the estimate comes from a server that cut the prompt or counts only part of it.
        let counted = self.usage().map(|usage| usage.input + usage.output).filter(|&counted| counted > estimate / 2);
        counted.unwrap_or(estimate) + total_tokens(later)
    }
}

/// Providers refuse a history with an unanswered call, so even one that never ended gets a result.
fn result_of<'log>(call: &'log ToolCall, later: &'log [Arc<Entry>], pruned: bool) -> Message<'log> {
    let mut own_round = later.iter().take_while(|entry| !matches!(***entry, Entry::Reply(_)));
    let outcome = own_round.find_map(|entry| match &**entry {
        Entry::CallEnded(CallEnded { answers: Some(id), outcome, .. }) if *id == call.id => Some(outcome),
        _ => None,
    });
    let (text, images) = match outcome {
        None => (NO_RESULT, &[][..]),
        Some(outcome) if pruned && (outcome.text.len() > PRUNABLE_BYTES || !outcome.images.is_empty()) => {
            (PRUNED, &[][..])
        }
        Some(outcome) => (outcome.text.as_str(), &outcome.images[..]),
    };
    Message::Tool { id: &call.id, text, failed: outcome.is_none_or(|outcome| outcome.state != CallState::Done), images }
}

pub fn request_text(prompt: &Prompt) -> &str {
    prompt.expanded.as_deref().unwrap_or(&prompt.text)
}

fn with_attachments(prompt: &Prompt) -> Cow<'_, str> {
    let mut text = Cow::from(request_text(prompt));
    for attachment in &prompt.attachments {
        *text.to_mut() += &format!("\n\n<file path=\"{}\">\n{}\n</file>", attachment.path, attachment.text);
    }
    text
}

pub fn total_tokens(messages: &[Message]) -> u64 {
    messages.iter().map(message_tokens).sum()
}

pub fn message_tokens(message: &Message) -> u64 {
    let content = match message {
        Message::User { text, images } => estimate_tokens(text) + IMAGE_TOKENS * images.len() as u64,
        Message::Tool { text, images, .. } => estimate_tokens(text) + IMAGE_TOKENS * images.len() as u64,
        Message::Assistant { reply: Reply { text, reasoning, calls, .. }, .. } => {
            let calls: u64 = calls.iter().map(|call| estimate_tokens(&call.arguments) + 3 * TOKENS_PER_MESSAGE).sum();
            estimate_tokens(text) + estimate_tokens(reasoning) + calls
        }
    };
    content + TOKENS_PER_MESSAGE
}
