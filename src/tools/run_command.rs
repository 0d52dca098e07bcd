use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use std::time::Duration;

use super::shell::{Ending, Running};
use super::{Context, Host, Tool};
use crate::protocol::{Access, Effect, Outcome};
use crate::workspace::secrets::MARKER;

const DEFAULT_TIMEOUT_S: u64 = 120;
const MAX_TIMEOUT_S: u64 = 24 * 60 * 60;
/// Long enough for a job that cannot start to say so in its first result.
const JOB_START: Duration = Duration::from_millis(250);

/// Run a bash command in the workspace root, without stdin. It is sandboxed: no network, no writes outside the workspace.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct RunCommand {
    command: String,
    /// Default 120
    timeout_s: Option<u64>,
    /// Keep it running as a job, for servers
    #[serde(default)]
    background: bool,
    /// Only when the sandbox is in the way; the user is asked
    access: Option<Wider>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Wider {
    Network,
    Full,
}

impl Tool for RunCommand {
    const NAME: &'static str = "run_command";

    fn subject(&self) -> Option<String> {
        Some(self.command.clone())
    }

    fn effect(&self) -> Effect {
        let access = match self.access {
            None => Access::Workspace,
            Some(Wider::Network) => Access::Network,
            Some(Wider::Full) => Access::Full,
        };
        Effect::Command { script: self.command.clone(), access }
    }

    async fn run(self, context: Context, _: &dyn Host) -> Result<Outcome> {
        let read_only = context.permit.as_ref().is_some_and(|permit| permit.read_only);
        ensure!(
            read_only || !self.command.contains(MARKER),
            "Not run: {MARKER} only stands in for a secret and must not be written"
        );
        let running = Running::start(&self.command, &context).await?;
        let timeout_s = self.timeout_s.filter(|&seconds| seconds > 0).unwrap_or(DEFAULT_TIMEOUT_S).min(MAX_TIMEOUT_S);
        let patience = if self.background { JOB_START } else { Duration::from_secs(timeout_s) };
        let ending = tokio::select! {
            () = running.ended() => return Ok(running.report(context.max_tokens)),
            () = context.cancel.cancelled() => Some(Ending::Interrupted),
            () = tokio::time::sleep(patience) => (!self.background).then_some(Ending::TimedOut(timeout_s)),
            () = context.jobs.move_to_background.notified() => None,
        };
        let Some(ending) = ending else { return Ok(context.jobs.adopt(running, &self.command, &context).await) };
        running.stop(ending).await;
        Ok(running.report(context.max_tokens))
    }
}
