#[cfg(unix)]
mod classify;
mod support;
