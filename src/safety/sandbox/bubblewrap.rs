//! The stronger Linux back end: a private view of the files, processes and network.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::layout::{Right, Zones};
use super::{Backend, landlock, try_out};
use crate::protocol::SandboxKind;
use crate::safety::places::Places;
use crate::t;

pub struct Bubblewrap {
    program: PathBuf,
}

impl Bubblewrap {
    pub fn probe(places: &Places) -> Result<Self, String> {
        let found = Self { program: places.programs.find("bwrap").ok_or(t!("safety.no_bubblewrap"))? };
        // Killed half-way through its set-up, bwrap leaves a child that waits for ever, so the trial is left to finish.
        try_out(found.command(false).process_group(0).args(["/bin/sh", "-c", ":"]))
            .map_err(|error| t!("safety.bubblewrap_fails", error = error))?;
        Ok(found)
    }

    fn command(&self, network: bool) -> Command {
        let mut command = Command::new(&self.program);
        command.args(["--unshare-pid", "--unshare-ipc"]);
        command.args((!network).then_some("--unshare-net"));
        // SAFETY: `geteuid` has no preconditions.
        if unsafe { libc::geteuid() } == 0 {
            // Root would keep the right to undo our mounts. It still needs to work on files that others own.
            command.args(["--cap-drop", "ALL", "--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER"]);
        }
        command.args(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]);
        command
    }
}

impl Backend for Bubblewrap {
    fn kind(&self) -> SandboxKind {
        SandboxKind::Bubblewrap
    }

    fn describe(&self) -> String {
        t!("safety.bubblewrap", path = self.program.display())
    }

    fn confine(&self, program: &Path, mut zones: Zones, network: bool, places: &Places) -> Result<Command> {
        hide_sockets(&mut zones, places);
        let mut command = self.command(network);
        command.arg("--die-with-parent");
        let mut sealed = Vec::new();
        for (path, right) in &zones.0 {
            let around = path.parent().map_or(Right::Read, |parent| zones.right_at(parent));
            match (right, around) {
                // `--dev` brings a private one.
                (Right::Write, _) if path == Path::new("/dev/shm") => {}
                (Right::Read | Right::Connect, Right::Read) | (Right::Hidden, Right::Hidden | Right::Scratch) => {}
                (Right::Read | Right::Connect, _) => _ = command.arg("--ro-bind-try").args([path, path]),
                (Right::Write, _) => _ = command.arg("--bind-try").args([path, path]),
                (Right::Hidden, _) if !path.is_dir() => {
                    command.args(["--dev-bind", "/dev/null"]).arg(path);
                }
                (Right::Hidden | Right::Scratch, _) => {
                    command.arg("--tmpfs").arg(path);
                    // A write that seemed to work and then vanished would mislead.
                    let lasting = places.home.as_ref() == Some(path) || places.own.contains(path);
                    sealed.extend(lasting.then_some(path));
                }
            }
        }
        sealed.into_iter().for_each(|folder| _ = command.arg("--remount-ro").arg(folder));
        if network {
            landlock::block_abstract_sockets(&mut command)?;
        }
        command.arg("--").arg(program);
        Ok(command)
    }
}

/// A read-only mount does not stop a connection to a socket, so each one that is in use is covered.
fn hide_sockets(zones: &mut Zones, places: &Places) {
    let table = std::fs::read("/proc/net/unix").unwrap_or_default();
    let names =
        table.split(|byte| *byte == b'\n').filter_map(|row| Some(&row[memchr::memmem::find(row, b" /")? + 1..]));
    // The table keeps a socket's first name. Ssh opens a shared connection with a random ending, then takes that off.
    let names = names.map(|name| Path::new(OsStr::from_bytes(name)));
    let mut names: Vec<_> = names.flat_map(|name| [name.to_owned(), name.with_extension("")]).collect();
    names.sort_unstable();
    names.dedup();
    for name in &names {
        let Some(socket) = (!zones.hides(name)).then(|| name.canonicalize().ok()).flatten() else { continue };
        let is_socket = socket.metadata().is_ok_and(|metadata| metadata.file_type().is_socket());
        if !is_socket || zones.hides(&socket) || zones.right_at(&socket) == Right::Connect {
            continue;
        }
        // Services make a folder for their sockets in /tmp. Covering that also covers the ones that come and go.
        let own_folder = socket.parent().filter(|folder| {
            let nearest = folder.ancestors().find(|folder| zones.0.contains_key(*folder));
            nearest.is_some_and(|zone| {
                zone != *folder && places.temporary.folders.iter().any(|temporary| temporary == zone)
            })
        });
        zones.0.insert(own_folder.unwrap_or(&socket).to_owned(), Right::Hidden);
    }
}
