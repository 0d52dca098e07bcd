//! The checkpoint store on real folders, below the agent. `undo.rs` has the same promises through the binary.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use codelite_tui::config::{Dirs, Settings};
use codelite_tui::workspace::checkpoint::{Checkpoints, Cover, Limits, RestoreReport, Scope, Target};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

struct Folder {
    scratch: tempfile::TempDir,
    settings: Settings,
    store: Checkpoints,
}

impl Folder {
    fn new(script: &str) -> Self {
        Self::with_limits(script, Limits::default())
    }

    fn with_limits(script: &str, limits: Limits) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let base = scratch.path().canonicalize().unwrap();
        fs::create_dir(base.join("work")).unwrap();
        let dirs = Dirs { data: base.join("data"), ..Dirs::default() };
        let settings = Settings { roots: vec![base.join("work")], dirs, ..Settings::default() };
        let folder = Self { store: Checkpoints::with_limits(&settings, limits), scratch, settings };
        folder.user(script);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.settings.root().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|_| "(absent)".into()).trim_end().into()
    }

    fn user(&self, script: &str) {
        let status = Command::new("sh").args(["-ec", script]).current_dir(self.settings.root()).status().unwrap();
        assert!(status.success(), "{script}");
    }

    /// Gives the tool log's list of changes.
    fn command(&self, turn: &str, script: &str) -> Vec<String> {
        assert!(matches!(self.store.begin(turn, Scope::Workspace), Cover::AllBut(_)));
        self.user(script);
        self.store.end().unwrap().iter().map(|change| format!("{:?} {}", change.kind, change.path)).collect()
    }

    fn edit(&self, turn: &str, path: &Path, content: &str) {
        assert!(matches!(self.store.begin(turn, Scope::File(path)), Cover::AllBut(gaps) if gaps.is_empty()));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self.store.end().unwrap();
    }

    fn take_back(&self, target: Target) -> RestoreReport {
        self.store.restore(self.store.plan(target).unwrap().expect("something to take back")).unwrap()
    }

    fn undo(&self) -> RestoreReport {
        self.take_back(Target::LastTurn)
    }

    /// Like a kill, this ends no step.
    fn restart(&mut self) {
        self.store = Checkpoints::new(&self.settings);
    }

    fn store_file(&self, name: &str) -> PathBuf {
        self.settings.project_dir().join("checkpoints").join(name)
    }

    fn picture(&self) -> Picture {
        picture(self.settings.root())
    }
}

/// The type, mode and bytes of everything in a folder.
pub type Picture = BTreeMap<PathBuf, (u32, Vec<u8>)>;

pub fn picture(folder: &Path) -> Picture {
    let describe = |entry: ignore::DirEntry| {
        let content = fs::read_link(entry.path()).map(|target| target.as_os_str().as_bytes().to_vec());
        let content = content.or_else(|_| fs::read(entry.path())).unwrap_or_default();
        (entry.path().strip_prefix(folder).unwrap().into(), (entry.metadata().unwrap().permissions().mode(), content))
    };
    ignore::WalkBuilder::new(folder).standard_filters(false).build().skip(1).map(Result::unwrap).map(describe).collect()
}

fn paths(listed: &[(String, String)]) -> Vec<&str> {
    listed.iter().map(|(path, _)| path.as_str()).collect()
}

#[derive(Debug, Clone)]
enum Operation {
    Write(PathBuf, Vec<u8>),
    MakeFolder(PathBuf),
    Link(PathBuf, PathBuf),
    Rename(PathBuf, PathBuf),
    Remove(PathBuf),
    Chmod(PathBuf, u32),
}

impl Operation {
    fn any() -> impl Strategy<Value = Self> {
        let names: &[&[u8]] =
            &[b"a", b"build", "文 件".as_bytes(), if cfg!(target_os = "linux") { b"\xff\n" } else { b"\n" }];
        let path = || {
            let parts = prop::collection::vec(prop::sample::select(names.to_vec()), 1..4);
            parts.prop_map(|parts| parts.into_iter().map(OsStr::from_bytes).collect::<PathBuf>())
        };
        prop_oneof![
            4 => (path(), prop::collection::vec(0..3u8, 0..3)).prop_map(|(path, bytes)| Self::Write(path, bytes)),
            1 => path().prop_map(Self::MakeFolder),
            1 => (path(), path()).prop_map(|(path, target)| Self::Link(path, target)),
            2 => (path(), path()).prop_map(|(from, to)| Self::Rename(from, to)),
            2 => path().prop_map(Self::Remove),
            1 => (path(), 0..0o100u32).prop_map(|(path, mode)| Self::Chmod(path, 0o700 | mode)),
        ]
    }

