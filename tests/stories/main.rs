#[cfg(unix)]
mod classify;
#[cfg(unix)]
mod permissions;
mod support;
