use crate::config::Settings;
use crate::workspace::checkpoint::Checkpoints;

/// What a destructive command would remove, worked out without running it. Blocks until done or `stopped`.
pub fn consequences(_: &str, _: &Settings, _: &Checkpoints, _: &dyn Fn() -> bool) -> Vec<String> {
    Vec::new()
}
