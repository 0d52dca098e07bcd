//! Calls become the items of the tool log, and one line each in the transcript.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use super::layout::{Body, Format, Highlighter, Source, tally};
use super::pane::{Heading, Item, Label, Pane, Preview, Role};
use super::theme::Ink;
use super::transcript::Transcript;
use crate::protocol::{CallEnded, CallId, CallStarted, CallState, ChangeKind, Entry, Outcome};
use crate::t;
use crate::text::duration;

const COMMAND_TOOL: &str = "run_command";
const OUTPUT_ROWS: usize = 5;
const DIFF_ROWS: usize = 12;
const ERROR_ROWS: usize = 3;
const LISTED_CHANGES: usize = 500;
/// How much of a running command's output stays in memory; the rest is in its spool.
const LIVE_BYTES: usize = 64 * 1024;

struct Running {
    started: CallStarted,
    since: Instant,
    asking: bool,
    raw: String,
    /// `raw` has changed since it was last parsed.
    stale: bool,
}

pub struct Calls {
    pub pane: Pane,
    running: HashMap<CallId, Running>,
    pub spools: HashMap<CallId, PathBuf>,
    /// The one call whose long output is whole in its item, and the end of it that the item holds otherwise.
    whole: Option<(Role, Body)>,
}

impl Calls {
    pub fn new(highlighter: &Highlighter) -> Self {
        Self { pane: Pane::following(highlighter), running: HashMap::new(), spools: HashMap::new(), whole: None }
    }

    pub fn is_whole(&self, role: Role) -> bool {
        let spooled = matches!(role, Role::Call(call) if self.spools.contains_key(&call));
        !spooled || self.whole.as_ref().is_some_and(|whole| whole.0 == role)
    }

    pub fn make_whole(&mut self, index: usize, output: Body) {
        if let Some((role, end)) = self.whole.take()
            && let Some(earlier) = self.pane.find(role)
        {
            self.pane.edit(earlier).body = end;
        }
        let item = self.pane.edit(index);
        self.whole = Some((item.role, std::mem::replace(&mut item.body, output)));
    }

    pub fn any_in_foreground(&self) -> bool {
        self.running.values().any(|call| !call.started.background)
    }

    pub fn command_in_foreground(&self) -> bool {
        self.running.values().any(|call| !call.started.background && !call.asking && call.started.tool == COMMAND_TOOL)
    }

    pub fn start(&mut self, started: &CallStarted, chat: &mut Transcript, now: Instant) {
        let running = Running { started: started.clone(), since: now, asking: false, raw: String::new(), stale: false };
        let role = Role::Call(started.call);
        let gutter = ("  ", "  ", Ink::Text);
        let item = Item {
            role,
            heading: Some(running.heading(now)),
            gutter,
            preview: Preview::Last(OUTPUT_ROWS),
            ..Item::default()
        };
        let items = self.pane.items();
        match started.parent.and_then(|parent| self.pane.find(Role::Call(parent))) {
            Some(parent) => {
                let depth = items[parent].depth + 1;
                let siblings = items[parent + 1..].iter().take_while(|item| item.depth >= depth).count();
                self.pane.insert(parent + 1 + siblings, Item { depth, ..item });
            }
            None => {
                self.pane.push(item);
                chat.push(Item { role, heading: Some(quiet(running.heading(now))), ..Item::default() });
            }
        }
        self.running.insert(started.call, running);
    }

    /// The clock of a call starts when it may run.
    pub fn set_asking(&mut self, call: CallId, asking: bool, now: Instant) {
        if let Some(running) = self.running.get_mut(&call).filter(|running| running.asking != asking) {
            (running.asking, running.since, running.stale) = (asking, now, true);
        }
    }

    pub fn output(&mut self, call: CallId, text: &str, skipped: bool, spool: Option<PathBuf>) {
        let Some(Running { raw, stale, .. }) = self.running.get_mut(&call) else { return };
        self.spools.extend(spool.map(|path| (call, path)));
        if skipped {
            raw.push_str("\x1b[m\n⋮\n");
        }
        raw.push_str(text);
        if raw.len() > 2 * LIVE_BYTES {
            let cut = raw.ceil_char_boundary(raw.len() - LIVE_BYTES);
            raw.drain(
                ..raw[cut..].find('\n').filter(|&line_end| line_end < LIVE_BYTES / 2).map_or(cut, |end| cut + end + 1),
            );
        }
        *stale = true;
    }

    /// Brings the running calls' items up to date, once for each frame however much they have printed.
    pub fn refresh(&mut self, now: Instant) {
        for (&call, running) in self.running.iter_mut().filter(|(_, call)| call.stale || !call.started.background) {
            let Some(index) = self.pane.find(Role::Call(call)) else { continue };
            let item = self.pane.edit(index);
            item.heading = Some(running.heading(now));
            if std::mem::take(&mut running.stale) {
                item.body = Body::output(running.raw.clone());
                self.whole.take_if(|whole| whole.0 == item.role);
            }
        }
    }

