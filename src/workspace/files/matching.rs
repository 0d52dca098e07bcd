//! Finds the passage that an edit means. All text here has LF line ends.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use anyhow::{Result, bail};

const LISTED_MATCHES: usize = 10;
const NEAREST_LINES: usize = 12;

#[derive(Debug, PartialEq)]
pub struct Replacement {
    pub range: Range<usize>,
    pub text: String,
}

pub struct Found {
    pub replacements: Vec<Replacement>,
    /// The match ignored indentation.
    pub forgiven: bool,
}

pub fn find(text: &str, old: &str, new: &str, all: bool) -> Result<Found> {
    if old.is_empty() && !text.is_empty() {
        bail!("old_text is empty. Give the passage to replace, or use write_file");
    }
    if old == new {
        bail!("old_text and new_text are the same");
    }
    let exact = |at: usize| Replacement { range: at..at + old.len(), text: new.to_owned() };
    let mut replacements: Vec<_> = text.match_indices(old).map(|(at, _)| exact(at)).collect();
    if let ([only], false) = (&replacements[..], all) {
        // `match_indices` does not report a second match that overlaps the first.
        let next = only.range.start + old.chars().next().map_or(0, char::len_utf8);
        replacements.extend(text[next..].find(old).filter(|_| !old.is_empty()).map(|at| exact(next + at)));
    }
    let forgiven = replacements.is_empty();
    if forgiven {
        replacements = ignoring_indentation(text, old, new, all);
    }
    match replacements.len() {
        0 => bail!("old_text was not found. {}", nearest_passage(text, old)),
        count @ 2.. if !all => {
            let lines =
                replacements.iter().take(LISTED_MATCHES).map(|found| line_of(text, found.range.start).to_string());
            let more = if count > LISTED_MATCHES { ", …" } else { "" };
            let lines = lines.collect::<Vec<_>>().join(", ");
            bail!(
                "old_text occurs {count} times (lines {lines}{more}). Add nearby lines so that it occurs once, or set replace_all"
            )
        }
        _ => Ok(Found { replacements, forgiven }),
    }
}

pub fn line_of(text: &str, offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count() + 1
}

