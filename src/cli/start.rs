//! Starts the agent with one of its two clients.

use std::io::{IsTerminal, Read};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::sync::oneshot;

use super::arguments::Arguments;
use super::{BadUsage, Exit, block_on, headless, logging};
use crate::agent::{self, Closing, Launch, Opening};
use crate::config::{self, Settings};
use crate::protocol::Command;
use crate::text::decode;
use crate::{session, t, tui};

const AGENT_STACK_BYTES: usize = 8 << 20;
const MAX_PIPED_BYTES: u64 = 8 << 20;
/// For the agent to record an interrupted turn and its checkpoint.
const WIND_DOWN: Duration = Duration::from_secs(3);

pub fn assistant(mut arguments: Arguments) -> Result<Exit> {
    let scratch = arguments.demo.then(|| tempfile::Builder::new().prefix("codelite-demo-").tempdir()).transpose()?;
    if let Some(scratch) = &scratch {
        let project = scratch.path().join("shop");
        std::fs::create_dir(&project)?;
        (arguments.flags.dir, arguments.flags.add_dir) = (Some(project), Vec::new());
    }
    let mut loaded = config::load(&arguments.flags).map_err(BadUsage)?;
    if let Some(scratch) = &scratch {
        let settings = &mut loaded.settings;
        (settings.dirs.data, settings.check_command) = (scratch.path().join("store"), None);
        (settings.mcp, settings.hooks) = Default::default();
        arguments.prompt = Some(agent::demo::lay_out(settings.root())?);
    }
    let settings = loaded.settings.clone();
    let (opening, prompt) = check(&arguments, &settings, loaded.untrusted.is_some()).map_err(BadUsage)?;
    logging::start(&settings);
    let attended = arguments.print.is_none();
    let (commands, mut events, agent) = agent::start(Launch { flags: arguments.flags, loaded, opening, attended });
    let client = async move {
        if let Some(prompt) = prompt {
            commands.send(Command::Submit(prompt)).await?;
        }
        if !attended {
            return headless::run(commands, &mut events, arguments.json).await;
        }
        Ok(match tui::run(&settings, commands, &mut events).await? {
            tui::Exit::Quit => Exit::Done,
            tui::Exit::Interrupted => Exit::Interrupted,
        })
    };
    let (exit, closing) = block_on(async {
        // The client is polled first, so its first frame is out before the agent takes any processor time.
        let (exit, closing) = tokio::join!(biased; client, async { on_own_thread(agent) });
        let closing = tokio::time::timeout(WIND_DOWN, closing?).await.unwrap_or(Ok(Ok(Closing::Done)));
        Ok((exit?, closing.context(t!("cli.agent_crashed"))??))
    })?;
    if closing == Closing::WantsDemo { restart_as_demo() } else { Ok(exit) }
}

/// Keys then never wait for the agent, and a token wakes one thread where a pool would wake two.
fn on_own_thread(agent: impl Future<Output = Closing> + Send + 'static) -> Result<oneshot::Receiver<Result<Closing>>> {
    let (closed, closing) = oneshot::channel();
    let thread = std::thread::Builder::new().name("agent".to_owned()).stack_size(AGENT_STACK_BYTES);
    thread.spawn(|| closed.send(block_on(async { Ok(agent.await) })))?;
    Ok(closing)
}

/// Finds what is wrong before the screen opens, and gives the conversation to open and the first message.
fn check(arguments: &Arguments, settings: &Settings, untrusted: bool) -> Result<(Opening, Option<String>)> {
    let endpoint = settings.model.endpoint()?;
    let opening = match arguments.resume.as_deref() {
        _ if arguments.demo => Opening::Demo,
        Some("") if arguments.print.is_some() => bail!(t!("cli.resume_needs_id")),
        Some("") => Opening::PickToResume,
        Some(id) => Opening::Resume(session::find(settings, Some(id))?),
        None if arguments.continue_last => Opening::Resume(session::find(settings, None)?),
        None => Opening::New,
    };
    let Some(typed) = arguments.print.as_ref() else {
        if !std::io::stdout().is_terminal() || !std::io::stdin().is_terminal() {
            bail!(t!("cli.not_a_terminal"));
        }
        return Ok((opening, arguments.prompt.clone().filter(|prompt| !prompt.trim().is_empty())));
    };
    match endpoint {
        _ if arguments.demo => Ok((opening, arguments.prompt.clone())),
        None if untrusted => bail!(t!("cli.no_model_untrusted")),
        None => bail!(t!("cli.no_model")),
        Some(endpoint) => match endpoint.missing_key {
            Some(variable) => bail!(t!("cli.missing_key", variable = variable)),
            None => Ok((opening, Some(with_piped_input(typed)?))),
        },
    }
}

fn with_piped_input(typed: &str) -> Result<String> {
    let mut bytes = Vec::new();
    if !std::io::stdin().is_terminal()
        && std::io::stdin().take(MAX_PIPED_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_PIPED_BYTES
    {
        bail!(t!("cli.input_too_large"));
    }
    let piped = decode(&bytes).replace("\r\n", "\n");
    match (typed.trim(), piped.trim()) {
        ("", "") => bail!(t!("cli.empty_prompt")),
        (_, "") => Ok(typed.to_owned()),
        ("", _) => Ok(piped.trim_end().to_owned()),
        _ => Ok(agent::with_piped(typed, piped.trim_end())),
    }
}

fn restart_as_demo() -> Result<Exit> {
    let mut demo = std::process::Command::new(std::env::current_exe()?);
    demo.arg("--demo");
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(&mut demo).into());
    #[cfg(not(unix))]
    Ok(if demo.status()?.success() { Exit::Done } else { Exit::Failed })
}
