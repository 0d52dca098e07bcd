//! Each wire format becomes one stream of deltas and one [`Reply`].

use tokio::sync::mpsc;

use crate::config::ModelSettings;
use crate::config::providers::Endpoint;
use crate::protocol::{Delta, Message, Reply, ToolSpec, Usage};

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
    Overflow { message: String },
    /// Retries are used up or cannot help. The text says what to do, in the provider's words too.
    Failed(String),
}

pub struct Provider {
    endpoint: Endpoint,
}

impl Provider {
    /// Does no I/O.
    pub fn new(endpoint: Endpoint) -> Self {
        Self { endpoint }
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// The model in use; empty until it is known.
    pub fn model(&self) -> String {
        todo!()
    }

    /// Builds the client and learns the model and the window from the server. It runs in the background after
    /// the first frame; `reply` waits for it only where a request cannot be right without it.
    pub async fn warm_up(&self) {
        todo!()
    }

    /// From the user, the server, an overflow error or the preset, as far as is known now.
    pub fn window(&self) -> Option<u64> {
        todo!()
    }

    /// False once it is known that the model takes no images.
    pub fn takes_images(&self) -> bool {
        todo!()
    }

    /// The cost and the currency sign, where prices are known.
    pub fn cost(&self, _usage: Usage) -> Option<(f64, String)> {
        todo!()
    }

    /// Also checks the key.
    pub async fn models(&self) -> Result<Vec<String>, ProviderError> {
        todo!()
    }

    /// Streams one reply, with retries. Dropping the future cancels it.
    pub async fn reply(&self, _request: &Request<'_>, _deltas: &mpsc::Sender<Delta>) -> Result<Reply, ProviderError> {
        todo!()
    }
}

/// A provider that the set-up or `/model` can offer.
pub struct Candidate {
    pub name: String,
    pub label: String,
    /// Why it looks ready, translated: a key in the environment, a server that answered.
    pub found: Option<String>,
    /// Where a local server answered, when that is not the preset's first address; empty when the user must give one.
    pub base_url: Option<String>,
}

/// Every provider, those that look ready first. Contacts only loopback.
pub async fn candidates(_settings: &ModelSettings) -> Vec<Candidate> {
    todo!()
}
