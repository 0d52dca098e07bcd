//! The subcommands that need no model.

use std::io::{IsTerminal, Write};

use anyhow::{Result, bail};
use clap::CommandFactory;

use super::arguments::{Arguments, Subcommand};
use super::{BadUsage, Exit, doctor, say, say_aside};
use crate::agent::{describe_item, describe_report};
use crate::config::{self, Flags, Loaded, Settings};
use crate::protocol::{Access, Effect, Risk};
use crate::safety::sandbox::Sandbox;
use crate::safety::{Decision, Policy};
use crate::workspace::checkpoint::{Checkpoints, Cover, Target};
use crate::{session, t, text};

pub fn run(subcommand: Subcommand, flags: &Flags) -> Result<Exit> {
    let load = || config::load(flags).map_err(BadUsage);
    match subcommand {
        Subcommand::Classify { command } => classify(command.join(" "), &load()?.settings),
        Subcommand::Undo { yes, redo } => undo(&load()?.settings, yes, redo),
        Subcommand::Sessions => sessions(&load()?.settings),
        Subcommand::Trust { yes } => trust(load()?, yes),
        Subcommand::Doctor => super::block_on(doctor::run(load()?)),
        Subcommand::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "codelite-tui", &mut script);
            std::io::stdout().write_all(&script)?;
            Ok(Exit::Done)
        }
    }
}

fn classify(script: String, settings: &Settings) -> Result<Exit> {
    let (effect, sandbox) = (Effect::Command { script, access: Access::Workspace }, Sandbox::detect(settings).kind());
    let verdict =
        Policy::new(settings, Vec::new()).judge(&effect, settings.mode, sandbox, &|| Cover::AllBut(Vec::new()));
    let level = match (verdict.risk, verdict.decision) {
        (Risk::Dangerous, _) => "dangerous",
        (_, Decision::Allow) => "safe",
        (_, Decision::Ask | Decision::Deny) => "confirm",
    };
    say(&format!("{level}\n{}", verdict.reason))?;
    Ok(Exit::Done)
}

fn undo(settings: &Settings, yes: bool, redo: bool) -> Result<Exit> {
    let store = Checkpoints::new(settings);
    let Some(plan) = store.plan(if redo { Target::Redo } else { Target::LastTurn })? else {
        say(if redo { t!("agent.nothing_to_redo") } else { t!("agent.nothing_to_undo") })?;
        return Ok(Exit::Done);
    };
    for item in &plan.items {
        say(&format!("[{}] {}  {}", if item.selected { 'x' } else { ' ' }, item.path, describe_item(item, redo)))?;
    }
    if !yes && !plan.items.is_empty() && !confirm(t!("cli.undo_question"))? {
        return Ok(Exit::Failed);
    }
    let report = store.restore(plan)?;
    say(&describe_report(&report))?;
    Ok(if report.failed.is_empty() { Exit::Done } else { Exit::Failed })
}

fn sessions(settings: &Settings) -> Result<Exit> {
    let lines: Vec<String> =
        session::list(settings).iter().map(|one| format!("{}  {}  {}", one.id, one.date(), one.title)).collect();
    if lines.is_empty() {
        say_aside(t!("agent.no_conversations"));
    } else {
        say(&lines.join("\n"))?;
    }
    Ok(Exit::Done)
}

fn trust(loaded: Loaded, yes: bool) -> Result<Exit> {
    let Some(untrusted) = loaded.untrusted else {
        say(t!("cli.nothing_to_trust"))?;
        return Ok(Exit::Done);
    };
    say(&untrusted.content.chars().map(|c| text::reveal(c).unwrap_or_else(|| c.to_string())).collect::<String>())?;
    if !yes && !confirm(&t!("agent.trust_question", settings = untrusted.held_back.join(", ")))? {
        return Ok(Exit::Failed);
    }
    untrusted.trust()?;
    say(t!("cli.trusted"))?;
    Ok(Exit::Done)
}

fn confirm(question: &str) -> Result<bool> {
    if !std::io::stdin().is_terminal() {
        bail!(BadUsage(anyhow::anyhow!(t!("cli.needs_yes"))));
    }
    write!(std::io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes" | "是"))
}
