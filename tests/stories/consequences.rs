//! What the approval of a destructive command says would be lost.

use codelite_tui::safety::consequences;
use codelite_tui::workspace::checkpoint::Checkpoints;

use crate::classify::Scene;

fn repository() -> Scene {
    let scene = Scene::new();
    scene.write(".gitignore", "*.log\n");
    scene.write("data/kept.txt", "12345");
    scene.write("data/edited.txt", "old");
    for step in ["init", "add .", "commit -m first", "commit --allow-empty -m second"] {
        scene.git(step);
    }
    scene.write("data/edited.txt", "1234567890");
    scene.write("data/新 笔记.txt", "123");
    scene.write("data/run.log", "12");
    scene
}

fn told(scene: &Scene, script: &str) -> String {
    assert!(scene.sandboxed(script).has_consequences);
    codelite_tui::strings::set_language(codelite_tui::strings::Language::En);
    consequences(script, &scene.settings, &Checkpoints::new(&scene.settings), &|| false).join("\n")
}

#[test]
fn a_delete_names_what_exists_nowhere_else() {
    assert_eq!(
        told(&repository(), "cd src && rm -rf ../da*"),
        "Affects 4 files, 20 B.\n\
         Nowhere else, not in git (3): data/edited.txt, data/run.log, data/新 笔记.txt\n\
         Undo can restore everything."
    );
}

#[test]
fn each_command_is_counted_without_being_run() {
    let scene = repository();
    scene.write("package.json", "{}");
    scene.write("node_modules/a/index.js", "1");
    for (script, expected) in [
        ("rm data/kept.txt", "1 file, 5 B.\nGit has a committed copy"),
        ("rm data", "No file would be lost."),
        ("rm -r node_modules", "a build regenerates, and undo skips: 1."),
        ("rm ~/.ssh/id_rsa", "Undo can restore 0. It cannot restore /"),
        ("rm -rf .git data", "It cannot restore .git"),
        ("rm -rf .git data", "): .git, data/edited.txt, data/kept.txt"),
        ("rm -rf $FOLDER", "More may be lost"),
        ("git clean -f data", "(1): data/新 笔记.txt\n"),
        ("git -C data clean -fdxq", "(2): data/run.log, data/新 笔记.txt\n"),
        ("git reset --hard", "1 file, 10 B.\nNowhere else, not in git (1): data/edited.txt"),
        ("git reset --hard HEAD~1", "Commits that leave the branch: 1."),
        ("git checkout -- data", "(1): data/edited.txt"),
        ("git checkout -- src", "No file would be lost."),
    ] {
        let told = told(&scene, script);
        assert!(told.contains(expected), "{script}: {told}");
    }
    assert_eq!(scene.settings.root().join("data").read_dir().unwrap().count(), 4);
}

#[test]
fn the_count_stops_once_the_question_is_answered() {
    let scene = repository();
    assert!(consequences("rm -r data", &scene.settings, &Checkpoints::new(&scene.settings), &|| true).is_empty());
}
