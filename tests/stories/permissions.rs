//! Modes, rules and undo's cover, as the gate weighs them.

use std::fs;
use std::process::Command;

use codelite_tui::protocol::{Access, Effect, Mode, Risk, SandboxKind};
use codelite_tui::safety::Decision::{Allow, Ask, Deny};
use codelite_tui::safety::{Decision, Policy, Verdict};
use codelite_tui::workspace::checkpoint::Cover;

use crate::classify::Scene;

fn command(script: &str) -> Effect {
    Effect::Command { script: script.to_owned(), access: Access::Workspace }
}

impl Scene {
    fn path(&self, name: &str) -> std::path::PathBuf {
        codelite_tui::workspace::paths::resolve(self.settings.root(), name.as_ref()).unwrap()
    }

    fn decide(&self, effect: &Effect, mode: Mode) -> Decision {
        self.policy().judge(effect, mode, SandboxKind::Bubblewrap, &|| Cover::AllBut(Vec::new())).decision
    }

    fn always(&self, verdict: Verdict) {
        self.policy().save_rule(&verdict.rule.expect("a rule is offered")).unwrap();
    }

    pub fn git(&self, arguments: &str) {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(shlex::split(arguments).unwrap());
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(self.settings.root());
        assert!(git.output().unwrap().status.success(), "git {arguments}");
    }
}

#[test]
fn each_effect_is_judged_by_the_mode() {
    let scene = Scene::new();
    let (read, write) = (|name| Effect::Read(scene.path(name)), |name| Effect::Write(scene.path(name)));
    for (effect, in_plan_ask_normal) in [
        (Effect::Internal, [Allow, Allow, Allow]),
        (read("README.md"), [Allow, Allow, Allow]),
        (read("/usr/include/stdio.h"), [Allow, Allow, Allow]),
        (read(".env"), [Ask, Ask, Ask]),
        (read("outer-link"), [Ask, Ask, Ask]),
        (write("new/file"), [Deny, Ask, Allow]),
        (write(".git/config"), [Deny, Ask, Ask]),
        (write("src/.codelite/config.toml"), [Deny, Ask, Ask]),
        (write("../elsewhere"), [Deny, Ask, Ask]),
        (command("git log | head"), [Allow, Allow, Allow]),
        (command("cat .env"), [Ask, Ask, Ask]),
        (command("make"), [Deny, Ask, Allow]),
        (command("rm -rf src"), [Deny, Ask, Ask]),
        (Effect::Fetch { host: "example.com".into() }, [Ask, Ask, Ask]),
        (Effect::External { server: "db".into(), tool: "query".into() }, [Deny, Ask, Ask]),
    ] {
        let decisions = [Mode::Plan, Mode::Ask, Mode::Normal].map(|mode| scene.decide(&effect, mode));
        assert_eq!(decisions, in_plan_ask_normal, "{effect:?}");
    }
}

#[test]
fn skills_and_saved_output_are_readable_but_the_rest_of_the_store_is_not() {
    let scene = Scene::new();
    let policy = Policy::new(&scene.settings, vec![scene.path("../own/output")]);
    let decide = |name| {
        let never = || unreachable!("a read needs no checkpoint");
        policy.judge(&Effect::Read(scene.path(name)), Mode::Normal, SandboxKind::Off, &never).decision
    };
    assert_eq!([decide("../own/output/1.log"), decide("../own/keys.toml")], [Allow, Ask]);
}

#[test]
fn always_offers_a_narrow_rule_or_none() {
    let scene = Scene::new();
    for (script, rule) in [
        ("cargo test --all 2>&1 | tail -20", Some("cargo test")),
        ("npm run lint -- --fix", Some("npm run lint")),
        ("python hello.py --loud", Some("python hello.py")),
        ("python3 -m pytest -x", Some("python3 -m pytest")),
        ("uv run pytest", Some("uv run pytest")),
        ("timeout 9 ./check.sh", Some("./check.sh")),
        ("git add -A && git commit -m x", Some("git add && git commit")),
        ("rm notes.txt", Some("rm notes.txt")),
        ("curl -s localhost/health", Some("curl -s localhost/health")),
        ("python", None),
        ("python -c 'print(1)'", None),
        ("node -e 1", None),
        ("bash -s", None),
        ("PATH=./bin cargo test", None),
        ("cargo test > ~/log", None),
        ("cat .env", None),
        ("rm -rf build", None),
        ("git push --force", None),
    ] {
        assert_eq!(scene.unconfined(script).rule.as_deref(), rule, "{script}");
    }
}

#[test]
fn a_saved_rule_allows_that_command_only_until_it_is_removed() {
    let scene = Scene::new();
    scene.always(scene.sandboxed("git push origin main"));
    assert_eq!(scene.policy().saved_rules().unwrap(), ["git push"]);
    let verdict = scene.sandboxed("git push -u origin fix | tail -1");
    assert_eq!((verdict.decision, verdict.access), (Allow, Access::Full));
    assert_eq!(scene.sandboxed("git push --force").risk, Risk::Dangerous);
    assert_eq!(scene.sandboxed("git pull").decision, Ask);
    assert_eq!(scene.decide(&command("git push"), Mode::Ask), Ask);
    scene.policy().remove_rule("git push").unwrap();
    assert_eq!(scene.sandboxed("git push").decision, Ask);
}

#[test]
fn the_network_can_be_saved_for_a_command_and_full_access_cannot() {
    let scene = Scene::new();
    let judge = |script, access| scene.judge(script, access, SandboxKind::Bubblewrap);
    scene.always(judge("npm run dev", Access::Network));
    assert_eq!(scene.policy().saved_rules().unwrap(), ["npm run dev +network"]);
    assert_eq!(judge("npm run dev", Access::Network).decision, Allow);
    assert_eq!(judge("npm run dev & ./other.sh", Access::Network).decision, Ask);
    let full = judge("npm run dev", Access::Full);
    assert_eq!((full.decision, full.rule), (Ask, None));
}

