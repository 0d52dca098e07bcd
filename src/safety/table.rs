//! What we know about programs: `assets/safety/commands.toml`, where each field is explained.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde::Deserialize;

use crate::protocol::Access;
use crate::strings::Translated;

pub static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("../../assets/safety/commands.toml")).expect("a valid table"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    pub shells: Names,
    pub interpreters: Names,
    pub downloaders: Names,
    pub with_subcommands: Names,
    pub script_runners: Names,
    pub never_saved: Names,
    pub harmless_variables: Names,
    pub inert_git_settings: Pattern,
    pub leading_values: HashMap<String, Names>,
    pub wrapper: Vec<Wrapper>,
    pub command: Vec<Entry>,
    reasons: HashMap<String, Translated>,
}

impl Table {
    pub fn reason(&self, name: &str) -> String {
        self.reasons.get(name).map_or(name, Translated::get).to_owned()
    }
}

/// Names with white space between them.
#[derive(Default, Deserialize)]
pub struct Names(String);

impl Names {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_ascii_whitespace()
    }

    pub fn has(&self, name: &str) -> bool {
        self.iter().any(|known| known == name)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// A regular expression, compiled when it is first needed.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Pattern {
    source: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

impl Pattern {
    pub fn is_match(&self, text: &str) -> bool {
        self.compiled.get_or_init(|| Regex::new(&self.source).expect("a valid pattern")).is_match(text)
    }
}

/// Programs and their subcommands, each written `program|other sub|other`.
#[derive(Default, Deserialize)]
pub struct Forms(Vec<String>);

impl Forms {
    /// How many of the `subcommands` the first fitting form names.
    pub fn fit(&self, program: &str, subcommands: &[&str]) -> Option<usize> {
        self.0.iter().find_map(|form| {
            let mut given = [&program].into_iter().chain(subcommands);
            let mut fits = |choices: &str| given.next().is_some_and(|word| choices.split('|').any(|c| c == *word));
            form.split(' ').all(&mut fits).then(|| form.matches(' ').count())
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Wrapper {
    pub is: Forms,
    pub values: Names,
    pub skip: usize,
    pub transparent: bool,
    pub adds_arguments: bool,
    pub takes_script: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Read,
    #[default]
    Contained,
    Confirm,
    Dangerous,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Entry {
    pub is: Forms,
    pub flags: Names,
    pub unless: Names,
    pub text: Option<Pattern>,
    pub script: Option<Pattern>,
    pub max_operands: Option<usize>,
    pub names_a_file: bool,
    pub values: Names,
    pub outputs: Names,
    pub operands: Operands,
    pub level: Level,
    pub reason: String,
    pub access: Access,
    pub installs_beside_itself: bool,
    pub always: Option<Always>,
    pub loses: Option<Loss>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operands {
    #[default]
    Unknown,
    Text,
    Listed,
    Read,
    PatternThenRead,
    Written,
    LastWritten,
    PatternThenWritten,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Always {
    AnyOperands,
    NoLocalFiles,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    Operands,
    Untracked,
    AllChanges,
    UnstagedChanges,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_that_asks_has_a_reason_and_every_pattern_compiles() {
        for entry in &TABLE.command {
            assert!(entry.level < Level::Confirm || TABLE.reasons.contains_key(&entry.reason), "{:?}", entry.is.0);
            entry.text.iter().chain(&entry.script).for_each(|pattern| _ = pattern.is_match(""));
        }
    }
}
