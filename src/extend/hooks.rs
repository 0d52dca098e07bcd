use crate::config::{HookEvent, Settings};

#[derive(Debug, Default)]
pub struct HookResult {
    pub blocked: Option<String>,
    pub warnings: Vec<String>,
}

pub async fn run(
    _settings: &Settings,
    _event: HookEvent,
    _tool: Option<&str>,
    _payload: serde_json::Value,
) -> HookResult {
    HookResult::default()
}
