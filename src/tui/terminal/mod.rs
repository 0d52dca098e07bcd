//! The terminal itself: its modes, what it sends and what it is sent.

mod depth;
mod display;
mod input;
mod platform;

use std::io::{self, IsTerminal, Write};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::clipboard::CopyToClipboard;
use crossterm::{execute, terminal};
pub use depth::Depth;
pub use display::Display;
pub use input::{Input, Keyboard};
pub use platform::suspend;

use super::layout::Highlighter;
use crate::t;
use crate::text::printable;
use crate::workspace::process::starting;

/// The alternate screen, no wrapping at the edge, bracketed paste, focus reports, mouse buttons and drags (but not
/// mere movement, which would wake us), and the kitty codes that tell Shift+Enter from Enter.
const ENTER: &str = "\x1b[?1049h\x1b[?7l\x1b[?2004h\x1b[?1004h\x1b[?1000h\x1b[?1002h\x1b[?1006h\x1b[>1u";
const LEAVE: &str = "\x1b[<u\x1b[?1006l\x1b[?1002l\x1b[?1000l\x1b[?1004l\x1b[?2004l\x1b[?7h\x1b[m\x1b[?1049l\x1b[?25h";
const ASK_BACKGROUND: &str = "\x1b]11;?\x1b\\";

static TAKEN: AtomicBool = AtomicBool::new(false);

/// Gives the terminal back when dropped.
pub struct Guard;

impl Guard {
    pub fn new() -> anyhow::Result<Self> {
        anyhow::ensure!(io::stdout().is_terminal(), t!("screen.not_a_terminal"));
        let (report, screen_thread) = (std::panic::take_hook(), std::thread::current().id());
        std::panic::set_hook(Box::new(move |panic| {
            // A grammar that fails is no reason to end the user's work.
            if std::thread::current().name() == Some(Highlighter::THREAD) {
                return tracing::error!(%panic, "highlighting has stopped");
            }
            restore();
            report(panic);
            // Otherwise the loop would wait for a key before it noticed.
            if std::thread::current().id() != screen_thread {
                platform::interrupt();
            }
        }));
        platform::watch_for_hang_up()?;
        take()?;
        Ok(Self)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        restore();
    }
}

pub fn take() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    TAKEN.store(true, Ordering::SeqCst);
    send(ENTER)
}

/// False once a panic on any thread has given the terminal back.
pub fn is_taken() -> bool {
    TAKEN.load(Ordering::SeqCst)
}

pub fn restore() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        // If these fail the terminal is gone, and there is nothing left to restore.
        let _ = send(LEAVE);
        let _ = terminal::disable_raw_mode();
    }
}

fn send(codes: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(codes.as_bytes())?;
    stdout.flush()
}

/// The answer, if any, arrives as [`Input::Background`].
pub fn ask_background() -> io::Result<()> {
    send(ASK_BACKGROUND)
}

pub fn notify(message: &str) -> io::Result<()> {
    send(&format!("\x07\x1b]9;codelite-tui: {}\x1b\\", printable(message)))
}

pub fn copy(text: String, mut tmux: std::process::Command) -> io::Result<()> {
    execute!(io::stdout(), CopyToClipboard::to_clipboard_from(&text))?;
    // By default tmux ignores OSC 52 from programs, but sends it for its own buffers.
    if std::env::var_os("TMUX").is_some() {
        std::thread::spawn(move || {
            tmux.args(["load-buffer", "-w", "-"]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            let mut child = starting(|| tmux.spawn())?;
            let written = child.stdin.take().map(|mut stdin| stdin.write_all(text.as_bytes()));
            child.wait().and(written.transpose())
        });
    }
    Ok(())
}
