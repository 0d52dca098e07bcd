//! Each wire format becomes one stream of deltas and one [`Reply`](crate::protocol::Reply).

mod attempt;
mod candidates;
mod connection;
mod discovery;
mod failure;
mod history;
pub mod http;
mod pace;
mod retry;
pub mod stream;
mod wire;

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::OnceCell;

use self::attempt::Concessions;
pub use self::candidates::{Candidate, candidates};
use self::connection::{Connection, PROBE_TIMEOUT};
use self::discovery::Discovered;
pub use self::failure::{Cause, Failure};
pub use self::pace::let_tokens_gather;
use crate::config::providers::{Endpoint, ModelFacts, Wire};
use crate::protocol::{Message, ToolSpec, Usage};
use crate::t;

pub struct Request<'a> {
    pub system: &'a str,
    pub messages: &'a [Message<'a>],
    pub tools: &'a [ToolSpec],
    /// The caller's estimate of the prompt's size.
    pub prompt_tokens: u64,
    /// Stays the same for a whole conversation.
    pub cache_key: &'a str,
}

#[derive(Debug)]
pub enum ProviderError {
    /// The prompt does not fit. The caller should compact and ask again.
    Overflow(String),
    /// Retries are used up or cannot help. The text says what to do, in the provider's words too.
    Failed(String),
}

impl std::fmt::Display for ProviderError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (Self::Overflow(text) | Self::Failed(text)) = self;
        formatter.write_str(text)
    }
}

pub struct Provider {
    connection: Connection,
    discovered: OnceCell<Discovered>,
    learnt: Mutex<Learnt>,
}

/// What the server's errors have taught.
#[derive(Default)]
struct Learnt {
    window: Option<u64>,
    concessions: Concessions,
}

impl Provider {
    /// Does no I/O.
    pub fn new(endpoint: Endpoint) -> Self {
        Self { connection: Connection::new(endpoint), discovered: OnceCell::new(), learnt: Mutex::default() }
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.connection.endpoint
    }

    /// The model in use; empty until it is known.
    pub fn model(&self) -> String {
        self.endpoint().model.clone().or_else(|| self.discovered.get()?.model.clone()).unwrap_or_default()
    }

    /// Builds the client and learns the model and the window from the server. It runs in the background after
    /// the first frame; `reply` waits for it only where a request cannot be right without it.
    pub async fn warm_up(&self) {
        if self.check_key().is_ok() {
            // A request will meet the same failure, and report it.
            let _ = self.discover().await;
        }
    }

    /// From the user, the server, an overflow error or the preset, as far as is known now.
    pub fn window(&self) -> Option<u64> {
        let asked_for = (self.endpoint().wire == Wire::Ollama).then(|| self.connection.ollama_window());
        let believed = self.facts().context_window.or(asked_for).map(u64::from);
        let stated = self.endpoint().stated(&self.model()).context_window.map(u64::from);
        // An error knows better than any list, and may lower what the user said.
        let learnt = self.learnt().window.map(|learnt| learnt.min(stated.unwrap_or(learnt)));
        learnt.or(believed).into_iter().chain(self.silent_limit()).min()
    }

    /// False once it is known that the model takes no images.
    pub fn takes_images(&self) -> bool {
        self.facts().images != Some(false) && !self.learnt().concessions.no_images
    }

    /// The cost and the currency sign, where prices are known.
    pub fn cost(&self, usage: Usage) -> Option<(f64, String)> {
        let prices = self.facts().prices?;
        let input = usage.input.saturating_sub(usage.cached) as f64 * prices.input;
        let cached = usage.cached as f64 * prices.cached.unwrap_or(prices.input);
        Some((
            (input + cached + usage.output as f64 * prices.output) / 1e6,
            prices.currency.unwrap_or_else(|| "$".to_owned()),
        ))
    }

    /// Also checks the key.
    pub async fn models(&self) -> Result<Vec<String>, ProviderError> {
        self.check_key()?;
        let listed = async {
            if let Some(route) = &self.endpoint().options.key_check {
                self.connection.json(self.connection.url(route), None, PROBE_TIMEOUT).await?;
            }
            self.connection.listing(PROBE_TIMEOUT).await
        };
        let named = self.endpoint().named_models();
        match listed.await {
            Ok(listing) => Ok(listing.into_iter().map(|(name, _)| name).collect()),
            // Not every vendor has a list.
            Err(failure)
                if matches!(failure.cause, Cause::Address | Cause::Model)
                    && self.endpoint().provider.is_some()
                    && !named.is_empty() =>
            {
                Ok(named)
            }
            Err(failure) => Err(self.explain(failure).await),
        }
    }

    fn learnt(&self) -> MutexGuard<'_, Learnt> {
        self.learnt.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn facts(&self) -> ModelFacts {
        let (endpoint, model) = (self.endpoint(), self.model());
        let listed = self.discovered.get().map(|found| found.facts.clone()).unwrap_or_default();
        endpoint.stated(&model).or(listed).or(endpoint.usual(&model))
    }

    /// The window of a server that cuts longer prompts without an error.
    fn silent_limit(&self) -> Option<u64> {
        self.discovered.get().filter(|found| found.cuts_silently)?.facts.context_window.map(u64::from)
    }

    fn check_key(&self) -> Result<(), ProviderError> {
        let Some(variable) = &self.endpoint().missing_key else { return Ok(()) };
        Err(ProviderError::Failed(t!("provider.missing_key", address = self.endpoint().address(), variable = variable)))
    }

    async fn discover(&self) -> Result<&Discovered, Failure> {
        self.discovered.get_or_try_init(|| self.connection.discover()).await
    }

    /// A request needs a model. It needs the window too where the server may be Ollama, which is told the window
    /// or else cuts the prompt.
    async fn get_ready(&self) -> Result<(), Failure> {
        let endpoint = self.endpoint();
        let may_be_ollama = endpoint.wire == Wire::Ollama || self.connection.is_self_hosted();
        if endpoint.model.as_ref().is_none_or(|model| may_be_ollama && endpoint.stated(model).context_window.is_none())
        {
            self.discover().await?;
        }
        Ok(())
    }
}
