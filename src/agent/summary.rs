//! Has the model summarise old messages.

use anyhow::{Result, bail};

use super::model::Answered;
use super::run::Run;
use crate::protocol::Message;
use crate::provider::{ProviderError, Request};
use crate::t;
use crate::text::{clip_middle, estimate_tokens};

const SUMMARY_PROMPT: &str = include_str!("../../assets/prompts/summary.md");

impl Run<'_> {
    /// In several passes where one request cannot hold it all. `None` when the user interrupts.
    pub async fn summarise(
        &self,
        older: &[Message<'_>],
        budget: u64,
        max_tokens: u64,
        focus: &str,
    ) -> Result<Option<String>> {
        let (model, max_tokens) = (self.model()?, max_tokens.max(100));
        let focus = if focus.is_empty() { String::new() } else { format!(" Focus on: {focus}") };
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
