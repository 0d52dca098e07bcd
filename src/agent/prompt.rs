//! The system prompt, and what the model is told when the mode changes.

use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

use super::context::Context;
use super::run::Run;
use crate::config::Settings;
use crate::extend::{instructions, skills};
use crate::protocol::{Effect, Entry, Level, Message, Mode};
use crate::t;
use crate::text::{first_tokens, read_document};
use crate::tools::{Registry, listing};
use crate::workspace::paths;
use crate::workspace::repository::Repository;

const SYSTEM: &str = include_str!("../../assets/prompts/system.md");
const DELEGATE: &str =
    "You are a helper with one task. Your last reply is your report, and all that is seen of your work.\n";
const PLAN_MODE: &str =
    "Plan mode is on: you can only read. Investigate, set the steps with update_plan, describe the plan, and stop.";
const PLAN_MODE_OVER: &str = "Plan mode is off: you can change files again.";
pub const PLAN_ACCEPTED: &str =
    "I accept the plan. Carry it out to the end, and keep the checklist current with update_plan.";
/// Without it, a request that was broken off looks like one that still stands.
pub const INTERRUPTED: &str = "[The user interrupted you here. Go on with that work only if they ask.]";
const TODAY: &str = "Date: ";
const LISTED_ENTRIES: usize = 40;
const MAX_INSTRUCTION_TOKENS: u64 = 16_000;

impl Run<'_> {
    /// Brings the model up to date. The system prompt is replaced only if the tools or the instructions differ.
    pub async fn brief(&self, tools: &Registry) {
        let instructions = self.instructions().await;
        let briefing = [SYSTEM.as_bytes(), instructions.as_bytes(), tools.digest.as_bytes()].concat();
        let digest = blake3::hash(&briefing).to_hex()[..16].to_owned();
        let entries = self.thread.entries();
        let current = entries.iter().rev().find_map(|entry| match &**entry {
            Entry::System { tools, .. } => Some(tools),
            _ => None,
        });
        let context = Context::of(&entries);
        if current != Some(&digest) {
            let role = if self.thread.is_main() { "" } else { DELEGATE };
            let text = format!("{SYSTEM}{role}\n{}{instructions}", surroundings(&self.agent.settings));
            self.thread.record(Entry::System { text, tools: digest }).await;
        } else {
            self.tell_of_today(&context).await;
        }
        let told = context.messages.iter().rev().find_map(|message| match message {
            Message::User { text, .. } if text == PLAN_MODE || text == PLAN_MODE_OVER => Some(text == PLAN_MODE),
            _ => None,
        });
        let planning = self.agent.link.mode() == Mode::Plan;
        if told.unwrap_or(false) != planning {
            self.thread.note(if planning { PLAN_MODE } else { PLAN_MODE_OVER }).await;
        }
    }

    /// A conversation may be resumed days later on another branch, and the system prompt has to stay as it is.
    async fn tell_of_today(&self, context: &Context<'_>) {
        let today = today(self.agent.settings.root());
        let told = context.messages.iter().rev().find_map(|message| match message {
            Message::User { text, .. } if text.starts_with(TODAY) && text.contains("\nGit branch: ") => Some(&**text),
            _ => None,
        });
        if !told.unwrap_or(context.system).contains(&today) {
            self.thread.note(today).await;
        }
    }

    async fn instructions(&self) -> Arc<str> {
        if let Some(loaded) = self.agent.instructions.lock().unwrap().clone() {
            return loaded;
        }
        let settings = &self.agent.settings;
        let (skills, mut problems) = skills::find(settings);
        let mut text = String::new();
        for path in instructions::find(settings) {
            match self.read_instructions(&path).await {
                Ok(content) => {
                    _ = write!(text, "\n\nInstructions from {}:\n{content}", paths::display(settings, &path))
                }
                Err(cause) => problems.push(t!("agent.instructions_skipped", path = path.display(), cause = cause)),
            }
        }
        if !skills.is_empty() {
            text += "\n\nSkills. When one fits the task, read its file first and follow it:";
        }
        for skill in skills {
            let _ =
                write!(text, "\n- {}: {} ({})", skill.name, skill.description, paths::display(settings, &skill.path));
        }
        for problem in problems {
            self.thread.conversation.notice(Level::Warning, problem).await;
        }
        let text = Arc::<str>::from(self.agent.secrets.keys().blank(&text));
        // An interrupt may have left a file out.
        *self.agent.instructions.lock().unwrap() = (!self.turn.cancel.is_cancelled()).then(|| text.clone());
        text
    }

    async fn read_instructions(&self, path: &Path) -> Result<String, String> {
        let settings = &self.agent.settings;
        let target = paths::resolve(settings.root(), path).map_err(|error| error.to_string())?;
        // A file in the working folder or above it came with the project, and may be a link to anything.
        let came_with_project = path.parent().is_some_and(|folder| settings.root().starts_with(folder));
        let stays_beside = target.parent() == path.parent() && target.extension() == path.extension();
        if came_with_project && !stays_beside {
            let subject = format!("{} -> {}", paths::display(settings, path), target.display());
            let call = self.thread.conversation.new_call_id();
            self.authorize(call, Effect::Read(target.clone()), subject).await.map_err(|refusal| refusal.text)?;
        }
        let content = read_document(&target).map_err(|error| error.to_string())?.unwrap_or_default();
        let budget = self
            .model
            .as_ref()
            .map_or(MAX_INSTRUCTION_TOKENS, |model| model.result_budget().min(MAX_INSTRUCTION_TOKENS));
        let shown = first_tokens(content.trim(), budget);
        let rest =
            if shown.len() < content.trim().len() { "\n[The file goes on: read the rest with read_file.]" } else { "" };
        Ok(format!("{shown}{rest}"))
    }
}

fn surroundings(settings: &Settings) -> String {
    let root = settings.root();
    let mut text = format!("Folder: {}\n", root.display());
    for further in &settings.roots[1..] {
        let _ = writeln!(text, "Also in the workspace: {}", further.display());
    }
    let (system, processor) = (std::env::consts::OS, std::env::consts::ARCH);
    let _ = write!(text, "System: {system} {processor}\n{}", today(root));
    text + "Top level:\n" + &listing(root, LISTED_ENTRIES, 400).unwrap_or_default()
}

fn today(root: &Path) -> String {
    let (date, branch) = (jiff::ZonedDateTime::now().date(), git_branch(root));
    format!("{TODAY}{date}\nGit branch: {}\n", branch.as_deref().unwrap_or("none"))
}

/// Read from git's files, because starting git would delay the first request.
fn git_branch(folder: &Path) -> Option<String> {
    let head = read_document(&Repository::around(folder)?.folders.first()?.join("HEAD")).ok()??;
    Some(head.trim().strip_prefix("ref: refs/heads/").unwrap_or("detached").to_owned())
}
