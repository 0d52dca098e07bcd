//! The agent task: commands in, events out.

mod allowance;
mod attachments;
mod calls;
mod checkpointing;
mod compaction;
mod context;
pub mod demo;
mod gate;
mod hints;
mod link;
mod model;
mod onboarding;
mod pinned;
mod prompt;
mod repeats;
mod run;
mod slash;
mod status;
mod summary;
mod thread;
mod trust;
mod turn;
mod work;

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use tokio::sync::{OnceCell, mpsc};

pub use attachments::with_piped;
pub use slash::undo::{describe_item, describe_report};

use crate::config::{Flags, Loaded, ModelSettings, Settings};
use crate::extend::mcp::Servers;
use crate::extend::skills;
use crate::protocol::{Command, Event, Mode};
use crate::safety::Policy;
use crate::safety::sandbox::Sandbox;
use crate::session::{self, Conversation};
use crate::tools::shell::Jobs;
use crate::workspace::checkpoint::Checkpoints;
use crate::workspace::files::Seen;
use crate::workspace::secrets::Secrets;
use link::Link;
use model::Model;

const CHANNEL_SIZE: usize = 256;

pub struct Launch {
    pub flags: Flags,
    pub loaded: Loaded,
    pub opening: Opening,
    /// Someone can answer questions. Otherwise whatever would ask is refused.
    pub attended: bool,
}

#[derive(PartialEq)]
pub enum Opening {
    New,
    Resume(String),
    PickToResume,
    Demo,
}

#[derive(PartialEq)]
pub enum Closing {
    Done,
    /// The user chose the demo in the set-up. It needs a workspace of its own, so the program starts again.
    WantsDemo,
}

/// The client's ends of the channels, and the agent's whole life.
pub fn start(launch: Launch) -> (mpsc::Sender<Command>, mpsc::Receiver<Event>, impl Future<Output = Closing> + Send) {
    let (commands, incoming) = mpsc::channel(CHANNEL_SIZE);
    let (outgoing, events) = mpsc::channel(CHANNEL_SIZE);
    let task = async move {
        let link = Arc::new(Link::new(outgoing, launch.attended, &launch.loaded.settings));
        tokio::select! {
            closing = work::serve(launch, link.clone()) => closing,
            never = link.listen(incoming) => never,
        }
    };
    (commands, events, Box::pin(task))
}

/// All that lasts as long as the program. Turns, delegates and slash commands share it.
struct Agent {
    link: Arc<Link>,
    settings: Arc<Settings>,
    model: Mutex<Option<Arc<Model>>>,
    /// What `/model` last chose.
    model_choice: Mutex<ModelSettings>,
    conversation: Mutex<Arc<Conversation>>,
    /// What the main context has read.
    seen: Arc<Seen>,
    /// Loaded once, so that each request extends the one before.
    instructions: Mutex<Option<Arc<str>>>,
    /// What `/plan` left, and an accepted plan returns to.
    mode_before_plan: Mutex<Option<Mode>>,
    policy: Policy,
    sandbox: OnceCell<Arc<Sandbox>>,
    checkpoints: Checkpoints,
    warmed: AtomicBool,
    /// Held while files may change, so that each change belongs to one call.
    changing: Arc<tokio::sync::Mutex<()>>,
    /// The hosts that the user has let `web_fetch` reach.
    hosts: tokio::sync::Mutex<HashSet<String>>,
    secrets: Arc<Secrets>,
    jobs: Arc<Jobs>,
    servers: Arc<Servers>,
    /// By currency.
    spent: Mutex<BTreeMap<String, f64>>,
}

impl Agent {
    fn new(settings: Settings, link: Arc<Link>) -> Self {
        let secrets = Arc::new(Secrets::new(&settings));
        Self {
            model: Mutex::default(),
            model_choice: Mutex::new(settings.model.clone()),
            conversation: Mutex::new(Arc::new(Conversation::new(&settings, secrets.clone(), link.events.clone()))),
            seen: Arc::default(),
            instructions: Mutex::default(),
            mode_before_plan: Mutex::default(),
            policy: Policy::new(&settings, readable_folders(&settings)),
            sandbox: OnceCell::new(),
            checkpoints: Checkpoints::new(&settings),
            warmed: AtomicBool::new(false),
            changing: Arc::default(),
            hosts: Default::default(),
            jobs: Arc::new(Jobs::new(link.move_to_background.clone())),
            servers: Arc::new(Servers::start(&settings, link.events.clone())),
            spent: Mutex::default(),
            settings: Arc::new(settings),
            secrets,
            link,
        }
    }

    fn conversation(&self) -> Arc<Conversation> {
        self.conversation.lock().unwrap().clone()
    }

    fn model(&self) -> Option<Arc<Model>> {
        self.model.lock().unwrap().clone()
    }

    async fn sandbox(self: &Arc<Self>) -> Arc<Sandbox> {
        let detect = |agent: &Self| Arc::new(Sandbox::showing(&agent.settings, &readable_folders(&agent.settings)));
        let probe = async || {
            let sandbox = self.blocking(detect).await;
            self.link.update_status(|status| status.sandbox = Some(sandbox.kind())).await;
            sandbox
        };
        self.sandbox.get_or_init(probe).await.clone()
    }

    /// Runs file work off the async threads. It goes on to its end even if the caller stops waiting.
    async fn blocking<T: Send + 'static>(self: &Arc<Self>, work: impl FnOnce(&Self) -> T + Send + 'static) -> T {
        let agent = self.clone();
        match tokio::task::spawn_blocking(move || work(&agent)).await.map_err(|error| error.try_into_panic()) {
            Ok(value) => value,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            Err(Err(_shutting_down)) => std::future::pending().await,
        }
    }
}

/// Outside the workspace, but meant for the model to read.
fn readable_folders(settings: &Settings) -> Vec<std::path::PathBuf> {
    [skills::folders(settings), vec![session::output_folder(settings)]].concat()
}
