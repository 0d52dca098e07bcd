//! What follows a failure: a changed request, a wait, or advice for the user.

use std::time::Duration;

use tokio::sync::mpsc;

use super::attempt::{Concessions, LEAST_OUTPUT, Outgoing};
use super::connection::PROBE_TIMEOUT;
use super::failure::{Cause, Failure};
use super::{Provider, ProviderError, Request};
use crate::config::providers::{Replay, Wire};
use crate::protocol::{Delta, Message, Reply};
use crate::t;

const RETRIES: u32 = 8;
/// A server that takes no connection is more likely off or misspelt than busy.
const RETRIES_TO_CONNECT: u32 = 2;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const LONGEST_QUOTE: usize = 600;
const MOST_MODELS_NAMED: usize = 30;

impl Provider {
    /// Streams one reply, with retries. Dropping the future cancels it.
    ///
    /// What an attempt streamed is taken back by a [`Delta::Retrying`], also before an overflow error.
    pub async fn reply(&self, request: &Request<'_>, deltas: &mpsc::Sender<Delta>) -> Result<Reply, ProviderError> {
        self.check_key()?;
        let mut request = Request { ..*request };
        let mut concessions = self.learnt().concessions.clone();
        let mut retries = 0;
        loop {
            let mut shown = false;
            let (failure, is_mended) = match self.get_ready().await {
                Ok(()) => {
                    let mut outgoing = self.prepare(&request, &concessions);
                    match self.attempt(&request, std::mem::take(&mut outgoing.body), deltas, &mut shown).await {
                        Ok(reply) => {
                            // Kept only now that they are known to be the cure.
                            self.learnt().concessions = concessions;
                            return Ok(reply);
                        }
                        Err(failure) => {
                            let is_mended = self.mend(&failure, &outgoing, &mut request, &mut concessions);
                            (failure, is_mended)
                        }
                    }
                }
                Err(failure) => (failure, false),
            };
            let words = self.quote(&failure);
            tracing::warn!(cause = ?failure.cause, words, is_mended, "a request failed");
            let wait = self.wait(&failure, retries);
            retries += u32::from(wait.is_some());
            let goes_on = is_mended || wait.is_some();
            let drops_images = is_mended && failure.cause == Cause::NoImages;
            if wait.is_some() || drops_images || shown && (goes_on || failure.cause == Cause::Overflow) {
                let reason = if drops_images { t!("provider.without_images", words = words) } else { words };
                let wait_ms = wait.unwrap_or_default().as_millis() as u64;
                let _ = deltas.send(Delta::Retrying { attempt: retries.max(1), wait_ms, reason }).await;
            }
            if !goes_on {
                return Err(self.explain(failure).await);
            }
            tokio::time::sleep(wait.unwrap_or_default()).await;
        }
    }

    /// Changes the next request so that it may pass. Each change is made once, so this ends.
    fn mend(&self, failure: &Failure, sent: &Outgoing, request: &mut Request, concessions: &mut Concessions) -> bool {
        let before = concessions.clone();
        match failure.cause {
            Cause::Overflow => return self.make_room(failure, sent, request),
            Cause::ReasoningMissing if self.endpoint().wire == Wire::Chat => {
                concessions.replay = before.replay.or(Some(Replay::Always))
            }
            Cause::ReasoningRefused => concessions.replay = before.replay.or(Some(Replay::Never)),
            Cause::NoImages => concessions.no_images |= request.messages.iter().any(has_images),
            Cause::Invalid => concessions
                .dropped_fields
                .extend(sent.optional_fields.iter().filter(|field| failure.names(field)).cloned()),
            _ => {}
        }
        *concessions != before
    }

    /// Learns the window. True if the prompt alone fits, so that a lower cap on the output will do.
    fn make_room(&self, failure: &Failure, sent: &Outgoing, request: &mut Request) -> bool {
        let Some(window) = failure.window() else { return false };
        let is_news = self.learnt().window.replace(window) != Some(window);
        request.prompt_tokens = failure.prompt_tokens().unwrap_or(request.prompt_tokens);
        let fits = request.prompt_tokens.saturating_add(2 * LEAST_OUTPUT) <= window;
        is_news && fits && self.max_output(request.prompt_tokens) < sent.max_output
    }

