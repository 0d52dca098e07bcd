//! The model in use: a provider's, or the demo's script.

use std::sync::Arc;

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{Agent, demo};
use crate::protocol::{Delta, Event, Reply};
use crate::provider::{Provider, ProviderError, Request};
use crate::t;

/// Where compaction starts when the window is unknown.
const UNKNOWN_WINDOW_BUDGET: u64 = 30_000;
const MAX_RESULT_TOKENS: u64 = 16_000;

pub enum Model {
    Served(Box<Provider>),
    Demo,
}

pub enum Answered {
    Whole(Reply),
    /// What had been streamed by then.
    Interrupted(Reply),
    Failed(ProviderError),
}

impl Model {
    pub fn provider(&self) -> Option<&Provider> {
        match self {
            Self::Served(provider) => Some(provider),
            Self::Demo => None,
        }
    }

    pub fn name(&self) -> String {
        self.provider().map_or_else(|| t!("agent.demo_model").to_owned(), Provider::model)
    }

    pub fn window(&self) -> Option<u64> {
        self.provider()?.window()
    }

    pub fn takes_images(&self) -> bool {
        self.provider().is_some_and(Provider::takes_images)
    }

    /// The size of context at which it is compacted.
    pub fn budget(&self) -> u64 {
        self.window().map_or(UNKNOWN_WINDOW_BUDGET, |window| window / 5 * 4)
    }

    pub fn result_budget(&self) -> u64 {
        (self.budget() / 3).clamp(200, MAX_RESULT_TOKENS)
    }

    /// `shown`: the reply streams to the screen. A retry's countdown goes there in any case.
    pub async fn ask(
        &self,
        request: &Request<'_>,
        screen: &mpsc::Sender<Event>,
        shown: bool,
        cancel: &CancellationToken,
    ) -> Answered {
        let (sender, mut deltas) = mpsc::channel(32);
        let asking = async move {
            match self {
                Self::Served(provider) => provider.reply(request, &sender).await,
                Self::Demo => Ok(demo::reply(request, &sender).await),
            }
        };
        let mut partial = Reply { cut_off: true, ..Reply::default() };
        let showing = async {
            while let Some(delta) = deltas.recv().await {
                match &delta {
                    Delta::Text { text } => partial.text += text,
                    Delta::Reasoning { text } => partial.reasoning += text,
                    Delta::Retrying { .. } => (partial.text, partial.reasoning) = Default::default(),
                    Delta::Calling { .. } => {}
                }
                if shown || matches!(delta, Delta::Retrying { .. }) {
                    let _ = screen.send(Event::Delta(delta)).await;
                }
            }
        };
        match cancel.run_until_cancelled(async { tokio::join!(asking, showing).0 }).await {
            Some(Ok(reply)) => Answered::Whole(reply),
            Some(Err(error)) => Answered::Failed(error),
            None => Answered::Interrupted(partial),
        }
    }
}

impl Agent {
    pub(super) async fn use_model(self: &Arc<Self>, model: Model) {
        let model = Arc::new(model);
        *self.model.lock().unwrap() = Some(model.clone());
        self.show_model().await;
        let agent = self.clone();
        tokio::spawn(async move {
            if let Some(provider) = model.provider() {
                provider.warm_up().await;
                agent.show_model().await;
            }
        });
    }
}
