//! The weaker Linux back end, for where namespaces are forbidden: Landlock for files, seccomp for the network.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    Scope, path_beneath_rules,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::layout::{Right, Zones};
use super::{Backend, modes, try_out};
use crate::config::Settings;
use crate::protocol::SandboxKind;
use crate::safety::places::{KNOWN, Places};
use crate::workspace::paths::real;
use crate::{store, t};

/// The first that can forbid truncating a file.
const OLDEST: ABI = ABI::V3;
/// The first that can forbid connecting to a Unix socket.
const WITH_SOCKETS: ABI = ABI::V9;

pub struct Landlock {
    why_not_bubblewrap: String,
    guards_sockets: bool,
    /// Stands in for a temporary folder that holds something hidden.
    scratch: PathBuf,
}

fn supports(abi: ABI) -> bool {
    let required = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    required.handle_access(AccessFs::from_all(abi)).and_then(Ruleset::create).is_ok()
}

impl Landlock {
    pub fn probe(places: &Places, settings: &Settings, why_not_bubblewrap: String) -> Result<Self, String> {
        let unavailable = |why: &str| format!("{why_not_bubblewrap}; {why}");
        if !supports(OLDEST) {
            return Err(unavailable(t!("safety.no_landlock")));
        }
        if places.own.iter().any(|own| places.in_workspace(own)) {
            return Err(unavailable(t!("safety.store_in_workspace")));
        }
        let found = Self {
            why_not_bubblewrap: why_not_bubblewrap.clone(),
            guards_sockets: supports(WITH_SOCKETS),
            scratch: settings.project_dir().join("tmp"),
        };
        let trial = found.restricted(Path::new("/bin/sh"), &Zones::default(), false);
        let mut trial = trial.map_err(|error| unavailable(&error.to_string()))?;
        try_out(trial.args(["-c", ":"])).map_err(|error| unavailable(&error))?;
        Ok(found)
    }

    fn restricted(&self, program: &Path, zones: &Zones, network: bool) -> Result<Command> {
        let ruleset = Ruleset::default().handle_access(AccessFs::from_all(WITH_SOCKETS))?;
        let mut ruleset = ruleset.scope(Scope::AbstractUnixSocket | Scope::Signal)?.create()?;
        let starts = [(Path::new("/"), Right::Read)].into_iter();
        for (path, right) in starts.chain(zones.0.iter().map(|(path, right)| (path.as_path(), *right))) {
            ruleset = grant(ruleset, path, right, zones)?;
        }
        let filter = self.system_call_filter(network)?;
        let mut command = Command::new(program);
        enforce(&mut command, ruleset);
        // SAFETY: both steps only make system calls.
        unsafe {
            command.pre_exec(move || {
                drop_capabilities()?;
                seccompiler::apply_filter(&filter).map_err(|_| io::Error::last_os_error())
            });
        }
        Ok(command)
    }

    fn system_call_filter(&self, network: bool) -> Result<BpfProgram> {
        let argument =
            |index, test, value: i32| SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64);
        let mut families = vec![libc::AF_NETLINK];
        families.extend(self.guards_sockets.then_some(libc::AF_UNIX));
        families.extend([libc::AF_INET, libc::AF_INET6].into_iter().filter(|_| network));
        let others = families.into_iter().map(|family| argument(0, SeccompCmpOp::Ne, family));
        let mut forbidden = BTreeMap::from([
            (libc::SYS_socket, vec![SeccompRule::new(others.collect::<Result<_, _>>()?)?]),
            // It can open sockets without the call above.
            (libc::SYS_io_uring_setup, Vec::new()),
            (libc::SYS_keyctl, Vec::new()),
        ]);
        if !self.guards_sockets {
            // One end of a datagram pair can still send to any address.
            let datagram = |kind| SeccompRule::new(vec![argument(1, SeccompCmpOp::MaskedEq(0xf), kind)?]);
            forbidden.insert(libc::SYS_socketpair, vec![datagram(libc::SOCK_DGRAM)?, datagram(libc::SOCK_RAW)?]);
        }
        #[cfg(target_arch = "x86_64")]
        {
            const X32: i64 = 0x4000_0000;
            forbidden.extend(forbidden.clone().into_iter().map(|(call, rules)| (call | X32, rules)));
        }
        let refusal = SeccompAction::Errno(libc::ENETUNREACH as u32);
        Ok(SeccompFilter::new(forbidden, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?
            .try_into()?)
    }
}