    /// Many fail, as a write to a folder does. Links point only downwards, so nothing leaves `root`.
    fn attempt(&self, root: &Path) {
        let prepare = |path: &Path| {
            let _ = fs::create_dir_all(root.join(path).parent().unwrap());
            root.join(path)
        };
        let _ = match self {
            Self::Write(path, bytes) => fs::write(prepare(path), bytes),
            Self::MakeFolder(path) => fs::create_dir_all(root.join(path)),
            Self::Link(path, target) => symlink(target, prepare(path)),
            Self::Rename(from, to) => fs::rename(root.join(from), prepare(to)),
            Self::Remove(path) => fs::remove_file(root.join(path)).or_else(|_| fs::remove_dir_all(root.join(path))),
            Self::Chmod(path, mode) => fs::set_permissions(root.join(path), fs::Permissions::from_mode(*mode)),
        };
    }
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_sequence_of_file_operations_is_undone_and_redone_byte_for_byte(
        start in prop::collection::vec(Operation::any(), 0..20),
        turns in prop::collection::vec(prop::collection::vec(prop::collection::vec(Operation::any(), 1..8), 1..4), 1..4),
        restart in any::<bool>(),
    ) {
        let mut folder = Folder::new("");
        let root = folder.settings.root().clone();
        start.iter().for_each(|operation| operation.attempt(&root));
        let mut pictures = vec![folder.picture()];
        for (turn, commands) in turns.iter().enumerate() {
            for operations in commands {
                folder.store.begin(&turn.to_string(), Scope::Workspace);
                operations.iter().for_each(|operation| operation.attempt(&root));
                folder.store.end().unwrap();
            }
            pictures.push(folder.picture());
        }
        pictures.dedup();
        if restart {
            folder.restart();
        }
        for _ in 0..2 {
            for earlier in pictures.iter().rev().skip(1) {
                let report = folder.undo();
                prop_assert_eq!(&folder.picture(), earlier, "{:?}", report);
                prop_assert!(report.kept.is_empty() && report.failed.is_empty(), "{:?}", report);
            }
            prop_assert!(folder.store.plan(Target::LastTurn).unwrap().is_none());
            for later in &pictures[1..] {
                folder.take_back(Target::Redo);
                prop_assert_eq!(&folder.picture(), later);
            }
        }
    }
}

#[test]
fn the_tool_log_names_files_and_only_those_folders_that_are_empty() {
    let folder = Folder::new("echo 1 > old; echo 1 > kept; echo 1 > same");
    let changes = folder.command("1", "mkdir -p a/b empty; mv old a/b/new; echo 2 > kept; touch same");
    assert_eq!(changes, ["Created a/b/new", "Created empty/", "Modified kept", "Deleted old"]);
}

#[test]
fn the_diff_names_each_file_even_when_no_line_changed() {
    let folder = Folder::new(r"echo old > text; echo run > tool; chmod 644 tool; printf '\0' > binary");
    folder.command("1", r"echo new > text; chmod 755 tool; printf '\0\0' > binary");
    let diff = folder.store.diff(&["1".into()]).unwrap();
    for part in ["+++ b/binary\n", "+++ b/text\n@@ -1 +1 @@\n-old\n+new\n", "+++ b/tool\n", "644 → 755"] {
        assert!(diff.contains(part), "{diff}");
    }
    folder.undo();
    assert_eq!(folder.store.diff(&["1".into()]).unwrap(), "");
}

#[test]
fn a_change_that_keeps_size_and_time_is_seen() {
    let folder = Folder::new("echo 1 > file; touch -t 202001010000 file");
    assert_eq!(folder.command("1", "echo 2 > file; touch -t 202001010000 file"), ["Modified file"]);
}

#[test]
fn the_users_later_work_is_kept_and_reported() {
    let folder = Folder::new("echo old > a; echo old > b; echo old > c");
    folder.command("1", "echo new > a; echo new > b; rm c; mkdir made; echo new > made/ours");
    folder.user("echo mine > b; echo mine > c; echo mine > made/mine");
    let report = folder.undo();
    assert_eq!(
        ["a", "b", "c", "made/ours", "made/mine"].map(|name| folder.read(name)),
        ["old", "mine", "mine", "(absent)", "mine"]
    );
    assert_eq!(paths(&report.kept), ["b", "c", "made/"]);
}

