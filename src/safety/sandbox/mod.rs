//! Confines commands.

#[cfg(target_os = "linux")]
mod bubblewrap;
mod explain;
mod guard;
#[cfg(target_os = "linux")]
mod landlock;
mod layout;
#[cfg(target_os = "linux")]
mod modes;
mod rescue;
#[cfg(any(target_os = "macos", all(unix, test)))]
mod seatbelt;
mod snapshot;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
pub use guard::Guard;
use guard::Watch;
use layout::{Layout, Zones};

use super::git;
use super::places::Places;
use super::shell::MAX_SCRIPT_BYTES;
use crate::config::Settings;
use crate::protocol::{Access, SandboxKind};
use crate::t;
use crate::workspace::paths::is_too_wide;

pub struct Sandbox {
    places: Arc<Places>,
    /// Without one, the reason.
    backend: Result<Box<dyn Backend>, String>,
    wanted: bool,
    bash: PathBuf,
    layout: OnceLock<Layout>,
    watch: Arc<Watch>,
}

pub struct Confinement<'a> {
    pub access: Access,
    /// The verdict proved that the command changes nothing.
    pub read_only: bool,
    /// Paths in the workspace that undo does not cover and the user has not approved changing.
    pub protected: &'a [PathBuf],
}

trait Backend: Send + Sync {
    fn kind(&self) -> SandboxKind;

    fn describe(&self) -> String;

    /// A command that starts `program` within `zones`; further arguments go to `program`.
    fn confine(&self, program: &Path, zones: Zones, network: bool, places: &Places) -> Result<Command>;
}

#[cfg(target_os = "linux")]
fn find_backend(places: &Places, settings: &Settings) -> Result<Box<dyn Backend>, String> {
    match bubblewrap::Bubblewrap::probe(places) {
        Ok(bubblewrap) => Ok(Box::new(bubblewrap)),
        Err(why_not) => Ok(Box::new(landlock::Landlock::probe(places, settings, why_not)?)),
    }
}

#[cfg(target_os = "macos")]
fn find_backend(_: &Places, _: &Settings) -> Result<Box<dyn Backend>, String> {
    Ok(Box::new(seatbelt::Seatbelt::probe()?))
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn find_backend(_: &Places, _: &Settings) -> Result<Box<dyn Backend>, String> {
    Err(t!("safety.unsupported_system").to_owned())
}

/// Runs a back end's harmless trial. The error is what it printed.
#[cfg(unix)]
fn try_out(command: &mut Command) -> Result<(), String> {
    let output = crate::workspace::process::output_of(command).map_err(|error| error.to_string())?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).trim().to_owned()) }
}

impl Sandbox {
    /// Finds the back end that works here. Blocks for the probe.
    pub fn detect(settings: &Settings) -> Self {
        Self::showing(settings, &[])
    }

    /// Like [`Self::detect`]; commands can also read `readable`, as given to [`super::Policy::new`].
    pub fn showing(settings: &Settings, readable: &[PathBuf]) -> Self {
        let places = Arc::new(Places::new(settings, readable));
        let backend = if !settings.sandbox {
            Err(t!("safety.turned_off").to_owned())
        } else if is_too_wide(settings) || places.own.iter().any(|own| places.roots.contains(own)) {
            Err(t!("safety.too_wide").to_owned())
        } else {
            find_backend(&places, settings)
        };
        Self {
            bash: places.programs.path_of("bash"),
            watch: Arc::new(Watch::new(places.clone(), settings.project_dir())),
            places,
            backend,
            wanted: settings.sandbox,
            layout: OnceLock::new(),
        }
    }

    pub fn kind(&self) -> SandboxKind {
        match &self.backend {
            Ok(backend) => backend.kind(),
            Err(_) if self.wanted => SandboxKind::Unavailable,
            Err(_) => SandboxKind::Off,
        }
    }

    /// Why this kind is in force, for `doctor`.
    pub fn describe(&self) -> String {
        self.backend.as_ref().map_or_else(|why| t!("safety.without_sandbox", why = why), |backend| backend.describe())
    }

    /// A command that runs `script` with bash. The caller sets its folder, stdio and session, and removes keys.
    pub fn command(&self, script: &str, confinement: &Confinement) -> Result<(Command, Guard)> {
        ensure!(script.len() <= MAX_SCRIPT_BYTES, t!("safety.script_too_long", limit = MAX_SCRIPT_BYTES));
        let (mut command, guard) = match &self.backend {
            Ok(backend) if confinement.access != Access::Full => {
                self.confined(backend.as_ref(), confinement).context(t!("safety.cannot_confine"))?
            }
            _ if confinement.read_only => (self.unconfined(), Guard::default()),
            _ => (self.unconfined(), self.watch.trust()),
        };
        // The name keeps bash's messages short. With CDPATH, `cd` would go elsewhere than the verdict assumed.
        command.args(["-c", script, "bash"]).env_remove("CDPATH");
        if confinement.read_only {
            git::disarm(command.env_remove("BASH_ENV"));
        }
        Ok((command, guard))
    }

    fn unconfined(&self) -> Command {
        let mut command = Command::new(&self.bash);
        self.places.programs.put_system_first(&mut command);
        command
    }

    fn confined(&self, backend: &dyn Backend, confinement: &Confinement) -> Result<(Command, Guard)> {
        let layout = self.layout.get_or_init(|| Layout::new(self.places.clone()));
        let (guard, repositories) = if confinement.read_only {
            (Guard::default(), self.watch.outer_repositories())
        } else {
            self.watch.distrust(backend.kind() != SandboxKind::Landlock)?
        };
        let zones = layout.zones(confinement, &repositories);
        let hides_git_settings = layout.hides_git_settings(&zones);
        let mut command = backend.confine(&self.bash, zones, confinement.access == Access::Network, &self.places)?;
        if hides_git_settings {
            // Git gives up when it may not read them.
            command.env("GIT_CONFIG_GLOBAL", "/dev/null");
        }
        Ok((command, guard))
    }

    /// Advice for the model, when the sandbox is the likely cause of a failure with this output.
    pub fn explain_failure(&self, output: &str, access: Access) -> Option<String> {
        let kind = self.backend.as_ref().ok().filter(|_| access != Access::Full)?.kind();
        explain::failure(output, kind, access, &self.places)
    }
}
