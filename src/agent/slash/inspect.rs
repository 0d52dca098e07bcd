//! `/context`, `/permissions` and `/jobs`.

use std::fmt::Write;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use crate::agent::Agent;
use crate::agent::context::{Context, message_tokens};
use crate::protocol::{Choice, Dialog, Level, Message, ReportBody, Response};
use crate::t;
use crate::text::{estimate_tokens, token_count};
use crate::tools::shell::Ending;

const BAR_WIDTH: u64 = 20;

impl Agent {
    pub(super) async fn show_context_use(&self) -> Result<()> {
        let (entries, tools) = (self.conversation().entries(), self.main_tools());
        let context = Context::of(&entries);
        let sum = |wanted: fn(&Message) -> bool| {
            context.messages.iter().filter(|message| wanted(message)).map(message_tokens).sum()
        };
        let parts: [(&str, u64); 5] = [
            (t!("agent.context_system"), estimate_tokens(context.system)),
            (t!("agent.context_tools"), tools.tokens),
            (t!("agent.context_user"), sum(|message| matches!(message, Message::User { .. }))),
            (t!("agent.context_replies"), sum(|message| matches!(message, Message::Assistant { .. }))),
            (t!("agent.context_results"), sum(|message| matches!(message, Message::Tool { .. }))),
        ];
        let model = self.model();
        let window = model
            .as_ref()
            .and_then(|model| model.window())
            .map_or_else(|| t!("agent.context_unknown").to_owned(), token_count);
        let budget = token_count(model.map_or(0, |model| model.budget()));
        let mut text =
            t!("agent.context_total", used = token_count(context.tokens(&tools)), window = window, budget = budget);
        let _ = write!(text, "\n\n{}\n|---|--:|---|\n", t!("agent.context_columns"));
        let total = parts.iter().map(|(_, tokens)| tokens).sum::<u64>().max(1);
        for (name, tokens) in parts {
            let bar = "█".repeat((tokens * BAR_WIDTH).div_ceil(total) as usize);
            let _ = writeln!(text, "| {name} | {} | {bar} {}% |", token_count(tokens), 100 * tokens / total);
        }
        self.show_report(t!("agent.context_title"), ReportBody::Markdown(text)).await
    }

    pub(super) async fn edit_permissions(&self, cancel: &CancellationToken) -> Result<()> {
        let (rules, lists) = (self.policy.saved_rules()?, &self.settings.permissions);
        let configured = [("allow", &lists.allow), ("ask", &lists.ask), ("deny", &lists.deny)];
        let configured: String = configured
            .iter()
            .filter(|(_, list)| !list.is_empty())
            .map(|(name, list)| format!("\n\n{name}: {}", list.join(", ")))
            .collect();
        if rules.is_empty() {
            return self
                .show_report(
                    t!("agent.permissions_title"),
                    ReportBody::Markdown(t!("agent.no_rules").to_owned() + &configured),
                )
                .await;
        }
        let note = t!("agent.permissions_note").to_owned() + &configured.replace("\n\n", "\n");
        let items = rules.iter().map(|rule| (Choice::new(rule, ""), true)).collect();
        let dialog = Dialog::Checklist { title: t!("agent.permissions_title").to_owned(), note, items };
        let Response::Checked(kept) = self.link.ask(dialog, cancel).await else { return Ok(()) };
        for (rule, _) in rules.iter().zip(kept).filter(|(_, kept)| !kept) {
            self.policy.remove_rule(rule)?;
            self.link.toast(Level::Info, t!("agent.rule_removed", rule = rule)).await;
        }
        Ok(())
    }

    pub(super) async fn manage_jobs(&self, cancel: &CancellationToken) -> Result<()> {
        let running = self.jobs.running();
        let choices: Vec<Choice> =
            running.iter().map(|(id, script)| Choice::new(script, format!("job {id}"))).collect();
        if choices.is_empty() {
            self.link.toast(Level::Info, t!("agent.no_jobs")).await;
        } else if let Some(at) = self.link.pick(t!("agent.jobs_title"), t!("agent.jobs_note"), choices, 0, cancel).await
        {
            self.jobs.get(running[at].0)?.stop(Ending::Stopped).await;
        }
        Ok(())
    }
}
