//! Runs the calls of one reply. Each gets a result, whatever happens to it.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use futures_util::future::{BoxFuture, join_all};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::allowance::Allowance;
use super::run::Run;
use super::turn::{Rounds, Turn};
use super::{Agent, hints};
use crate::config::HookEvent;
use crate::extend::hooks;
use crate::protocol::{
    Access, Activity, CallEnded, CallId, CallStarted, CallState, Effect, Entry, Level, Outcome, ToolCall,
};
use crate::text::first_tokens;
use crate::tools::{Context, Host, Invocation, Permit, Registry};
use crate::workspace::secrets::is_secret_file;

const DEFAULT_RESULT_TOKENS: u64 = 4000;
const OWN_COMMAND_TIMEOUT_S: u64 = 3600;
const CHECK_TIMEOUT_S: u64 = 600;
const SHOWN_ARGUMENT_TOKENS: u64 = 50;
const HELD_BACK: &str =
    "Not shown: together, the results of this reply do not fit the context. Use the others, then repeat this call.";

impl Run<'_> {
    /// Neighbouring reads overlap. Anything else waits for what is before it, and is judged only then.
    pub async fn call_all(&self, calls: &[ToolCall], tools: &Registry) {
        self.thread.seen.sent();
        let allowance = &Allowance::new(if calls.len() > 1 { self.room_for_results(tools) } else { u64::MAX });
        let (mut overlapping, mut outcomes) = (Vec::new(), Vec::new());
        for call in calls {
            let overlaps = calls.len() > 1 && self.overlaps(call, tools).await;
            if overlaps {
                overlapping.push(self.call(call, tools, allowance));
            } else {
                outcomes.extend(join_all(std::mem::take(&mut overlapping)).await);
                outcomes.push(self.call(call, tools, allowance).await);
            }
        }
        outcomes.extend(join_all(overlapping).await);
        if outcomes.iter().any(|outcome| outcome.diff.is_some()) {
            self.check_project(tools, allowance).await;
        }
    }

    async fn overlaps(&self, call: &ToolCall, tools: &Registry) -> bool {
        let Ok(invocation) = tools.parse(&call.name, &call.arguments, &self.agent.settings) else { return false };
        match &invocation.effect {
            Effect::Read(_) | Effect::Fetch { .. } => true,
            Effect::Command { .. } => self.first_look(&invocation.effect).await.read_only,
            _ => invocation.nests,
        }
    }

    /// A call without an id is our own, and its result does not go to the model by itself.
    async fn call(&self, call: &ToolCall, tools: &Registry, allowance: &Allowance) -> Outcome {
        let invocation = match &call.fault {
            Some(fault) => Err(anyhow::anyhow!("Not run: {fault}")),
            None => tools.parse(&call.name, &call.arguments, &self.agent.settings),
        };
        let subject = match &invocation {
            Ok(invocation) => invocation.subject.clone(),
            Err(_) => first_tokens(&call.arguments, SHOWN_ARGUMENT_TOKENS).to_owned(),
        };
        let answers = Some(call.id.clone()).filter(|id| !id.is_empty());
        let work = async |context: Context| {
            let mut outcome = match invocation {
                Err(error) => Outcome::failed(format!("{error:#}")),
                Ok(_) if self.turn.cancel.is_cancelled() => not_run(),
                Ok(invocation) => {
                    self.within(allowance, &invocation.effect, self.between_hooks(call, &invocation, context).await)
                }
            };
            self.repeats.count(call, &mut outcome);
            outcome
        };
        self.in_row(&call.name, subject, answers, work).await
    }

    fn within(&self, allowance: &Allowance, effect: &Effect, outcome: Outcome) -> Outcome {
        if allowance.admits(&outcome, matches!(effect, Effect::Read(_) | Effect::Fetch { .. })) {
            return outcome;
        }
        if let Effect::Read(path) = effect {
            self.thread.seen.forget_file(path);
        }
        Outcome::new(CallState::Cancelled, HELD_BACK)
    }

    /// Opens a row in the tool log, does the work and closes the row.
    async fn in_row(
        &self,
        tool: &str,
        subject: String,
        answers: Option<String>,
        work: impl AsyncFnOnce(Context) -> Outcome,
    ) -> Outcome {
        let (call, began) = (self.thread.conversation.new_call_id(), Instant::now());
        let started =
            CallStarted { call, parent: self.thread.parent(), tool: tool.to_owned(), subject, background: false };
        self.thread.record(Entry::CallStarted(started)).await;
        let mut outcome = work(self.tool_context(call)).await;
        hints::add(&mut outcome, self.agent.settings.root());
        outcome.text = self.agent.secrets.keys().blank(&outcome.text).into_owned();
        self.turn.tally.lock().unwrap().changed.extend(outcome.changes.iter().map(|change| change.path.clone()));
        let waited = self.waited.lock().unwrap().remove(&call).unwrap_or_default();
        let duration_ms = began.elapsed().saturating_sub(waited).as_millis() as u64;
        tracing::debug!(tool, state = ?outcome.state, duration_ms, "call ended");
        self.thread.record(Entry::CallEnded(CallEnded { call, answers, duration_ms, outcome: outcome.clone() })).await;
        let jobs = self.agent.jobs.running().len();
        self.agent.link.update_status(|status| status.jobs = jobs).await;
        outcome
    }

    async fn between_hooks(&self, call: &ToolCall, invocation: &Invocation, context: Context) -> Outcome {
        let arguments = &*invocation.arguments;
        if let Some(reason) =
            self.hook(HookEvent::BeforeTool, Some(&call.name), || json!({ "arguments": arguments })).await
        {
            return Outcome::new(CallState::Refused, format!("Not run. A hook blocked it: {reason}"));
        }
        let mut outcome = self.through_gate(&call.name, invocation, context).await;
        if matches!(outcome.state, CallState::Done | CallState::Failed) {
            let payload = || json!({ "arguments": arguments, "state": outcome.state, "result": outcome.text });
            if let Some(reason) = self.hook(HookEvent::AfterTool, Some(&call.name), payload).await {
                outcome.text += &format!("\n[A hook objects: {reason}]");
                outcome.hint = Some(reason);
            }
        }
        outcome
    }

    /// The reason, if a hook blocks.
    pub async fn hook(&self, event: HookEvent, tool: Option<&str>, payload: impl FnOnce() -> Value) -> Option<String> {
        if !self.agent.settings.hooks.iter().any(|hook| hook.event == event) {
            return None;
        }
        let result =
            self.turn.cancel.run_until_cancelled(hooks::run(&self.agent.settings, event, tool, payload())).await?;
        for warning in result.warnings {
            self.thread.conversation.notice(Level::Warning, warning).await;
        }
        result.blocked
    }

    async fn check_project(&self, tools: &Registry, allowance: &Allowance) {
        let Some(command) = self.agent.settings.check_command.as_ref().filter(|_| !self.turn.cancel.is_cancelled())
        else {
            return;
        };
        let outcome = self.call(&shell_call(command, CHECK_TIMEOUT_S), tools, allowance).await;
        if outcome.state == CallState::Failed {
            self.thread
                .note(format!("The project's check `{command}` fails after your edits:\n{}", outcome.text))
                .await;
        }
    }

    pub fn tool_context(&self, call: CallId) -> Context {
        Context {
            settings: self.agent.settings.clone(),
            conversation: self.thread.conversation.clone(),
            events: self.agent.link.events.clone(),
            seen: self.thread.seen.clone(),
            secrets: self.agent.secrets.clone(),
            jobs: self.agent.jobs.clone(),
            call,
            cancel: self.turn.cancel.clone(),
            max_tokens: self.model.as_ref().map_or(DEFAULT_RESULT_TOKENS, |model| model.result_budget()),
            takes_images: self.model.as_ref().is_some_and(|model| model.takes_images()),
            permit: None,
        }
    }

    pub async fn invoke(&self, invocation: &Invocation, context: Context) -> Outcome {
        let is_settled = match &invocation.effect {
            // The user has been asked about this very file.
            Effect::Read(path) | Effect::Write(path) => {
                is_secret_file(path) && !path.is_dir() || invocation.on_secret_link.is_some()
            }
            // Its output was blanked as it came, and it cannot have made a new secret.
            Effect::Command { .. } => context.permit.as_ref().is_some_and(|permit| permit.read_only),
            _ => invocation.nests,
        };
        let mut outcome = self.until_interrupted(invocation, context).await;
        let has_content = outcome.diff.is_none() && outcome.state != CallState::Cancelled;
        if !is_settled && has_content {
            let redactor = self.agent.blocking(|agent| agent.secrets.all()).await;
            for text in [Some(&mut outcome.text), outcome.output.as_mut()].into_iter().flatten() {
                *text = redactor.blank(text).into_owned();
            }
        }
        outcome
    }

    async fn until_interrupted(&self, invocation: &Invocation, context: Context) -> Outcome {
        let host = CallHost { run: self, call: context.call };
        let running = invocation.run(context, &host);
        // These end promptly by themselves, and say how far they got.
        if invocation.nests || matches!(invocation.effect, Effect::Command { .. } | Effect::Write(_)) {
            return running.await;
        }
        tokio::select! {
            biased;
            () = self.turn.cancel.cancelled() => Outcome::new(CallState::Cancelled, "The user interrupted it."),
            outcome = running => outcome,
        }
    }
}

