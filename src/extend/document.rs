//! Markdown files with YAML front matter, as skills and custom commands are written.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::config::Settings;
use crate::t;
use crate::text::read_document;
use crate::workspace::paths;
use crate::workspace::secrets::is_secret_file;

/// Other assistants' fields are ignored.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Front {
    pub name: Option<String>,
    pub description: Option<String>,
    pub argument_hint: Option<String>,
}

pub struct Document {
    pub front: Front,
    pub body: String,
}

/// A folder in which to look.
pub struct Source<'a> {
    pub folder: PathBuf,
    /// The project folder that it belongs to. The user's own folders have none, and may link anywhere.
    project: Option<&'a Path>,
    settings: &'a Settings,
}

impl<'a> Source<'a> {
    /// The project's, nearest first, then the user's.
    pub fn all(settings: &'a Settings, in_project: &[&str], own: Vec<PathBuf>) -> Vec<Self> {
        let within = |project: &'a Path| {
            in_project.iter().map(move |name| Self { folder: project.join(name), project: Some(project), settings })
        };
        let mut sources: Vec<_> = super::project_folders(settings).into_iter().flat_map(within).collect();
        sources.retain(|source| !own.contains(&source.folder));
        sources.extend(own.into_iter().map(|folder| Self { folder, project: None, settings }));
        sources
    }

    /// The Markdown files down to `depth`, sorted.
    pub fn files(&self, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
        // A project's link may lead to a whole disk, so the walk is bounded.
        const MAX_ENTRIES: usize = 5_000;
        let mut walk = ignore::WalkBuilder::new(&self.folder);
        walk.standard_filters(false).hidden(true).follow_links(true).max_depth(Some(depth)).sort_by_file_name(Ord::cmp);
        let paths = walk.build().take(MAX_ENTRIES).flatten().map(ignore::DirEntry::into_path);
        paths.filter(|path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md")))
    }

    /// The error is a problem to show to the user.
    pub fn read(&self, path: &Path) -> Result<Document, String> {
        let real = dunce::canonicalize(path).map_err(|error| self.problem(path, None, error))?;
        if let Some(project) = self.project {
            if !real.starts_with(project) && !self.settings.roots.iter().any(|root| real.starts_with(root)) {
                return Err(self.problem(path, None, t!("extend.links_out")));
            }
            // Git's config can hold a token in the address of a remote.
            if is_secret_file(&real) || real.iter().any(|part| part == ".git") {
                return Err(self.problem(path, None, t!("extend.links_to_secret")));
            }
        }
        let text = read_document(&real).map_err(|error| self.problem(path, None, error))?;
        parse(&text.unwrap_or_default()).map_err(|(line, cause)| self.problem(path, Some(line), cause))
    }

    pub fn problem(&self, path: &Path, line: Option<u64>, cause: impl Display) -> String {
        let path = paths::display(self.settings, path);
        match line {
            Some(line) => t!("extend.problem_at", path = path, line = line, cause = cause),
            None => t!("extend.problem", path = path, cause = cause),
        }
    }
}

/// The error is a line and a cause.
fn parse(text: &str) -> Result<Document, (u64, String)> {
    let lines: Vec<_> = text.lines().collect();
    let is_fence = |line: &&str| line.trim_end() == "---";
    let Some(open) = lines.iter().position(|line| !line.trim().is_empty()).filter(|at| is_fence(&lines[*at])) else {
        return Ok(Document { front: Front::default(), body: text.trim().into() });
    };
    let length = lines[open + 1..].iter().position(is_fence);
    let close = open + 1 + length.ok_or_else(|| (open as u64 + 1, t!("extend.unclosed").into()))?;
    // Blank lines in place of the fence keep the parser's line numbers true to the file.
    let mut yaml = "\n".repeat(open + 1);
    yaml.extend(lines[open + 1..=close].windows(2).map(|pair| quote_prose(pair[0], pair[1]) + "\n"));
    let front: Option<Front> = serde_saphyr::from_str(&yaml).map_err(|error| {
        (error.location().map_or(open as u64 + 1, |location| location.line()), error.without_snippet().to_string())
    })?;
    Ok(Document { front: front.unwrap_or_default(), body: lines[close + 1..].join("\n").trim().into() })
}

/// People write `description: Use when: …` and `argument-hint: [file] [line]`, which YAML refuses or misreads.
fn quote_prose(line: &str, next: &str) -> String {
    let continues = next.starts_with([' ', '\t']) && !next.trim().is_empty();
    match line.split_once(':').map(|(key, value)| (key, value.trim())) {
        Some((key @ ("description" | "argument-hint"), value))
            if !continues && !value.starts_with(['"', '\'', '|', '>']) =>
        {
            format!("{key}: {}", serde_json::Value::from(value))
        }
        _ => line.into(),
    }
}

/// On one line, and no longer than `limit` characters.
pub fn one_line(text: &str, limit: usize) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(limit).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn front_matter_is_read_as_people_write_it() {
        let check = |text: &str, expected: Result<&str, u64>| {
            let found = parse(text).map(|document| one_line(&document.front.description.unwrap_or_default(), 99));
            assert_eq!(found.as_deref().map_err(|(line, _)| *line), expected, "{text}");
        };
        check("just a body", Ok(""));
        check("---\n---\nbody", Ok(""));
        check("\n--- \ndescription: Use when: C# #tags\nargument-hint: [a] [b]\n---", Ok("Use when: C# #tags"));
        check("---\ndescription: >-\n  folded\n  text\nmetadata:\n  a: [1]\n---", Ok("folded text"));
        check("---\nname: 2048\ndescription: plain\n  continued\n---", Ok("plain continued"));
        check("---\ndescription:\n  on the next line\n---", Ok("on the next line"));
        check("---\ndescription: 'it''s 中文'\n---", Ok("it's 中文"));
        check("---\ndescription: never closed", Err(1));
        check("---\ndescription: fine\nname: [a, b]\n---", Err(3));
    }
}
