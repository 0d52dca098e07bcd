//! How the user's choice and the table of providers become one [`Endpoint`].

mod table;

use std::collections::BTreeSet;
use std::fmt;
use std::num::NonZeroU64;

use anyhow::{Context, Result, ensure};
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Map, Value};

use self::table::PRESETS;
pub use self::table::{ModelFacts, Prices, ProviderOverride, Replay, Wire};
use super::ModelSettings;
use crate::t;

/// Holds the key for an address that belongs to no provider.
const GENERAL_KEY: &str = "CODELITE_API_KEY";
const FIXED_FIELDS: [&str; 5] = ["model", "messages", "input", "stream", "tools"];

#[derive(Clone)]
pub struct Endpoint {
    /// The preset's name; absent for a bare `base_url`.
    pub provider: Option<String>,
    /// As the user or the preset wrote it. To show it, use [`Endpoint::address`].
    pub base_url: String,
    /// Absent when neither the user nor the preset names one.
    pub model: Option<String>,
    pub key: Option<String>,
    /// The variable that should hold the key, when one is needed and there is none.
    pub missing_key: Option<String>,
    /// The variable that the key comes from, or would.
    pub key_variable: Option<String>,
    /// The name under which `saved_keys` holds a key for this endpoint.
    pub key_slot: String,
    pub wire: Wire,
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    /// The user's table laid over the preset.
    pub(crate) options: ProviderOverride,
    own: ProviderOverride,
    preset: ProviderOverride,
    context_window: Option<NonZeroU64>,
}

/// Leaves out the key and the headers, which must reach no log.
impl fmt::Debug for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:?} at {} ({:?})", self.model, self.address(), self.wire)
    }
}

impl Endpoint {
    /// The base URL without a password or a query.
    pub fn address(&self) -> String {
        self.url.origin().ascii_serialization() + self.url.path().trim_end_matches('/')
    }

    /// What the user says about `model`. It outranks what the server says.
    pub(crate) fn stated(&self, model: &str) -> ModelFacts {
        ModelFacts { context_window: self.context_window, ..ModelFacts::default() }.or(self.own.facts(model))
    }

    /// What the preset says about `model`. What the server says outranks it.
    pub(crate) fn usual(&self, model: &str) -> ModelFacts {
        self.preset.facts(model)
    }

    /// The models that the tables name, for a server that lists none.
    pub(crate) fn named_models(&self) -> Vec<String> {
        let described = [&self.own, &self.preset].into_iter().flat_map(|table| table.models.iter().flatten());
        let names: BTreeSet<_> = described.map(|(name, _)| name).chain(&self.model).collect();
        names.into_iter().cloned().collect()
    }

    /// The preset's additions to a request, which a server may turn down, and the user's, which stay.
    pub(crate) fn extra_bodies(&self) -> [Option<&Map<String, Value>>; 2] {
        let same_wire = self.preset.wire.unwrap_or_default() == self.wire;
        [self.preset.extra_body.as_ref().filter(|_| same_wire), self.own.extra_body.as_ref()]
    }
}

impl ModelSettings {
    /// `None` when nothing is configured. An error is the user's to fix: an unknown provider, a bad URL.
    pub fn endpoint(&self) -> Result<Option<Endpoint>> {
        self.endpoint_with(&|variable| std::env::var(variable).ok())
    }

