//! Signals and job control.

pub use system::{Signals, interrupt, suspend};

#[cfg(unix)]
mod system {
    use tokio::signal::unix::{Signal, SignalKind, signal};

    pub struct Signals {
        interrupt: Signal,
        terminate: Signal,
        hang_up: Signal,
        quit: Signal,
    }

    impl Signals {
        pub fn new() -> std::io::Result<Self> {
            let signals = Self {
                interrupt: signal(SignalKind::interrupt())?,
                terminate: signal(SignalKind::terminate())?,
                hang_up: signal(SignalKind::hangup())?,
                quit: signal(SignalKind::quit())?,
            };
            std::thread::Builder::new().name("hang-up".to_owned()).spawn(watch_for_hang_up)?;
            Ok(signals)
        }

        /// While an editor has the terminal, the signals that keys send are meant for it.
        pub async fn stop(&mut self, editing: bool) {
            loop {
                tokio::select! {
                    _ = self.terminate.recv() => return,
                    _ = self.hang_up.recv() => return,
                    _ = self.interrupt.recv() => {}
                    _ = self.quit.recv() => {}
                }
                if !editing {
                    return;
                }
            }
        }
    }

    /// SIGHUP goes only to the session's leader, and one such as `su` keeps it. Reading a closed terminal would spin.
    fn watch_for_hang_up() {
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
    use tokio::signal::windows::{CtrlClose, ctrl_close};

    pub struct Signals(CtrlClose);

    impl Signals {
        pub fn new() -> std::io::Result<Self> {
            ctrl_close().map(Self)
        }

        pub async fn stop(&mut self, _editing: bool) {
            self.0.recv().await;
        }
    }

    pub fn suspend() {}

    pub fn interrupt() {}
}
