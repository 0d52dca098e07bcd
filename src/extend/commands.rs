//! Slash commands that people write as Markdown files.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::document::{Document, Source, one_line};
use crate::config::Settings;

const MAX_DESCRIPTION_CHARS: usize = 120;

#[derive(Debug, Clone)]
pub struct CustomCommand {
    /// Without the slash. `git/sync.md` is `git:sync`.
    pub name: String,
    pub description: String,
    pub argument_hint: String,
    body: String,
}

impl CustomCommand {
    /// Fills in `$ARGUMENTS`, and `$1` to `$9` where that many were given: elsewhere `$1` is likely part of a script.
    /// Arguments that have no place in the text follow it.
    pub fn expand(&self, arguments: &str) -> String {
        static PLACE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\$(?:ARGUMENTS|([1-9])(?-u:\b))").expect("the pattern is valid"));
        let arguments = arguments.trim();
        let words = shlex::split(arguments).filter(|_| !arguments.contains(['#', '\\']));
        let words = words.unwrap_or_else(|| arguments.split_whitespace().map(Into::into).collect());
        let mut placed = arguments.is_empty();
        let expanded = PLACE.replace_all(&self.body, |place: &Captures| {
            let value = match place.get(1).and_then(|digit| digit.as_str().parse::<usize>().ok()) {
                Some(position) => words.get(position - 1).map(String::as_str),
                None => Some(arguments),
            };
            placed |= value.is_some();
            value.unwrap_or(&place[0]).to_owned()
        });
        if placed { expanded.into() } else { format!("{expanded}\n\n{arguments}") }
    }

    fn new(name: String, Document { front, body }: Document) -> Self {
        let first_line = body.lines().next().unwrap_or_default().trim_start_matches('#');
        let description = one_line(front.description.as_deref().unwrap_or(first_line), MAX_DESCRIPTION_CHARS);
        let argument_hint = one_line(&front.argument_hint.unwrap_or_default(), MAX_DESCRIPTION_CHARS);
        Self { name, description, argument_hint, body }
    }
}

/// The commands by name, and problems to show to the user. The project's command wins over the user's of the same name.
pub fn find(settings: &Settings) -> (Vec<CustomCommand>, Vec<String>) {
    let mut own = vec![settings.dirs.config.join("commands")];
    own.extend(settings.dirs.home.iter().map(|home| home.join(".claude/commands")));
    let (mut commands, mut problems) = (BTreeMap::new(), Vec::new());
    for source in Source::all(settings, &[".codelite/commands", ".claude/commands"], own) {
        for path in source.files(3) {
            let stem = path.strip_prefix(&source.folder).unwrap_or(&path).with_extension("");
            let name = stem.to_string_lossy().replace(std::path::is_separator, ":").replace(char::is_whitespace, "-");
            match source.read(&path) {
                Ok(document) => _ = commands.entry(name.clone()).or_insert_with(|| CustomCommand::new(name, document)),
                Err(problem) => problems.push(problem),
            }
        }
    }
    (commands.into_values().collect(), problems)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_filled_in_once_and_never_lost() {
        let check = |body: &str, arguments: &str, expected: &str| {
            let document = Document { front: Default::default(), body: body.into() };
            assert_eq!(CustomCommand::new("name".into(), document).expand(arguments), expected);
        };
        check("Fix $ARGUMENTS.", " the $1 $ARGUMENTS bug ", "Fix the $1 $ARGUMENTS bug.");
        check("把$2移到$1里", "'my docs' a.md", "把a.md移到my docs里");
        check("Close $1 as $2", "#12 won't", "Close #12 as won't");
        check("awk '{print $1}' costs $10", "", "awk '{print $1}' costs $10");
        check("Review.", "src/", "Review.\n\nsrc/");
    }
}