fn ignoring_indentation(text: &str, old: &str, new: &str, all: bool) -> Vec<Replacement> {
    let wanted: Vec<&str> = old.lines().collect();
    if old.trim().is_empty() {
        return Vec::new();
    }
    // Searching the trimmed lines as one string keeps this linear when many lines are alike.
    let (mut haystack, mut starts, mut at) = (String::from("\n"), Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        starts.push((haystack.len() - 1, at));
        haystack.extend([line.trim(), "\n"]);
        at += line.len();
    }
    let needle: String = std::iter::once("\n").chain(wanted.iter().flat_map(|line| [line.trim(), "\n"])).collect();
    let finder = memchr::memmem::Finder::new(&needle);
    let (mut replacements, mut from) = (Vec::new(), 0);
    while let Some(found) = finder.find(&haystack.as_bytes()[from..]).map(|at| from + at) {
        let line = starts.partition_point(|&(trimmed, _)| trimmed < found);
        let (start, mut end) = (starts[line].1, starts.get(line + wanted.len()).map_or(text.len(), |next| next.1));
        let has_line_end = text[start..end].ends_with('\n');
        if has_line_end && !old.ends_with('\n') {
            end -= 1;
        }
        let new = if has_line_end || !old.ends_with('\n') { new } else { new.strip_suffix('\n').unwrap_or(new) };
        replacements.push(Replacement { range: start..end, text: reindent(&wanted, &text[start..end], new) });
        if !all && replacements.len() > LISTED_MATCHES {
            break;
        }
        from = found + if all { needle.len() - 1 } else { 1 };
    }
    replacements
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Gives `new` the indentation that the file uses for the lines that the model wrote as `old`.
fn reindent(old: &[&str], own: &str, new: &str) -> String {
    let pairs: Vec<(&str, &str)> =
        old.iter().copied().zip(own.lines()).filter(|(old, _)| !old.trim().is_empty()).collect();
    let mut levels: Vec<(&str, &str)> = pairs.iter().map(|(old, own)| (indentation(old), indentation(own))).collect();
    levels.sort_by_key(|(old, _)| old.len());
    levels.dedup_by_key(|(old, _)| *old);
    let tabs = levels.iter().any(|(_, own)| own.contains('\t'));
    let steps = levels
        .windows(2)
        .filter_map(|pair| Some((pair[1].0.strip_prefix(pair[0].0)?, pair[1].1.strip_prefix(pair[0].1)?)));
    let step = steps.filter(|(old, own)| !old.is_empty() && !own.is_empty()).min_by_key(|(old, _)| old.len());
    let (old_step, own_step) = step.unwrap_or(if tabs { ("    ", "\t") } else { ("\t", "    ") });

    let mut unchanged = pairs.iter();
    let lines = new.split('\n').map(|line| {
        let indent = indentation(line);
        if line.trim().is_empty() {
            return String::new();
        }
        // A line that the edit only repeats stays as it is, trailing spaces included.
        if let Some(at) = unchanged.clone().take(NEAREST_LINES).position(|(old, _)| *old == line) {
            return unchanged.nth(at).map_or(line, |(_, own)| own).to_owned();
        }
        let own_indent = match levels.iter().rfind(|(old, _)| indent.starts_with(old)) {
            Some((old, own)) => format!("{own}{}", indent[old.len()..].replace(old_step, own_step)),
            None => levels
                .first()
                .map_or(indent, |(old, own)| {
                    let outdent = old.get(indent.len()..).unwrap_or_default().replace(old_step, own_step);
                    own.strip_suffix(&outdent).unwrap_or(indent)
                })
                .to_owned(),
        };
        own_indent + &line[indent.len()..]
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn nearest_passage(text: &str, old: &str) -> String {
    let wanted: Vec<&str> = old.lines().map(str::trim).collect();
    let Some(start) = most_shared_lines(text, &wanted).or_else(|| most_alike_line(text, &wanted)) else {
        return "Nothing in the file is like it. Read the file again".to_owned();
    };
    let lines = text.lines().skip(start).take(wanted.len().clamp(3, NEAREST_LINES));
    let passage: Vec<&str> = lines.map(|line| &line[..line.floor_char_boundary(super::MAX_LINE_CHARS)]).collect();
    format!("The nearest passage starts at line {}:\n{}", start + 1, passage.join("\n"))
}

/// Each line that is in both votes for where the passage would start.
fn most_shared_lines(text: &str, wanted: &[&str]) -> Option<usize> {
    let telling: HashMap<&str, usize> =
        wanted.iter().enumerate().filter(|(_, line)| line.len() > 3).map(|(at, line)| (*line, at)).collect();
    let mut votes: HashMap<usize, usize> = HashMap::new();
    for (at, line) in text.lines().enumerate() {
        if let Some(offset) = telling.get(line.trim()) {
            *votes.entry(at.saturating_sub(*offset)).or_default() += line.trim().len();
        }
    }
    votes.into_iter().max_by_key(|&(start, weight)| (weight, std::cmp::Reverse(start))).map(|(start, _)| start)
}

fn most_alike_line(text: &str, wanted: &[&str]) -> Option<usize> {
    let (offset, longest) = wanted.iter().enumerate().max_by_key(|(_, line)| line.len())?;
    let pairs: HashSet<&[u8]> = longest.as_bytes().windows(2).collect();
    let likeness = |line: &str| {
        let shared = line.as_bytes().windows(2).filter(|pair| pairs.contains(pair)).count().min(longest.len());
        200 * shared / (line.len() + longest.len()).max(1)
    };
    let scored = text.lines().enumerate().map(|(at, line)| (likeness(line.trim()), std::cmp::Reverse(at)));
    scored.max().filter(|(percent, _)| *percent >= 30).map(|(_, at)| at.0.saturating_sub(offset))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::files::Document;

    fn edit(file: &[u8], old: &str, new: &str) -> Result<Vec<u8>> {
        let document = Document::from_bytes(file.to_vec())?;
        document.replaced(&find(document.text(), old, new, false)?.replacements)
    }

    #[track_caller]
    fn check(file: &str, old: &str, new: &str, expected: &str) {
        let result = edit(file.as_bytes(), old, new)
            .map_or_else(|error| error.to_string(), |bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(result, expected);
    }

    #[test]
    fn line_ends_stay_the_files_own() {
        check("a\r\nb\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\n");
        check("a\r\nb\nc\r\nd", "a\nb\nc\nd", "A\nb\nC\nd", "A\r\nb\nC\r\nd");
        check("a\nb\r\nc\n", "a\nb\n", "x\ny\n", "x\ny\r\nc\n");
        check("a\r\nb", "b", "b\nc", "a\r\nb\r\nc");
        check("\u{feff}a\n", "a", "b", "\u{feff}b\n");
    }

    #[test]
    fn a_forgiving_match_keeps_the_files_indentation() {
        check(
            "\tif a {\n\t\tb();\n\t}\n",
            "    if a {\n        b();\n    }",
            "    if a {\n        if c {\n            b();\n        }\n    }",
            "\tif a {\n\t\tif c {\n\t\t\tb();\n\t\t}\n\t}\n",
        );
        check(
            "class A:\n    def f():\n        x\n",
            "def f():\n    x\n",
            "def f():\n    y\n    z\n",
            "class A:\n    def f():\n        y\n        z\n",
        );
        check("  a  \n  b", "a\nb\n", "a\nc\n", "  a  \n  c");
    }

    #[test]
    fn an_unclear_edit_says_where_to_look() {
        let several =
            "old_text occurs 2 times (lines 1, 3). Add nearby lines so that it occurs once, or set replace_all";
        check("x\ny\nx\n", "x", "z", several);
        check("\tx\n\ty\n\tx\n", "  x", "  z", several);
        check("x\nx\nx\n", "x\nx", "z", &several.replace("1, 3", "1, 2"));
        check(
            "one\nlet total = sum(items);\n",
            "let totl = sum(item);",
            "",
            "old_text was not found. The nearest passage starts at line 2:\nlet total = sum(items);",
        );
    }

    #[test]
    fn invalid_bytes_next_to_an_edit_survive() {
        assert_eq!(edit(b"\xef\xbb\xbf\xe4\xb8a\xff\n", "a", "b").unwrap(), b"\xef\xbb\xbf\xe4\xb8b\xff\n");
    }
}
