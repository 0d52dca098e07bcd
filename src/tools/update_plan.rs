use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Host, Tool};
use crate::protocol::{Effect, Entry, Outcome, Step, StepStatus};

/// Show a checklist for a task of several steps. Send all steps each time.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct UpdatePlan {
    steps: Vec<Step>,
}

impl Tool for UpdatePlan {
    const NAME: &'static str = "update_plan";
    const MAIN_ONLY: bool = true;

    fn subject(&self) -> Option<String> {
        let done = self.steps.iter().filter(|step| step.status == StepStatus::Done).count();
        Some(format!("{done}/{}", self.steps.len()))
    }

    fn effect(&self) -> Effect {
        Effect::Internal
    }

    async fn run(self, context: Context, _: &dyn Host) -> Result<Outcome> {
        context.conversation.record(Entry::Plan { steps: self.steps }).await;
        Ok(Outcome::done("Plan updated."))
    }
}
