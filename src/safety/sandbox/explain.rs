//! Tells the model when the sandbox is the likely cause of a failure.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::protocol::{Access, SandboxKind};
use crate::safety::places::{KNOWN, Place, Places};

#[derive(Deserialize)]
struct Table {
    failure: Vec<Failure>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Failure {
    signs: Vec<String>,
    unless: Vec<String>,
    private: bool,
    offline: bool,
    masks: Option<bool>,
    advice: String,
}

static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("../../../assets/safety/failures.toml")).expect("a valid table"));

pub fn failure(output: &str, kind: SandboxKind, access: Access, places: &Places) -> Option<String> {
    let lines: Vec<_> = output.lines().map(|line| (line, line.to_lowercase())).collect();
    let fits = |failure: &&Failure| {
        let shows = |(line, lower): &(&str, String)| {
            let has = |sign: &String| lower.contains(sign);
            failure.signs.iter().any(has)
                && !failure.unless.iter().any(has)
                && (!failure.private || names_hidden_path(line, places))
        };
        (!failure.offline || access == Access::Workspace)
            && failure.masks.is_none_or(|masks| masks == (kind == SandboxKind::Bubblewrap))
            && lines.iter().any(shows)
    };
    TABLE.failure.iter().find(fits).map(|failure| failure.advice.clone())
}

fn names_hidden_path(line: &str, places: &Places) -> bool {
    let words = line.split([' ', '\'', '"', ':', '`', '(', ')', ',']).filter(|word| word.starts_with(['/', '~']));
    words.filter_map(|word| places.expand_one(word)).any(|path| {
        let in_toolchain = || places.expand(&KNOWN.toolchains).any(|toolchain| path.starts_with(toolchain));
        places.of(&path) == Place::Hidden && path.exists() && !in_toolchain()
    })
}