    /// [`Self::endpoint`] with `environment` in place of the process's own.
    pub fn endpoint_with(&self, environment: &dyn Fn(&str) -> Option<String>) -> Result<Option<Endpoint>> {
        let (own, preset) = match &self.provider {
            Some(name) => self.tables(name)?,
            None if self.base_url.is_some() => Default::default(),
            None => return Ok(None),
        };
        check(&own)?;
        let options = own.clone().or(preset.clone());
        let name = self.provider.as_deref().unwrap_or_default();
        let base_url = self.base_url.as_ref().or(options.base_url.as_ref()).map(|url| url.trim().to_owned());
        let base_url = base_url.with_context(|| t!("provider.needs_url", name = name))?;
        let url = parse_url(&base_url)?;

        // `--provider X --base-url Y` speaks X's dialect at Y, but X's secrets go only to X's own hosts.
        let at_home = is_home(&options, &url);
        let general = [GENERAL_KEY.to_owned()];
        let (variables, key_slot) = if at_home { (options.key_variables(), name) } else { (&general[..], &*base_url) };
        let filled = |key: &str| Some(key.trim().to_owned()).filter(|key| !key.is_empty());
        let found = variables.iter().find_map(|variable| Some((variable, filled(&environment(variable)?)?)));
        let (source, key) = found.unzip();
        let key = key.or_else(|| filled(self.saved_keys.get(key_slot)?));
        ensure!(
            key.iter().all(|key| key.chars().all(|c| c.is_ascii_graphic())),
            t!("provider.bad_key", source = source.map_or_else(|| t!("provider.saved_key"), String::as_str))
        );
        let key_variable = source.or(variables.first()).cloned();
        let needs_key = at_home && options.key_optional != Some(true);
        let headers = options.headers.iter().flatten().filter(|_| at_home).map(parse_header);

        Ok(Some(Endpoint {
            provider: self.provider.clone(),
            model: self.model.clone().or(options.model.clone()).filter(|model| !model.is_empty()),
            missing_key: key_variable.clone().filter(|_| needs_key && key.is_none()),
            key_slot: key_slot.to_owned(),
            wire: options.wire.unwrap_or_default(),
            headers: headers.collect::<Result<_>>()?,
            context_window: self.context_window.and_then(NonZeroU64::new),
            base_url,
            key,
            key_variable,
            url,
            options,
            own,
            preset,
        }))
    }

    /// Every environment variable that may hold a model key.
    pub fn key_variables(&self) -> Vec<String> {
        let named = PRESETS.values().chain(self.overrides.values()).flat_map(ProviderOverride::key_variables);
        let unique: BTreeSet<_> = named.map(String::as_str).chain([GENERAL_KEY]).collect();
        unique.into_iter().map(str::to_owned).collect()
    }

    /// Each provider by name, with the user's table laid over the preset.
    pub fn providers(&self) -> impl Iterator<Item = (&str, ProviderOverride)> {
        self.names().filter_map(|name| self.tables(name).ok().map(|(own, preset)| (name, own.or(preset))))
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        let own = self.overrides.keys().filter(|name| !PRESETS.contains_key(*name));
        own.chain(PRESETS.keys()).map(String::as_str)
    }

    /// The user's table and the preset under it.
    fn tables(&self, name: &str) -> Result<(ProviderOverride, ProviderOverride)> {
        let unknown = |name| t!("provider.unknown", name = name, known = self.names().collect::<Vec<_>>().join(", "));
        let own = self.overrides.get(name).cloned();
        let preset = match own.as_ref().map(|own| own.like.as_deref()) {
            // A likeness lends the dialect, never the key.
            Some(Some(like)) => {
                let preset = PRESETS.get(like).with_context(|| unknown(like))?.clone();
                ProviderOverride { label: None, key_env: None, also_at: None, domains: None, ..preset }
            }
            Some(None) => PRESETS.get(name).cloned().unwrap_or_default(),
            None => PRESETS.get(name).with_context(|| unknown(name))?.clone(),
        };
        Ok((own.unwrap_or_default(), preset))
    }
}

fn check(own: &ProviderOverride) -> Result<()> {
    for name in own.extra_body.iter().flat_map(Map::keys) {
        ensure!(!FIXED_FIELDS.contains(&name.as_str()), t!("provider.fixed_field", name = name));
    }
    if let Some(name) = &own.key_header {
        parse_header((name, &String::new()))?;
    }
    for prices in own.models.iter().flatten().flat_map(|(_, facts)| &facts.prices).chain(&own.prices) {
        let all = [prices.input, prices.cached.unwrap_or_default(), prices.output];
        ensure!(all.iter().all(|price| (0.0..f64::INFINITY).contains(price)), t!("provider.bad_price"));
    }
    Ok(())
}

fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.with_context(|| t!("provider.bad_url", url = text))
}

fn parse_header((name, value): (&String, &String)) -> Result<(HeaderName, HeaderValue)> {
    let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
    header.with_context(|| t!("provider.bad_header", name = name))
}

/// Whether `url` is on a server of this provider.
fn is_home(provider: &ProviderOverride, url: &Url) -> bool {
    let addresses = provider.base_url.iter().chain(provider.also_at.iter().flatten());
    let is_within = |domain: &String| {
        let subdomain = url.domain().and_then(|host| host.strip_suffix(domain.as_str()));
        subdomain.is_some_and(|subdomain| subdomain.is_empty() || subdomain.ends_with('.'))
    };
    addresses.filter_map(|address| Url::parse(address).ok()).any(|address| address.origin() == url.origin())
        || url.scheme() == "https" && provider.domains.iter().flatten().any(is_within)
}
