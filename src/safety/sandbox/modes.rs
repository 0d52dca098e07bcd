//! Landlock has no rule for `chmod`, so the kernel asks us about each one. That stops accidents; a program that
//! swaps the path while it waits for the answer gets past.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use libc::{c_long, seccomp_notif, seccomp_notif_resp, sock_filter};
use rustix::fs::{Mode, OFlags};

use super::layout::{Right, Zones};

/// The same on every architecture, though `libc` names it for only some.
const FCHMODAT2: c_long = 452;
const CALLS: &[c_long] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    FCHMODAT2,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
];

/// Must come after the step that forbids new privileges.
pub fn keep_within(command: &mut Command, zones: Zones) -> io::Result<()> {
    let (ours, theirs) = UnixStream::pair()?;
    let filter = filter();
    // SAFETY: it only makes system calls, on memory that outlives them.
    unsafe {
        command.pre_exec(move || {
            let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
            let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
            // A process can have one listener, and some containers have taken it.
            let listener = libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program);
            if listener >= 0 {
                pass_descriptor(&theirs, Some(listener as RawFd))?;
            }
            Ok(())
        });
    }
    let serve = move || {
        let received = pass_descriptor(&ours, None)?;
        // SAFETY: the kernel has just opened it for us.
        answer_calls(&unsafe { OwnedFd::from_raw_fd(received) }, &zones)
    };
    std::thread::Builder::new().spawn(serve).map(drop)
}

fn filter() -> Vec<sock_filter> {
    let step = |code: u32, skip: usize, k: u32| sock_filter { code: code as u16, jt: skip as u8, jf: 0, k };
    let load_number = step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0);
    let compare =
        |(index, call): (usize, &c_long)| step(libc::BPF_JMP | libc::BPF_JEQ, CALLS.len() - index, *call as u32);
    let ends = [libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_USER_NOTIF].map(|action| step(libc::BPF_RET, 0, action));
    [load_number].into_iter().chain(CALLS.iter().enumerate().map(compare)).chain(ends).collect()
}

/// Sends `outgoing`, or without one waits for a descriptor. It allocates nothing, so a forked child can call it.
fn pass_descriptor(socket: &UnixStream, outgoing: Option<RawFd>) -> io::Result<RawFd> {
    let (mut byte, mut control) = (0u8, [0u64; 4]);
    let mut data = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
    // SAFETY: `control` is aligned and large enough for a header and one descriptor, and all buffers outlive the calls.
    unsafe {
        let mut message: libc::msghdr = std::mem::zeroed();
        (message.msg_iov, message.msg_iovlen) = (&raw mut data, 1);
        (message.msg_control, message.msg_controllen) = (control.as_mut_ptr().cast(), libc::CMSG_SPACE(4) as _);
        let header = libc::CMSG_FIRSTHDR(&message);
        ((*header).cmsg_level, (*header).cmsg_type) = (libc::SOL_SOCKET, libc::SCM_RIGHTS);
        (*header).cmsg_len = libc::CMSG_LEN(4) as _;
        let slot = libc::CMSG_DATA(header).cast::<RawFd>();
        slot.write(outgoing.unwrap_or(-1));
        let passed = match outgoing {
            Some(_) => libc::sendmsg(socket.as_raw_fd(), &message, libc::MSG_NOSIGNAL),
            None => libc::recvmsg(socket.as_raw_fd(), &mut message, libc::MSG_CMSG_CLOEXEC),
        };
        if passed == 1 && slot.read() >= 0 { Ok(slot.read()) } else { Err(io::ErrorKind::BrokenPipe.into()) }
    }
}

/// Until the command's last process has ended.
fn answer_calls(listener: &OwnedFd, zones: &Zones) -> io::Result<()> {
    let fd = listener.as_raw_fd();
    loop {
        let mut state = libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
        // SAFETY: each call gets the structure that it is defined to take.
        unsafe {
            let mut call: seccomp_notif = std::mem::zeroed();
            if libc::poll(&mut state, 1, -1) > 0 && state.revents & libc::POLLIN == 0 {
                return Ok(());
            }
            if state.revents == 0 || libc::ioctl(fd, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) != 0 {
                continue;
            }
            let refused = target(&call).is_some_and(|target| is_protected(&target, zones));
            let (error, flags) = if refused { (-libc::EPERM, 0) } else { (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE) };
            let mut answer = seccomp_notif_resp { id: call.id, val: 0, error, flags: flags as u32 };
            libc::ioctl(fd, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer);
        }
    }
}

/// The file that the call is about. Where there is none, the kernel has the right error.
fn target(call: &seccomp_notif) -> Option<File> {
    let (process, [first, second, _, flags, ..]) = (PathBuf::from(format!("/proc/{}", call.pid)), call.data.args);
    let text_at = |address| {
        let mut bytes = [0; libc::PATH_MAX as usize];
        File::open(process.join("mem")).ok()?.read_at(&mut bytes, address).ok()?;
        Some(PathBuf::from(OsStr::from_bytes(CStr::from_bytes_until_nul(&bytes).ok()?.to_bytes())))
    };
    let (number, descriptor) = (c_long::from(call.data.nr), first as RawFd);
    let (folder, name) = match number {
        libc::SYS_fchmod => (descriptor, PathBuf::new()),
        libc::SYS_fchmodat | FCHMODAT2 => (descriptor, text_at(second)?),
        _ => (libc::AT_FDCWD, text_at(first)?),
    };
    let folder = process.join(if folder == libc::AT_FDCWD { "cwd".to_owned() } else { format!("fd/{folder}") });
    let stays_on_link = number == FCHMODAT2 && flags as i32 & libc::AT_SYMLINK_NOFOLLOW != 0;
    let (path, follow) = match name.strip_prefix("/proc/self") {
        Ok(own) => (process.join(own), true),
        Err(_) if name.as_os_str().is_empty() => (folder, true),
        Err(_) => (folder.join(name), !stays_on_link),
    };
    let link = if follow { OFlags::empty() } else { OFlags::NOFOLLOW };
    rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC | link, Mode::empty()).ok().map(File::from)
}

fn is_protected(file: &File, zones: &Zones) -> bool {
    let path = Path::new("/proc/self/fd").join(file.as_raw_fd().to_string()).read_link();
    let (Ok(path), Ok(metadata)) = (path, file.metadata()) else { return false };
    let has_name = path.is_absolute() && metadata.nlink() > 0;
    has_name && (zones.right_at(&path) != Right::Write || metadata.file_type().is_char_device())
}
