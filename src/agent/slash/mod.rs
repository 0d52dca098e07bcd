//! The slash commands that the agent carries out.

mod conversations;
mod inspect;
mod switch;
pub mod undo;

use std::sync::Arc;

use anyhow::{Result, bail};
use tokio_util::sync::CancellationToken;

use super::Agent;
use super::compaction::Pressure;
use super::run::Run;
use super::turn::{Rounds, Start, Turn};
use crate::extend::commands;
use crate::protocol::{Activity, Event, Mode, ReportBody, SlashCommand};
use crate::t;

const INIT_PROMPT: &str = include_str!("../../../assets/prompts/init.md");

/// Name, argument and description.
fn built_in() -> [(&'static str, &'static str, &'static str); 16] {
    [
        ("undo", "", t!("agent.slash_undo")),
        ("redo", "", t!("agent.slash_redo")),
        ("diff", "", t!("agent.slash_diff")),
        ("rewind", "", t!("agent.slash_rewind")),
        ("model", "[provider] [model]", t!("agent.slash_model")),
        ("plan", "[task]", t!("agent.slash_plan")),
        ("context", "", t!("agent.slash_context")),
        ("compact", "[focus]", t!("agent.slash_compact")),
        ("new", "", t!("agent.slash_new")),
        ("resume", "[id]", t!("agent.slash_resume")),
        ("fork", "", t!("agent.slash_fork")),
        ("export", "[file]", t!("agent.slash_export")),
        ("permissions", "", t!("agent.slash_permissions")),
        ("jobs", "", t!("agent.slash_jobs")),
        ("mcp", "", t!("agent.slash_mcp")),
        ("init", "", t!("agent.slash_init")),
    ]
}

/// These leave the conversation as it is, so they can run in the middle of a turn.
pub fn only_looks(name: &str) -> bool {
    ["context", "export", "permissions", "jobs", "mcp"].contains(&name)
}

pub fn leaves_conversation(name: &str) -> bool {
    ["new", "resume", "fork"].contains(&name)
}

impl Agent {
    /// Ours and the custom ones, and what is wrong with the latter.
    pub(super) fn slash_commands(&self) -> (Vec<SlashCommand>, Vec<String>) {
        let command = |name: &str, argument: &str, description: &str| SlashCommand {
            name: name.to_owned(),
            description: description.to_owned(),
            argument: argument.to_owned(),
        };
        let (custom, problems) = commands::find(&self.settings);
        let custom = custom.iter().filter(|custom| built_in().iter().all(|(name, ..)| *name != custom.name));
        let own = built_in().into_iter().map(|(name, argument, description)| command(name, argument, description));
        (own.chain(custom.map(|one| command(&one.name, &one.argument_hint, &one.description))).collect(), problems)
    }

    /// The name and argument, if `text` is a slash command that came from the command line, or before the menu knew it.
    pub(super) async fn as_slash(self: &Arc<Self>, text: &str) -> Option<(String, String)> {
        let line = text.strip_prefix('/')?;
        let (name, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let known = self.blocking(Self::slash_commands).await.0.iter().any(|command| command.name == name);
        known.then(|| (name.to_owned(), argument.trim().to_owned()))
    }

    pub(super) async fn slash(self: &Arc<Self>, name: &str, argument: &str, cancel: &CancellationToken) -> Result<()> {
        let typed = format!("/{name} {argument}").trim_end().to_owned();
        let ask = |expanded: String| {
            self.turn(Start::Prompt { text: typed, expanded: Some(expanded) }, Rounds::Limited, cancel)
        };
        match name {
            "undo" => self.undo(false, cancel).await,
            "redo" => self.undo(true, cancel).await,
            "diff" => self.show_diff().await,
            "rewind" => self.rewind(cancel).await,
            "model" => self.switch_model(argument, cancel).await,
            "plan" => {
                if self.link.mode() != Mode::Plan {
                    *self.mode_before_plan.lock().unwrap() = Some(self.link.mode());
                }
                self.link.update_status(|status| status.mode = Mode::Plan).await;
                if argument.is_empty() { Ok(()) } else { ask(argument.to_owned()).await }
            }
            "context" => self.show_context_use().await,
            "compact" => self.compact(argument, cancel).await,
            "new" => self.start_afresh().await,
            "resume" if argument.is_empty() => self.pick_conversation(cancel).await,
            "resume" => self.resume(crate::session::find(&self.settings, Some(argument))?).await,
            "fork" => self.fork().await,
            "export" => self.export(argument).await,
            "permissions" => self.edit_permissions(cancel).await,
            "jobs" => self.manage_jobs(cancel).await,
            "mcp" => self.show_report("MCP", ReportBody::Markdown(self.servers.report())).await,
            "init" => ask(INIT_PROMPT.to_owned()).await,
            _ => match commands::find(&self.settings).0.iter().find(|custom| custom.name == name) {
                Some(custom) => ask(custom.expand(argument)).await,
                None => bail!(t!("agent.unknown_command", name = name)),
            },
        }
    }

    async fn compact(self: &Arc<Self>, focus: &str, cancel: &CancellationToken) -> Result<()> {
        let (model, turn) = (self.require_model(cancel).await?, Turn::new(Rounds::Limited, cancel));
        self.link.activity(Activity::Compacting).await;
        Run::new(self, &turn, self.main_thread(), Some(model))
            .make_room(&self.main_tools(), Pressure::Asked(focus))
            .await?;
        self.show_main_context().await;
        Ok(())
    }

    async fn show_report(&self, title: &str, body: ReportBody) -> Result<()> {
        self.link.send(Event::Report { title: title.to_owned(), body }).await;
        Ok(())
    }
}
