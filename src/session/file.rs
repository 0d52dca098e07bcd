//! One conversation on disk: a header line, then one entry a line.

use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::config::Settings;
use crate::protocol::{Entry, Level};
use crate::{store, t};

const VERSION: u32 = 1;
const TITLE_CHARS: usize = 120;

#[derive(Serialize, Deserialize)]
pub struct Header {
    /// The version of the format.
    pub codelite_conversation: u32,
    pub workspace: String,
    /// The start of the first prompt, here so that a listing reads one line of each file.
    pub title: String,
}

pub struct LogFile {
    path: PathBuf,
    workspace: String,
    file: Option<File>,
    has_header: bool,
    /// The length of the whole lines on disk.
    saved: u64,
    unsaved: Vec<u8>,
    failing: bool,
    /// Set each time that saving stops working.
    pub error: Option<String>,
}

impl LogFile {
    pub fn new(settings: &Settings, id: &str) -> Self {
        Self {
            path: super::folder(settings).join(format!("{id}.jsonl")),
            workspace: settings.root().display().to_string(),
            file: None,
            has_header: false,
            saved: 0,
            unsaved: Vec::new(),
            failing: false,
            error: None,
        }
    }

    /// The file is `None` when another instance has it open.
    pub fn open(settings: &Settings, id: &str) -> Result<(Option<Self>, Vec<Arc<Entry>>)> {
        let mut log = Self::new(settings, id);
        let cannot_open = || t!("agent.cannot_open", path = log.path.display());
        let file = File::options().read(true).append(true).open(&log.path).with_context(cannot_open)?;
        let in_use = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        let mut reader = BufReader::with_capacity(256 << 10, &file);
        let mut first_line = Vec::new();
        reader.read_until(b'\n', &mut first_line).with_context(cannot_open)?;
        let header: Header = serde_json::from_slice(&first_line).with_context(cannot_open)?;
        if header.codelite_conversation > VERSION {
            bail!(t!("agent.newer_format", path = log.path.display()));
        }
        let (entries, length) = parse_entries(reader).with_context(cannot_open)?;
        (log.saved, log.has_header) = (first_line.len() as u64 + length, true);
        if in_use {
            return Ok((None, entries));
        }
        if file.metadata()?.len() > log.saved {
            file.set_len(log.saved).with_context(cannot_open)?;
        }
        log.file = Some(file);
        Ok((Some(log), entries))
    }

    pub fn append(&mut self, entry: &Entry, line: &str) {
        self.unsaved.extend_from_slice(line.as_bytes());
        self.unsaved.push(b'\n');
        if let (false, Entry::Prompt(prompt)) = (self.has_header, entry) {
            let title = prompt.text.split_whitespace().flat_map(|word| word.chars().chain([' '])).take(TITLE_CHARS);
            let title = title.collect::<String>().trim_end().to_owned();
            let header = Header { codelite_conversation: VERSION, workspace: self.workspace.clone(), title };
            self.unsaved.splice(..0, format!("{}\n", serde_json::json!(header)).into_bytes());
            self.has_header = true;
        }
        if !self.has_header {
            return;
        }
        let result = self.save();
        if let (Err(error), false) = (&result, self.failing) {
            self.error = Some(t!("agent.cannot_save", path = self.path.display(), error = error));
        }
        self.failing = result.is_err();
    }

    pub fn catch_up(&mut self) {
        self.failing = self.failing && self.save().is_err();
    }

    fn save(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                store::create_private_dir(self.path.parent().ok_or(io::ErrorKind::InvalidInput)?)?;
                let file = store::private_options().append(true).create_new(true).open(&self.path)?;
                // Some network file systems have no locks; the conversation is still worth saving.
                let _ = file.try_lock();
                self.file.insert(file)
            }
        };
        if self.failing {
            // The failed write may have left part of a line.
            file.set_len(self.saved)?;
        }
        file.write_all(&self.unsaved)?;
        self.saved += std::mem::take(&mut self.unsaved).len() as u64;
        Ok(())
    }
}

/// The entries that count, and the length of the whole lines. A last line without its end was torn and is dropped.
pub fn parse_entries(mut reader: impl BufRead) -> io::Result<(Vec<Arc<Entry>>, u64)> {
    let (mut entries, mut length, mut line) = (Vec::new(), 0, Vec::new());
    for number in 2.. {
        line.clear();
        reader.read_until(b'\n', &mut line)?;
        if !line.ends_with(b"\n") {
            break;
        }
        length += line.len() as u64;
        // A damaged line keeps its place, because later entries refer to earlier ones by position.
        let entry = serde_json::from_slice(&line).unwrap_or_else(|error| Entry::Notice {
            level: Level::Warning,
            text: t!("agent.damaged_line", line = number, error = error),
        });
        super::apply(&mut entries, Arc::new(entry));
    }
    Ok((entries, length))
}
