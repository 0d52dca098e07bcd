//! Diagnostics go to a file, since the terminal belongs to the screen.

use std::io::{self, Write};
use std::path::PathBuf;

use crate::config::Settings;
use crate::store;
use crate::workspace::secrets::Secrets;

const MAX_BYTES: u64 = 5 << 20;

pub fn path(settings: &Settings) -> PathBuf {
    settings.dirs.data.join("codelite.log")
}

pub fn start(settings: &Settings) {
    let level = std::env::var("CODELITE_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(tracing::Level::INFO);
    let log = std::sync::Arc::new(Log { path: path(settings), secrets: Secrets::new(settings) });
    tracing_subscriber::fmt().with_max_level(level).with_writer(log).log_internal_errors(false).init();
}

/// Opened for each line: lines are rare, and start-up then touches no file.
struct Log {
    path: PathBuf,
    secrets: Secrets,
}

impl Write for &Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        store::create_private_dir(self.path.parent().ok_or(io::ErrorKind::InvalidInput)?)?;
        if self.path.metadata().is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
            std::fs::rename(&self.path, self.path.with_extension("log.old"))?;
        }
        let mut file = store::private_options().append(true).create(true).open(&self.path)?;
        file.write_all(self.secrets.keys().blank(&String::from_utf8_lossy(line)).as_bytes())?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
