//! One command, from its start to its report.

use std::io::{BufRead, BufReader, ErrorKind, PipeReader};
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Context as _, Result};
use tokio::sync::{Notify, mpsc};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::capture::Capture;
use crate::protocol::{Access, CallId, CallState, Event, Outcome, SandboxKind};
use crate::safety::leaves_background;
use crate::safety::sandbox::{Confinement, Guard};
use crate::tools::{Context, Permit};
use crate::workspace::process::{self, Child};

/// Output reaches the screen at most this often, and a quicker command sends none before its result.
const LIVE_INTERVAL: Duration = Duration::from_millis(30);
/// How long output may still arrive after the shell has exited.
const LINGER: Duration = Duration::from_millis(40);
const DRAIN: Duration = Duration::from_millis(500);
const MAX_RESULT_TOKENS: u64 = 6000;
/// Pagers and prompts would wait for a terminal that is not there.
const ENVIRONMENT: [(&str, &str); 5] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("PYTHONUNBUFFERED", "1"),
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ending {
    Exited(i32),
    TimedOut(u64),
    Interrupted,
    Stopped,
}

pub struct Running {
    capture: Mutex<Capture>,
    /// The row of the tool log that its output goes to.
    row: AtomicU64,
    permit: Permit,
    /// Known from the script, since a process that was killed with the sandbox or holds no pipe leaves no other sign.
    leaves_background: bool,
    /// Its exit status may be that of a last `| tail`, and not of the work.
    may_hide_failure: bool,
    ending: OnceLock<Ending>,
    notes: Mutex<Vec<String>>,
    printed: Notify,
    stopping: CancellationToken,
    ended: CancellationToken,
}

impl Running {
    pub async fn start(script: &str, context: &Context) -> Result<Arc<Self>> {
        crate::tools::require_working_folder(&context.settings)?;
        let permit = context.permit.clone().context("The command has not passed the gate")?;
        let may_hide_failure = !permit.read_only && script.contains(['|', ';', '\n']);
        let (script, given, secrets) = (script.to_owned(), permit.clone(), context.secrets.clone());
        let prepare = move || {
            let confinement =
                Confinement { access: given.access, read_only: given.read_only, protected: &given.protected };
            anyhow::Ok((given.sandbox.command(&script, &confinement)?, secrets.all(), leaves_background(&script)))
        };
        let ((mut command, guard), redactor, leaves_background) = tokio::task::spawn_blocking(prepare).await??;
        command.stdin(Stdio::null()).envs(ENVIRONMENT);
        let output = process::merge_output(&mut command)?;
        let child = Child::spawn(command, &context.settings).context("bash could not be started")?;
        let running = Arc::new(Self {
            capture: Mutex::new(Capture::new(redactor, super::spool_path(context))),
            row: AtomicU64::new(context.call),
            permit,
            leaves_background,
            may_hide_failure,
            ending: OnceLock::new(),
            notes: Mutex::default(),
            printed: Notify::new(),
            stopping: CancellationToken::new(),
            ended: CancellationToken::new(),
        });
        tokio::spawn(running.clone().follow(child, output, guard, context.events.clone()));
        Ok(running)
    }

    async fn follow(self: Arc<Self>, mut child: Child, output: PipeReader, guard: Guard, events: mpsc::Sender<Event>) {
        let _ended = self.ended.clone().drop_guard();
        let (reader, output) = (self.clone(), Arc::new(output));
        let pipe = output.clone();
        let mut reading = tokio::task::spawn_blocking(move || reader.read_all(&pipe));
        let (mut open, mut show_at, mut give_up_at) = (true, None, None);
        while open || give_up_at.is_none() {
            tokio::select! {
                biased;
                () = self.stopping.cancelled() => break,
                () = until(show_at) => show_at = self.show(&events),
                status = child.wait(), if give_up_at.is_none() => {
                    let _ = self.ending.set(Ending::Exited(status.map_or(-1, process::exit_code)));
                    give_up_at = Some(Instant::now() + LINGER);
                }
                _ = &mut reading, if open => open = false,
                () = self.printed.notified(), if show_at.is_none() => show_at = Some(Instant::now() + LIVE_INTERVAL),
                // On a busy machine it may only be our reader that is behind.
                () = until(give_up_at) => match process::has_writers(&output) {
                    true => break,
                    false => give_up_at = Some(Instant::now() + LINGER),
                },
            }
        }
        if !open && give_up_at.is_some() && !self.leaves_background {
            child.release();
        } else {
            drop(child);
            // With the writers gone, what is still in the pipe has an end, unless a daemon has got away with it.
            if open {
                let _ = tokio::time::timeout(if self.stopping.is_cancelled() { LINGER } else { DRAIN }, reading).await;
            }
            if !self.stopping.is_cancelled() {
                self.notes
                    .lock()
                    .unwrap()
                    .push("Processes that it left running were stopped; set background to keep one.".to_owned());
            }
        }
        self.capture.lock().unwrap().finish();
        let spool = self.capture.lock().unwrap().spool();
        if spool.is_none() && guard.is_idle() {
            return;
        }
        let tidy_up = move || {
            spool.as_deref().into_iter().for_each(super::trim_spools);
            guard.finish()
        };
        let put_back = tokio::task::spawn_blocking(tidy_up).await.unwrap_or_default();
        self.notes.lock().unwrap().extend(put_back);
    }

