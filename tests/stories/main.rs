#[cfg(unix)]
mod classify;
#[cfg(unix)]
mod permissions;
mod screen_approval;
mod screen_random;
mod screen_reading;
mod screen_writing;
mod support;
