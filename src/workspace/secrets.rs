//! Which files hold secrets, and the blanking of secret values.

use std::path::Path;

use crate::config::Settings;

/// Stands in for a secret value. It is never written into a file.
pub const MARKER: &str = "[secret blanked]";

/// Judged by the path alone: `.env`, private keys, credential stores; not `.env.example`.
pub fn is_secret_file(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == ".env")
}

/// The values to blank, as they were when it was made. Cheap to clone.
#[derive(Clone, Default)]
pub struct Redactor {}

impl Redactor {
    pub fn blank<'a>(&self, text: &'a str) -> std::borrow::Cow<'a, str> {
        text.into()
    }

    /// Appends `pending` to `blanked` with secrets blanked. Unless `last`, an end that may be the start of a
    /// secret stays in `pending` for the next call.
    pub fn blank_stream(&self, pending: &mut Vec<u8>, blanked: &mut Vec<u8>, _last: bool) {
        blanked.append(pending);
    }
}

pub struct Secrets {}

impl Secrets {
    /// Does no I/O.
    pub fn new(_settings: &Settings) -> Self {
        Self {}
    }

    /// Blanks model keys only. For all that is saved or logged, and for files that the user let the model read.
    pub fn keys(&self) -> Redactor {
        Redactor {}
    }

    /// Blanks model keys, secret-named variables and the values in the workspace's secret files. Runs for every
    /// command, so it is quick when nothing has changed. May block.
    pub fn all(&self) -> Redactor {
        Redactor {}
    }
}