impl Agent {
    /// The user's own command: no gate, no sandbox, and not the assistant's to undo. The model is told of it.
    pub(super) async fn run_for_user(self: &Arc<Self>, script: &str, cancel: &CancellationToken) -> Result<()> {
        self.link.activity(Activity::Working).await;
        let turn = Turn::new(Rounds::Limited, cancel);
        let run = Run::new(self, &turn, self.main_thread(), self.model());
        let call = shell_call(script, OWN_COMMAND_TIMEOUT_S);
        let invocation = self.main_tools().parse(&call.name, &call.arguments, &self.settings)?;
        let permit =
            Permit { sandbox: self.sandbox().await, access: Access::Full, read_only: false, protected: Vec::new() };
        let work = async |context| run.invoke(&invocation, Context { permit: Some(permit), ..context }).await;
        let outcome = run.in_row(&call.name, script.to_owned(), None, work).await;
        run.thread.note(format!("The user ran `{script}`:\n{}", outcome.text)).await;
        Ok(())
    }
}

pub fn not_run() -> Outcome {
    Outcome::new(CallState::Cancelled, "Not run: the user interrupted.")
}

fn shell_call(command: &str, timeout_s: u64) -> ToolCall {
    let arguments = json!({ "command": command, "timeout_s": timeout_s }).to_string();
    ToolCall { name: "run_command".to_owned(), arguments, ..ToolCall::default() }
}

struct CallHost<'a> {
    run: &'a Run<'a>,
    call: CallId,
}

impl Host for CallHost<'_> {
    fn delegate(&self, task: String) -> BoxFuture<'_, Outcome> {
        Box::pin(self.run.delegate(self.call, task))
    }

    fn authorize(&self, effect: Effect, subject: String) -> BoxFuture<'_, Result<(), Outcome>> {
        Box::pin(self.run.authorize(self.call, effect, subject))
    }
}
