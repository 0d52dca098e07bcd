//! The real binary in a pseudo-terminal, read as a person would see it.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use super::project::{PATIENCE, wait_until};

pub const ENTER: &str = "\r";
pub const ESC: &str = "\x1b";
pub const TAB: &str = "\t";
pub const SHIFT_TAB: &str = "\x1b[Z";
pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";
pub const PAGE_UP: &str = "\x1b[5~";
pub const PAGE_DOWN: &str = "\x1b[6~";
pub const CTRL_C: &str = "\x03";
/// Longer than the stillness that the modal demands.
const STILLNESS: Duration = Duration::from_millis(650);

struct Received {
    parser: vt100::Parser,
    bytes: Vec<u8>,
}

pub struct Terminal {
    received: Arc<(Mutex<Received>, Condvar)>,
    keyboard: Box<dyn Write + Send>,
    master: Box<dyn MasterPty + Send>,
    child: Box<dyn Child + Send + Sync>,
}

impl Terminal {
    /// Returns once the first frame is there.
    pub fn start(command: &Command, columns: u16, rows: u16) -> Self {
        let pair =
            portable_pty::native_pty_system().openpty(PtySize { rows, cols: columns, ..PtySize::default() }).unwrap();
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().unwrap());
        builder.env_clear();
        command
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?)))
            .for_each(|(name, value)| builder.env(name, value));
        let child = pair.slave.spawn_command(builder).unwrap();
        let received = Received { parser: vt100::Parser::new(cells(rows), cells(columns), 0), bytes: Vec::new() };
        let received = Arc::new((Mutex::new(received), Condvar::new()));
        let (mut reader, shared) = (pair.master.try_clone_reader().unwrap(), received.clone());
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                let mut received = shared.0.lock().unwrap();
                received.parser.process(&buffer[..count]);
                received.bytes.extend_from_slice(&buffer[..count]);
                shared.1.notify_all();
            }
        });
        let terminal = Self { received, keyboard: pair.master.take_writer().unwrap(), master: pair.master, child };
        terminal.wait_for_screen("the first frame", |screen| !screen.contents().trim().is_empty());
        terminal
    }

    pub fn screen(&self) -> vt100::Screen {
        self.received.0.lock().unwrap().parser.screen().clone()
    }

    pub fn text(&self) -> String {
        rows(&self.screen())
    }

    /// All that the program has written, escape codes included.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.received.0.lock().unwrap().bytes).into_owned()
    }

    #[track_caller]
    pub fn wait_for_screen(&self, what: &str, ready: impl Fn(&vt100::Screen) -> bool) {
        let (received, changed) = &*self.received;
        let (received, waited) = changed
            .wait_timeout_while(received.lock().unwrap(), PATIENCE, |received| !ready(received.parser.screen()))
            .unwrap();
        let shown = rows(received.parser.screen());
        drop(received);
        assert!(!waited.timed_out(), "timed out waiting for {what}:\n{shown}");
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        self.wait_for_screen(&format!("{text:?}"), |screen| rows(screen).contains(text));
        self
    }

    #[track_caller]
    pub fn wait_until_gone(&mut self, text: &str) -> &mut Self {
        self.wait_for_screen(&format!("{text:?} to go"), |screen| !rows(screen).contains(text));
        self
    }

    /// How much has been written, to tell later whether more has come.
    pub fn written(&self) -> usize {
        self.received.0.lock().unwrap().bytes.len()
    }

    pub fn wait_for_more_than(&self, written: usize) {
        let (received, changed) = &*self.received;
        let waited = changed
            .wait_timeout_while(received.lock().unwrap(), PATIENCE, |received| received.bytes.len() == written)
            .unwrap()
            .1;
        assert!(!waited.timed_out(), "nothing was drawn");
    }

    pub fn send(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.send(&format!("\x1b[200~{text}\x1b[201~"))
    }

    /// A key pressed by itself, with the short gaps that tell a person's key from part of a paste.
    pub fn press(&mut self, key: &str) -> &mut Self {
        std::thread::sleep(Duration::from_millis(60));
        self.send(key);
        std::thread::sleep(Duration::from_millis(60));
        self
    }

    /// Enters a message or a `/command` and sends it.
    #[track_caller]
    pub fn submit(&mut self, line: &str) -> &mut Self {
        let before = self.text();
        self.paste(line);
        self.wait_for_screen("the draft", |screen| rows(screen) != before);
        self.press(ENTER)
    }

    /// A deliberate key for the modal, which must already be on the screen.
    pub fn answer(&mut self, key: &str) -> &mut Self {
        std::thread::sleep(STILLNESS);
        self.send(key)
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.received.0.lock().unwrap().parser.screen_mut().set_size(cells(rows), cells(columns));
        self.master.resize(PtySize { rows, cols: columns, ..PtySize::default() }).unwrap();
        self
    }

    pub fn id(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    #[cfg(unix)]
    pub fn signal(&mut self, signal: i32) -> &mut Self {
        assert_eq!(unsafe { libc::kill(self.id() as i32, signal) }, 0);
        self
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> u32 {
        wait_until("the program exits", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().exit_code()
    }

    #[track_caller]
    pub fn quit(&mut self) {
        self.submit("/quit");
        assert_eq!(self.exit_code(), 0, "{}", self.text());
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn rows(screen: &vt100::Screen) -> String {
    screen.rows(0, screen.size().1.get()).collect::<Vec<_>>().join("\n")
}

fn cells(count: u16) -> std::num::NonZeroU16 {
    count.try_into().unwrap()
}
