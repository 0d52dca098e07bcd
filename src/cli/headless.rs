//! `--print`: the agent's second client. The answer goes to stdout, everything else to stderr.

use std::collections::HashMap;
use std::io::Write;

use anyhow::Result;
use tokio::sync::mpsc;

use super::{Exit, is_closed_pipe, say, say_aside};
use crate::protocol::{
    Activity, CallEnded, CallId, CallState, Command, Delta, Entry, Event, Level, ReportBody, SandboxKind, StopReason,
};
use crate::t;
use crate::workspace::signals::Signals;

pub async fn run(commands: mpsc::Sender<Command>, events: &mut mpsc::Receiver<Event>, json: bool) -> Result<Exit> {
    let mut printer = Printer {
        json,
        exit: Exit::Done,
        turn_ended: false,
        answer: String::new(),
        calls: HashMap::new(),
        sandbox: None,
        warned: false,
    };
    let (mut signals, mut interrupted) = (Signals::new()?, false);
    loop {
        let event = tokio::select! {
            () = signals.stop(false), if !interrupted => {
                interrupted = true;
                commands.send(Command::Interrupt).await?;
                continue;
            }
            event = events.recv() => event,
        };
        match event {
            Some(Event::Activity { activity: Activity::Idle } | Event::Draft { .. }) if interrupted => {
                return Ok(Exit::Interrupted);
            }
            Some(Event::Activity { activity: Activity::Idle }) => return Ok(printer.exit),
            Some(event) => match printer.print(&event) {
                Err(error) if is_closed_pipe(&error) => return Ok(printer.lost_its_reader()),
                printed => printed?,
            },
            None => return Ok(Exit::Failed),
        }
    }
}

struct Printer {
    json: bool,
    exit: Exit,
    turn_ended: bool,
    /// The newest reply's text; it is the answer unless more follows.
    answer: String,
    calls: HashMap<CallId, String>,
    sandbox: Option<SandboxKind>,
    warned: bool,
}

impl Printer {
    fn print(&mut self, event: &Event) -> Result<()> {
        if let Event::Entry(entry) = event {
            self.turn_ended |= matches!(**entry, Entry::TurnEnded(_));
            self.exit = match &**entry {
                Entry::Notice { level: Level::Error, .. } => Exit::Failed,
                Entry::TurnEnded(ended) => match ended.reason {
                    StopReason::Done | StopReason::PlanReady => Exit::Done,
                    StopReason::Paused => Exit::IterationLimit,
                    StopReason::Interrupted => Exit::Interrupted,
                    StopReason::Failed => Exit::Failed,
                },
                _ => self.exit,
            };
        }
        match event {
            Event::History { .. } | Event::Commands { .. } => {}
            _ if self.json => writeln!(std::io::stdout().lock(), "{}", json_line(event)?)?,
            Event::Entry(entry) => self.print_entry(entry)?,
            Event::Status(status) => self.sandbox = status.sandbox,
            Event::Toast { text, .. } => say_aside(text),
            Event::Report { body: ReportBody::Markdown(text) | ReportBody::Diff(text), .. } => say(text.trim_end())?,
            Event::Delta(Delta::Retrying { wait_ms, reason, .. }) => {
                say_aside(&t!("cli.retrying", wait = crate::text::duration(*wait_ms), reason = reason));
            }
            _ => {}
        }
        Ok(())
    }

    fn print_entry(&mut self, entry: &Entry) -> Result<()> {
        match entry {
            Entry::Reply(reply) if reply.calls.is_empty() => self.answer = reply.text.trim_end().to_owned(),
            Entry::Reply(reply) if !reply.text.trim().is_empty() => say_aside(reply.text.trim_end()),
            Entry::CallStarted(started) => {
                let indent = if started.parent.is_some() { "  " } else { "" };
                self.calls.insert(started.call, format!("{indent}{} {}", started.tool, started.subject));
            }
            Entry::Verdict(verdict) if verdict.allowed && verdict.access.is_some() => self.warn_if_unconfined(),
            Entry::CallEnded(ended) => self.print_call(ended),
            Entry::Summary { .. } => say_aside(t!("cli.compacted")),
            Entry::Notice { text, .. } => say_aside(text),
            Entry::TurnEnded(ended) => {
                if !self.answer.is_empty() {
                    say(&self.answer)?;
                }
                if ended.reason == StopReason::Paused {
                    say_aside(&t!("cli.paused", rounds = ended.rounds));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn print_call(&mut self, CallEnded { call, outcome, .. }: &CallEnded) {
        let name = self.calls.remove(call).unwrap_or_default();
        let why = || match outcome.exit_code {
            Some(code) => format!("exit {code}"),
            // A command ends its report with how it ended.
            None if outcome.output.is_some() => outcome.text.lines().last().unwrap_or_default().to_owned(),
            None => outcome.text.lines().next().unwrap_or_default().to_owned(),
        };
        say_aside(&if outcome.state == CallState::Done {
            format!("✓ {name}")
        } else {
            format!("✗ {name}: {}", why())
        });
        if let Some(hint) = &outcome.hint {
            say_aside(&format!("  {hint}"));
        }
    }

    /// A reader that leaves mid-turn stops the work, which must not pass for success.
    fn lost_its_reader(&self) -> Exit {
        if self.json && !self.turn_ended {
            say_aside(t!("cli.output_closed"));
            return Exit::Interrupted;
        }
        self.exit
    }

    /// There is no status bar to show it.
    fn warn_if_unconfined(&mut self) {
        if !std::mem::replace(&mut self.warned, true)
            && matches!(self.sandbox, Some(SandboxKind::Off | SandboxKind::Unavailable))
        {
            say_aside(t!("cli.unconfined"));
        }
    }
}

/// JSON escapes only the C0 controls, but a terminal also obeys DEL and the C1 ones.
fn json_line(event: &Event) -> Result<String> {
    let line = serde_json::to_string(event)?;
    if !line.contains(char::is_control) {
        return Ok(line);
    }
    Ok(line.chars().map(|c| if c.is_control() { format!("\\u{:04x}", c as u32) } else { c.to_string() }).collect())
}
