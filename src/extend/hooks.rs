//! The user's own programs, run before and after a tool call and at the end of a turn.

use std::io;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use tokio::io::AsyncWriteExt;

use super::last_output;
use crate::config::{Hook, HookEvent, Settings};
use crate::t;
use crate::workspace::process::{Child, exit_code};
use crate::workspace::programs::Programs;

const DEFAULT_TIMEOUT_S: u64 = 60;
const BLOCKING_STATUS: i32 = 2;
const KEPT_OUTPUT_BYTES: usize = 16 << 10;

#[derive(Debug, Default)]
pub struct HookResult {
    /// The reason, for the model.
    pub blocked: Option<String>,
    /// Translated, for the user.
    pub warnings: Vec<String>,
}

/// Runs the hooks for this event in order, until one blocks. Dropping the future kills the one that is running.
pub async fn run(settings: &Settings, event: HookEvent, tool: Option<&str>, mut payload: Value) -> HookResult {
    let applies = |hook: &&Hook| {
        hook.event == event
            && (hook.tools.is_empty() || tool.is_none_or(|tool| hook.tools.iter().any(|p| names(p, tool))))
    };
    if let Some(fields) = payload.as_object_mut() {
        fields.insert("event".into(), serde_json::json!(event));
        fields.insert("cwd".into(), settings.root().to_string_lossy().into());
        fields.extend(tool.map(|tool| ("tool".into(), tool.into())));
    }
    let mut result = HookResult::default();
    for hook in settings.hooks.iter().filter(applies) {
        let (command, seconds) = (&hook.command, hook.timeout_s.unwrap_or(DEFAULT_TIMEOUT_S));
        let unanswered =
            match tokio::time::timeout(Duration::from_secs(seconds), execute(settings, command, &payload)).await {
                Ok(Ok(Finished { code, stdout, stderr })) => {
                    result.blocked = reason_to_block(code, &stdout, &stderr);
                    if result.blocked.is_none() && code != 0 {
                        result.warnings.push(t!("extend.hook_failed", command = command, code = code, output = stderr));
                    }
                    None
                }
                Ok(Err(cause)) => Some(t!("extend.hook_unstarted", command = command, cause = cause)),
                Err(_) => Some(t!("extend.hook_timeout", command = command, seconds = seconds)),
            };
        if unanswered.is_some() && event == HookEvent::BeforeTool {
            // A guard that gave no answer has not allowed the call.
            result.blocked = Some(format!("the hook `{command}` did not finish"));
        }
        result.warnings.extend(unanswered);
        if result.blocked.is_some() {
            break;
        }
    }
    result
}

fn names(pattern: &str, tool: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == tool, |start| tool.starts_with(start))
}

struct Finished {
    code: i32,
    stdout: String,
    stderr: String,
}

async fn execute(settings: &Settings, script: &str, payload: &Value) -> io::Result<Finished> {
    let programs = Programs::new(settings);
    let mut command = Command::new(programs.path_of("bash"));
    programs.put_system_first(&mut command);
    command.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = Child::spawn(command, settings)?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let feed = async {
        // A hook need not read its input.
        stdin?.write_all(format!("{payload}\n").as_bytes()).await.ok()
    };
    // The child is dropped as it ends, which kills whatever it left holding the pipes.
    let end = async move { child.wait().await };
    let (_, status, stdout, stderr) =
        tokio::join!(feed, end, last_output(stdout, KEPT_OUTPUT_BYTES), last_output(stderr, KEPT_OUTPUT_BYTES));
    Ok(Finished { code: exit_code(status?), stdout, stderr })
}

fn reason_to_block(code: i32, stdout: &str, stderr: &str) -> Option<String> {
    let answer: Value = serde_json::from_str(stdout).unwrap_or_default();
    let specific = &answer["hookSpecificOutput"];
    let decisions = [&answer["decision"], &specific["permissionDecision"]];
    let blocks =
        code == BLOCKING_STATUS || decisions.iter().any(|decision| *decision == "block" || *decision == "deny");
    let reasons =
        [answer["reason"].as_str(), specific["permissionDecisionReason"].as_str(), Some(stderr), Some(stdout)];
    blocks.then(|| reasons.into_iter().flatten().find(|reason| !reason.is_empty()).unwrap_or("no reason given").into())
}
