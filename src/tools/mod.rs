//! The tools. Each is one argument type: its schema is derived from it, and it declares its effect.

mod arguments;
mod change;
mod delegate;
mod edit_file;
mod find_files;
mod job;
mod list_dir;
mod matches;
mod read_file;
mod registry;
mod run_command;
mod search_code;
pub mod shell;
mod tree_view;
mod update_plan;
mod web_fetch;
mod write_file;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

pub use list_dir::listing;
pub use registry::{Invocation, Registry};

use crate::config::Settings;
use crate::protocol::{Access, CallId, Effect, Event, Outcome};
use crate::safety::sandbox::Sandbox;
use crate::session::Conversation;
use crate::workspace::files::Seen;
use crate::workspace::paths;
use crate::workspace::secrets::Secrets;

fn built_in() -> Vec<registry::BuiltIn> {
    use registry::tool;
    vec![
        tool::<list_dir::ListDir>(),
        tool::<tree_view::TreeView>(),
        tool::<read_file::ReadFile>(),
        tool::<write_file::WriteFile>(),
        tool::<edit_file::EditFile>(),
        tool::<find_files::FindFiles>(),
        tool::<search_code::SearchCode>(),
        tool::<run_command::RunCommand>(),
        tool::<job::Job>(),
        tool::<update_plan::UpdatePlan>(),
        tool::<delegate::Delegate>(),
        tool::<web_fetch::WebFetch>(),
    ]
}

/// The doc comments of the type and its fields are what the model reads.
trait Tool: DeserializeOwned + JsonSchema + Clone + Send + Sync + 'static {
    const NAME: &'static str;
    /// It shapes the whole task, so a delegate does not get it.
    const MAIN_ONLY: bool = false;
    /// It runs other calls, which pass the gate themselves; so several can run at once.
    const NESTS: bool = false;

    /// The argument that is resolved to an absolute path before anything else looks at it.
    fn path(&mut self) -> Option<&mut PathBuf> {
        None
    }

    /// What the tool log shows; the path by default.
    fn subject(&self) -> Option<String> {
        None
    }

    fn effect(&self) -> Effect;

    /// The diff to approve. An error means that the call could not succeed, so no one is asked.
    fn preview(&self, _context: &Context) -> Result<Option<String>> {
        Ok(None)
    }

    fn run(self, context: Context, host: &dyn Host) -> impl Future<Output = Result<Outcome>> + Send;
}

/// What one call works with.
#[derive(Clone)]
pub struct Context {
    pub settings: Arc<Settings>,
    pub conversation: Arc<Conversation>,
    pub events: mpsc::Sender<Event>,
    pub seen: Arc<Seen>,
    pub secrets: Arc<Secrets>,
    pub jobs: Arc<shell::Jobs>,
    pub call: CallId,
    pub cancel: CancellationToken,
    /// The most that one result may add to the model's context.
    pub max_tokens: u64,
    pub takes_images: bool,
    /// Given by the gate, to commands.
    pub permit: Option<Permit>,
}

#[derive(Clone)]
pub struct Permit {
    pub sandbox: Arc<Sandbox>,
    pub access: Access,
    pub read_only: bool,
    pub protected: Vec<PathBuf>,
}

/// What a running tool may ask of whoever runs it.
pub trait Host: Sync {
    /// Runs a task in a fresh context and gives its report.
    fn delegate(&self, task: String) -> BoxFuture<'_, Outcome>;
    /// Passes a further effect through the gate. The error is the outcome to return.
    fn authorize(&self, effect: Effect, subject: String) -> BoxFuture<'_, Result<(), Outcome>>;
}

impl Context {
    fn display(&self, path: &Path) -> String {
        paths::display(&self.settings, path)
    }

    async fn blocking(self, work: impl FnOnce(&Self) -> Result<Outcome> + Send + 'static) -> Result<Outcome> {
        tokio::task::spawn_blocking(move || work(&self)).await?
    }
}

/// If it was moved away, a write would otherwise start a new one in its place.
fn require_working_folder(settings: &Settings) -> Result<()> {
    let folder = settings.root();
    anyhow::ensure!(folder.exists(), "The working folder {} no longer exists. Tell the user", folder.display());
    Ok(())
}

fn require_exists(path: &Path, context: &Context) -> Result<()> {
    anyhow::ensure!(path.exists(), "{} does not exist", context.display(path));
    Ok(())
}

/// As many of `lines` as fit, then how many of `total` are missing and how to get them.
fn capped(lines: impl IntoIterator<Item = String>, total: usize, max_tokens: u64, for_the_rest: &str) -> String {
    let mut tokens = 0;
    let fits = |line: &String| {
        tokens += crate::text::estimate_tokens(line) + 1;
        tokens <= max_tokens
    };
    let mut shown: Vec<String> = lines.into_iter().take_while(fits).collect();
    if shown.len() < total {
        shown.push(format!("[{} more not shown. {for_the_rest}]", total - shown.len()));
    }
    shown.join("\n")
}
