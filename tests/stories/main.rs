mod checkpoints;
#[cfg(unix)]
mod classify;
#[cfg(unix)]
mod consequences;
mod conventions;
mod hooks;
mod mcp;
mod mcp_servers;
#[cfg(unix)]
mod permissions;
mod providers;
#[cfg(target_os = "linux")]
mod sandbox;
mod screen_approval;
mod screen_random;
mod screen_reading;
#[cfg(unix)]
mod screen_terminal;
mod screen_writing;
#[cfg(target_os = "linux")]
mod secrets;
mod support;
mod undo;
mod web;
mod web_pages;
mod wire;
#[cfg(unix)]
mod assistant;
#[cfg(unix)]
mod command_line;
#[cfg(unix)]
mod conversations;
#[cfg(unix)]
mod large_tasks;
#[cfg(unix)]
mod tools;
mod structure;
