//! The checkpoint around a call that may change files.

use std::sync::Arc;

use tokio::sync::OwnedMutexGuard;

use super::Agent;
use super::calls::not_run;
use super::run::Run;
use crate::protocol::{Effect, FileChange, Level, Outcome, Risk};
use crate::safety::{Decision, Verdict};
use crate::t;
use crate::workspace::checkpoint::{Cover, Scope};

impl Run<'_> {
    pub async fn begin_checkpoint(
        &self,
        effect: &Effect,
        verdict: &Verdict,
        changing: OwnedMutexGuard<()>,
    ) -> Result<OpenCheckpoint, Outcome> {
        let (agent, turn, effect) = (self.agent.clone(), self.turn.id.clone(), effect.clone());
        let begin = move |_: &Agent| {
            let cover = agent.checkpoints.begin(&turn, scope(&effect));
            (cover, OpenCheckpoint { agent, turn, ended: false, _changing: changing })
        };
        let (cover, checkpoint) =
            self.turn.cancel.run_until_cancelled(self.agent.blocking(begin)).await.ok_or_else(not_run)?;
        match cover {
            // It was let through unasked on the promise of undo.
            Cover::Nothing(reason)
                if verdict.decision == Decision::Allow
                    && verdict.risk == Risk::Safe
                    && !self.agent.settings.auto_approve =>
            {
                Err(Outcome::failed(format!("Not run, because no checkpoint could be made: {reason}")))
            }
            _ => Ok(checkpoint),
        }
    }

    pub async fn end_checkpoint(&self, mut checkpoint: OpenCheckpoint) -> Vec<FileChange> {
        match self.agent.blocking(move |_| checkpoint.end()).await {
            Ok(changes) => changes,
            Err(error) => {
                self.thread
                    .conversation
                    .notice(Level::Warning, t!("agent.checkpoint_failed", error = format!("{error:#}")))
                    .await;
                Vec::new()
            }
        }
    }
}

/// Ends when dropped, so that an interrupt cannot leave the user's later changes counted as the assistant's.
pub struct OpenCheckpoint {
    agent: Arc<Agent>,
    turn: String,
    ended: bool,
    _changing: OwnedMutexGuard<()>,
}

impl OpenCheckpoint {
    fn end(&mut self) -> anyhow::Result<Vec<FileChange>> {
        self.ended = true;
        let changes = self.agent.checkpoints.end();
        if !self.agent.jobs.running().is_empty() {
            self.agent.checkpoints.watch_jobs(Some(&self.turn));
        }
        changes
    }
}

impl Drop for OpenCheckpoint {
    fn drop(&mut self) {
        if !self.ended {
            let _ = self.end();
        }
    }
}

pub fn scope(effect: &Effect) -> Scope<'_> {
    match effect {
        Effect::Write(path) => Scope::File(path),
        _ => Scope::Workspace,
    }
}