#[test]
fn no_saved_rule_lets_the_models_own_script_out_of_the_sandbox() {
    let scene = Scene::new();
    scene.git("init");
    for script in ["git commit -m x", "git push", "git rebase main", "pip install requests", "npm install"] {
        scene.always(scene.sandboxed(script));
        assert_eq!(scene.sandboxed(script).decision, Allow);
    }
    for script in [
        "./mine.sh && git commit -m x",
        "./mine.sh; npm install",
        "git commit -m \"$(./mine.sh)\"",
        "GIT_EDITOR=./mine.sh git commit",
        "git -c core.hooksPath=src commit",
        "git rebase --exec ./mine.sh main",
        "git push ./src",
        "git push --receive-pack=./mine.sh",
        "./git commit",
        "uv run git commit",
        "pip install .",
        "pip install -e src",
        "python -m pip install requests",
    ] {
        assert_eq!(scene.sandboxed(script).decision, Ask, "{script}");
    }
    scene.git("remote add origin ./src");
    assert_eq!(scene.sandboxed("git push").decision, Ask);
    scene.git("config core.hooksPath .husky");
    let with_hooks = scene.sandboxed("git commit -m x");
    assert_eq!((with_hooks.decision, with_hooks.rule), (Ask, None));
}

#[test]
fn without_a_sandbox_git_is_read_only_unless_a_repository_names_programs() {
    let scene = Scene::new();
    for step in ["init", "-C src init", "-C src add .", "-C src commit -m first", "add src"] {
        scene.git(step);
    }
    assert!(scene.unconfined("git diff").read_only);
    scene.git("-C src config filter.mine.clean ./mine.sh");
    for script in ["git diff", "git -C src status", "cd src && git log -p"] {
        assert_eq!(scene.unconfined(script).decision, Ask, "{script}");
        assert_eq!(scene.sandboxed(script).decision, Allow, "{script}");
    }
}

#[test]
fn of_the_configured_lists_the_strictest_wins() {
    let mut scene = Scene::new();
    let list = |patterns: &[&str]| patterns.iter().map(|pattern| pattern.to_string()).collect();
    scene.settings.permissions.allow = list(&["git *", "rm", "fetch:*.rs", "read:.env", "mcp:db/*"]);
    scene.settings.permissions.ask = list(&["git commit", "make deploy*", "write:*.lock"]);
    scene.settings.permissions.deny = list(&["git push", "read:src", "mcp:db/drop"]);
    let external = |tool: &str| Effect::External { server: "db".into(), tool: tool.into() };
    for (effect, decision) in [
        (command("git add ."), Allow),
        (command("git commit -m x"), Ask),
        (command("ls && env CI=1 /usr/bin/git -C . push"), Deny),
        (command("bash -c 'git push'"), Deny),
        (command("rm README.md"), Allow),
        (command("rm -r options"), Ask),
        (command("make deploy-prod"), Ask),
        (command("cat .env"), Allow),
        (command("cat src/main.rs"), Deny),
        (Effect::Read(scene.path("src/main.rs")), Deny),
        (Effect::Write(scene.path("a/Cargo.lock")), Ask),
        (Effect::Fetch { host: "docs.rs".into() }, Allow),
        (Effect::Fetch { host: "docs.rs.example.com".into() }, Ask),
        (external("query"), Allow),
        (external("drop"), Deny),
    ] {
        assert_eq!(scene.decide(&effect, Mode::Normal), decision, "{effect:?}");
    }
}

#[test]
fn what_undo_does_not_cover_is_held_read_only_or_asked_about() {
    let scene = Scene::new();
    let large = scene.path("data/large.db");
    let judge =
        |effect, sandbox| scene.policy().judge(&effect, Mode::Normal, sandbox, &|| Cover::AllBut(vec![large.clone()]));
    let held = judge(command("make"), SandboxKind::Bubblewrap);
    assert_eq!((held.decision, held.protected), (Allow, vec![large.clone()]));
    assert_eq!(judge(command("rm README.md"), SandboxKind::Bubblewrap).protected, std::slice::from_ref(&large));
    for asked in [
        judge(command("make"), SandboxKind::Landlock),
        judge(command("echo > data/large.db"), SandboxKind::Bubblewrap),
        judge(command("git clean -fdx"), SandboxKind::Bubblewrap),
        judge(command("rm -r data"), SandboxKind::Bubblewrap),
        judge(Effect::Write(large.clone()), SandboxKind::Bubblewrap),
    ] {
        assert!(asked.decision == Ask && asked.protected.is_empty() && asked.reason.contains("large.db"), "{asked:?}");
    }
    let disk_full = || Cover::Nothing("disk full".into());
    let verdict = scene.policy().judge(&command("make"), Mode::Normal, SandboxKind::Bubblewrap, &disk_full);
    assert!(verdict.decision == Ask && verdict.reason.contains("disk full"));
}

#[test]
fn a_rules_file_of_version_one_opens_and_a_damaged_one_is_never_overwritten() {
    let scene = Scene::new();
    let file = scene.settings.project_dir().join("rules.toml");
    scene.write(file.to_str().unwrap(), "\u{feff}version = 1\r\nallow = [\"cargo test\"]\r\n");
    assert_eq!(scene.unconfined("cargo test").decision, Allow);
    for damaged in ["allow = [", "version = 99"] {
        fs::write(&file, damaged).unwrap();
        assert!(scene.policy().save_rule("make").unwrap_err().to_string().contains("rules.toml"));
        assert_eq!(fs::read_to_string(&file).unwrap(), damaged);
    }
}
