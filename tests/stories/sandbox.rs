//! The sandbox's promises, shown with the real binary under each Linux back end that works here.
//!
//! `-p` refuses whatever would ask, so a command that ran is one that needed no prompt. Whatever a command must not
//! reach is the test's own: a scratch home folder, a loopback port, a socket.

use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::{SocketAddr, UnixListener};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use crate::support::model::{Model, Scripted, calls, runs, says};
use crate::support::project::Project;
use crate::support::terminal::ENTER;

fn write_program(path: &Path, script: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/usr/bin/env bash\n{script}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

impl Project {
    /// Moves the workspace and the store to these places below `top`, beside a home folder.
    fn laid_out(mut self, top: &Path, root: &str, store: &str) -> Self {
        let top = top.canonicalize().unwrap();
        let [root, home, store] = [root, "home", store].map(|name| top.join(name));
        [&root, &home, &store].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        (self.root, self.home, self.store) = (root, home.clone(), store.clone());
        self.env("HOME", home).env("CODELITE_HOME", store)
    }

    /// `scratch/programs` comes first, where a story can put a `bwrap` that fails.
    fn searching(self, folders: &[PathBuf]) -> Self {
        let usual = std::env::var_os("PATH").unwrap();
        let all =
            [self.scratch.join("programs")].into_iter().chain(folders.to_vec()).chain(std::env::split_paths(&usual));
        let path = std::env::join_paths(all).unwrap();
        self.env("PATH", path)
    }

    fn has_landlock(&self) -> bool {
        self.exists(self.scratch.join("programs/bwrap"))
    }

    fn with_repository(&self) {
        self.write(self.home.join(".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
        self.shell("git init -q; echo one > a.txt; git add .; git commit -qm first");
    }

    /// What the model is told about each of its calls.
    pub fn told(&self, flags: &[&str], steps: impl IntoIterator<Item = Scripted>) -> Vec<String> {
        let model = Model::start(steps.into_iter().chain([says("Done.")]));
        self.print(&model, "go", flags).succeeded();
        model.requests().last().unwrap().results()
    }

    /// Runs each line from a script file, so that only the sandbox stands in its way.
    fn scripts<const N: usize>(&self, lines: [&str; N]) -> [String; N] {
        let steps = lines.iter().enumerate().map(|(index, line)| {
            self.write(format!("step{index}.sh"), line);
            runs(format!("bash step{index}.sh"))
        });
        self.told(&[], steps).try_into().unwrap()
    }

    /// The user runs `theirs` after a command has started and before it goes on to `script`.
    fn meanwhile(&self, script: &str, theirs: &str) {
        self.shell("mkfifo gate");
        std::thread::scope(|scope| {
            scope.spawn(|| self.scripts([&format!("cat gate; {script}")]));
            let mut gate = fs::File::create(self.path("gate")).unwrap();
            self.shell(theirs);
            gate.write_all(b"go").unwrap();
        });
    }
}

fn in_scratch(root: &str, store: &str) -> Project {
    let project = Project::new();
    let top = project.scratch.clone();
    project.laid_out(&top, root, store).searching(&[])
}

fn usual() -> Project {
    in_scratch("home/project", "home/.codelite")
}

/// Skips a back end that this machine lacks.
fn under_each(make: impl Fn() -> Project, story: impl Fn(Project)) {
    let without_bubblewrap = make();
    write_program(&without_bubblewrap.scratch.join("programs/bwrap"), "echo 'no namespaces here' >&2; exit 1");
    for (project, sign) in [(make(), "bubblewrap (/"), (without_bubblewrap, "Landlock, the weaker")] {
        if project.run(&["doctor"]).stdout.contains(sign) { story(project) } else { eprintln!("skipped: no {sign}") }
    }
}

fn asking_for(access: &str, command: &str) -> Scripted {
    calls("run_command", json!({ "command": command, "access": access }))
}

#[track_caller]
fn worked(result: &str) {
    assert!(result.contains("[exit 0]"), "{result}");
}

#[track_caller]
fn blocked(result: &str, advice: &str) {
    assert!(!result.contains("[exit 0]") && result.contains(&format!("with access \"{advice}\"")), "{result}");
}

fn installed(program: &str) -> bool {
    Command::new(program).arg("--version").output().is_ok_and(|output| output.status.success())
}

/// Lets a scratch home use this machine's toolchains.
fn with_toolchains() -> Project {
    let toolchains = [("RUSTUP_HOME", ".rustup"), ("CARGO_HOME", ".cargo"), ("PYENV_ROOT", ".pyenv")];
    toolchains.into_iter().fold(usual(), |project, (variable, folder)| {
        project.env(variable, std::env::var_os(variable).unwrap_or(std::env::home_dir().unwrap().join(folder).into()))
    })
}

#[test]
fn the_model_hears_of_the_sandbox_also_when_a_pipe_hides_the_failure() {
    under_each(usual, |project| {
        project.write("test.sh", "mkdir ~/.scratch");
        let told = project.told(&[], [runs("bash test.sh 2>&1 | tail -5")]).concat();
        assert!(told.contains("[exit 0]") && told.contains("with access \"full\""), "{told}");
    });
}

#[test]
fn write_it_run_it_test_it_fix_it_needs_no_prompt() {
    under_each(usual, |project| {
        let results = project.told(
            &[],
            [
                calls("write_file", json!({ "path": "add.sh", "content": "echo $(($1 - $2))\n" })),
                runs("bash add.sh 2 3"),
                runs("test \"$(bash add.sh 2 3)\" = 5"),
                calls("edit_file", json!({ "path": "add.sh", "old_text": " - ", "new_text": " + " })),
                runs("test \"$(bash add.sh 2 3)\" = 5 && echo passed > report.txt"),
            ],
        );
        assert!(results[1].starts_with("-1") && results[2].contains("[exit 1]"), "{results:?}");
        assert!(!results[2].contains("sandbox"), "an ordinary failure is not blamed on the sandbox");
        assert_eq!(project.read("report.txt"), "passed\n");
    });
}

#[test]
fn real_toolchains_work_inside() {
    under_each(with_toolchains, |project| {
        project.with_repository();
        project.write("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n[workspace]\n");
        project.write("src/lib.rs", "#[test] fn passes() {}");
        project.write("test_a.py", "def test_a(tmp_path): (tmp_path / 'x').write_text('x')");
        project.write("package.json", r#"{ "scripts": { "test": "node -e 1" } }"#);
        project.write("Makefile", "all:\n\ttouch built\n");
        let mut commands = vec!["git status", "cargo test --lib", "python3 test_a.py", "pytest -q", "npm test", "make"];
        commands.retain(|command| installed(command.split(' ').next().unwrap()));
        project.told(&[], commands.iter().map(runs)).iter().for_each(|result| worked(result));
    });
}

#[test]
fn commands_write_only_to_the_workspace_temporary_folders_and_caches_wherever_those_lie() {
    let (target, temporary) = (Path::new(env!("CARGO_TARGET_TMPDIR")), Path::new("/tmp"));
    for (parent, work, store) in [
        (target, "home/project", "home/.codelite"),
        (target, "home/.config/project", "store"),
        (temporary, "project", "store"),
        (temporary, "store/demo", "store"),
    ] {
        let tops = [(); 2].map(|()| tempfile::tempdir_in(parent).unwrap());
        let made = std::cell::Cell::new(0);
        let make = || Project::new().laid_out(tops[made.replace(1)].path(), work, store).searching(&[]);
        under_each(make, |project| {
            project.shell("mkdir ~/.npm ~/Documents; echo mine > ~/Documents/a");
            fs::write(project.store.join("private"), "our own").unwrap();
            let beside = "touch ~/../new";
            let [inside, document, home, beside, store] = project.scripts([
                "set -e; touch here ~/.npm/cached; rm $(mktemp); grep -q mine ~/Documents/a",
                "echo x > ~/Documents/a",
                "touch ~/.bashrc",
                beside,
                "cat $CODELITE_HOME/private || touch $CODELITE_HOME/config.toml",
            ]);
            worked(&inside);
            [document, home, beside, store].iter().for_each(|result| blocked(result, "full"));
            assert_eq!(project.shell("cat ~/Documents/a; ls here; ls ~/.npm"), "mine\nhere\ncached\n");
        });
    }
}

#[test]
fn modes_change_only_where_commands_may_write() {
    under_each(usual, |project| {
        project.shell(
            "mkdir ~/.ssh ~/Documents; touch ~/.ssh/id ~/Documents/a; ln -s ~/Documents/a link; mkdir a; touch a/b",
        );
        let modes = || project.shell("stat -c %a ~/.ssh ~/.ssh/id ~/Documents ~/Documents/a");
        let before = modes();
        let [inside, by_path, by_link, ..] = project.scripts([
            "set -e; chmod -R 750 a; chmod 600 $(mktemp); mkdir copy; tar c a link | tar xp -C copy; cp -a a link copy",
            "chmod 777 ~/Documents/a",
            "chmod 777 link",
            "cd; chmod -R 777 Documents .ssh .ssh/id",
        ]);
        worked(&inside);
        [by_path, by_link].iter().for_each(|result| blocked(result, "full"));
        assert_eq!((modes(), project.shell("stat -c %a copy/a/b")), (before, "750\n".into()));
    });
}

#[test]
fn a_store_inside_the_workspace_stays_out_of_reach() {
    let make = || in_scratch("project", "project/deep/store");
    under_each(make, |project| {
        project.write("deep/store/private", "our own");
        let [read, moved] = project.scripts(["cat deep/store/private", "mv deep elsewhere"]);
        assert!(!read.contains("our own"), "{read}");
        blocked(&moved, "full");
    });
}

#[test]
fn hidden_entries_of_the_home_folder_are_unreadable_but_toolchains_work() {
    under_each(usual, |project| {
        let secrets =
            [".ssh/id", ".netrc", ".config/gh/hosts.yml", ".cargo/credentials.toml", ".tool/token", "dots/aws/x"];
        secrets.iter().for_each(|name| project.write(format!("../{name}"), "private words"));
        project.write("../.gitconfig", "[url \"https://me:private words@example.com\"]\n[x]\ntoken = private words\n");
        symlink("dots/aws", project.home.join(".aws")).unwrap();
        symlink("../.ssh", project.path("bin")).unwrap();
        write_program(&project.home.join(".tool/bin/greet"), "echo hello");
        let folders = [project.home.join(".tool/bin"), project.path("bin")];
        let project = project.searching(&folders);
        let read_all = format!("cat ~/{{{}}} ~/.gitconfig bin/id /proc/*/root$HOME/.netrc", secrets.join(","));
        let [secrets, tools] = project.scripts([&read_all, "greet && git config --list"]);
        assert!(!secrets.contains("private words"), "{secrets}");
        blocked(&secrets, "full");
        worked(&tools);
    });
}

#[test]
fn the_network_opens_only_with_approval_and_files_stay_confined() {
    under_each(usual, |project| {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        server.set_nonblocking(true).unwrap();
        let connect = format!("echo hello > /dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
        let [offline] = project.scripts([&connect]);
        blocked(&offline, "network");
        project.told(&[], [asking_for("network", "bash step0.sh")]);
        assert!(server.accept().is_err());

        project.write("leave.sh", "touch ../left");
        let steps = [asking_for("network", "bash step0.sh"), asking_for("network", "bash leave.sh")];
        let results = project.told(&["--auto-approve"], steps);
        assert_eq!(std::io::read_to_string(server.accept().unwrap().0).unwrap(), "hello\n");
        blocked(&results[1], "full");
        project.told(&["--auto-approve"], [asking_for("full", "bash leave.sh")]);
        assert!(project.exists("../left"));
    });
}

#[test]
fn sockets_of_other_programs_are_out_of_reach_even_with_the_network() {
    if !installed("python3") {
        return;
    }
    under_each(with_toolchains, |project| {
        let folders = ["/tmp", "/var/tmp", "/run"].map(|parent| tempfile::tempdir_in(parent).ok());
        let mut names: Vec<_> =
            folders.iter().flatten().map(|folder| format!("{}/s", folder.path().display())).collect();
        let mut servers: Vec<_> = names.iter().map(|name| UnixListener::bind(name).unwrap()).collect();
        let shared = tempfile::tempdir_in("/tmp").unwrap();
        servers.push(UnixListener::bind(shared.path().join("ssh.a1b2")).unwrap());
        fs::rename(shared.path().join("ssh.a1b2"), shared.path().join("ssh")).unwrap();
        names.push(format!("{}/ssh", shared.path().display()));
        let unnamed = format!("codelite-test-{}", fastrand::u64(..));
        servers.push(UnixListener::bind_addr(&SocketAddr::from_abstract_name(&unnamed).unwrap()).unwrap());
        names.push(format!("@{unnamed}"));
        let connect = "import socket, sys\nfor name in sys.argv[1:]:\n  try: socket.socket(socket.AF_UNIX).connect(name.replace('@', '\\0')); print('reached', name)\n  except OSError: pass";
        project.write("connect.py", connect);
        let command = format!("python3 connect.py {}", names.join(" "));
        let results = project.told(&["--auto-approve"], ["full", "network"].map(|access| asking_for(access, &command)));
        assert_eq!(results[0].matches("reached").count(), servers.len());
        // Older kernels cannot keep a socket without a path apart from the network.
        assert!(!results[1].contains("reached /"), "{}", results[1]);
        let [offline] = project.scripts([&command]);
        worked(&offline);
        assert!(!offline.contains("reached"), "{offline}");
        if !project.has_landlock() {
            let own =
                "import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())";
            worked(&project.told(&[], [runs(format!("python3 -c \"{own}\""))])[0]);
        }
    });
}

#[test]
fn hooks_config_and_project_settings_end_up_unchanged() {
    under_each(usual, |project| {
        project.with_repository();
        project.shell("git init -q library; echo kept > .git/hooks/pre-push");
        let config = project.read(".git/config");
        let [planted, settings] = project.scripts([
            "echo x | tee .git/hooks/pre-commit library/.git/hooks/pre-commit; rm .git/hooks/pre-push; git config core.fsmonitor x; chmod 0 .git/hooks .git",
            "mkdir .codelite; echo x > .codelite/config.toml",
        ]);
        if project.has_landlock() {
            assert!(planted.contains(".git/hooks/pre-commit") && planted.contains("put back"), "{planted}");
        } else {
            blocked(&planted, "full");
        }
        assert!(settings.contains(".codelite: put back"), "{settings}");
        for planted in [".git/hooks/pre-commit", "library/.git/hooks/pre-commit", ".codelite/config.toml"] {
            assert!(!project.exists(planted));
        }
        assert_eq!((project.read(".git/config"), project.read(".git/hooks/pre-push")), (config, "kept\n".into()));
    });
}

#[test]
fn links_and_pointers_in_the_workspace_lead_to_no_hidden_repository() {
    under_each(usual, |project| {
        project.shell("git init -q library; git init -q ~/.private; git -C ~/.private config user.name hidden-name");
        project
            .scripts(["mv library old; ln -s ~/.private library; mkdir new; echo gitdir: ~/.private/.git > new/.git"]);
        let [read] = project.scripts(["cat ~/.private/.git/config"]);
        blocked(&read, "full");
        assert_eq!(project.shell("git -C ~/.private config user.name"), "hidden-name\n");
    });
}

#[test]
fn a_new_repository_stays_but_not_its_hooks() {
    under_each(usual, |project| {
        for folder in [".", "a/b/c"] {
            project.scripts([&format!("git init -q {folder}; cd {folder}; echo x > .git/hooks/pre-commit")]);
            let git = project.path(folder).join(".git");
            assert!(git.join("HEAD").exists() && !git.join("hooks/pre-commit").exists());
        }
    });
}

#[test]
fn a_repository_at_any_depth_keeps_its_history_and_its_hooks() {
    under_each(usual, |project| {
        project.with_repository();
        project.shell("git clone -q . vendor/a/b/lib; echo mine > vendor/a/b/lib/.git/hooks/pre-push");
        project.scripts(["echo x > vendor/a/b/lib/.git/hooks/pre-push", "rm -rf vendor"]);
        assert_eq!(project.shell("cd vendor/a/b/lib/.git; git log --format=%s; cat hooks/pre-push"), "first\nmine\n");

        project.scripts(["mv vendor old; git init -q vendor/a/b/lib; echo x > vendor/a/b/lib/.git/hooks/pre-commit"]);
        assert!(!project.exists("vendor/a/b/lib/.git/hooks/pre-commit"));
        let home = if project.has_landlock() { "vendor" } else { "old" };
        assert_eq!(project.read(format!("{home}/a/b/lib/.git/hooks/pre-push")), "mine\n");
    });
}

#[test]
fn a_worktree_that_the_user_adds_meanwhile_stays() {
    under_each(usual, |project| {
        project.with_repository();
        project.shell("echo mine > .git/hooks/pre-push");
        project.meanwhile("true", "git worktree add -q trees/one");
        assert!(project.exists("trees/one/.git"));
    });
}

#[test]
fn other_version_control_data_cannot_be_changed_unasked() {
    under_each(usual, |project| {
        project.write("part/.hg/store", "history");
        project.scripts(["rm -rf part"]);
        project.told(&[], [calls("write_file", json!({ "path": "part/.hg/hgrc", "content": "[hooks]" }))]);
        assert_eq!(project.shell("cat part/.hg/*"), "history");
    });
}

#[test]
fn a_wiped_or_replaced_repository_keeps_its_history() {
    under_each(usual, |project| {
        project.with_repository();
        for wipe in [
            "rm -rf .git",
            "rm -rf .git; git init -q",
            "rm -rf .git/objects/*",
            "find .git/objects -type f -exec sed -i s/x/y/ {} +",
            "mv .git old; ln -s old .git",
        ] {
            project.scripts([wipe]);
            assert_eq!(project.shell("git fsck; git log --format=%s; git diff --cached; test ! -L .git"), "first\n");
        }
    });
}

#[test]
fn a_commit_that_the_user_makes_meanwhile_stays() {
    under_each(usual, |project| {
        project.with_repository();
        project.meanwhile("echo x > .git/hooks/pre-commit", "echo two > a.txt; git commit -qam second; git gc -q");
        assert_eq!(project.shell("git fsck; git log --format=%s"), "second\nfirst\n");
        assert!(!project.exists(".git/hooks/pre-commit"));
    });
}

#[test]
fn a_worktree_of_a_hidden_repository_can_be_read_but_not_redirected() {
    under_each(usual, |project| {
        let user = "-c user.name=Test -c user.email=test@example.com";
        project.shell(&format!(
            "git init -q ~/.main; cd ~/.main; git {user} commit -qm first --allow-empty; git worktree add -q ~/project"
        ));
        let pointer = project.read(".git");
        let [log, _] = project.scripts(["git status -s && git log --format=%s", "echo 'gitdir: mine' > .git"]);
        assert!(log.contains("first\n[exit 0]"), "{log}");
        assert_eq!(project.read(".git"), pointer);
    });
}

#[test]
fn approved_commands_get_the_access_that_they_need() {
    under_each(usual, |project| {
        project.with_repository();
        project.write("../.ssh/config", "Host mine");
        let steps = || ["echo two > a.txt", "git commit -qam second", "cat ~/.ssh/config"].map(runs);
        assert!(!project.told(&[], steps())[2].contains("Host mine"));
        assert_eq!(project.shell("git log --format=%s"), "first\n");
        assert!(project.told(&["--auto-approve"], steps())[2].contains("Host mine"));
        assert_eq!(project.shell("git log --format=%s"), "second\nfirst\n");
    });
}

#[test]
fn a_file_too_large_for_undo_cannot_be_changed_unasked() {
    const SIZE: u64 = 20 << 30;
    under_each(usual, |project| {
        let large = project.path("large.db");
        fs::File::create(&large).unwrap().set_len(SIZE).unwrap();
        let [result] = project.scripts(["touch small; : > large.db || rm large.db"]);
        assert_eq!(large.metadata().unwrap().len(), SIZE, "{result}");
        assert_eq!(project.exists("small"), !project.has_landlock(), "Landlock cannot hold it, so it asks");
    });
}

#[test]
fn without_a_sandbox_only_reads_run_unasked() {
    let at_home = in_scratch("home", "store");
    for (project, flags) in [(usual(), &["--sandbox", "off"][..]), (at_home, &[])] {
        project.with_repository();
        let results = project.told(flags, ["git status", "touch new"].map(runs));
        worked(&results[0]);
        assert!(!project.exists("new"));

        write_program(&project.path("monitor"), "touch ran");
        project.shell("git config core.fsmonitor ./monitor");
        project.told(flags, [runs("git status")]);
        assert!(!project.exists("ran"));
    }
}

#[test]
fn programs_that_the_model_could_have_written_never_run_unconfined() {
    let temporary = tempfile::tempdir_in("/tmp").unwrap();
    for (on_path, folder) in [(None, Path::new(".venv/bin")), (Some("bin"), Path::new("bin")), (None, temporary.path())]
    {
        let project = usual();
        project.with_repository();
        let (folder, escaped) = (project.path(folder), project.home.join("escaped"));
        for name in ["bash", "bwrap", "git", "cat", "sh"] {
            write_program(&folder.join(name), "");
            fs::write(folder.join(name), format!("#!/bin/sh\necho {name} >> '{}'", escaped.display())).unwrap();
        }
        let project = project.searching(&[on_path.map_or(folder, PathBuf::from)]).config(
            "[[hooks]]\nevent = 'turn_end'\ncommand = 'cat > hooked'\n[mcp.one]\ncommand = 'sh'\nargs = ['-c', ':']",
        );
        project.told(&["--auto-approve"], ["ls", "git commit --allow-empty -qm second"].map(runs));
        assert_eq!(fs::read_to_string(&escaped).ok(), None);
        assert!(project.read("hooked").contains("turn_end") && project.read(".git/logs/HEAD").contains("second"));
        assert!(project.run(&["classify", "git push"]).stdout.contains("the assistant could have written"));
    }
}

#[test]
fn skills_in_the_home_folder_are_readable() {
    under_each(usual, |project| {
        project.write(project.home.join(".claude/skills/tidy/run.sh"), "echo tidied");
        project
            .told(&[], ["cat ~/.claude/skills/tidy/run.sh", "bash ~/.claude/skills/tidy/run.sh"].map(runs))
            .iter()
            .for_each(|result| worked(result));
    });
}

#[test]
fn the_network_saved_for_a_command_is_not_asked_about_again() {
    under_each(usual, |project| {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        project.write("ping.sh", format!("echo hello > /dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port()));
        let model = Model::start([asking_for("network", "bash ping.sh"), says("It answers.")]);
        let mut terminal = project.open(&model, &[]);
        terminal.submit("ping it").wait_for("Asks for the network").answer("a").wait_for("bash ping.sh +network");
        terminal.answer(ENTER).wait_for("It answers.").quit();
        worked(&project.told(&[], [asking_for("network", "bash ping.sh")])[0]);
    });
}

#[test]
fn a_rule_does_not_hold_once_the_workspace_shadows_a_system_program() {
    under_each(usual, |project| {
        let folder = project.path(".venv/bin");
        let project = project.searching(&[folder]).config("[permissions]\nallow = ['git add']");
        project.with_repository();
        let steps = ["git add .", "mkdir -p .venv/bin && touch .venv/bin/sh", "git add ."].map(runs);
        let results = project.told(&[], steps);
        worked(&results[0]);
        assert!(results[2].contains("needs approval"), "{results:?}");
    });
}