    /// A blocking read is woken only when the pipe was empty; a polled one is woken by every write.
    fn read_all(&self, output: &PipeReader) {
        let mut output = BufReader::with_capacity(process::PIPE_BYTES, output);
        while !self.has_ended() {
            match output.fill_buf() {
                Ok(bytes @ [_, ..]) => self.capture.lock().unwrap().push(bytes),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                _ => return,
            }
            output.consume(output.buffer().len());
            self.printed.notify_one();
        }
    }

    /// Gives the time for another try if the screen is behind: a slow screen must not slow the command.
    fn show(&self, events: &mpsc::Sender<Event>) -> Option<Instant> {
        let Ok(place) = events.try_reserve() else { return Some(Instant::now() + LIVE_INTERVAL) };
        let mut capture = self.capture.lock().unwrap();
        let (text, skipped) = capture.take_live();
        if !text.is_empty() {
            place.send(Event::Output { call: self.row.load(Ordering::Relaxed), text, skipped, spool: capture.spool() });
        }
        None
    }

    pub async fn ended(&self) {
        self.ended.cancelled().await;
    }

    pub fn is_offline(&self) -> bool {
        self.permit.access == Access::Workspace
            && !matches!(self.permit.sandbox.kind(), SandboxKind::Off | SandboxKind::Unavailable)
    }

    pub fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }

    pub async fn stop(&self, why: Ending) {
        let _ = self.ending.set(why);
        self.stopping.cancel();
        self.ended().await;
    }

    /// Sends further output to another row, and gives that row what there has been so far.
    pub fn move_to(&self, call: CallId) -> Event {
        let mut capture = self.capture.lock().unwrap();
        self.row.store(call, Ordering::Relaxed);
        capture.take_live();
        Event::Output { call, text: capture.ending(), skipped: false, spool: capture.spool() }
    }

    /// How things stand, for the tool log. It takes nothing away from what the model has yet to read.
    pub fn state(&self) -> Outcome {
        let (state, exit_code, status) = match self.ending.get().filter(|_| self.has_ended()) {
            None => (CallState::Done, None, "still running".to_owned()),
            Some(Ending::Exited(0)) => (CallState::Done, Some(0), "exit 0".to_owned()),
            Some(&Ending::Exited(code)) => (CallState::Failed, Some(code), format!("exit {code}")),
            Some(Ending::TimedOut(seconds)) => (
                CallState::Failed,
                None,
                format!("Timed out after {seconds} s and was stopped. Raise timeout_s, or set background."),
            ),
            Some(Ending::Interrupted) => (CallState::Cancelled, None, "The user interrupted it.".to_owned()),
            Some(Ending::Stopped) => (CallState::Cancelled, None, "stopped".to_owned()),
        };
        let notes: String = self.notes.lock().unwrap().iter().map(|note| format!("\n[{note}]")).collect();
        let capture = self.capture.lock().unwrap();
        let hint = Some(notes.trim().to_owned()).filter(|notes| !notes.is_empty());
        let text = format!("[{status}]{notes}");
        Outcome { exit_code, output: Some(capture.ending()), spool: capture.spool(), hint, ..Outcome::new(state, text) }
    }

    /// The state, with the output that the model has not had yet.
    pub fn report(&self, max_tokens: u64) -> Outcome {
        let unread = self.capture.lock().unwrap().take_unread(max_tokens.min(MAX_RESULT_TOKENS));
        let mut outcome = self.state();
        let unread = unread.trim_end();
        outcome.text = format!("{}\n{}", if unread.is_empty() { "(no output)" } else { unread }, outcome.text);
        if (outcome.state == CallState::Failed || self.may_hide_failure && outcome.exit_code.is_some())
            && let Some(advice) = self.permit.sandbox.explain_failure(unread, self.permit.access)
        {
            outcome.text += &format!("\n[{advice}]");
            outcome.hint.get_or_insert_with(|| crate::t!("agent.sandbox_in_the_way").to_owned());
        }
        outcome
    }
}

async fn until(time: Option<Instant>) {
    match time {
        Some(time) => tokio::time::sleep_until(time).await,
        None => std::future::pending().await,
    }
}
