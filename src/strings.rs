//! The catalogue of interface strings. What the model reads is not in it: that is always English.

use std::collections::HashMap;
use std::fmt::{Display, Write};
use std::sync::OnceLock;

use serde::Deserialize;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    #[default]
    En,
    #[serde(alias = "zh-CN", alias = "zh_CN")]
    Zh,
}

impl Language {
    pub fn from_locale() -> Self {
        let variables = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().filter_map(|name| std::env::var(name).ok());
        match variables.into_iter().find(|locale| !locale.is_empty()) {
            Some(locale) if locale.starts_with("zh") => Self::Zh,
            _ => Self::En,
        }
    }
}

/// One string in each language. Tables in `assets/` use it for their own texts too.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Translated {
    pub en: String,
    pub zh: String,
}

impl Translated {
    pub fn get(&self) -> &str {
        match LANGUAGE.get().copied().unwrap_or_else(Language::from_locale) {
            Language::En => &self.en,
            Language::Zh => &self.zh,
        }
    }
}

static LANGUAGE: OnceLock<Language> = OnceLock::new();

pub fn set_language(language: Language) {
    LANGUAGE.get_or_init(|| language);
}

macro_rules! areas {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../assets/strings/", $name, ".toml")))),*] };
}

const AREAS: [(&str, &str); 8] = areas!("agent", "cli", "config", "extend", "provider", "safety", "screen", "undo");

/// `key` is `area.name`. Each area is parsed on first use, so the first frame pays only for its own.
pub fn lookup(key: &'static str) -> &'static str {
    static PARSED: [OnceLock<HashMap<String, Translated>>; AREAS.len()] = [const { OnceLock::new() }; AREAS.len()];
    let find = || {
        let (area, name) = key.split_once('.')?;
        let index = AREAS.iter().position(|(known, _)| *known == area)?;
        PARSED[index].get_or_init(|| toml::from_str(AREAS[index].1).expect("embedded strings are valid")).get(name)
    };
    find().map_or(key, Translated::get)
}

/// Fills each `{name}` in one pass, so that braces inside a value stay text.
pub fn fill(template: &str, values: &[(&str, &dyn Display)]) -> String {
    let mut pieces = template.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = piece.split_once('}').and_then(|(name, rest)| Some((values.iter().find(|v| v.0 == name)?.1, rest)));
        let _ = match known {
            Some((value, rest)) => write!(filled, "{value}{rest}"),
            None => write!(filled, "{{{piece}"),
        };
    }
    filled
}

/// `t!("area.name")` gives a `&'static str`; `t!("area.name", count = n)` gives a `String`.
#[macro_export]
macro_rules! t {
    ($key:literal) => { $crate::strings::lookup($key) };
    ($key:literal, $($name:ident = $value:expr),+ $(,)?) => {{
        // Bound first, so that the borrowed values are gone before any `await` around the call.
        let filled = $crate::strings::fill($crate::strings::lookup($key), &[$((stringify!($name), &$value)),+]);
        filled
    }};
}
