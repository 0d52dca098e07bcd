//! What a server tells about its models.

use std::num::NonZeroU64;
use std::time::Duration;

use serde_json::{Value, json};

use super::connection::{Connection, PROBE_TIMEOUT};
use super::failure::{Cause, Failure};
use super::wire::list;
use crate::config::providers::{ModelFacts, Prices, Wire};

/// Ollama's own default is too small for a task, and a model's maximum may not fit into memory.
const OLLAMA_WINDOW: NonZeroU64 = NonZeroU64::new(32_768).unwrap();
const LOAD_TIMEOUT: Duration = Duration::from_secs(300);

/// Where the lists of models of the various servers state each fact.
const WINDOW: [&str; 5] = ["/context_window", "/context_length", "/max_model_len", "/max_input_tokens", "/meta/n_ctx"];
const MAX_OUTPUT: [&str; 4] =
    ["/max_output_tokens", "/top_provider/max_completion_tokens", "/max_completion_tokens", "/max_tokens"];

#[derive(Debug, Default)]
pub struct Discovered {
    pub model: Option<String>,
    pub facts: ModelFacts,
    /// Ollama behind `/v1` drops what exceeds the window and reports nothing.
    pub cuts_silently: bool,
}

fn number(entry: &Value, places: &[&str]) -> Option<NonZeroU64> {
    places.iter().find_map(|place| NonZeroU64::new(entry.pointer(place)?.as_u64()?))
}

fn has(values: &Value, wanted: &str) -> Option<bool> {
    Some(values.as_array()?.iter().any(|value| value == wanted))
}

/// OpenRouter's: dollars for one token, as text.
fn prices(pricing: &Value) -> Option<Prices> {
    let price = |name| pricing[name].as_str()?.parse().ok().filter(|price| *price >= 0.0).map(|price: f64| price * 1e6);
    Some(Prices {
        input: price("prompt")?,
        cached: price("input_cache_read"),
        output: price("completion")?,
        currency: None,
    })
}

fn facts(entry: &Value) -> ModelFacts {
    ModelFacts {
        context_window: number(entry, &WINDOW),
        max_output: number(entry, &MAX_OUTPUT),
        images: has(&entry["architecture"]["input_modalities"], "image"),
        prices: prices(&entry["pricing"]),
    }
}

impl Connection {
    /// The models that can hold a conversation, in the server's order.
    pub async fn listing(&self, timeout: Duration) -> Result<Vec<(String, ModelFacts)>, Failure> {
        let wire = self.endpoint.wire;
        let (route, field, name) =
            if wire == Wire::Ollama { ("api/tags", "models", "name") } else { ("models", "data", "id") };
        let mut url = self.url(route);
        if wire == Wire::Anthropic {
            url.query_pairs_mut().append_pair("limit", "1000");
        }
        let page = self.json(url, None, timeout).await?;
        let entries = page.get(field).unwrap_or(&page).as_array();
        let entries = entries.ok_or_else(|| Failure::new(Cause::Address, page.to_string()))?;
        // Gemini lists its models under a prefix.
        let named = entries.iter().filter_map(|entry| Some((entry[name].as_str()?, entry)));
        let named = named
            .map(|(id, entry)| (id.strip_prefix("models/").filter(|id| id.starts_with("gem")).unwrap_or(id), entry));
        Ok(named.filter(|(id, _)| !id.contains("embed")).map(|(id, entry)| (id.to_owned(), facts(entry))).collect())
    }

    /// Fails only where another try may tell more.
    pub async fn discover(&self) -> Result<Discovered, Failure> {
        let named = self.endpoint.model.as_ref();
        let listing = match self.listing(PROBE_TIMEOUT).await {
            Err(failure) if named.is_none() || failure.cause == Cause::Unreachable => return Err(failure),
            listing => listing.unwrap_or_default(),
        };
        // Among a vendor's many models, the first would be an arbitrary and perhaps costly choice.
        let obvious = listing.first().filter(|_| listing.len() == 1 || self.is_self_hosted());
        let Some(model) = named.or(obvious.map(|(id, _)| id)) else {
            return Err(Failure::new(Cause::Model, ""));
        };
        let facts = listing.iter().find(|(id, _)| id == model).map(|(_, facts)| facts.clone());
        let mut found =
            Discovered { model: Some(model.clone()), facts: facts.unwrap_or_default(), cuts_silently: false };
        if self.endpoint.wire == Wire::Ollama {
            found.facts = self.ollama_facts(model).await;
        } else if self.is_self_hosted() {
            self.ask_local_server(model, &mut found).await;
        }
        Ok(found)
    }

    pub fn ollama_window(&self) -> NonZeroU64 {
        self.endpoint.options.num_ctx.unwrap_or(OLLAMA_WINDOW)
    }

    async fn ollama_facts(&self, model: &str) -> ModelFacts {
        let shown = self.probe("api/show", Some(json!({"model": model}))).await;
        let architecture = shown["model_info"]["general.architecture"].as_str().unwrap_or_default();
        let trained = number(&shown, &[&format!("/model_info/{architecture}.context_length")]);
        let mut parameters = shown["parameters"].as_str().unwrap_or_default().lines();
        let pinned = parameters.find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
        // A larger window that the user chose for the model or the server is kept.
        let loaded = loaded_window(&self.probe("api/ps", None).await, model);
        let wanted = Some(self.ollama_window()).max(pinned).max(loaded);
        let context_window = wanted.into_iter().chain(trained).min();
        ModelFacts { context_window, images: has(&shown["capabilities"], "vision"), ..ModelFacts::default() }
    }

    /// The window that llama.cpp, LM Studio or Ollama really serves.
    async fn ask_local_server(&self, model: &str, found: &mut Discovered) {
        let facts = &mut found.facts;
        let llama = self.probe("props", None).await;
        facts.images = facts.images.or(llama["modalities"]["vision"].as_bool());
        facts.context_window = number(&llama, &["/default_generation_settings/n_ctx"]).or(facts.context_window);
        if facts.context_window.is_some() {
            return;
        }
        let studio = self.probe("api/v1/models", None).await;
        if let Some(entry) = list(&studio["models"]).iter().find(|entry| entry["key"] == model) {
            facts.context_window = number(entry, &["/loaded_instances/0/config/context_length"]);
            facts.images = entry["capabilities"]["vision"].as_bool();
            return;
        }
        let mut running = self.probe("api/ps", None).await;
        if running["models"].is_array() {
            // Only a loaded model shows its window, and one that is loaded with other options would be reloaded.
            let _ = self.json(self.root_url("api/generate"), Some(json!({"model": model})), LOAD_TIMEOUT).await;
            running = self.probe("api/ps", None).await;
            facts.context_window = loaded_window(&running, model);
            found.cuts_silently = true;
        }
    }
}

fn loaded_window(running: &Value, model: &str) -> Option<NonZeroU64> {
    let is_model = |entry: &&Value| entry["name"] == model || entry["name"] == format!("{model}:latest");
    number(list(&running["models"]).iter().find(is_model)?, &WINDOW)
}
