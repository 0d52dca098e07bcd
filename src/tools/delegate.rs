use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Host, Tool};
use crate::protocol::{Effect, Outcome};
use crate::text::clip_middle;

/// Hand a self-contained task to a helper with a fresh context, and get its report. Several run at once.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct Delegate {
    task: String,
}

impl Tool for Delegate {
    const NAME: &'static str = "delegate";
    const MAIN_ONLY: bool = true;
    const NESTS: bool = true;

    fn subject(&self) -> Option<String> {
        Some(self.task.clone())
    }

    fn effect(&self) -> Effect {
        Effect::Internal
    }

    async fn run(self, context: Context, host: &dyn Host) -> Result<Outcome> {
        anyhow::ensure!(!self.task.trim().is_empty(), "The task is empty");
        let report = host.delegate(self.task).await;
        Ok(Outcome { text: clip_middle(&report.text, context.max_tokens).into_owned(), ..report })
    }
}
