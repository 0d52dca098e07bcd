//! The providers that the set-up and `/model` offer.

use std::time::Duration;

use futures_util::future::join_all;

use super::connection::Connection;
use super::http;
use crate::config::ModelSettings;
use crate::config::providers::ProviderOverride;
use crate::t;

const KNOCK_TIMEOUT: Duration = Duration::from_millis(700);

/// A provider that the set-up or `/model` can offer.
#[derive(Debug, Clone)]
pub struct Candidate {
    pub name: String,
    pub label: String,
    /// Why it looks ready, translated: a key in the environment, a server that answered.
    pub found: Option<String>,
    /// Where a local server answered, when that is not the preset's first address; empty when the user must give one.
    pub base_url: Option<String>,
}

/// Every provider, those that look ready first. Contacts only loopback.
pub async fn candidates(settings: &ModelSettings) -> Vec<Candidate> {
    let providers: Vec<_> = settings.providers().collect();
    let servers = join_all(providers.iter().map(|(name, provider)| find_server(settings, name, provider))).await;
    let candidate = |((name, provider), server): (&(&str, ProviderOverride), Option<String>)| {
        let running = server.as_ref().map(|address| t!("provider.found_server", address = address));
        let saved = || settings.saved_keys.contains_key(*name).then(|| t!("provider.saved_key").to_owned());
        let key = || find_key(provider, &providers).map(|variable| t!("provider.found_key", variable = variable));
        let needs_no_more = settings.overrides.contains_key(*name) && provider.key_env.is_none();
        let configured = || needs_no_more.then(|| t!("provider.found_config").to_owned());
        Candidate {
            name: (*name).to_owned(),
            label: provider.label.as_deref().unwrap_or(name).to_owned(),
            found: running.or_else(saved).or_else(key).or_else(configured),
            base_url: match &provider.base_url {
                Some(usual) => server.filter(|address| address != usual),
                None => Some(String::new()),
            },
        }
    };
    let mut candidates: Vec<_> = providers.iter().zip(servers).map(candidate).collect();
    candidates.sort_by_key(|candidate| candidate.found.is_none());
    candidates
}

/// The variable that holds a key for `provider`. The plans of a vendor share one, and tell their keys by a prefix.
fn find_key<'a>(provider: &'a ProviderOverride, all: &[(&str, ProviderOverride)]) -> Option<&'a String> {
    provider.key_variables().iter().find(|variable| {
        let key = std::env::var(variable).unwrap_or_default();
        let claims = |plan: &ProviderOverride| {
            plan.key_variables().contains(variable)
                && plan.key_prefix.as_ref().is_some_and(|prefix| key.starts_with(prefix))
        };
        let is_general = provider.key_prefix.is_none() && !all.iter().any(|(_, plan)| claims(plan));
        !key.trim().is_empty() && (is_general || claims(provider))
    })
}

async fn find_server(settings: &ModelSettings, name: &str, provider: &ProviderOverride) -> Option<String> {
    for address in provider.base_url.iter().chain(provider.also_at.iter().flatten()) {
        let (provider, base_url) = (Some(name.to_owned()), Some(address.clone()));
        let overrides = settings.overrides.clone();
        // With no key: anything may be listening on such a port.
        let choice = ModelSettings { provider, base_url, overrides, ..ModelSettings::default() };
        let mut endpoint = choice.endpoint_with(&|_| None).ok()??;
        endpoint.headers.clear();
        if http::is_loopback(&endpoint.url) && Connection::new(endpoint).listing(KNOCK_TIMEOUT).await.is_ok() {
            return Some(address.clone());
        }
    }
    None
}
