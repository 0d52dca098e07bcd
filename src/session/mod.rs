//! The append-only conversation log, from which both the context and the screen are rebuilt.

mod export;
mod file;
mod listing;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use tokio::sync::mpsc;

pub use export::{checklist, markdown};
use file::LogFile;
pub use file::parse_entries;
pub use listing::{Listed, find, list};

use crate::config::Settings;
use crate::protocol::{CallEnded, CallId, CallState, Entry, Event, Level, Outcome};
use crate::t;
use crate::workspace::secrets::Secrets;

/// The main context's entries, shown to the client and written to disk as they happen.
pub struct Conversation {
    id: String,
    log: Mutex<Log>,
    next_call: AtomicU64,
    secrets: Arc<Secrets>,
    events: mpsc::Sender<Event>,
}

struct Log {
    entries: Vec<Arc<Entry>>,
    file: LogFile,
}

pub fn folder(settings: &Settings) -> PathBuf {
    settings.project_dir().join("conversations")
}

/// Long command output is kept here, in a folder for each conversation.
pub fn output_folder(settings: &Settings) -> PathBuf {
    settings.project_dir().join("output")
}

impl Conversation {
    /// Nothing is written until there is a prompt.
    pub fn new(settings: &Settings, secrets: Arc<Secrets>, events: mpsc::Sender<Event>) -> Self {
        let id = format!("{}-{:04x}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"), fastrand::u16(..));
        let log = Log { entries: Vec::new(), file: LogFile::new(settings, &id) };
        Self { id, log: Mutex::new(log), next_call: AtomicU64::new(1), secrets, events }
    }

    /// A log that another instance has open goes on as a copy with a new id, so that the two never write to one file.
    pub fn open(settings: &Settings, id: &str, secrets: Arc<Secrets>, events: mpsc::Sender<Event>) -> Result<Self> {
        let (file, entries) = LogFile::open(settings, id)?;
        let mut conversation = Self::new(settings, secrets, events);
        match file {
            Some(file) => {
                conversation.id = id.to_owned();
                conversation.count_calls(&entries);
                conversation.log = Mutex::new(Log { entries, file });
            }
            None => conversation.adopt(&entries),
        }
        conversation.close_open_calls();
        Ok(conversation)
    }

    pub fn fork(&self, settings: &Settings) -> Self {
        let fork = Self::new(settings, self.secrets.clone(), self.events.clone());
        fork.adopt(&self.entries());
        fork.close_open_calls();
        fork
    }

    fn adopt(&self, entries: &[Arc<Entry>]) {
        self.count_calls(entries);
        for entry in entries {
            self.append(Entry::clone(entry));
        }
    }

    fn count_calls(&self, entries: &[Arc<Entry>]) {
        let calls = entries.iter().filter_map(|entry| match &**entry {
            Entry::CallStarted(started) => Some(started.call),
            Entry::Verdict(verdict) => Some(verdict.call),
            _ => None,
        });
        self.next_call.store(calls.max().unwrap_or(0) + 1, Ordering::Relaxed);
    }

    /// Calls that were running when the program died would otherwise be shown as running for ever.
    fn close_open_calls(&self) {
        for call in open_calls(&self.entries()) {
            let text = t!("agent.call_never_ended").to_owned();
            let outcome = Outcome { state: CallState::Cancelled, text, ..Outcome::default() };
            self.append(Entry::CallEnded(CallEnded { call, outcome, ..CallEnded::default() }));
        }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn entries(&self) -> Vec<Arc<Entry>> {
        self.log.lock().unwrap().entries.clone()
    }

    pub fn new_call_id(&self) -> CallId {
        self.next_call.fetch_add(1, Ordering::Relaxed)
    }

    pub async fn record(&self, entry: Entry) {
        // With the place in the channel taken first, an entry is either both saved and shown, or neither.
        let place = self.events.reserve().await;
        let entry = self.append(entry);
        if let Ok(place) = place {
            place.send(Event::Entry(entry));
        }
    }

    pub async fn notice(&self, level: Level, text: impl Into<String>) {
        self.record(Entry::Notice { level, text: text.into() }).await;
    }

    /// The log keeps what is dropped; only what counts changes.
    pub fn rewind(&self, to: usize) {
        let entries = self.entries();
        let (kept, dropped) = entries.split_at(to);
        self.append(Entry::Rewound { to });
        // Jobs are not rewound: an earlier one may have ended since, and a later one may still be running.
        let (open_then, open_now) = (open_calls(kept), open_calls(&entries));
        for entry in dropped {
            let still_holds = match &**entry {
                Entry::CallStarted(started) => open_now.contains(&started.call),
                Entry::CallEnded(ended) => open_then.contains(&ended.call),
                _ => false,
            };
            if still_holds {
                self.append(Entry::clone(entry));
            }
        }
    }

    /// Why saving has stopped working, until that is taken. Unsaved lines are tried again with each entry.
    pub fn save_error(&self, take: bool) -> Option<String> {
        let error = &mut self.log.lock().unwrap().file.error;
        if take { error.take() } else { error.clone() }
    }

    /// A last try at unsaved lines before leaving: the user may have made room since the last entry.
    pub fn catch_up(&self) {
        self.log.lock().unwrap().file.catch_up();
    }

    fn append(&self, mut entry: Entry) -> Arc<Entry> {
        let mut line = serde_json::to_string(&entry).unwrap_or_else(|error| {
            entry = Entry::Notice { level: Level::Error, text: error.to_string() };
            serde_json::json!(entry).to_string()
        });
        if let std::borrow::Cow::Owned(blanked) = self.secrets.keys().blank(&line)
            && let Ok(without_keys) = serde_json::from_str(&blanked)
        {
            (line, entry) = (blanked, without_keys);
        }
        let entry = Arc::new(entry);
        let mut log = self.log.lock().unwrap();
        log.file.append(&entry, &line);
        apply(&mut log.entries, entry.clone());
        entry
    }
}

fn open_calls(entries: &[Arc<Entry>]) -> BTreeSet<CallId> {
    let mut open = BTreeSet::new();
    for entry in entries {
        match &**entry {
            Entry::CallStarted(started) => open.insert(started.call),
            Entry::CallEnded(ended) => open.remove(&ended.call),
            _ => continue,
        };
    }
    open
}

fn apply(entries: &mut Vec<Arc<Entry>>, entry: Arc<Entry>) {
    match *entry {
        Entry::Rewound { to } => entries.truncate(to),
        _ => entries.push(entry),
    }
}
