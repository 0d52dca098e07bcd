//! One request, and the reading of its reply.

use std::collections::BTreeSet;
use std::time::Duration;

use reqwest::Response;
use serde_json::{Map, Value};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout};

use super::failure::{Cause, Failure};
use super::pace::Pace;
use super::stream::Assembler;
use super::wire::{Body, Prompt};
use super::{Provider, Request, history};
use crate::config::providers::{Replay, Wire};
use crate::protocol::{Delta, Origin, Reply, ToolSpec};
use crate::t;

/// Deltas that come faster than this are merged: a screen could not show them apart.
const DELTA_INTERVAL: Duration = Duration::from_millis(50);
/// How long the usage, or the end of the body, may take once the model has stopped.
const TAIL_TIMEOUT: Duration = Duration::from_secs(2);
const ANTHROPIC_OUTPUT: u64 = 32_000;
/// Less room than this is no room for a reply.
pub const LEAST_OUTPUT: u64 = 256;

/// How requests are changed because the server refused them as they were.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Concessions {
    pub dropped_fields: BTreeSet<String>,
    pub replay: Option<Replay>,
    pub no_images: bool,
}

/// A request that is ready to go.
pub struct Outgoing {
    pub body: Vec<u8>,
    pub optional_fields: Vec<String>,
    pub max_output: Option<u64>,
}

impl Provider {
    fn origin(&self) -> Origin {
        let url = self.connection.url(self.endpoint().wire.route());
        Origin { endpoint: url.origin().ascii_serialization() + url.path(), model: self.model() }
    }

    /// Many servers count the cap towards the window. Half of the room leaves the other half for a wrong estimate.
    pub(super) fn max_output(&self, prompt_tokens: u64) -> Option<u64> {
        let (endpoint, model) = (self.endpoint(), self.model());
        let wanted = endpoint.stated(&model).max_output.or(endpoint.usual(&model).max_output).map(u64::from);
        let wanted = wanted.or((endpoint.wire == Wire::Anthropic).then_some(ANTHROPIC_OUTPUT))?;
        let most = self.discovered.get().and_then(|found| found.facts.max_output).map(u64::from);
        let room = self.window().map(|window| (window.saturating_sub(prompt_tokens) / 2).max(LEAST_OUTPUT));
        [Some(wanted), most, room].into_iter().flatten().min()
    }

    pub(super) fn prepare(&self, request: &Request, concessions: &Concessions) -> Outgoing {
        let (endpoint, origin) = (self.endpoint(), self.origin());
        let max_output = self.max_output(request.prompt_tokens);
        let Body { required, mut optional } = endpoint.wire.body(&Prompt {
            request,
            model: &origin.model,
            turns: history::turns(request, &origin, self.takes_images() && !concessions.no_images),
            options: &endpoint.options,
            replay: concessions.replay.or(endpoint.options.reasoning).unwrap_or_default(),
            max_output,
            window: self.window(),
        });
        let [usual, stated] = endpoint.extra_bodies().map(|extra| Value::from(extra.cloned().unwrap_or_default()));
        merge(&mut optional, usual);
        let mut optional: Map<_, _> = serde_json::from_value(optional).unwrap_or_default();
        optional.retain(|name, value| !value.is_null() && !concessions.dropped_fields.contains(name));
        let optional_fields = optional.keys().filter(|name| stated.get(name).is_none()).cloned().collect();

        let mut body = serde_json::json!({"model": origin.model, "stream": true});
        for layer in [required, optional.into(), stated] {
            merge(&mut body, layer);
        }
        Outgoing { body: serde_json::to_vec(&body).expect("JSON values can be written"), optional_fields, max_output }
    }

    /// Sets `shown` once a delta has gone out.
    pub(super) async fn attempt(
        &self,
        request: &Request<'_>,
        body: Vec<u8>,
        deltas: &mpsc::Sender<Delta>,
        shown: &mut bool,
    ) -> Result<Reply, Failure> {
        self.check_not_cut(request.prompt_tokens)?;
        let response = self.connection.post(body).await?;
        let reply = self.read(response, request.tools, deltas, shown).await?;
        self.check_not_cut(reply.usage.map_or(0, |usage| usage.input))?;
        if reply.cut_off && self.had_no_room(&reply, request.prompt_tokens) {
            return Err(Failure::new(Cause::Overflow, t!("provider.window_full")));
        }
        Ok(Reply { origin: self.origin(), ..reply })
    }

    async fn read(
        &self,
        mut response: Response,
        tools: &[ToolSpec],
        deltas: &mpsc::Sender<Delta>,
        shown: &mut bool,
    ) -> Result<Reply, Failure> {
        let mut assembler = Assembler::new(self.endpoint().wire);
        let mut send = async |assembler: &mut Assembler| {
            for delta in assembler.deltas() {
                *shown = true;
                // Nobody need be listening.
                let _ = deltas.send(delta).await;
            }
        };
        let mut next_send = std::pin::pin!(sleep(Duration::ZERO));
        let mut pace = Pace::default();
        while !assembler.is_whole() {
            let chunk = tokio::select! {
                biased;
                () = &mut next_send, if assembler.has_deltas() => {
                    send(&mut assembler).await;
                    next_send.as_mut().reset(Instant::now() + DELTA_INTERVAL);
                    continue;
                }
                chunk = response.chunk() => chunk,
                () = async { sleep(TAIL_TIMEOUT).await }, if assembler.has_stopped() => break,
            };
            pace.count_piece();
            match chunk {
                Ok(Some(bytes)) => assembler.feed(&bytes)?,
                Err(error) if !assembler.has_stopped() => return Err(self.connection.failure(&error)),
                _ => break,
            }
        }
        // A connection is used again only if its body was read to the end, which the reply need not wait for.
        tokio::spawn(timeout(TAIL_TIMEOUT, async move { while let Ok(Some(_)) = response.chunk().await {} }));
        send(&mut assembler).await;
        assembler.finish(tools)
    }

    fn check_not_cut(&self, prompt_tokens: u64) -> Result<(), Failure> {
        match self.silent_limit() {
            Some(window) if prompt_tokens >= window => {
                Err(Failure::new(Cause::Overflow, t!("provider.would_be_cut", window = window)))
            }
            _ => Ok(()),
        }
    }

    /// Some servers answer a prompt that fills the window with a reply that ends at once.
    fn had_no_room(&self, reply: &Reply, estimate: u64) -> bool {
        let written = reply.text.len() + reply.reasoning.len() + reply.calls.len();
        let (input, output) = reply.usage.map_or((estimate, written as u64), |usage| (usage.input, usage.output));
        let nearly_full =
            self.window().is_some_and(|window| input + output >= window - window / 20 && output < window / 10);
        nearly_full || output == 0 && written == 0
    }
}

/// Lays `layer` over `base`, table by table.
fn merge(base: &mut Value, layer: Value) {
    match (base, layer) {
        (Value::Object(base), Value::Object(layer)) => {
            layer.into_iter().for_each(|(name, value)| merge(base.entry(name).or_insert(Value::Null), value));
        }
        (base, layer) => *base = layer,
    }
}
