//! `doctor`: what is in force, and whether it works.

use std::io::IsTerminal;

use anyhow::Result;
use unicode_width::UnicodeWidthStr;

use super::{BadUsage, Exit, logging, say};
use crate::config::Loaded;
use crate::config::providers::Endpoint;
use crate::protocol::SandboxKind;
use crate::provider::Provider;
use crate::safety::sandbox::Sandbox;
use crate::t;
use crate::workspace::programs::Programs;

const FINE: char = '✓';
const NOTABLE: char = '!';
const BROKEN: char = '✗';

type Finding = (char, &'static str, String);

pub async fn run(Loaded { settings, sources, untrusted }: Loaded) -> Result<Exit> {
    let listed = |paths: &[std::path::PathBuf]| {
        paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ")
    };
    let no_config = || t!("cli.doctor_no_config", path = settings.dirs.config.join("config.toml").display());
    let writable = crate::store::create_private_dir(&settings.dirs.data)
        .and_then(|()| std::io::Write::write_all(&mut tempfile::tempfile_in(&settings.dirs.data)?, b"?"));
    let mut findings = vec![
        (FINE, t!("cli.doctor_version"), env!("CARGO_PKG_VERSION").to_owned()),
        (FINE, t!("cli.doctor_workspace"), listed(&settings.roots)),
        (FINE, t!("cli.doctor_config"), if sources.is_empty() { no_config() } else { listed(&sources) }),
        match writable {
            Ok(()) => (FINE, t!("cli.doctor_store"), listed(&[settings.project_dir(), logging::path(&settings)])),
            Err(error) => (BROKEN, t!("cli.doctor_store"), format!("{}: {error}", settings.dirs.data.display())),
        },
    ];
    findings.extend(untrusted.map(|project| {
        (NOTABLE, t!("cli.doctor_config"), t!("agent.untrusted", settings = project.held_back.join(", ")))
    }));
    match settings.model.endpoint().map_err(BadUsage)? {
        Some(endpoint) => findings.extend(examine(endpoint).await),
        None => findings.push((NOTABLE, t!("cli.doctor_endpoint"), t!("cli.no_model").to_owned())),
    }
    let sandbox = Sandbox::detect(&settings);
    let strong = matches!(sandbox.kind(), SandboxKind::Bubblewrap | SandboxKind::Seatbelt);
    findings.push((if strong { FINE } else { NOTABLE }, t!("cli.doctor_sandbox"), sandbox.describe()));
    findings.push(match which::which(Programs::new(&settings).path_of("bash")) {
        Ok(path) => (FINE, "bash", path.display().to_string()),
        Err(error) => (BROKEN, "bash", error.to_string()),
    });
    findings.push(terminal());
    let width = findings.iter().map(|(_, name, _)| name.width()).max().unwrap_or(0);
    for (mark, name, text) in &findings {
        say(&format!("{mark} {name}{}  {text}", " ".repeat(width - name.width())))?;
    }
    Ok(if findings.iter().any(|(mark, ..)| *mark == BROKEN) { Exit::Failed } else { Exit::Done })
}

async fn examine(endpoint: Endpoint) -> Vec<Finding> {
    let (name, address) = (t!("cli.doctor_endpoint"), endpoint.address());
    if let Some(variable) = &endpoint.missing_key {
        return vec![(BROKEN, name, format!("{address}: {}", t!("cli.missing_key", variable = variable)))];
    }
    let provider = Provider::new(endpoint);
    let listed = match provider.models().await {
        Ok(listed) => listed,
        Err(cause) => return vec![(BROKEN, name, format!("{address}: {cause}"))],
    };
    provider.warm_up().await;
    let model = provider.model();
    let known =
        listed.is_empty() || listed.iter().any(|id| id.strip_suffix(":latest").unwrap_or(id) == model || *id == model);
    let unlisted = || t!("cli.doctor_unlisted", model = model, models = listed[..listed.len().min(10)].join(", "));
    vec![
        (FINE, name, address),
        if known {
            (FINE, t!("cli.doctor_model"), model.clone())
        } else {
            (NOTABLE, t!("cli.doctor_model"), unlisted())
        },
        match provider.window() {
            Some(window) => (FINE, t!("cli.doctor_window"), window.to_string()),
            None => (NOTABLE, t!("cli.doctor_window"), t!("cli.doctor_unknown_window").to_owned()),
        },
    ]
}

fn terminal() -> Finding {
    let size = crossterm::terminal::size().ok().filter(|_| std::io::stdout().is_terminal());
    let mut facts = vec![
        size.map_or_else(|| t!("cli.doctor_no_terminal").to_owned(), |(columns, rows)| format!("{columns}×{rows}")),
    ];
    let variables = ["TERM", "COLORTERM", "NO_COLOR", "LANG"];
    facts.extend(variables.iter().filter_map(|name| Some(format!("{name}={}", std::env::var(name).ok()?))));
    (if size.is_some() { FINE } else { NOTABLE }, t!("cli.doctor_terminal"), facts.join(", "))
}
