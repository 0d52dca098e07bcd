//! Asks git about a repository, without running any program that the repository names.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::places::Places;
use super::table::TABLE;
use crate::workspace::paths::real;
use crate::workspace::process::output_of;
use crate::workspace::programs::Programs;

const MAX_SUBMODULE_DEPTH: usize = 4;

/// Turns off the programs that git would start merely to look at a repository.
pub fn disarm(command: &mut Command) {
    let settings = [("core.fsmonitor", "false"), ("core.hooksPath", "/dev/null")];
    let inherited: usize = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
    for (index, (key, value)) in (inherited..).zip(settings) {
        command.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
    }
    command.env("GIT_CONFIG_COUNT", (inherited + settings.len()).to_string());
    command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_LAZY_FETCH", "1");
}

pub struct Git<'a> {
    programs: &'a Programs,
    folder: PathBuf,
}

impl<'a> Git<'a> {
    pub fn new(places: &'a Places, folder: &Path) -> Option<Self> {
        places.programs.find("git").map(|_| Self { programs: &places.programs, folder: folder.to_owned() })
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.programs.command("git");
        command.current_dir(&self.folder).env("LC_ALL", "C").args(arguments);
        command
    }

    /// What git prints, split at `separator`. `None` if it fails.
    pub fn list(&self, arguments: &[&str], separator: char) -> Option<Vec<String>> {
        let mut command = self.command(&["-c", "core.quotePath=false"]);
        disarm(command.args(arguments));
        records(command, separator)
    }

    pub fn top(&self) -> Option<PathBuf> {
        self.list(&["rev-parse", "--show-toplevel"], '\n')?.pop().map(PathBuf::from)
    }

    /// Whether the configuration of the repository or of a submodule may name a program. In doubt, it does.
    pub fn is_configured_to_run_programs(&self) -> bool {
        self.any_repository(0, &Self::has_active_settings)
    }

    /// Like [`Self::is_configured_to_run_programs`], and also counts hooks.
    pub fn may_run_programs(&self) -> bool {
        self.any_repository(0, &|git| git.has_active_settings() || git.has_hooks())
    }

    fn any_repository(&self, depth: usize, test: &dyn Fn(&Self) -> bool) -> bool {
        if depth > MAX_SUBMODULE_DEPTH || test(self) {
            return true;
        }
        let index = self.list(&["ls-files", "-z", "--stage", ":/"], '\0').unwrap_or_default();
        let submodules = index.iter().filter_map(|entry| entry.strip_prefix("160000 ")?.split_once('\t'));
        submodules
            .map(|(_, path)| Self { programs: self.programs, folder: self.folder.join(path) })
            .any(|submodule| submodule.folder.join(".git").exists() && submodule.any_repository(depth + 1, test))
    }

    fn has_active_settings(&self) -> bool {
        let Some(settings) = records(self.command(&["config", "--list", "--show-scope", "--name-only", "-z"]), '\0')
        else {
            return true;
        };
        let mut own = settings.chunks_exact(2).filter(|pair| matches!(pair[0].as_str(), "local" | "worktree"));
        own.any(|pair| !TABLE.inert_git_settings.is_match(&pair[1]))
    }

    fn has_hooks(&self) -> bool {
        let folder = records(self.command(&["rev-parse", "--git-path", "hooks"]), '\n').and_then(|mut all| all.pop());
        let Some(folder) = folder.map(|folder| real(&self.folder.join(folder))) else { return false };
        let is_hook = |entry: std::fs::DirEntry| entry.path().extension().is_none_or(|end| end != "sample");
        // Among the working files, a hook can appear at any moment.
        !folder.iter().any(|name| name == ".git") || folder.read_dir().into_iter().flatten().flatten().any(is_hook)
    }

    /// A push to a folder runs that folder's hooks.
    pub fn may_push_to_a_folder(&self) -> bool {
        let destinations = r"^(remote\..*(url|pushdefault)|branch\..*remote)$";
        let settings = self.list(&["config", "-z", "--get-regexp", destinations], '\0').unwrap_or_default();
        let mut values = settings.iter().filter_map(|setting| Some(setting.split_once('\n')?.1));
        values.any(|value| {
            value.starts_with(['~', '/', '.']) || value.starts_with("file:") || self.folder.join(value).exists()
        })
    }
}

fn records(mut command: Command, separator: char) -> Option<Vec<String>> {
    let output = output_of(&mut command).ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).split_terminator(separator).map(str::to_owned).collect())
}
