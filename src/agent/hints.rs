//! Advice for a failed command, from a table. A hint is only text: following it passes the gate like anything else.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde::Deserialize;

use crate::protocol::{CallState, Outcome};
use crate::strings::{Translated, fill};

static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("../../assets/hints.toml")).expect("the hint table is valid"));

#[derive(Deserialize)]
struct Table {
    hint: Vec<Rule>,
    ecosystem: HashMap<String, Ecosystem>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    /// Plain text that must be there, so that most patterns are never compiled.
    contains: String,
    /// Its first group is `{name}`.
    pattern: Option<String>,
    ecosystem: Option<String>,
    text: Translated,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

#[derive(Deserialize)]
struct Ecosystem {
    /// A file in the project and the install command that it implies; the last has no file.
    installers: Vec<(String, String)>,
    /// For modules whose package has another name.
    #[serde(default)]
    packages: HashMap<String, String>,
}

pub fn add(outcome: &mut Outcome, root: &Path) {
    // With a hint already there, the sandbox or a hook is the cause, and other advice would mislead.
    if outcome.state != CallState::Failed || outcome.exit_code.is_none() || outcome.hint.is_some() {
        return;
    }
    if let Some((for_model, for_user)) = TABLE.hint.iter().find_map(|rule| rule.advice(&outcome.text, root)) {
        outcome.text += &format!("\nHint: {for_model}");
        outcome.hint = Some(for_user);
    }
}

impl Rule {
    fn advice(&self, output: &str, root: &Path) -> Option<(String, String)> {
        if !output.contains(&self.contains) {
            return None;
        }
        let name = match &self.pattern {
            Some(pattern) => {
                let pattern = self.compiled.get_or_init(|| Regex::new(pattern).expect("hint patterns are valid"));
                pattern.captures(output)?.get(1).map_or("", |name| name.as_str())
            }
            None => "",
        };
        let install = match self.ecosystem.as_ref().map(|ecosystem| &TABLE.ecosystem[ecosystem]) {
            // The project's own module is not to be fetched from a registry, where anyone could hold that name.
            Some(_) if is_own_module(name, root) => return None,
            Some(Ecosystem { installers, packages }) => {
                let (_, command) = installers.iter().find(|(file, _)| root.join(file).exists())?;
                format!("{command} {}", packages.get(name).map_or(name, String::as_str))
            }
            None => String::new(),
        };
        let filled = |template| fill(template, &[("name", &name), ("install", &install)]);
        Some((filled(&self.text.en), filled(self.text.get())))
    }
}

fn is_own_module(name: &str, root: &Path) -> bool {
    [root.to_owned(), root.join("src")]
        .iter()
        .any(|folder| folder.join(name).is_dir() || folder.join(format!("{name}.py")).exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(output: &str, files: &[&str], expected: &str) {
        let root = tempfile::tempdir().unwrap();
        files.iter().for_each(|file| std::fs::write(root.path().join(file), "").unwrap());
        let mut outcome = Outcome { exit_code: Some(1), ..Outcome::failed(output) };
        add(&mut outcome, root.path());
        let hint = outcome.text.split_once("Hint: ").map_or("", |(_, hint)| hint);
        assert!(hint.contains(expected) && hint.is_empty() == expected.is_empty(), "{hint:?}");
    }

    #[test]
    fn a_missing_module_gets_the_projects_own_install_command() {
        check("ModuleNotFoundError: No module named 'requests'", &[], "`pip install requests`");
        check("ModuleNotFoundError: No module named 'yaml.loader'", &["uv.lock"], "`uv add PyYAML`");
        check("ModuleNotFoundError: No module named 'shop'", &["shop.py"], "PYTHONPATH");
        check("Error: Cannot find module '@scope/pkg/sub'", &["pnpm-lock.yaml"], "`pnpm add @scope/pkg`");
        check("Error: Cannot find module './local'", &[], "relative");
    }

    #[test]
    fn everyday_failures_are_named() {
        check("bash: line 1: jq: command not found", &[], "jq is not installed");
        check("bash: line 1: python: command not found", &[], "python3");
        check("OSError: [Errno 98] Address already in use", &[], "port");
        check("bash: ./run.sh: Permission denied", &[], "chmod +x");
        check("cat: a.txt: No such file or directory", &[], "find_files");
        check("1 failed, 2 passed", &[], "");
        let unlinked = " --> a.rs:1:5\n  |\n1 | use it;\n  |     ^^^^ use of unresolved module or unlinked crate `it`";
        check(&format!("error[E0432]: unresolved import `rand::Rng`\n{unlinked}"), &[], "`cargo add rand`");
        check(&format!("error[E0433]: cannot find module or crate `fmt` in this scope\n{unlinked}"), &[], "");
    }

    #[test]
    fn every_pattern_compiles() {
        assert!(TABLE.hint.iter().filter_map(|rule| rule.pattern.as_ref()).all(|pattern| Regex::new(pattern).is_ok()));
    }
}
