//! What the compiler cannot check: the layering, and that the string catalogue fits the code.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use codelite_tui::strings::Translated;
use regex::Regex;

/// Anything may use these.
const BASE: [&str; 6] = ["protocol", "schema", "store", "strings", "t", "text"];
/// What else each part may use.
const LAYERS: [(&str, &[&str]); 10] = [
    ("config", &[]),
    ("workspace", &["config"]),
    ("provider", &["config"]),
    ("session", &["config", "workspace"]),
    ("safety", &["config", "workspace"]),
    ("tui", &["config", "workspace"]),
    ("extend", &["config", "workspace", "provider"]),
    ("tools", &["config", "workspace", "session", "safety", "extend"]),
    ("agent", &["config", "workspace", "session", "safety", "extend", "provider", "tools"]),
    ("cli", &["config", "workspace", "session", "safety", "provider", "agent", "tui"]),
];
/// Libraries that stay inside one part.
const CONFINED: [(&str, &str); 4] =
    [("ratatui", "tui"), ("tui_textarea", "tui"), ("rmcp", "extend"), ("tree_sitter", "safety")];

/// Each file's path below `folder`, and its text.
fn files(folder: &str) -> Vec<(String, String)> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let paths = ignore::Walk::new(&top).flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file());
    paths
        .map(|path| (path.strip_prefix(&top).unwrap().display().to_string(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

fn captures(pattern: &Regex, text: &str) -> BTreeSet<String> {
    pattern.captures_iter(text).map(|found| found[1].to_owned()).collect()
}

#[test]
fn no_import_goes_against_the_layering() {
    let import = Regex::new(r"\bcrate::(\w+|\{[^}]*)").unwrap();
    for (path, text) in files("src") {
        let part = path.split(['/', '\\', '.']).next().unwrap();
        let allowed = LAYERS.iter().find(|(name, _)| *name == part).map_or(&[][..], |(_, allowed)| allowed);
        for used in captures(&import, &text).iter().flat_map(|names| names.split(',')) {
            let used = used.trim_matches(['{', ' ', '\n']).split("::").next().unwrap();
            assert!(
                used == part || part != "protocol" && BASE.contains(&used) || allowed.contains(&used),
                "{path} uses {used}"
            );
        }
        for (library, home) in CONFINED {
            assert!(part == home || !text.contains(&format!("{library}::")), "{path} uses {library}");
        }
    }
}

#[test]
fn no_program_is_started_by_its_bare_name() {
    for (path, text) in files("src") {
        assert!(
            !text.contains(" Command::new(\"") && !text.contains(":Command::new(\""),
            "{path} should ask `Programs`"
        );
    }
}

#[test]
fn every_string_is_used_and_has_the_same_blanks_in_both_languages() {
    let (blank, key) = (Regex::new(r"\{([a-z_]+)\}").unwrap(), Regex::new(r#""([a-z]+\.[a-z_0-9]+)""#).unwrap());
    let mut catalogue = BTreeMap::new();
    for (path, text) in files("assets/strings") {
        for (name, string) in toml::from_str::<BTreeMap<String, Translated>>(&text).unwrap() {
            assert_eq!(captures(&blank, &string.en), captures(&blank, &string.zh), "{path}: {name}");
            catalogue.insert(format!("{}.{name}", path.trim_end_matches(".toml")), captures(&blank, &string.en));
        }
    }
    let source: String =
        files("src").into_iter().filter(|(path, _)| path != "strings.rs").map(|(_, text)| text).collect();
    for call in Regex::new(r#"\bt!\(\s*"([^"]+)""#).unwrap().captures_iter(&source) {
        let blanks = catalogue.get(&call[1]).unwrap_or_else(|| panic!("{} is not in the catalogue", &call[1]));
        let statement = source[call.get(0).unwrap().end()..].split(";\n").next().unwrap();
        assert!(blanks.iter().all(|blank| statement.contains(&format!("{blank} ="))), "{} lacks a value", &call[1]);
    }
    let used = captures(&key, &source);
    assert_eq!(catalogue.keys().filter(|key| !used.contains(*key)).collect::<Vec<_>>(), [""; 0]);
}
