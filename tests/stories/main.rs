#[cfg(unix)]
mod assistant;
mod checkpoints;
#[cfg(unix)]
mod classify;
#[cfg(unix)]
mod command_line;
#[cfg(unix)]
mod consequences;
mod conventions;
#[cfg(unix)]
mod conversations;
#[cfg(unix)]
mod faults;
mod hooks;
#[cfg(unix)]
mod large_tasks;
mod mcp;
mod mcp_servers;
#[cfg(unix)]
mod mishaps;
#[cfg(unix)]
mod permissions;
mod providers;
mod real_servers;
#[cfg(target_os = "linux")]
mod sandbox;
mod screen_approval;
#[cfg(unix)]
mod screen_panic;
mod screen_random;
mod screen_reading;
#[cfg(unix)]
mod screen_terminal;
mod screen_writing;
#[cfg(target_os = "linux")]
mod secrets;
mod structure;
mod support;
#[cfg(unix)]
mod switching;
#[cfg(unix)]
mod tools;
mod undo;
mod web;
mod web_pages;
mod wire;
