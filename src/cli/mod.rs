//! The command line: which client or subcommand runs, and the exit status.

mod arguments;
mod doctor;
mod headless;
mod logging;
mod start;
mod subcommands;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use crate::text::printable;
use arguments::Arguments;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Exit {
    Done = 0,
    Failed = 1,
    BadUsage = 2,
    IterationLimit = 3,
    Interrupted = 130,
}

/// Marks an error as one in the flags or the configuration.
#[derive(Debug)]
struct BadUsage(anyhow::Error);

impl std::fmt::Display for BadUsage {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{:#}", self.0)
    }
}

impl std::error::Error for BadUsage {}

pub fn main() -> ExitCode {
    let mut arguments = Arguments::parse();
    let result = match arguments.subcommand.take() {
        Some(subcommand) => subcommands::run(subcommand, &arguments.flags),
        None => start::assistant(arguments),
    };
    let exit = result.unwrap_or_else(|error| {
        // Whoever closed the pipe has read all that they wanted.
        if is_closed_pipe(&error) {
            return Exit::Done;
        }
        say_aside(&format!("codelite-tui: {error:#}"));
        if error.is::<BadUsage>() { Exit::BadUsage } else { Exit::Failed }
    });
    ExitCode::from(exit as u8)
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
}

/// A line on stdout, free of escape codes.
fn say(text: &str) -> std::io::Result<()> {
    writeln!(std::io::stdout().lock(), "{}", printable(text))
}

/// A line on stderr. There is nowhere to report that this failed.
fn say_aside(text: &str) {
    let _ = writeln!(std::io::stderr().lock(), "{}", printable(text));
}

/// Runs async work to its end, without then waiting for blocking threads that no one needs any more.
fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().on_thread_park(crate::provider::let_tokens_gather).build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}
