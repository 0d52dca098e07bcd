use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use std::time::Duration;

use super::shell::Ending;
use super::{Context, Host, Tool};
use crate::protocol::{CallState, Effect, Outcome};

const MAX_WAIT: Duration = Duration::from_secs(120);

/// Read new output of a background job, wait for its end, or stop it.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct Job {
    id: usize,
    action: Action,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Read,
    Wait,
    Stop,
}

impl Tool for Job {
    const NAME: &'static str = "job";

    fn subject(&self) -> Option<String> {
        Some(format!("{:?} {}", self.action, self.id).to_lowercase())
    }

    fn effect(&self) -> Effect {
        Effect::Internal
    }

    async fn run(self, context: Context, _: &dyn Host) -> Result<Outcome> {
        let job = context.jobs.get(self.id)?;
        match self.action {
            Action::Read => {}
            Action::Wait => _ = tokio::time::timeout(MAX_WAIT, job.ended()).await,
            Action::Stop => job.stop(Ending::Stopped).await,
        }
        // The job's own row shows its output and state; this call only carries the news to the model.
        let report = job.report(context.max_tokens);
        let state = if report.state == CallState::Failed { CallState::Failed } else { CallState::Done };
        Ok(Outcome { exit_code: report.exit_code, ..Outcome::new(state, report.text) })
    }
}
