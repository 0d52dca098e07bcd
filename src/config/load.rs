//! Puts the layers in order: the user's file, the project's, the environment, the flags.

use std::num::{NonZeroU32, NonZeroU64};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::layer::{self, Layer, Switch, existing_folder};
use super::project::{self, Untrusted};
use super::{Dirs, Settings, saving};
use crate::protocol::Mode;
use crate::{strings, t};

const DEFAULT_MAX_ITERATIONS: u32 = 30;

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Flags {
    /// Work in DIR instead of the current folder
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub dir: Option<PathBuf>,
    /// Add a further folder to the workspace
    #[arg(long, value_name = "DIR", global = true)]
    pub add_dir: Vec<PathBuf>,
    /// A preset such as deepseek, dashscope, mimo, ollama, openai or anthropic
    #[arg(long, value_name = "NAME", global = true)]
    pub provider: Option<String>,
    /// A Chat Completions server; its key comes from CODELITE_API_KEY
    #[arg(long, value_name = "URL", global = true)]
    pub base_url: Option<String>,
    /// The model's id at that provider
    #[arg(short, long, value_name = "ID", global = true)]
    pub model: Option<String>,
    /// The model's window in tokens, where the server does not tell
    #[arg(long, value_name = "N", global = true)]
    pub context_window: Option<NonZeroU64>,
    /// How much the assistant may do unasked [default: normal]
    #[arg(long, global = true)]
    pub mode: Option<Mode>,
    /// Answer yes to every prompt, also the dangerous ones
    #[arg(long)]
    pub auto_approve: bool,
    /// Confine commands [default: on]
    #[arg(long, global = true)]
    pub sandbox: Option<Switch>,
    /// Pause after N rounds of tool calls [default: 30]
    #[arg(long, value_name = "N")]
    pub max_iterations: Option<NonZeroU32>,
}

#[derive(Debug, Clone)]
pub struct Loaded {
    pub settings: Settings,
    /// The files that were read.
    pub sources: Vec<PathBuf>,
    /// Project settings that wait for the user's trust.
    pub untrusted: Option<Untrusted>,
}

pub fn load(flags: &Flags) -> Result<Loaded> {
    let mut settings = Settings {
        roots: vec![existing_folder(flags.dir.as_deref().unwrap_or(Path::new(".")))?],
        dirs: dirs()?,
        auto_approve: flags.auto_approve,
        sandbox: true,
        notify: true,
        max_iterations: DEFAULT_MAX_ITERATIONS,
        ..Settings::default()
    };
    let mut sources = Vec::new();
    let path = saving::config_file(&settings.dirs);
    let mut user = Layer::default();
    if let Some(text) = layer::read(&path)? {
        user = layer::parse_toml(&path, &text)?;
        sources.push(path);
    }
    let language = user.language;
    user.apply_to(&mut settings)?;

    let (project, untrusted) = project::load(&settings, &mut sources)?;
    strings::set_language(language.or(project.language).unwrap_or_else(strings::Language::from_locale));
    project.apply_to(&mut settings)?;
    from_environment().apply_to(&mut settings)?;
    from_flags(flags)?.apply_to(&mut settings)?;
    settings.model.saved_keys = saving::saved_keys(&settings.dirs)?;
    Ok(Loaded { settings, sources, untrusted })
}

fn dirs() -> Result<Dirs> {
    let home = directories::BaseDirs::new().map(|base| base.home_dir().to_owned());
    let home = home.map(|home| dunce::canonicalize(&home).unwrap_or(home));
    if let Some(own) = std::env::var_os("CODELITE_HOME").filter(|value| !value.is_empty()) {
        let own = std::path::absolute(own)?;
        return Ok(Dirs { home, config: own.clone(), data: own });
    }
    let usual = directories::ProjectDirs::from("", "", "codelite-tui").context(t!("config.no_home"))?;
    Ok(Dirs { home, config: usual.config_dir().to_owned(), data: usual.data_local_dir().to_owned() })
}

fn from_environment() -> Layer {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    Layer {
        provider: variable("CODELITE_PROVIDER"),
        base_url: variable("CODELITE_BASE_URL"),
        model: variable("CODELITE_MODEL"),
        ..Layer::default()
    }
}

fn from_flags(flags: &Flags) -> Result<Layer> {
    Ok(Layer {
        provider: flags.provider.clone(),
        base_url: flags.base_url.clone(),
        model: flags.model.clone(),
        context_window: flags.context_window,
        mode: flags.mode,
        sandbox: flags.sandbox,
        max_iterations: flags.max_iterations,
        add_dirs: flags.add_dir.iter().map(|folder| existing_folder(folder)).collect::<Result<_>>()?,
        ..Layer::default()
    })
}
