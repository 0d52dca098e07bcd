//! The table of providers, and how the user's choice becomes one [`Endpoint`].

use serde::Deserialize;

use super::ModelSettings;

#[derive(Debug, Clone, Default, Deserialize)]
pub struct ProviderOverride {}

#[derive(Debug, Clone)]
pub struct Endpoint {
    /// The preset's name; absent for a bare `base_url`.
    pub provider: Option<String>,
    pub base_url: String,
    /// Absent when neither the user nor the preset names one.
    pub model: Option<String>,
    pub key: Option<String>,
    /// The variable that should hold the key, when one is needed and there is none.
    pub missing_key: Option<String>,
}

impl ModelSettings {
    /// `None` when nothing is configured. An error is the user's to fix: an unknown provider, a bad URL.
    pub fn endpoint(&self) -> anyhow::Result<Option<Endpoint>> {
        todo!()
    }

    /// Every environment variable that may hold a model key.
    pub fn key_variables(&self) -> Vec<String> {
        vec!["CODELITE_API_KEY".to_owned()]
    }
}
