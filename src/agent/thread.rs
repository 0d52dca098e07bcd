//! One context's entries: the conversation's own, or a delegate's.

use std::sync::{Arc, Mutex};

use crate::protocol::{CallEnded, CallId, Entry, Level};
use crate::session::Conversation;
use crate::workspace::files::Seen;

pub struct Thread {
    pub conversation: Arc<Conversation>,
    pub seen: Arc<Seen>,
    /// The `delegate` call that it works for, and its entries. Only its calls go into the conversation.
    delegated: Option<(CallId, Mutex<Vec<Arc<Entry>>>)>,
}

impl Thread {
    pub fn main(conversation: Arc<Conversation>, seen: Arc<Seen>) -> Self {
        Self { conversation, seen, delegated: None }
    }

    pub fn for_delegate(&self, call: CallId) -> Self {
        Self {
            conversation: self.conversation.clone(),
            seen: Arc::default(),
            delegated: Some((call, Mutex::default())),
        }
    }

    pub fn parent(&self) -> Option<CallId> {
        self.delegated.as_ref().map(|(call, _)| *call)
    }

    pub fn is_main(&self) -> bool {
        self.delegated.is_none()
    }

    pub fn entries(&self) -> Vec<Arc<Entry>> {
        self.delegated
            .as_ref()
            .map_or_else(|| self.conversation.entries(), |(_, entries)| entries.lock().unwrap().clone())
    }

    pub async fn record(&self, entry: Entry) {
        let Some((_, entries)) = &self.delegated else { return self.conversation.record(entry).await };
        match &entry {
            Entry::CallStarted(_) | Entry::Verdict(_) => return self.conversation.record(entry).await,
            Entry::CallEnded(ended) => {
                self.conversation.record(Entry::CallEnded(CallEnded { answers: None, ..ended.clone() })).await
            }
            _ => {}
        }
        entries.lock().unwrap().push(Arc::new(entry));
    }

    pub async fn note(&self, text: impl Into<String>) {
        self.record(Entry::Note { text: text.into() }).await;
    }

    pub async fn notice(&self, level: Level, text: impl Into<String>) {
        self.record(Entry::Notice { level, text: text.into() }).await;
    }
}