    /// `None` when waiting cannot help, or has not.
    fn wait(&self, failure: &Failure, retries: u32) -> Option<Duration> {
        let allowed = self.endpoint().options.retries.unwrap_or(RETRIES);
        let allowed = match failure.cause {
            Cause::Busy => allowed,
            Cause::Unreachable => allowed.min(RETRIES_TO_CONNECT),
            _ => 0,
        };
        let backoff = (FIRST_WAIT * (1 << retries.min(8))).min(LONGEST_BACKOFF).mul_f64(1.0 - fastrand::f64() / 4.0);
        Some(failure.wait.unwrap_or(backoff)).filter(|wait| retries < allowed && *wait <= LONGEST_WAIT)
    }

    /// The provider's words, fit to show and to save: short, on one line, and without the key, which some repeat.
    fn quote(&self, failure: &Failure) -> String {
        let endpoint = self.endpoint();
        let secrets = endpoint
            .key
            .as_deref()
            .into_iter()
            .chain(endpoint.headers.values().filter_map(|value| value.to_str().ok()));
        let words = secrets
            .filter(|secret| secret.len() >= 8)
            .fold(failure.words.clone(), |words, secret| words.replace(secret, "***"));
        let words = crate::text::printable(&words).split_whitespace().collect::<Vec<_>>().join(" ");
        match words.char_indices().nth(LONGEST_QUOTE) {
            Some((end, _)) => format!("{}…", &words[..end]),
            None => words,
        }
    }

    /// What to do, then what the provider said.
    pub(super) async fn explain(&self, failure: Failure) -> ProviderError {
        let (endpoint, model) = (self.endpoint(), self.model());
        let said = t!("provider.said", address = endpoint.address(), words = self.quote(&failure));
        let variable = endpoint.key_variable.as_deref().unwrap_or("key_env");
        let advice = match (failure.cause, failure.wait) {
            (Cause::Overflow, _) => return ProviderError::Overflow(said),
            (Cause::Model, _) if model.is_empty() => {
                let advice = match self.offered().await {
                    Some(offered) => format!("{}\n{offered}", t!("provider.name_a_model")),
                    None => t!("provider.no_models", address = endpoint.address()),
                };
                return ProviderError::Failed(advice);
            }
            (Cause::Model, _) => {
                let advice = t!("provider.advice_model", model = model);
                [Some(advice), self.offered().await].into_iter().flatten().collect::<Vec<_>>().join("\n")
            }
            (Cause::Key, _) if endpoint.key.is_none() => t!("provider.advice_no_key", variable = variable),
            (Cause::Key, _) => t!("provider.advice_key", variable = variable),
            (Cause::Busy, Some(wait)) if wait > LONGEST_WAIT => t!("provider.advice_wait", seconds = wait.as_secs()),
            (Cause::Busy, _) => t!("provider.advice_busy").to_owned(),
            (Cause::Certificate, _) => t!("provider.advice_certificate").to_owned(),
            (Cause::Unreachable, _) => t!("provider.advice_unreachable").to_owned(),
            (Cause::Balance, _) => t!("provider.advice_balance").to_owned(),
            (Cause::Address, _) => t!("provider.advice_url").to_owned(),
            (Cause::NoTools, _) => t!("provider.advice_no_tools").to_owned(),
            (Cause::NeedsResponses, _) => t!("provider.advice_responses").to_owned(),
            _ => t!("provider.advice_refused").to_owned(),
        };
        ProviderError::Failed(format!("{advice}\n{said}"))
    }

    async fn offered(&self) -> Option<String> {
        let listing = self.connection.listing(PROBE_TIMEOUT).await.ok().filter(|listing| !listing.is_empty())?;
        let names: Vec<_> =
            listing.iter().take(MOST_MODELS_NAMED).map(|(name, _)| crate::text::printable(name)).collect();
        let more = if listing.len() > names.len() { ", …" } else { "" };
        Some(t!("provider.offered", models = names.join(", ") + more))
    }
}

fn has_images(message: &Message) -> bool {
    matches!(message, Message::User { images, .. } | Message::Tool { images, .. } if !images.is_empty())
}
