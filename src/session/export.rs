//! A conversation as a Markdown document.

use std::collections::HashMap;
use std::sync::Arc;

use crate::protocol::{Entry, Step, StepStatus};
use crate::t;
use crate::text::printable;

pub fn markdown(entries: &[Arc<Entry>]) -> String {
    let mut started = HashMap::new();
    let blocks = entries.iter().filter_map(|entry| match &**entry {
        Entry::Prompt(prompt) => Some(format!("## {}\n\n{}", t!("agent.export_user"), prompt.text)),
        Entry::Reply(reply) if !reply.text.is_empty() => {
            Some(format!("## {}\n\n{}", t!("agent.export_assistant"), reply.text))
        }
        Entry::CallStarted(call) => started.insert(call.call, call).and(None),
        Entry::CallEnded(ended) => {
            let call = started.get(&ended.call)?;
            let (language, body) =
                ended.outcome.diff.as_ref().map_or(("text", &ended.outcome.text), |diff| ("diff", diff));
            Some(format!("### {}\n\n{}\n\n{}", call.tool, fenced("text", &call.subject), fenced(language, body)))
        }
        Entry::Plan { steps } => Some(checklist(steps)),
        Entry::Summary { text, .. } => Some(format!("## {}\n\n{text}", t!("agent.export_summary"))),
        Entry::Notice { text, .. } => Some(format!("> {}", text.replace('\n', "\n> "))),
        _ => None,
    });
    printable(&blocks.map(|block| block.trim_end().to_owned()).collect::<Vec<_>>().join("\n\n")).into_owned() + "\n"
}

pub fn checklist(steps: &[Step]) -> String {
    let line = |step: &Step| match step.status {
        StepStatus::Pending => format!("- [ ] {}\n", step.text),
        StepStatus::Active => format!("- [ ] **{}**\n", step.text),
        StepStatus::Done => format!("- [x] {}\n", step.text),
    };
    steps.iter().map(line).collect()
}

/// The fence is longer than any run of backticks inside.
fn fenced(language: &str, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}