#[test]
fn an_edit_by_the_user_between_two_of_the_assistants_survives() {
    let folder = Folder::new("echo one > file");
    folder.command("1", "echo first >> file");
    folder.user("echo mine >> file");
    folder.command("1", "echo second >> file");
    let diff = folder.store.diff(&["1".into()]).unwrap();
    assert!(diff.contains("+first") && diff.contains("+second") && !diff.contains("+mine"), "{diff}");
    let report = folder.undo();
    assert_eq!(folder.read("file"), "one\nfirst\nmine");
    assert_eq!(paths(&report.kept), ["file"]);
}

#[test]
fn a_file_saved_while_the_list_is_open_is_kept() {
    let folder = Folder::new("echo old > file");
    folder.command("1", "echo new > file");
    let plan = folder.store.plan(Target::LastTurn).unwrap().unwrap();
    folder.user("echo mine > file");
    assert_eq!(paths(&folder.store.restore(plan).unwrap().kept), ["file"]);
    assert_eq!(folder.read("file"), "mine");
}

#[test]
fn work_overwritten_against_advice_comes_back() {
    let folder = Folder::new("echo old > file");
    let force = |target| {
        let mut plan = folder.store.plan(target).unwrap().unwrap();
        assert!(!plan.items[0].selected);
        plan.items[0].selected = true;
        folder.store.restore(plan).unwrap();
    };
    folder.command("1", "echo new > file");
    folder.user("echo mine > file");
    force(Target::LastTurn);
    assert_eq!(folder.read("file"), "old");
    folder.user("echo mine too > file");
    force(Target::Redo);
    assert_eq!(folder.read("file"), "mine");
    folder.undo();
    assert_eq!(folder.read("file"), "mine too");
}

#[test]
fn nothing_is_restored_through_a_link() {
    let folder = Folder::new("mkdir src ../elsewhere; echo old > src/file; echo theirs > ../elsewhere/file");
    folder.command("1", "echo new > src/file");
    folder.user("rm -r src; ln -s ../elsewhere src");
    let mut plan = folder.store.plan(Target::LastTurn).unwrap().unwrap();
    plan.items[0].selected = true;
    assert_eq!(paths(&folder.store.restore(plan).unwrap().failed), ["src/file"]);
    assert_eq!(folder.read("../elsewhere/file"), "theirs");
}

#[test]
fn a_read_only_folder_is_restored_as_it_was() {
    let folder = Folder::new("mkdir -p locked/inner; echo old > locked/inner/file; chmod -R a-w locked");
    let before = folder.picture();
    folder.command("1", "chmod u+w locked; chmod -R u+w locked/inner; rm -r locked/inner; chmod a-w locked");
    folder.undo();
    assert_eq!(folder.picture(), before);
    folder.user("chmod -R u+w locked");
}

#[test]
fn only_folders_that_a_build_made_are_skipped() {
    let folder = Folder::new(
        "mkdir -p target src/target build node_modules .git; touch target/CACHEDIR.TAG
         for name in target src/target build node_modules .git; do echo old > $name/file; done",
    );
    let covered = ["target", "src/target", "build", "node_modules", ".git"]
        .map(|name| folder.store.can_restore(&folder.path(name).join("file")));
    assert_eq!(covered, [false, true, true, false, false]);
    folder.command("1", "touch build/CMakeCache.txt; rm target/CACHEDIR.TAG; echo new > .git/file");
    folder.command("1", "rm -r build/file src/target node_modules");
    let report = folder.undo();
    assert_eq!(
        ["build/file", "src/target/file", "target/file", ".git/file"].map(|name| folder.read(name)),
        ["old", "old", "old", "new"]
    );
    assert_eq!(paths(&report.failed), ["node_modules"]);
}

#[test]
fn work_on_an_editable_install_is_covered() {
    let folder = Folder::new(
        "mkdir -p .venv/src/library plain/.venv; touch .venv/pyvenv.cfg plain/.venv/pyvenv.cfg
         echo mine > .venv/src/library/patched.py",
    );
    assert!(!folder.store.can_restore(&folder.path("plain/.venv/pyvenv.cfg")));
    folder.command("1", "rm -r .venv");
    folder.undo();
    assert_eq!(folder.read(".venv/src/library/patched.py"), "mine");
}

