//! The status bar, the activity line and the plan.

use std::time::Instant;

use super::layout::{Row, Run, clip, one_line, row_width};
use super::theme::Ink;
use crate::protocol::{Activity, Mode, SandboxKind, Status, Step, StepStatus};
use crate::t;
use crate::text::{byte_size, token_count};

const SPINNER: [&str; 4] = ["◐ ", "◓ ", "◑ ", "◒ "];
pub const SPINNER_STEP_MS: u64 = 200;
const CROWDED_PERCENT: u64 = 70;

/// When the facts do not all fit, those that matter least for safety go first.
pub fn status_row(status: &Status, width: usize) -> Row {
    let mode = match status.mode {
        Mode::Normal => Run::new(t!("screen.mode_normal"), Ink::Muted),
        Mode::Ask => Run::new(t!("screen.mode_ask"), Ink::Title),
        Mode::Plan => Run::new(t!("screen.mode_plan"), Ink::Title),
    };
    let sandbox = status.sandbox.map(|kind| match kind {
        SandboxKind::Bubblewrap | SandboxKind::Seatbelt => Run::new(t!("screen.sandbox"), Ink::Muted),
        SandboxKind::Landlock => Run::new(t!("screen.sandbox_weaker"), Ink::Warning),
        SandboxKind::Off => Run::new(t!("screen.sandbox_off"), Ink::Warning),
        SandboxKind::Unavailable => Run::new(t!("screen.sandbox_unavailable"), Ink::Warning),
    });
    let context = match status.context_window.and_then(|window| (status.context_tokens * 100).checked_div(window)) {
        Some(percent) => {
            let ink = if percent < CROWDED_PERCENT { Ink::Muted } else { Ink::Warning };
            Some(Run::new(t!("screen.context", used = format!("{percent}%")), ink))
        }
        None if status.context_tokens == 0 => None,
        None => Some(Run::new(t!("screen.context", used = token_count(status.context_tokens)), Ink::Muted)),
    };
    let facts = [
        (4, Some(Run::new(one_line(&status.model), Ink::Text)).filter(|model| !model.text.is_empty())),
        (1, Some(mode)),
        (0, status.auto_approve.then(|| Run::new(t!("screen.auto_approve"), Ink::Alarm))),
        (2, sandbox),
        (3, (status.jobs > 0).then(|| Run::new(t!("screen.jobs", count = status.jobs), Ink::Accent))),
        (5, context),
        (7, status.cached_percent.map(|percent| Run::new(t!("screen.cached", percent = percent), Ink::Muted))),
        (6, status.cost.as_ref().map(|cost| Run::new(cost, Ink::Muted))),
    ];
    let keeping = |rank: usize| {
        let kept = facts.iter().filter(|fact| fact.0 <= rank).filter_map(|fact| fact.1.clone());
        kept.flat_map(|run| [Run::new(" · ", Ink::Border), run]).skip(1).collect::<Row>()
    };
    (0..facts.len()).rev().map(keeping).find(|row| row_width(row) <= width).unwrap_or_else(|| keeping(0))
}

/// What the agent is doing, and since when.
#[derive(Default)]
pub struct Progress {
    pub activity: Activity,
    pub since: Option<Instant>,
    /// The call whose arguments the model is writing, and their size so far.
    pub calling: Option<(String, usize)>,
    pub retry: Option<Retry>,
}

pub struct Retry {
    pub attempt: u32,
    pub at: Instant,
    pub reason: String,
}

impl Progress {
    pub fn row(&self, now: Instant) -> Row {
        let Some(since) = self.since else { return Row::new() };
        let elapsed = now.saturating_duration_since(since);
        let spinner = SPINNER[(elapsed.as_millis() as u64 / SPINNER_STEP_MS) as usize % SPINNER.len()];
        if let Some(retry) = self.retry.as_ref().filter(|retry| retry.at > now) {
            let seconds = (retry.at - now).as_millis().div_ceil(1000);
            let text =
                t!("screen.retrying", seconds = seconds, attempt = retry.attempt, reason = one_line(&retry.reason));
            return vec![Run::new(spinner, Ink::Warning), Run::new(text, Ink::Warning)];
        }
        let doing = match (&self.calling, self.activity) {
            (Some((tool, bytes)), _) => t!("screen.calling", tool = one_line(tool), size = byte_size(*bytes as u64)),
            (_, Activity::Compacting) => t!("screen.compacting").into(),
            (_, Activity::Thinking) => t!("screen.thinking").into(),
            _ => t!("screen.working").into(),
        };
        let clock = match elapsed.as_secs() {
            0 => String::new(),
            seconds @ ..60 => format!(" {seconds}s"),
            seconds => format!(" {}m{:02}s", seconds / 60, seconds % 60),
        };
        vec![Run::new(spinner, Ink::Accent), Run::new(doing, Ink::Accent), Run::new(clock, Ink::Muted)]
    }
}

pub fn plan_title(steps: &[Step]) -> Row {
    let done = steps.iter().filter(|step| step.status == StepStatus::Done).count();
    vec![Run::new(t!("screen.plan", done = done, total = steps.len()), Ink::Muted)]
}

/// The steps around the current one.
pub fn plan_rows(steps: &[Step], width: usize, height: usize) -> Vec<Row> {
    let current = steps.iter().position(|step| step.status != StepStatus::Done).unwrap_or(steps.len());
    let first = current.saturating_sub(height / 3).min(steps.len().saturating_sub(height));
    let row = |step: &Step| {
        let (mark, mark_ink, ink) = match step.status {
            StepStatus::Done => ("✓ ", Ink::Success, Ink::Muted),
            StepStatus::Active => ("● ", Ink::Accent, Ink::Strong),
            StepStatus::Pending => ("○ ", Ink::Muted, Ink::Text),
        };
        clip(vec![Run::new(mark, mark_ink), Run::new(one_line(&step.text), ink)], width)
    };
    steps[first..].iter().take(height).map(row).collect()
}
