//! The one gate: every effect is judged, put to the user where need be, recorded, and checkpointed if it changes files.

use std::time::Instant;

use tokio::sync::OwnedMutexGuard;

use super::Agent;
use super::calls::not_run;
use super::checkpointing::scope;
use super::run::Run;
use crate::protocol::{
    Answer, Approval, CallId, CallState, Dialog, DialogId, Effect, Entry, Event, Level, Outcome, Response, SandboxKind,
    VerdictRecord,
};
use crate::safety::{self, Decision, Verdict};

use crate::tools::{Context, Invocation, Permit};
use crate::workspace::checkpoint::Cover;

impl Run<'_> {
    pub async fn through_gate(&self, tool: &str, invocation: &Invocation, context: Context) -> Outcome {
        let passing = async {
            if let Some(effect) = &invocation.on_secret_link {
                self.authorize(context.call, effect.clone(), format!("{tool} {}", invocation.subject)).await?;
            }
            let (verdict, changing) = self.judge(&invocation.effect).await?;
            let is_command = matches!(invocation.effect, Effect::Command { .. });
            let subject =
                if is_command { invocation.subject.clone() } else { format!("{tool} {}", invocation.subject) };
            let diff = if verdict.decision == Decision::Ask { preview(invocation, &context).await? } else { None };
            self.decide(context.call, &invocation.effect, &verdict, subject, diff).await?;
            let checkpoint = match changing {
                Some(changing) => Some(self.begin_checkpoint(&invocation.effect, &verdict, changing).await?),
                None => None,
            };
            let Verdict { access, read_only, protected, .. } = verdict;
            let permit = if is_command {
                Some(Permit { sandbox: self.agent.sandbox().await, access, read_only, protected })
            } else {
                None
            };
            let mut outcome = self.invoke(invocation, Context { permit, ..context }).await;
            if let Some(checkpoint) = checkpoint {
                outcome.changes = self.end_checkpoint(checkpoint).await;
            }
            Ok(outcome)
        };
        passing.await.unwrap_or_else(|refusal| refusal)
    }

    /// For an effect that changes no file and is not a call of its own, such as a redirect or an attachment.
    pub async fn authorize(&self, call: CallId, effect: Effect, subject: String) -> Result<(), Outcome> {
        let verdict = self.first_look(&effect).await;
        self.decide(call, &effect, &verdict, subject, None).await
    }

    /// The verdict if undo covered everything. For what only reads, it is final.
    pub async fn first_look(&self, effect: &Effect) -> Verdict {
        let (effect, mode, sandbox) = (effect.clone(), self.agent.link.mode(), self.sandbox_for(effect).await);
        self.agent
            .blocking(move |agent| agent.policy.judge(&effect, mode, sandbox, &|| Cover::AllBut(Vec::new())))
            .await
    }

    /// Only a command has to wait for the sandbox's probe.
    async fn sandbox_for(&self, effect: &Effect) -> SandboxKind {
        match effect {
            Effect::Command { .. } => self.agent.sandbox().await.kind(),
            _ => SandboxKind::Unavailable,
        }
    }

    /// For an effect that may change files, it also takes the turn to do so.
    async fn judge(&self, effect: &Effect) -> Result<(Verdict, Option<OwnedMutexGuard<()>>), Outcome> {
        let verdict = self.first_look(effect).await;
        let changes = matches!(effect, Effect::Write(_) | Effect::Command { .. } | Effect::External { .. });
        if !changes || verdict.read_only || verdict.decision == Decision::Deny {
            return Ok((verdict, None));
        }
        let judging = async {
            let changing = self.agent.changing.clone().lock_owned().await;
            let (effect, mode, sandbox) = (effect.clone(), self.agent.link.mode(), self.sandbox_for(effect).await);
            let judge = move |agent: &Agent| {
                (
                    agent.policy.judge(&effect, mode, sandbox, &|| agent.checkpoints.cover(scope(&effect))),
                    Some(changing),
                )
            };
            self.agent.blocking(judge).await
        };
        self.turn.cancel.run_until_cancelled(judging).await.ok_or_else(not_run)
    }

    async fn decide(
        &self,
        call: CallId,
        effect: &Effect,
        verdict: &Verdict,
        subject: String,
        diff: Option<String>,
    ) -> Result<(), Outcome> {
        if *effect == Effect::Internal {
            return Ok(());
        }
        let access = matches!(effect, Effect::Command { .. }).then_some(verdict.access);
        let approval = || Approval {
            call: Some(call),
            risk: verdict.risk,
            subject,
            risky_part: verdict.risky_part.clone(),
            reason: verdict.reason.clone(),
            access,
            diff,
            rule: verdict.rule.clone(),
            counting: verdict.has_consequences,
        };
        let asked = Instant::now();
        let answer = match (verdict.decision, effect) {
            (Decision::Ask, Effect::Fetch { host }) => {
                // Held while asking, so that parallel fetches from one host ask once.
                let mut hosts = self.agent.hosts.lock().await;
                let answer = if hosts.contains(host) { None } else { Some(self.ask(approval()).await) };
                hosts.extend(answer.as_ref().is_some_and(agrees).then(|| host.clone()));
                answer
            }
            (Decision::Ask, _) => Some(self.ask(approval()).await),
            (Decision::Allow | Decision::Deny, _) => None,
        };
        *self.waited.lock().unwrap().entry(call).or_default() += asked.elapsed();
        let allowed = verdict.decision != Decision::Deny && answer.as_ref().is_none_or(agrees);
        let record = VerdictRecord {
            call,
            risk: verdict.risk,
            reason: verdict.reason.clone(),
            allowed,
            access,
            answer: answer.clone(),
        };
        self.thread.record(Entry::Verdict(record)).await;
        let refusal = match answer {
            _ if self.turn.cancel.is_cancelled() => return Err(not_run()),
            _ if allowed => return Ok(()),
            None => format!("Not run: {}", verdict.reason),
            Some(Answer::RefuseBecause(reason)) => format!("Not run. The user refused: {reason}"),
            Some(Answer::Unattended) => {
                format!("Not run: it needs approval, and no one is here to ask. {}", verdict.reason)
            }
            Some(_) => "Not run. The user refused. Do not try to get the same effect another way.".to_owned(),
        };
        Err(Outcome::new(CallState::Refused, refusal))
    }

    async fn ask(&self, approval: Approval) -> Answer {
        let link = &self.agent.link;
        if self.agent.settings.auto_approve {
            return Answer::Automatic;
        } else if !link.attended {
            return Answer::Unattended;
        }
        let (id, rule) = (link.new_dialog_id(), approval.rule.clone());
        let counting = self.count_consequences(id, approval.counting.then(|| approval.subject.clone()));
        let Response::Answer(answer) =
            link.ask_while(id, Dialog::Approval(approval), &self.turn.cancel, counting).await
        else {
            return Answer::Refuse;
        };
        if let (Answer::Always, Some(rule)) = (&answer, rule)
            && let Err(error) = self.agent.policy.save_rule(&rule)
        {
            self.thread.conversation.notice(Level::Warning, format!("{error:#}")).await;
        }
        answer
    }

    async fn count_consequences(&self, dialog: DialogId, script: Option<String>) {
        let Some(script) = script else { return };
        let answered = self.turn.cancel.child_token();
        let _stop_when_dropped = answered.clone().drop_guard();
        let count = move |agent: &Agent| {
            safety::consequences(&script, &agent.settings, &agent.checkpoints, &|| answered.is_cancelled())
        };
        let lines = self.agent.blocking(count).await;
        self.agent.link.send(Event::Consequences { dialog, lines }).await;
    }
}

fn agrees(answer: &Answer) -> bool {
    matches!(answer, Answer::Once | Answer::Always | Answer::Automatic)
}

async fn preview(invocation: &Invocation, context: &Context) -> Result<Option<String>, Outcome> {
    if !matches!(invocation.effect, Effect::Write(_)) {
        return Ok(None);
    }
    let (invocation, context) = (invocation.clone(), context.clone());
    let diff = tokio::task::spawn_blocking(move || invocation.preview(&context)).await;
    diff.unwrap_or_else(|panic| Err(panic.into())).map_err(|error| Outcome::failed(format!("{error:#}")))
}