#[test]
fn a_cache_neither_keeps_a_new_folder_nor_counts_as_lost() {
    let folder = Folder::new("mkdir -p old/__pycache__; touch old/a.py old/__pycache__/a.pyc");
    folder.command("1", "rm -r old; for name in new/inner used; do mkdir -p $name/__pycache__; touch $name/b.py; done");
    folder.user("touch used/mine new/inner/__pycache__/b.pyc");
    assert_eq!(folder.undo().failed, []);
    let exists = ["new", "old/a.py", "used/mine"].map(|name| folder.path(name).exists());
    assert_eq!(exists, [false, true, true]);
}

#[test]
fn edits_are_covered_wherever_they_are() {
    let mut folder = Folder::new("mkdir node_modules; echo old > node_modules/lib.js; echo old > file");
    let outside = folder.settings.root().with_file_name("outside");
    folder.edit("1", &folder.path("node_modules/lib.js"), "new");
    folder.edit("1", &outside.join("deep/new"), "new");
    assert!(folder.command("1", "true").is_empty());
    folder.undo();
    assert_eq!(folder.read("node_modules/lib.js"), "old");
    assert!(!outside.exists());

    folder.settings.dirs.home = Some(folder.settings.root().clone());
    folder.restart();
    assert!(matches!(folder.store.cover(Scope::Workspace), Cover::Nothing(_)));
    folder.edit("2", &folder.path("file"), "new");
    folder.undo();
    assert_eq!(folder.read("file"), "old");
}

#[test]
fn further_roots_are_covered_and_our_own_store_is_not() {
    let mut folder = Folder::new("mkdir inner ../other; echo old > ../other/file; echo old > inner/file");
    let base = folder.settings.root().parent().unwrap().to_owned();
    folder.settings.roots.extend([base.join("other"), folder.path("inner"), base]);
    folder.settings.dirs.data = folder.path("state");
    folder.restart();
    assert_eq!(folder.command("1", "rm -r ../other inner").len(), 2);
    folder.undo();
    assert_eq!([folder.read("../other/file"), folder.read("inner/file")], ["old", "old"]);
}

#[test]
fn what_is_too_large_is_named_before_and_after() {
    let limits = Limits { file_bytes: 100, checkpoint_bytes: 100, ..Limits::default() };
    let folder = Folder::with_limits("seq 100 > huge; seq 30 > large; seq 20 > small", limits);
    let Cover::AllBut(mut gaps) = folder.store.cover(Scope::Workspace) else { panic!("no checkpoint") };
    gaps.sort();
    assert_eq!(gaps, [folder.path("huge"), folder.path("large")]);
    assert_eq!(folder.command("1", "rm huge small; seq 200 > made"), ["Deleted huge", "Created made", "Deleted small"]);
    let report = folder.undo();
    assert_eq!((paths(&report.failed), paths(&report.kept)), (vec!["huge"], vec!["made"]));
    assert!(folder.path("small").exists());
}

#[test]
fn too_many_files_stop_checkpoints_but_not_the_undo_of_the_command_that_made_them() {
    let folder = Folder::with_limits("echo old > file", Limits { files: 20, ..Limits::default() });
    folder.command("1", "echo new > file; mkdir many; cd many; touch $(seq 30)");
    assert!(matches!(folder.store.cover(Scope::Workspace), Cover::Nothing(_)));
    folder.undo();
    assert_eq!(folder.read("file"), "old");
}

#[test]
fn changes_during_a_background_job_are_listed_and_kept() {
    let folder = Folder::new("echo old > edited; echo old > saved");
    folder.store.watch_jobs(Some("1"));
    folder.user("echo mine > saved");
    folder.edit("1", &folder.path("edited"), "new");
    let report = folder.undo();
    assert_eq!([folder.read("edited"), folder.read("saved")], ["old", "mine"]);
    assert_eq!(paths(&report.kept), ["saved"]);
}

#[test]
fn two_instances_in_one_folder_each_undo_their_own() {
    let folder = Folder::new("echo old > a; echo old > b");
    let other = Checkpoints::new(&folder.settings);
    other.begin("theirs", Scope::Workspace);
    folder.user("echo new > a");
    folder.edit("ours", &folder.path("b"), "new");
    folder.store.cover(Scope::Workspace);
    assert_eq!(other.end().unwrap().iter().map(|change| &change.path).collect::<Vec<_>>(), ["a"]);
    folder.take_back(Target::Turns(&["ours".into()]));
    assert_eq!([folder.read("a"), folder.read("b")], ["new", "old"]);
}

