//! Any text gets a consistent verdict. Nothing is run.
#![no_main]

use std::sync::LazyLock;

use codelite_tui::config::{Dirs, Settings};
use codelite_tui::protocol::{Access, Effect, Mode, Risk, SandboxKind};
use codelite_tui::safety::{Decision, Policy};
use codelite_tui::workspace::checkpoint::Cover;

static POLICY: LazyLock<Policy> = LazyLock::new(|| {
    let scratch = std::env::temp_dir().join("codelite-fuzz");
    let dirs = Dirs { home: Some(scratch.join("home")), config: scratch.join("store"), data: scratch.join("store") };
    Policy::new(&Settings { roots: vec![scratch.join("project")], dirs, ..Settings::default() }, Vec::new())
});

libfuzzer_sys::fuzz_target!(|script: &str| {
    let effect = Effect::Command { script: script.to_owned(), access: Access::Workspace };
    let verdict = POLICY.judge(&effect, Mode::Normal, SandboxKind::Unavailable, &|| Cover::AllBut(Vec::new()));
    assert!(!verdict.reason.is_empty());
    assert!(verdict.risky_part.is_none_or(|part| script.get(part).is_some()));
    assert!(verdict.risk != Risk::Dangerous || verdict.rule.is_none());
    assert!(verdict.decision != Decision::Allow || verdict.read_only, "with no sandbox only reading goes unasked");
});
