//! The signals that ask the program to end.

pub use system::Signals;

#[cfg(unix)]
mod system {
    use tokio::signal::unix::{Signal, SignalKind, signal};

    pub struct Signals {
        interrupt: Signal,
        terminate: Signal,
        /// Absent under `nohup`.
        hang_up: Option<Signal>,
        quit: Signal,
    }

    fn is_ignored(signal: libc::c_int) -> bool {
        // SAFETY: with no new action it only fills in `current`, for which all zeros is a valid value.
        unsafe {
            let mut current: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
        }
    }

    impl Signals {
        pub fn new() -> std::io::Result<Self> {
            Ok(Self {
                interrupt: signal(SignalKind::interrupt())?,
                terminate: signal(SignalKind::terminate())?,
                hang_up: (!is_ignored(libc::SIGHUP)).then(|| signal(SignalKind::hangup())).transpose()?,
                quit: signal(SignalKind::quit())?,
            })
        }

        /// While an editor has the terminal, the signals that keys send are meant for it.
        pub async fn stop(&mut self, editing: bool) {
            loop {
                tokio::select! {
                    _ = self.terminate.recv() => return,
                    Some(()) = async { self.hang_up.as_mut()?.recv().await } => return,
                    _ = self.interrupt.recv() => {}
                    _ = self.quit.recv() => {}
                }
                if !editing {
                    return;
                }
            }
        }
    }
}

#[cfg(windows)]
mod system {
    use tokio::signal::windows::{CtrlC, CtrlClose, ctrl_c, ctrl_close};

    pub struct Signals(CtrlClose, CtrlC);

    impl Signals {
        pub fn new() -> std::io::Result<Self> {
            Ok(Self(ctrl_close()?, ctrl_c()?))
        }

        pub async fn stop(&mut self, editing: bool) {
            loop {
                tokio::select! {
                    _ = self.0.recv() => return,
                    _ = self.1.recv() => if !editing { return },
                }
            }
        }
    }
}
