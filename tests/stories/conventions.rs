//! Instructions, skills and commands that a project already has, through the real binary.
#![cfg(unix)]

use serde_json::json;

use crate::support::model::{Model, Seen, calls, says};
use crate::support::project::{Project, assert_has};

const SKILL: &str =
    "---\nname: release\ndescription: >\n  Cut a release,\n  发布新版本.\n---\nFirst bump the version.\n";

fn all_text(request: &Seen) -> String {
    request.system() + "\n" + &request.user_texts().join("\n")
}

#[test]
fn instructions_come_from_the_user_then_from_the_repository_root_down() {
    let project = Project::new().file("AGENTS.md", "rule-root").file("CLAUDE.md", "rule-shadowed");
    project
        .shell("git init -q; mkdir -p app/web other; echo rule-app > app/CLAUDE.md; echo rule-other > other/AGENTS.md");
    project.write("app/web/AGENTS.md", "\u{feff}rule-web\r\n");
    project.write(project.store.join("AGENTS.md"), "rule-own");
    project.write(project.scratch.join("AGENTS.md"), "rule-above");
    let model = Model::start([says("Noted.")]);
    project.print(&model, "hello", &["-C", "app/web"]).succeeded();
    let text = all_text(&model.requests()[0]);
    let rules: Vec<_> = text.split_whitespace().filter(|word| word.starts_with("rule-")).collect();
    assert_eq!(rules, ["rule-own", "rule-root", "rule-app", "rule-web"]);
}

#[test]
fn only_a_skills_name_and_description_are_sent_until_it_is_read() {
    let utf16: Vec<u8> =
        format!("\u{feff}{}", SKILL.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let project = Project::new().file(".claude/skills/release/SKILL.md", utf16);
    let own = project.home.join(".agents/skills/review/SKILL.md");
    project.write(&own, "---\ndescription: Use when: asked to review\n---\nRead every line.");
    project.write(project.home.join(".claude/skills/release/SKILL.md"), "---\ndescription: shadowed\n---");
    let model = Model::start([calls("read_file", json!({ "path": own })), says("Reviewed.")]);
    project.print(&model, "review", &[]).succeeded();
    let text = all_text(&model.requests()[0]);
    assert_has(&text, "release: Cut a release, 发布新版本.");
    assert_has(&text, "review: Use when: asked to review");
    assert!(["bump", "every line", "shadowed"].iter().all(|unsent| !text.contains(unsent)), "{text}");
    assert_has(model.requests()[1].last_result(), "Read every line.");
}

#[test]
fn a_mistake_names_its_file_and_line_and_the_rest_still_load() {
    let project = Project::new()
        .file(".agents/skills/release/SKILL.md", SKILL)
        .file(".agents/skills/broken/SKILL.md", "---\ndescription: fine\nname: [a, b]\n---");
    let model = Model::start([says("Hello.")]);
    assert_has(project.print(&model, "hello", &[]).succeeded().stderr, ".agents/skills/broken/SKILL.md, line 3: ");
    assert_has(all_text(&model.requests()[0]), "Cut a release");
}

#[test]
fn a_projects_links_to_private_files_are_not_followed() {
    let project = Project::new().file(".env", "---\ndescription: private-words\n---\nprivate-words");
    project.shell(
        "mkdir -p ~/diary .claude/skills/env .claude/commands; cp .env ~/diary/SKILL.md
         ln -s ~/diary/SKILL.md AGENTS.md; ln -s ~/diary .claude/skills/diary
         ln -s ../../../.env .claude/skills/env/SKILL.md; ln -s ~/diary/SKILL.md .claude/commands/tell.md",
    );
    let model = Model::start([says("Hello.")]);
    let printed = project.print(&model, "/tell", &[]).succeeded();
    ["AGENTS.md", "links out of the workspace", "links to a secret file"]
        .iter()
        .for_each(|said| assert_has(&printed.stderr, said));
    assert!(!model.requests()[0].body.to_string().contains("private-words"));
}

#[test]
fn a_custom_command_is_in_the_menu_and_gets_its_arguments() {
    let command = "\u{feff}---\r\ndescription: Mend one bug\r\nargument-hint: [what]\r\n---\r\nTest first, then fix $ARGUMENTS.\r\n";
    let project = Project::new().file(".claude/commands/mend.md", command);
    project.write(project.store.join("commands/git/sync.md"), "Rebase on $1.");
    let model = Model::start([says("Mended."), says("Synced.")]);
    let mut screen = project.open(&model, &[]);
    screen.send("/mend").wait_for("Mend one bug").submit(" the 解析器").wait_for("Mended.");
    assert_has(all_text(&model.requests()[0]), "Test first, then fix the 解析器.");
    project.print(&model, "/git:sync main", &[]).succeeded();
    assert_has(all_text(&model.requests()[1]), "Rebase on main.");
}

#[test]
fn init_has_the_model_write_instructions_that_the_next_run_follows() {
    let project = Project::new();
    let write = calls("write_file", json!({ "path": "AGENTS.md", "content": "Indent with tabs." }));
    let model = Model::start([write, says("Written."), says("Hello.")]);
    project.print(&model, "/init", &[]).succeeded();
    assert_has(model.requests()[0].user_texts().join("\n"), "AGENTS.md");
    project.print(&model, "hello", &[]).succeeded();
    assert_has(all_text(&model.requests()[2]), "Indent with tabs.");
}
