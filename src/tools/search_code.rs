use anyhow::{Context as _, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};
use ignore::DirEntry;

use super::matches::{Glob, Hits, MAX_LINES, collect};
use super::{Context, Host, Tool};
use crate::protocol::{Effect, Outcome};
use crate::text::encoding_of;
use crate::workspace::files::Document;
use crate::workspace::secrets::is_secret_file;

const MAX_LINE_BYTES: usize = 300;
/// How much is shown before a match that is far into its line.
const LEAD_BYTES: usize = 80;
/// A file with a longer line is searched only up to it.
const MAX_BUFFER_BYTES: usize = 64 << 20;
const FIRST_BYTES: u64 = 64 << 10;
/// A larger file is searched as it streams by.
const MAX_LOADED_BYTES: u64 = 8 << 20;

/// Search file contents by regular expression; (?i) ignores case.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct SearchCode {
    pattern: String,
    #[serde(default)]
    path: PathBuf,
    glob: Option<String>,
}

impl Tool for SearchCode {
    const NAME: &'static str = "search_code";

    fn path(&mut self) -> Option<&mut PathBuf> {
        Some(&mut self.path)
    }

    fn subject(&self) -> Option<String> {
        Some(self.pattern.clone())
    }

    fn effect(&self) -> Effect {
        Effect::Read(self.path.clone())
    }

    async fn run(self, context: Context, _: &dyn Host) -> Result<Outcome> {
        context.blocking(move |context| self.search(context)).await
    }
}

impl SearchCode {
    fn search(&self, context: &Context) -> Result<Outcome> {
        let mut builder = RegexMatcherBuilder::new();
        let matcher = builder.multi_line(true).crlf(true).line_terminator(Some(b'\n')).build(&self.pattern);
        let matcher = matcher.context("Bad pattern; escape characters such as ( with a backslash")?;
        let glob = &self.glob.as_deref().filter(|glob| !glob.is_empty()).map(Glob::new).transpose()?;
        let new_visitor = || {
            let mut builder = SearcherBuilder::new();
            builder.binary_detection(BinaryDetection::quit(0)).heap_limit(Some(MAX_BUFFER_BYTES));
            let (mut searcher, matcher) = (builder.build(), matcher.clone());
            let mut buffer = Vec::with_capacity(FIRST_BYTES as usize);
            move |entry: &DirEntry| {
                // A secret file that is named as the path has passed the gate.
                let skipped = !entry.file_type()?.is_file() || entry.depth() > 0 && is_secret_file(entry.path());
                let wanted = !skipped && glob.as_ref().is_none_or(|glob| glob.matches(entry, &self.path, context));
                wanted
                    .then(|| self.search_file(&mut searcher, &matcher, &mut buffer, entry, context))
                    .filter(|hits| hits.count > 0)
            }
        };
        let found = collect(&self.path, context, new_visitor, "Narrow the pattern, the path or the glob.")?;
        Ok(Outcome::done(
            found.unwrap_or_else(|| "No matches. Ignored, binary and secret files are skipped.".to_owned()),
        ))
    }

    fn search_file(
        &self,
        searcher: &mut Searcher,
        matcher: &RegexMatcher,
        buffer: &mut Vec<u8>,
        entry: &DirEntry,
        context: &Context,
    ) -> Hits {
        let mut hits = Hits { count: 0, lines: Vec::new() };
        let sink = sinks::Bytes(|number, line: &[u8]| {
            hits.count += 1;
            if hits.lines.len() < MAX_LINES {
                hits.lines.push(format!("{}:{number}:{}", context.display(entry.path()), excerpt(line, matcher)));
            }
            Ok(!context.cancel.is_cancelled())
        });
        // As in any walk, a file that cannot be read is passed over.
        let Ok(loaded) = load(entry.path(), buffer) else { return hits };
        // Undecoded, GBK or Latin-1 text would match neither its own characters nor `.` and `\w`.
        let decoded = match loaded {
            true if str::from_utf8(buffer).is_ok_and(|text| text.contains('\n')) => None,
            true => Document::from_bytes(buffer.clone()).ok(),
            false => (!self.pattern.is_ascii()).then(|| Document::open(entry.path()).ok()).flatten(),
        };
        let _ = match decoded {
            Some(document) => searcher.search_slice(matcher, document.text().as_bytes(), sink),
            None if loaded => searcher.search_slice(matcher, buffer, sink),
            None => searcher.search_path(matcher, entry.path(), sink),
        };
        hits
    }
}

/// Says whether `buffer` now holds the whole file. One that is large, or looks binary, is not worth loading.
fn load(path: &Path, buffer: &mut Vec<u8>) -> io::Result<bool> {
    let file = File::open(path)?;
    buffer.clear();
    if ((&file).take(FIRST_BYTES).read_to_end(buffer)? as u64) < FIRST_BYTES {
        return Ok(true);
    }
    let worthwhile = !buffer.contains(&0) && file.metadata()?.len() <= MAX_LOADED_BYTES;
    Ok(worthwhile && file.take(MAX_LOADED_BYTES).read_to_end(buffer).is_ok())
}

/// The line, or of a long one the part with the match.
fn excerpt(line: &[u8], matcher: &RegexMatcher) -> String {
    let found = (line.len() > MAX_LINE_BYTES).then(|| matcher.find(line).ok().flatten()).flatten();
    let from =
        found.filter(|found| found.end() > MAX_LINE_BYTES).map_or(0, |found| found.start().saturating_sub(LEAD_BYTES));
    let part = &line[from..line.len().min(from + 4 * MAX_LINE_BYTES)];
    let part = &part[part.iter().take(3).take_while(|&&byte| from > 0 && byte & 0xc0 == 0x80).count()..];
    let text = encoding_of(part, false).0.decode(part).0;
    let text = text.trim_end();
    let shown = &text[..text.floor_char_boundary(MAX_LINE_BYTES)];
    let gap = |cut: bool| if cut { "…" } else { "" };
    format!("{}{shown}{}", gap(from > 0), gap(shown.len() < text.len()))
}
