//! A reply while it arrives, in no particular wire format.

use super::calls::{CallPiece, Calls};
use super::think::{self, ThinkTags};
use super::{CALL_LIMIT, REPLY_LIMIT, broke_off};
use crate::protocol::{Delta, Reply, ToolSpec, Usage};
use crate::provider::failure::{Cause, Failure};
use crate::t;

#[derive(Default)]
pub struct Draft {
    text: String,
    reasoning: String,
    tags: ThinkTags,
    calls: Calls,
    usage: Option<Usage>,
    stop: Option<Stop>,
    closed: bool,
    size: usize,
    /// How much of the text and of the reasoning has gone out in deltas.
    shown: (usize, usize),
    calls_grew: bool,
}

#[derive(Clone, PartialEq)]
enum Stop {
    Done,
    CutOff,
    Filtered(String),
}

impl Draft {
    pub fn text(&mut self, piece: &str) {
        self.count(piece.len());
        self.text.push_str(piece);
    }

    /// Text that may open with reasoning between tags.
    pub fn tagged_text(&mut self, piece: &str) {
        self.count(piece.len());
        self.tags.route(piece, &mut self.reasoning, &mut self.text);
    }

    pub fn reasoning(&mut self, piece: &str) {
        self.count(piece.len());
        self.reasoning.push_str(piece);
    }

    pub fn call(&mut self, piece: CallPiece) {
        self.size += self.calls.add(piece);
        self.calls_grew = true;
    }

    /// Replaces the arguments that came in pieces.
    pub fn whole_call(&mut self, piece: CallPiece) {
        self.calls.clear_arguments(&piece);
        self.call(piece);
    }

    pub fn call_count(&self) -> usize {
        self.calls.len()
    }

    /// Counts bytes that are kept elsewhere towards the limit.
    pub fn count(&mut self, bytes: usize) {
        self.size += bytes;
    }

    /// The last report wins, unless it is empty.
    pub fn usage(&mut self, usage: Usage) {
        if usage.input > 0 {
            self.usage = Some(Usage { cached: usage.cached.min(usage.input), ..usage });
        }
    }

    /// Takes the reason for stopping in the words of any wire format.
    pub fn stop(&mut self, reason: &str) -> Result<(), Failure> {
        let stop = match reason {
            "" => return Ok(()),
            "length" | "max_tokens" | "max_output_tokens" | "incomplete" | "pause_turn" => Stop::CutOff,
            "content_filter" | "refusal" | "sensitive" => Stop::Filtered(reason.to_owned()),
            "model_context_window_exceeded" => return Err(Failure::new(Cause::Overflow, reason)),
            "error" | "failed" | "network_error" | "insufficient_system_resource" | "abort" => {
                return Err(Failure::new(Cause::Busy, format!("{} ({reason})", t!("provider.broke_off"))));
            }
            _ => Stop::Done,
        };
        // Some gateways add a "stop" of their own after the real reason.
        self.stop = self.stop.take().filter(|earlier| *earlier != Stop::Done).or(Some(stop));
        Ok(())
    }

    /// The server has marked the end of the stream.
    pub fn close(&mut self) {
        self.closed = true;
    }

    pub fn is_closed(&self) -> bool {
        self.closed
    }

    pub fn has_stopped(&self) -> bool {
        self.stop.is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.size == 0
    }

    pub fn check_limits(&self) -> Result<(), Failure> {
        if self.size <= REPLY_LIMIT && self.calls.len() <= CALL_LIMIT {
            return Ok(());
        }
        Err(Failure::new(Cause::Refused, t!("provider.reply_too_large", limit = REPLY_LIMIT >> 20, calls = CALL_LIMIT)))
    }

    pub fn has_deltas(&self) -> bool {
        self.calls_grew || self.shown != (self.text.len(), self.reasoning.len())
    }

    pub fn deltas(&mut self) -> impl Iterator<Item = Delta> + use<> {
        let (text, reasoning) = std::mem::replace(&mut self.shown, (self.text.len(), self.reasoning.len()));
        let new = |all: &str, shown: usize| (shown < all.len()).then(|| all[shown..].to_owned());
        let deltas = [
            new(&self.reasoning, reasoning).map(|text| Delta::Reasoning { text }),
            new(&self.text, text).map(|text| Delta::Text { text }),
            std::mem::take(&mut self.calls_grew).then(|| self.calls.progress()).flatten(),
        ];
        deltas.into_iter().flatten()
    }

    pub fn finish(mut self, tools: &[ToolSpec]) -> Result<Reply, Failure> {
        self.tags.flush(&mut self.reasoning, &mut self.text);
        if self.reasoning.is_empty()
            && let Some((reasoning, text)) = think::split_unopened(&self.text)
        {
            (self.reasoning, self.text) = (reasoning.to_owned(), text.to_owned());
        }
        let cut_off = self.stop.as_ref().is_some_and(|stop| *stop != Stop::Done);
        let calls = self.calls.finish(cut_off, tools);
        let says_nothing = self.text.is_empty() && calls.is_empty();
        match self.stop {
            None if !self.closed || says_nothing || calls.iter().any(|call| call.fault.is_some()) => Err(broke_off()),
            Some(Stop::Filtered(reason)) if says_nothing => {
                Err(Failure::new(Cause::Refused, t!("provider.filtered", reason = reason)))
            }
            _ => Ok(Reply {
                text: self.text,
                reasoning: self.reasoning,
                calls,
                usage: self.usage,
                cut_off,
                ..Reply::default()
            }),
        }
    }
}
