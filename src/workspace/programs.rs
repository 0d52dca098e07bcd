//! Finds what runs outside the sandbox. `PATH` may name folders that the model can write, such as `.venv/bin`.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::paths::{is_too_wide, real};
use super::temporary::Temporary;
use crate::config::Settings;

/// The folders of `PATH`.
pub struct Programs {
    trusted: Vec<PathBuf>,
    /// Those that a confined command can change.
    writable: Vec<PathBuf>,
    workspace: Vec<PathBuf>,
    temporary: Temporary,
}

impl Programs {
    pub fn new(settings: &Settings) -> Self {
        // Such a workspace has no sandbox to get out of, and it holds every program.
        let workspace = if is_too_wide(settings) { Vec::new() } else { settings.roots.clone() };
        let mut programs =
            Self { trusted: Vec::new(), writable: Vec::new(), workspace, temporary: Temporary::new(settings) };
        for folder in std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()) {
            if folder.is_relative() || programs.can_be_changed(&folder) {
                programs.writable.push(settings.root().join(folder));
            } else {
                programs.trusted.push(folder);
            }
        }
        programs
    }

    /// A link in the workspace counts wherever it leads now, since a command can replace it.
    fn can_be_changed(&self, path: &Path) -> bool {
        let in_workspace = |path: &Path| self.workspace.iter().any(|root| path.starts_with(root));
        self.temporary.contains(&real(path)) || path.ancestors().any(|above| in_workspace(&real(above)))
    }

    /// A program that the model cannot have written.
    pub fn find(&self, name: &str) -> Option<PathBuf> {
        let folders = std::env::join_paths(&self.trusted).ok().filter(|folders| !folders.is_empty())?;
        which::which_in_global(name, Some(folders)).ok()?.find(|program| !self.can_be_changed(program))
    }

    /// Like [`Self::find`], for starting it: one that is missing fails then. A path stays as the user wrote it.
    pub fn path_of(&self, name: &str) -> PathBuf {
        if name.contains(std::path::is_separator) {
            return name.into();
        }
        self.find(name).unwrap_or_else(|| Path::new("/bin").join(name))
    }

    /// A program that we run for ourselves. What it starts in turn is trusted too.
    pub fn command(&self, name: &str) -> Command {
        let mut command = Command::new(self.path_of(name));
        set_path(&mut command, self.trusted.iter().map(PathBuf::as_path).chain([Path::new("/bin")]));
        command
    }

    /// For the user's own commands: they still find the project's tools, but no stand-in for a system program.
    pub fn put_system_first(&self, command: &mut Command) {
        if self.has_stand_ins() {
            set_path(command, self.trusted.iter().chain(&self.writable).map(PathBuf::as_path));
        }
    }

    /// The model's own work, if the shell may find that under this name.
    pub fn local(&self, name: &str) -> Option<PathBuf> {
        self.writable.iter().map(|folder| folder.join(name)).find(|program| program.exists())
    }

    /// Whether the model could have written a system program such as `ssh`, or a helper of git and the like.
    pub fn has_stand_ins(&self) -> bool {
        self.writable.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten().any(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
            let shadows = ["/bin", "/usr/bin"].iter().any(|folder| Path::new(folder).join(&name).is_file());
            // Every virtual environment has its own Python.
            starts(&["git-", "docker-", "kubectl-", "gh-"]) || (shadows && !starts(&["py", "pip"]))
        })
    }
}

fn set_path<'a>(command: &mut Command, folders: impl Iterator<Item = &'a Path>) {
    let usable = folders.filter(|folder| std::env::join_paths([folder]).is_ok());
    command.env("PATH", std::env::join_paths(usable).expect("each one can be joined"));
}