    pub fn end(&mut self, ended: &CallEnded, entry: &Arc<Entry>, chat: &mut Transcript) {
        let Some(running) = self.running.remove(&ended.call) else { return };
        let outcome = &ended.outcome;
        self.spools.remove(&ended.call);
        self.spools.extend(outcome.spool.clone().map(|path| (ended.call, path)));
        let (role, failed) = (Role::Call(ended.call), outcome.state == CallState::Failed);
        if let Some(index) = self.pane.find(role) {
            self.whole.take_if(|whole| whole.0 == role);
            let source = Source::Logged(entry.clone(), shown_text);
            let item = self.pane.edit(index);
            if outcome.diff.is_some() {
                // Its line numbers indent it enough.
                item.gutter = Default::default();
            }
            (item.body, item.preview) = match outcome {
                Outcome { diff: Some(_), .. } => (Body::new(source, Format::Diff), Preview::First(DIFF_ROWS)),
                Outcome { output: Some(_), .. } => (Body::output(source), Preview::Last(OUTPUT_ROWS)),
                Outcome { state: CallState::Done, .. } => (Body::output(source), Preview::Nothing),
                _ => (Body::words(source, Ink::Muted), Preview::First(ERROR_ROWS)),
            };
            (item.heading, item.foot, item.failed) =
                (Some(ended_heading(&running.started, ended)), foot(outcome), failed);
        }
        if let Some(index) = running.started.parent.is_none().then(|| chat.pane.find(role)).flatten() {
            let item = chat.pane.edit(index);
            (item.heading, item.failed) = (Some(quiet(ended_heading(&running.started, ended))), failed);
        }
    }

    /// Ends the calls that a saved conversation left open. Jobs go on while the agent still counts some.
    pub fn abandon(&mut self, jobs_live: bool, chat: &mut Transcript) {
        let open = self.running.values().filter(|running| !(jobs_live && running.started.background));
        for call in open.map(|running| running.started.call).collect::<Vec<_>>() {
            let outcome = Outcome { state: CallState::Cancelled, ..Outcome::default() };
            let ended = CallEnded { call, outcome, ..CallEnded::default() };
            self.end(&ended, &Arc::new(Entry::CallEnded(ended.clone())), chat);
        }
    }
}

fn shown_text(entry: &Entry) -> Option<&str> {
    let Entry::CallEnded(CallEnded { outcome, .. }) = entry else { return None };
    Some(outcome.diff.as_ref().or(outcome.output.as_ref()).unwrap_or(&outcome.text))
}

impl Running {
    fn heading(&self, now: Instant) -> Heading {
        let elapsed = now.saturating_duration_since(self.since).as_millis() as u64;
        let (mark, ink, state) = match self {
            Self { asking: true, .. } => ("?", Ink::Warning, t!("screen.call_asking").into()),
            _ if self.started.background => ("&", Ink::Accent, t!("screen.call_job").into()),
            _ => ("●", Ink::Accent, if elapsed < 1000 { String::new() } else { duration(elapsed) }),
        };
        heading(&self.started, (mark, ink), vec![(format!(" {state}"), ink)])
    }
}

fn heading(started: &CallStarted, (mark, ink): (&str, Ink), after: Label) -> Heading {
    let tool = if started.tool == COMMAND_TOOL { "$" } else { &started.tool };
    let before = vec![(format!("{mark} "), ink), (format!("{tool} "), Ink::Muted)];
    Heading { before, title: started.subject.clone(), after, ..Heading::default() }
}

fn ended_heading(started: &CallStarted, ended: &CallEnded) -> Heading {
    let outcome = &ended.outcome;
    let time = (format!(" {}", duration(ended.duration_ms)), Ink::Muted);
    let word = |word: &str, ink| (format!(" {word}"), ink);
    let (mark, after) = match (outcome.state, &outcome.diff, outcome.exit_code) {
        (CallState::Done, Some(diff), _) => {
            let (added, removed) = tally(diff);
            (
                ("✓", Ink::Success),
                vec![(format!(" +{added}"), Ink::Success), (format!(" −{removed}"), Ink::Error), time],
            )
        }
        (CallState::Done, ..) => (("✓", Ink::Success), vec![time]),
        (CallState::Failed, _, Some(code)) => (
            ("✗", Ink::Error),
            vec![word(&t!("screen.call_exit", code = code), Ink::Error), word("·", Ink::Muted), time],
        ),
        (CallState::Failed, ..) => (("✗", Ink::Error), vec![time]),
        (CallState::Refused, ..) => (("⊘", Ink::Warning), vec![word(t!("screen.call_refused"), Ink::Warning)]),
        (CallState::Cancelled, ..) => (("■", Ink::Muted), vec![word(t!("screen.call_cancelled"), Ink::Muted)]),
    };
    heading(started, mark, after)
}

/// The transcript only marks the call's place; the figures are in the tool log.
fn quiet(heading: Heading) -> Heading {
    Heading { ink: Ink::Muted, after: Label::new(), ..heading }
}

fn foot(outcome: &Outcome) -> Body {
    let mut foot = Body::default();
    if let Some(hint) = &outcome.hint {
        foot.push_inked(&(t!("screen.hint", hint = hint) + "\n"), Ink::Warning);
    }
    // A diff says it all.
    let changes = if outcome.diff.is_some() { &[] } else { &outcome.changes[..] };
    for change in changes.iter().take(LISTED_CHANGES) {
        let (sign, ink) = match change.kind {
            ChangeKind::Created => ("+ ", Ink::Success),
            ChangeKind::Modified => ("~ ", Ink::Warning),
            ChangeKind::Deleted => ("− ", Ink::Error),
        };
        foot.push_inked(sign, ink);
        foot.push_inked(&format!("{}\n", change.path), Ink::Muted);
    }
    if changes.len() > LISTED_CHANGES {
        foot.push_inked(&t!("screen.more_changes", count = changes.len() - LISTED_CHANGES), Ink::Muted);
    }
    foot
}
