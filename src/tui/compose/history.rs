//! What the user has sent before. The file has one JSON object a line, oldest first; instances only append to it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread::JoinHandle;

use serde::{Deserialize, Serialize};

use crate::config::Settings;
use crate::store;
use crate::tui::work::{Done, Reporter};
use crate::workspace::secrets::Secrets;

const VERSION: u32 = 1;
const KEPT_ENTRIES: usize = 1000;
/// A longer message can be recalled until the program ends, and stays in its conversation.
const MAX_SAVED_BYTES: usize = 16 * 1024;

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    text: String,
}

#[derive(Default)]
pub struct History {
    entries: Vec<String>,
    /// While the user steps through it: how far back they are, and the draft that they left.
    browsing: Option<(usize, String)>,
    writer: Option<(mpsc::Sender<String>, JoinHandle<()>)>,
}

impl History {
    /// The saved entries arrive as [`Done::History`].
    pub fn open(settings: &Settings, reporter: Reporter) -> Self {
        let (sender, sent) = mpsc::channel::<String>();
        let (path, secrets): (PathBuf, _) = (settings.dirs.data.join("history.jsonl"), Secrets::new(settings));
        let writer = std::thread::spawn(move || {
            reporter.report(Done::History(load(&path)));
            for text in sent {
                if let Err(error) = append(&path, &secrets.keys().blank(&text)) {
                    tracing::warn!(%error, "the input history was not saved");
                }
            }
        });
        Self { entries: Vec::new(), browsing: None, writer: Some((sender, writer)) }
    }

    pub fn loaded(&mut self, earlier: Vec<String>) {
        self.entries.splice(0..0, earlier);
    }

    pub fn newest_first(&self) -> impl Iterator<Item = &String> {
        self.entries.iter().rev()
    }

    pub fn remember(&mut self, text: &str) {
        self.browsing = None;
        if self.entries.last().is_none_or(|last| last != text) {
            self.entries.push(text.into());
        }
    }

    pub fn save(&mut self, text: &str) {
        self.remember(text);
        if let Some((writer, _)) = self.writer.as_ref().filter(|_| text.len() <= MAX_SAVED_BYTES) {
            let _ = writer.send(text.into());
        }
    }

    /// The next older or newer entry; past the newest, the draft that was left.
    pub fn step(&mut self, older: bool, draft: String) -> Option<String> {
        let (depth, left) = self.browsing.get_or_insert_default();
        if *depth == 0 {
            *left = draft;
        }
        *depth = depth.checked_add_signed(if older { 1 } else { -1 }).filter(|&depth| depth <= self.entries.len())?;
        Some(self.entries.get(self.entries.len() - *depth).unwrap_or(left).clone())
    }
}

impl Drop for History {
    fn drop(&mut self) {
        if let Some((sender, writer)) = self.writer.take() {
            drop(sender);
            let _ = writer.join();
        }
    }
}

fn load(path: &Path) -> Vec<String> {
    let bytes = std::fs::read(path).unwrap_or_default();
    let lines: Vec<_> = bytes.split_inclusive(|&byte| byte == b'\n').collect();
    let kept = &lines[lines.len().saturating_sub(KEPT_ENTRIES)..];
    if lines.len() > 2 * KEPT_ENTRIES {
        // If this fails the file is only longer than it needs to be.
        let _ = store::write_private(path, &kept.concat());
    }
    let mut texts: Vec<_> =
        kept.iter().filter_map(|line| serde_json::from_slice(line).ok()).map(|line: Line| line.text).collect();
    texts.dedup();
    texts
}

fn append(path: &Path, text: &str) -> io::Result<()> {
    store::create_private_dir(path.parent().unwrap_or(path))?;
    let line = serde_json::to_string(&Line { version: VERSION, text: text.into() })? + "\n";
    store::private_options().create(true).append(true).open(path)?.write_all(line.as_bytes())
}
