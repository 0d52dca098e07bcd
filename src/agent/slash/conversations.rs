//! `/new`, `/resume`, `/fork` and `/export`.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use crate::agent::Agent;
use crate::protocol::{Choice, Entry, Event, Level};
use crate::session::{self, Conversation};
use crate::t;
use crate::workspace::paths;

impl Agent {
    pub(super) async fn start_afresh(&self) -> Result<()> {
        self.switch_to(Conversation::new(&self.settings, self.secrets.clone(), self.link.events.clone())).await;
        Ok(())
    }

    pub(in crate::agent) async fn resume(self: &Arc<Self>, id: String) -> Result<()> {
        if id != self.conversation().id() {
            let wanted = id.clone();
            let open = move |agent: &Self| {
                Conversation::open(&agent.settings, &id, agent.secrets.clone(), agent.link.events.clone())
            };
            self.switch_to(self.blocking(open).await?).await;
            if self.conversation().id() != wanted {
                self.conversation().notice(Level::Warning, t!("agent.open_elsewhere")).await;
            }
        }
        Ok(())
    }

    pub(in crate::agent) async fn pick_conversation(self: &Arc<Self>, cancel: &CancellationToken) -> Result<()> {
        let listed = self.blocking(|agent| session::list(&agent.settings)).await;
        if listed.is_empty() {
            self.link.toast(Level::Info, t!("agent.no_conversations")).await;
            return Ok(());
        }
        let choices = listed.iter().map(|one| Choice::new(&one.title, one.date())).collect();
        match self.link.pick(t!("agent.resume_title"), "", choices, 0, cancel).await {
            Some(at) => self.resume(listed[at].id.clone()).await,
            None => Ok(()),
        }
    }

    pub(super) async fn fork(self: &Arc<Self>) -> Result<()> {
        let original = self.conversation();
        self.switch_to(self.blocking(|agent| agent.conversation().fork(&agent.settings)).await).await;
        self.conversation().notice(Level::Info, t!("agent.forked", id = original.id())).await;
        Ok(())
    }

    /// Jobs belong to the conversation that started them, so they end here.
    async fn switch_to(&self, conversation: Conversation) {
        self.jobs.stop_all().await;
        self.conversation().catch_up();
        self.spent.lock().unwrap().clear();
        if let Some((name, model)) = self.model().map(|model| (model.name(), model)) {
            for entry in conversation.entries() {
                if let Entry::Reply(reply) = &*entry
                    && let Some(usage) = reply.usage.filter(|_| reply.origin.model == name)
                {
                    self.spend(&model, usage);
                }
            }
        }
        *self.conversation.lock().unwrap() = Arc::new(conversation);
        *self.instructions.lock().unwrap() = None;
        self.show_history().await;
    }

    /// After the context was replaced or cut back, when the model can no longer be taken to know any file.
    pub(super) async fn show_history(&self) {
        self.seen.forget();
        self.link.send(Event::History { entries: self.conversation().entries() }).await;
        self.show_main_context().await;
    }

    pub(super) async fn export(self: &Arc<Self>, file: &str) -> Result<()> {
        let name = if file.is_empty() { format!("codelite-{}.md", self.conversation().id()) } else { file.to_owned() };
        let path = paths::locate(&self.settings, Path::new(&name))?.path;
        let write = move |agent: &Self| {
            let markdown = session::markdown(&agent.conversation().entries());
            std::fs::File::create_new(path)?.write_all(markdown.as_bytes())
        };
        self.blocking(write).await.with_context(|| t!("agent.cannot_export", path = name))?;
        self.link.toast(Level::Info, t!("agent.exported", path = name)).await;
        Ok(())
    }
}