impl Backend for Landlock {
    fn kind(&self) -> SandboxKind {
        SandboxKind::Landlock
    }

    fn describe(&self) -> String {
        t!("safety.landlock", why = self.why_not_bubblewrap)
    }

    fn confine(&self, program: &Path, mut zones: Zones, network: bool, places: &Places) -> Result<Command> {
        zones.0.insert("/dev".into(), Right::Hidden);
        let devices = places.expand(&KNOWN.devices).filter(|device| !device.is_symlink());
        zones.0.extend(devices.map(|device| (device, Right::Write)));
        let needs_scratch = has_hole(&real(&std::env::temp_dir()), &zones);
        if needs_scratch {
            store::create_private_dir(&self.scratch)?;
            zones.0.insert(self.scratch.clone(), Right::Write);
        }
        let mut command = self.restricted(program, &zones, network)?;
        modes::keep_within(&mut command, zones)?;
        command.envs(needs_scratch.then_some(("TMPDIR", &self.scratch)));
        Ok(command)
    }
}

fn has_hole(folder: &Path, zones: &Zones) -> bool {
    let mut inside = zones.0.range(folder.to_owned()..).take_while(|(path, _)| path.starts_with(folder));
    inside.any(|(_, right)| matches!(right, Right::Hidden | Right::Scratch))
}

/// Landlock can only allow whole trees. A folder with something hidden in it is allowed entry by entry, for reading.
fn grant(mut ruleset: RulesetCreated, path: &Path, right: Right, zones: &Zones) -> Result<RulesetCreated> {
    let rights: BitFlags<AccessFs> = match right {
        Right::Hidden | Right::Scratch => return Ok(ruleset),
        Right::Read => AccessFs::from_read(OLDEST),
        Right::Connect => AccessFs::from_read(OLDEST) | AccessFs::ResolveUnix,
        Right::Write => AccessFs::from_all(OLDEST) & !(AccessFs::MakeChar | AccessFs::MakeBlock),
    };
    // A rule on a link would allow its target, which has a zone of its own.
    if path.is_symlink() {
        return Ok(ruleset);
    }
    if !has_hole(path, zones) {
        return Ok(ruleset.add_rules(path_beneath_rules([path], rights))?);
    }
    for entry in path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        if !zones.0.contains_key(&entry) {
            ruleset = grant(ruleset, &entry, Right::Read, zones)?;
        }
    }
    Ok(ruleset)
}

fn enforce(command: &mut Command, ruleset: RulesetCreated) {
    let mut ruleset = Some(ruleset);
    // SAFETY: `restrict_self` only makes system calls.
    unsafe {
        command.pre_exec(move || {
            let ruleset = ruleset.take().ok_or(io::ErrorKind::InvalidInput)?;
            ruleset.restrict_self().map(drop).map_err(|_| io::Error::last_os_error())
        });
    }
}

/// Sockets without a path, such as the X server's, come with the machine's network. Older kernels cannot block them.
pub fn block_abstract_sockets(command: &mut Command) -> Result<()> {
    if supports(ABI::V6) {
        enforce(command, Ruleset::default().scope(Scope::AbstractUnixSocket)?.create()?);
    }
    Ok(())
}

/// Root keeps only its right to work on files that others own.
fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    const DAC_OVERRIDE_AND_FOWNER: u32 = 1 << 1 | 1 << 3;
    let (mut header, mut sets) = ([VERSION_3, 0], [0u32; 6]);
    // SAFETY: version 3 takes a header of two words, and three sets for each half of the capabilities.
    let failed = unsafe {
        libc::syscall(libc::SYS_capget, header.as_mut_ptr(), sets.as_mut_ptr()) != 0 || {
            let kept = sets[1] & DAC_OVERRIDE_AND_FOWNER;
            libc::syscall(libc::SYS_capset, header.as_mut_ptr(), [kept, kept, 0, 0, 0, 0].as_ptr()) != 0
        }
    };
    if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}
