//! The fields of a provider. Presets and `[providers.NAME]` tables have the same ones.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::sync::LazyLock;

use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

pub(super) static PRESETS: LazyLock<BTreeMap<String, ProviderOverride>> = LazyLock::new(|| {
    let written: BTreeMap<String, ProviderOverride> =
        toml::from_str(include_str!("../../../assets/providers.toml")).expect("the presets are valid");
    let complete = |preset: &ProviderOverride| match &preset.like {
        Some(parent) => preset.clone().or(written[parent].clone()),
        None => preset.clone(),
    };
    written.iter().map(|(name, preset)| (name.clone(), complete(preset))).collect()
});

/// Declares a table whose fields may all be absent, and how one is laid over another.
macro_rules! layered {
    ($(#[$about:meta])* $name:ident { $($(#[$note:meta])* $field:ident: $kind:ty,)* }) => {
        $(#[$about])*
        #[derive(Debug, Clone, Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($(#[$note])* pub $field: Option<$kind>,)*
        }

        impl $name {
            /// Takes from `base` what is absent here.
            pub fn or(self, base: Self) -> Self {
                Self { $($field: self.$field.or(base.$field),)* }
            }
        }
    };
}

layered! {
    /// Each field is described in docs/providers.md.
    ProviderOverride {
        like: String,
        label: String,
        wire: Wire,
        base_url: String,
        also_at: Vec<String>,
        domains: Vec<String>,
        #[serde(deserialize_with = "one_or_many")]
        key_env: Vec<String>,
        key_optional: bool,
        key_header: String,
        key_prefix: String,
        key_check: String,
        headers: BTreeMap<String, String>,
        extra_body: Map<String, Value>,
        model: String,
        models: BTreeMap<String, ModelFacts>,
        context_window: NonZeroU64,
        max_output: NonZeroU64,
        images: bool,
        prices: Prices,
        max_output_field: String,
        num_ctx: NonZeroU64,
        reasoning: Replay,
        omit_empty_content: bool,
        unsigned_call: Value,
        cache_key: bool,
        cache_control_for: String,
        retries: u32,
        idle_timeout_s: NonZeroU64,
    }
}

layered! {
    ModelFacts {
        context_window: NonZeroU64,
        max_output: NonZeroU64,
        images: bool,
        prices: Prices,
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Wire {
    #[default]
    Chat,
    Responses,
    Anthropic,
    Ollama,
}

/// Whether a model's reasoning goes back to it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Replay {
    /// To the model that wrote it, in the form in which it came.
    #[default]
    Own,
    /// As `reasoning_content` on every assistant message, empty where there is none.
    Always,
    Never,
}

/// For a million tokens.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prices {
    pub input: f64,
    pub cached: Option<f64>,
    pub output: f64,
    pub currency: Option<String>,
}

impl ProviderOverride {
    /// What this table says about one model.
    pub(super) fn facts(&self, model: &str) -> ModelFacts {
        let Self { context_window, max_output, images, .. } = *self;
        let own = self.models.as_ref().and_then(|models| models.get(model)).cloned().unwrap_or_default();
        own.or(ModelFacts { context_window, max_output, images, prices: self.prices.clone() })
    }

    pub fn key_variables(&self) -> &[String] {
        self.key_env.as_deref().unwrap_or_default()
    }
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<String>>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "the name of a variable, or a list of names")]
    enum Names {
        One(String),
        Many(Vec<String>),
    }
    Ok(Some(match Names::deserialize(deserializer)? {
        Names::One(name) => vec![name],
        Names::Many(names) => names,
    }))
}