#[test]
fn a_command_cut_off_by_a_kill_is_undone_but_not_what_came_later() {
    let mut folder = Folder::new("echo old > early; echo old > late; echo old > gone");
    folder.store.begin("1", Scope::Workspace);
    folder.user("echo new > early; rm gone");
    let killed = std::time::SystemTime::now();
    folder.restart();
    fs::File::open(folder.store_file("1.lease")).unwrap().set_modified(killed).unwrap();
    folder.user("sleep 0.3; echo mine > late");
    let report = folder.undo();
    assert_eq!(["early", "gone", "late"].map(|name| folder.read(name)), ["old", "old", "mine"]);
    assert_eq!(paths(&report.kept), ["late"]);
}

/// A kill or a full disk leaves some first part of the journal.
#[test]
fn a_journal_cut_anywhere_after_the_start_of_a_command_still_undoes_it() {
    let mut folder = Folder::new("echo old > changed; echo old > gone");
    let journal = folder.store_file("journal");
    let before = folder.picture();
    folder.store.begin("1", Scope::Workspace);
    let begun = journal.metadata().unwrap().len() as usize;
    folder.user("echo new > changed; mv gone made");
    folder.store.end().unwrap();
    let whole = fs::read(&journal).unwrap();
    for len in (begun..=whole.len()).step_by(7) {
        fs::write(&journal, &whole[..len]).unwrap();
        fs::write(folder.store_file("1.lease"), "").unwrap();
        folder.restart();
        folder.undo();
        assert_eq!(folder.picture(), before, "cut at {len}");
        folder.take_back(Target::Redo);
    }
}

#[test]
fn a_damaged_copy_never_replaces_a_file() {
    let folder = Folder::new("echo old > file");
    folder.command("1", "echo new > file");
    let after = folder.picture();
    fs::write(folder.store_file("0.pack"), "bad\nnew\n").unwrap();
    assert_eq!(paths(&folder.undo().failed), ["file"]);
    assert_eq!(folder.picture(), after);
}

#[test]
fn the_cap_holds_across_projects_and_through_a_long_turn() {
    let limits = Limits { store_bytes: 1_000_000, ..Limits::default() };
    let folder =
        Folder::with_limits("echo old > data; mkdir ../other; head -c 800000 /dev/urandom > ../other/big", limits);
    let other = Settings { roots: vec![folder.settings.root().with_file_name("other")], ..folder.settings.clone() };
    let other = Checkpoints::with_limits(&other, limits);
    assert!(matches!(other.cover(Scope::Workspace), Cover::AllBut(_)));
    for _ in 0..30 {
        folder.command("long", "head -c 100000 /dev/urandom > data");
        let stored = picture(&folder.scratch.path().join("data"));
        assert!(stored.values().map(|(_, bytes)| bytes.len()).sum::<usize>() <= 1_000_000);
        assert!(stored.values().all(|(mode, _)| mode & 0o077 == 0), "the store is private");
    }
    folder.undo();
    assert_eq!(folder.read("data"), "old");
    assert!(matches!(other.cover(Scope::Workspace), Cover::AllBut(gaps) if gaps.is_empty()));
}

const FIXTURE_BEFORE: &str =
    "umask 022; mkdir src; echo old > src/改.py; echo gone > gone; chmod 755 gone; echo 1 > undone";
const FIXTURE_TURN: &str = "umask 022; echo new > src/改.py; rm gone; mkdir empty; ln -s src link";

#[test]
fn a_store_in_format_1_opens() {
    let folder = Folder::new(FIXTURE_BEFORE);
    let before = folder.picture();
    folder.user(FIXTURE_TURN);
    fs::create_dir_all(folder.store_file("")).unwrap();
    fs::write(folder.store_file("journal"), include_bytes!("../fixtures/checkpoints-1/journal")).unwrap();
    fs::write(folder.store_file("0.pack"), include_bytes!("../fixtures/checkpoints-1/0.pack")).unwrap();
    folder.take_back(Target::Redo);
    assert_eq!(folder.read("undone"), "2");
    folder.undo();
    folder.undo();
    assert_eq!(folder.picture(), before);
}
