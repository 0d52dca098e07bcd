//! Child processes that cannot take the terminal, see no model key and never outlive us.

use std::io;
use std::process::{Command, ExitStatus, Output, Stdio};
use std::sync::RwLock;

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

pub use self::platform::has_writers;
use crate::config::Settings;

/// A larger pipe than the default lets a command that prints a lot wait less for us.
pub const PIPE_BYTES: usize = 256 << 10;

static STARTING: RwLock<()> = RwLock::new(());

/// Dropping it kills the child and all that the child started.
pub struct Child {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    group: Box<dyn ChildWrapper>,
    session: u32,
    may_have_strays: bool,
}

impl Child {
    pub fn spawn(mut command: Command, settings: &Settings) -> io::Result<Self> {
        hide_keys(&mut command, settings);
        command.current_dir(settings.root());
        let mut command = CommandWrap::from(tokio::process::Command::from(command));
        platform::isolate(&mut command, settings);
        let mut group = starting(|| command.spawn()).inspect_err(|_| platform::tell_reaper("prune", 0))?;
        let session = group.id().ok_or(io::ErrorKind::NotFound)?;
        let (stdin, stdout, stderr) = (group.stdin().take(), group.stdout().take(), group.stderr().take());
        Ok(Self { stdin, stdout, stderr, group, session, may_have_strays: true })
    }

    /// Waits for the child itself, not for what it left running.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.group.inner_mut().wait().await
    }

    /// For a child that is known to have left nothing behind: it saves the search for strays.
    pub fn release(mut self) {
        self.may_have_strays = false;
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.group.start_kill();
        platform::tell_reaper(if self.may_have_strays { "sweep" } else { "forget" }, self.session);
    }
}

/// Every child that another thread than the screen's starts must start in here, for [`while_none_starts`].
pub fn starting<T>(spawn: impl FnOnce() -> T) -> T {
    let _shared = STARTING.read();
    spawn()
}

/// A child that is stopped half-way through its start holds one of our threads, and then we can neither stop nor go on.
pub fn while_none_starts(work: impl FnOnce()) {
    let _alone = STARTING.write();
    work();
}

/// Runs a short program of our own choice to its end.
pub fn output_of(command: &mut Command) -> io::Result<Output> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    starting(|| command.spawn())?.wait_with_output()
}

pub fn hide_keys(command: &mut Command, settings: &Settings) {
    for variable in settings.model.key_variables() {
        // One that is set on the command itself is the user's own choice, as for an MCP server.
        if !command.get_envs().any(|(name, _)| name == variable.as_str()) {
            command.env_remove(variable);
        }
    }
}

/// The exit code as a shell would report it.
pub fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(-1)
}

/// One pipe for both stdout and stderr, so that their lines stay in order.
pub fn merge_output(command: &mut Command) -> io::Result<io::PipeReader> {
    let (reader, writer) = io::pipe()?;
    // SAFETY: the descriptor is open. A refusal only leaves the pipe at its default size.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(&reader), libc::F_SETPIPE_SZ, PIPE_BYTES);
    }
    command.stdout(writer.try_clone()?).stderr(writer);
    Ok(reader)
}

#[cfg(unix)]
mod platform {
    use std::io::Write;
    use std::os::unix::process::CommandExt;
    use std::process::{Child, Command, Stdio};
    use std::sync::OnceLock;

    use process_wrap::tokio::{CommandWrap, ProcessSession};

    use crate::config::Settings;
    use crate::workspace::programs::Programs;

    pub fn isolate(command: &mut CommandWrap, settings: &Settings) {
        // Started first, so that no child exists without it.
        REAPER.get_or_init(|| start_reaper(settings));
        // The child announces itself, since we may be killed before we learn its id.
        // SAFETY: it only makes system calls.
        unsafe {
            command.command_mut().pre_exec(|| {
                let usual = libc::signal(libc::SIGPIPE, libc::SIG_IGN);
                tell_reaper("watch", std::process::id());
                libc::signal(libc::SIGPIPE, usual);
                Ok(())
            });
        }
        command.wrap(ProcessSession);
    }

    pub fn has_writers(pipe: &std::io::PipeReader) -> bool {
        let mut state = libc::pollfd { fd: std::os::fd::AsRawFd::as_raw_fd(pipe), events: libc::POLLIN, revents: 0 };
        // SAFETY: the pointer is to one live `pollfd`.
        unsafe { libc::poll(&mut state, 1, 0) };
        state.revents & libc::POLLHUP == 0
    }

    /// Only another process can clean up after `kill -9`.
    static REAPER: OnceLock<Option<Child>> = OnceLock::new();

    fn start_reaper(settings: &Settings) -> Option<Child> {
        let mut reaper = Command::new(Programs::new(settings).path_of("bash"));
        reaper.args(["--norc", "-c", include_str!("../../assets/reaper.sh"), "codelite-reaper"]);
        reaper.env_clear().current_dir("/");
        reaper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        super::starting(|| reaper.spawn()).inspect_err(|error| tracing::warn!(%error, "the reaper did not start")).ok()
    }

    pub fn tell_reaper(verb: &str, session: u32) {
        if let Some(mut pipe) = REAPER.get().and_then(|reaper| reaper.as_ref()?.stdin.as_ref()) {
            // A forked child must not allocate.
            let mut line = std::io::Cursor::new([0; 32]);
            let _ = writeln!(line, "{verb} {session}");
            let _ = pipe.write_all(&line.get_ref()[..line.position() as usize]);
        }
    }
}

#[cfg(windows)]
mod platform {
    use process_wrap::tokio::{CommandWrap, JobObject, KillOnDrop};

    pub fn isolate(command: &mut CommandWrap, _: &crate::config::Settings) {
        command.wrap(KillOnDrop).wrap(JobObject);
    }

    pub fn has_writers(_pipe: &std::io::PipeReader) -> bool {
        true
    }

    /// The job object closes with us, which ends its processes.
    pub fn tell_reaper(_verb: &str, _session: u32) {}
}
