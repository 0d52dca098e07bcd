//! A scratch project with a scratch home, and the real binary run in it.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use super::model::{self, Model, Wire};
use super::terminal::Terminal;

pub const BINARY: &str = env!("CARGO_BIN_EXE_codelite-tui");
pub const KEY: &str = "sk-test-4f9c2a7e1b8d";
/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(40);

pub struct Project {
    pub root: PathBuf,
    pub home: PathBuf,
    /// `CODELITE_HOME`: the user's `config.toml` and all that is stored.
    pub store: PathBuf,
    /// Holds the three above.
    pub scratch: PathBuf,
    environment: Vec<(String, Option<OsString>)>,
    wire: Wire,
    _scratch: TempDir,
}

/// What a run without a screen left.
#[derive(Debug)]
pub struct Printed {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new() -> Self {
        // Not in the system's temporary folder, which the sandbox lets commands write to.
        let guard = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let scratch = dunce::canonicalize(guard.path()).unwrap();
        let (root, home) = (scratch.join("project"), scratch.join("home"));
        let store = home.join(".codelite-tui");
        for folder in [&root, &store] {
            std::fs::create_dir_all(folder).unwrap();
        }
        let project = Self { root, home, store, scratch, environment: Vec::new(), wire: Wire::Chat, _scratch: guard };
        let (home, store, scratch) = (project.home.clone(), project.store.clone(), project.scratch.clone());
        project
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", home)
            .env("CODELITE_HOME", store)
            .env("CODELITE_API_KEY", KEY)
            .env("GIT_CEILING_DIRECTORIES", scratch)
            .env("LANG", "C.UTF-8")
            .env("TERM", "xterm-256color")
    }

    pub fn file(self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Self {
        self.write(path, content);
        self
    }

    /// Adds to the user's `config.toml`.
    pub fn config(self, toml: &str) -> Self {
        let path = self.store.join("config.toml");
        writeln!(std::fs::File::options().append(true).create(true).open(path).unwrap(), "{toml}").unwrap();
        self
    }

    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.environment.push((name.to_owned(), Some(value.into())));
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.environment.push((name.to_owned(), None));
        self
    }

    /// Talks to the model in this wire format, through a provider of the user's own.
    pub fn wire(mut self, wire: Wire) -> Self {
        self.wire = wire;
        self
    }

    /// Relative to the project, or absolute.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path)
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    /// Runs a shell script as the user would, for setting a scene.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        let output = self.program("bash").args(["-ec", script]).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// The flags that point the binary at `model`.
    pub fn model_flags(&self, model: &Model) -> Vec<String> {
        let flags = ["--base-url", &model.base_url(self.wire), "--model", model::NAME].map(String::from).to_vec();
        if self.wire == Wire::Chat {
            return flags;
        }
        let (name, path) = (format!("own-{}", self.wire.name()), self.store.join("config.toml"));
        let config = std::fs::read_to_string(&path).unwrap_or_default();
        if !config.contains(&name) {
            let table = format!("[providers.{name}]\nwire = \"{}\"\nbase_url = \"{}\"\n", self.wire.name(), flags[1]);
            std::fs::write(path, config + &table).unwrap();
        }
        [vec!["--provider".to_owned(), name], flags].concat()
    }

    fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    /// The binary in this project, with no stdin and piped output.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(arguments);
        command
    }

    pub fn command_with(&self, model: &Model, arguments: &[&str]) -> Command {
        let mut command = self.command(arguments);
        command.args(self.model_flags(model));
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Printed {
        self.command(arguments).output().unwrap().into()
    }

    /// `-p PROMPT` with further flags.
    pub fn print(&self, model: &Model, prompt: &str, flags: &[&str]) -> Printed {
        self.command_with(model, flags).args(["-p", prompt]).output().unwrap().into()
    }

    /// The screen, 120 by 36, once it takes keys.
    pub fn open(&self, model: &Model, flags: &[&str]) -> Terminal {
        Terminal::start(&self.command_with(model, flags), 120, 36)
    }

    /// The saved conversations' files, oldest first.
    pub fn logs(&self) -> Vec<PathBuf> {
        let mut logs = self.stored_files();
        logs.retain(|path| path.parent().unwrap().ends_with("conversations"));
        logs.sort_by_key(|path| path.metadata().unwrap().modified().unwrap());
        logs
    }

    /// The lines of the newest conversation that have this `type`.
    pub fn logged(&self, kind: &str) -> Vec<Value> {
        let log = std::fs::read_to_string(self.logs().last().expect("a conversation was saved")).unwrap();
        log.lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .filter(|line| line["type"] == kind)
            .collect()
    }

    pub fn stored_files(&self) -> Vec<PathBuf> {
        let walk = ignore::WalkBuilder::new(&self.store).standard_filters(false).build();
        walk.flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file()).collect()
    }
}

impl From<std::process::Output> for Printed {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Printed {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self
    }

    /// The lines of `--json`.
    pub fn events(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is not in:\n{}", text.as_ref());
}

/// Whether any process has `marker` in its command line. It sees into a sandbox too, where ids differ.
pub fn is_running(marker: &str) -> bool {
    let Ok(processes) = std::fs::read_dir("/proc") else {
        return Command::new("pgrep").args(["-f", marker]).output().unwrap().status.success();
    };
    let mut lines = processes.flatten().filter_map(|process| std::fs::read(process.path().join("cmdline")).ok());
    lines.any(|line| String::from_utf8_lossy(&line).replace('\0', " ").contains(marker))
}
