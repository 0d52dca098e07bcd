//! Job control, and noticing that the terminal has closed.

pub use system::{interrupt, suspend, watch_for_hang_up};

#[cfg(unix)]
mod system {
    /// SIGHUP goes only to the session's leader, and one such as `su` keeps it. Reading a closed terminal would spin.
    pub fn watch_for_hang_up() -> std::io::Result<()> {
        std::thread::Builder::new().name("hang-up".to_owned()).spawn(wait_for_hang_up).map(drop)
    }

    fn wait_for_hang_up() {
        let mut terminal = libc::pollfd { fd: libc::STDIN_FILENO, events: 0, revents: 0 };
        // SAFETY: the pointer is to one live `pollfd`.
        while unsafe { libc::poll(&mut terminal, 1, -1) } < 0
            && std::io::Error::last_os_error().kind() == std::io::ErrorKind::Interrupted
        {}
        if terminal.revents & libc::POLLHUP != 0 {
            interrupt();
        }
    }

    /// Stops the whole job, as Ctrl+Z does in a shell, and returns when it is continued.
    pub fn suspend() {
        // SAFETY: sending a signal touches no memory.
        unsafe { libc::kill(0, libc::SIGTSTP) };
    }

    pub fn interrupt() {
        // SAFETY: sending a signal touches no memory.
        unsafe { libc::raise(libc::SIGTERM) };
    }
}

#[cfg(windows)]
mod system {
    pub fn watch_for_hang_up() -> std::io::Result<()> {
        Ok(())
    }

    pub fn suspend() {}

    pub fn interrupt() {}
}
