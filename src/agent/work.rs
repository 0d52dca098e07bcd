//! Start-up, then one piece of the user's work after another, then shutdown.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::link::Link;
use super::model::Model;
use super::onboarding::{self, Chosen, Occasion};
use super::turn::{Rounds, Start};
use super::{Agent, Closing, Launch, Opening, trust};
use crate::protocol::{Activity, Command, Event, Level, Reply};
use crate::provider::Provider;
use crate::t;

pub async fn serve(launch: Launch, link: Arc<Link>) -> Closing {
    let mut settings = trust::settle(launch.loaded, &launch.flags, &link).await;
    if launch.opening != Opening::Demo && !onboarding::is_ready(&settings.model) {
        match onboarding::set_up(&settings, &link, Occasion::FirstRun, &link.shutdown).await {
            Some(Chosen::Demo) => return Closing::WantsDemo,
            Some(Chosen::Model(model)) => settings.model = model,
            None => {}
        }
    }
    let agent = Arc::new(Agent::new(settings, link.clone()));
    if launch.opening == Opening::Demo {
        agent.use_model(Model::Demo).await;
    } else if let Some(endpoint) =
        agent.settings.model.endpoint().ok().flatten().filter(|endpoint| endpoint.missing_key.is_none())
    {
        agent.use_model(Model::Served(Box::new(Provider::new(endpoint)))).await;
    }
    tokio::select! {
        () = agent.work_until_shutdown(launch.opening) => {}
        _ = async { tokio::join!(agent.prepare(), agent.serve_asides(), agent.follow_jobs()) } => {}
    }
    agent.jobs.stop_all().await;
    agent.conversation().catch_up();
    Closing::Done
}

impl Agent {
    async fn work_until_shutdown(self: &Arc<Self>, opening: Opening) {
        let opened = match opening {
            Opening::Resume(id) => self.resume(id).await,
            Opening::PickToResume => self.pick_conversation(&self.link.shutdown).await,
            Opening::New | Opening::Demo => Ok(()),
        };
        if self.report(opened).await && !self.link.attended {
            return;
        }
        while let Some((work, cancel)) = self.link.next_work().await {
            self.report(self.perform(work, &cancel).await).await;
            self.link.activity(Activity::Idle).await;
            return_spare_memory();
        }
    }

    async fn perform(self: &Arc<Self>, work: Command, cancel: &CancellationToken) -> Result<()> {
        match work {
            Command::Submit(text) if let Some((name, argument)) = self.as_slash(&text).await => {
                self.slash(&name, &argument, cancel).await
            }
            Command::Submit(text) => self.turn(Start::Prompt { text, expanded: None }, Rounds::Limited, cancel).await,
            Command::Continue { until_done } => {
                self.turn(Start::Continue, if until_done { Rounds::UntilDone } else { Rounds::Limited }, cancel).await
            }
            Command::AcceptPlan => self.accept_plan(cancel).await,
            Command::Shell(script) => self.run_for_user(&script, cancel).await,
            Command::Slash { name, argument } => self.slash(&name, argument.trim(), cancel).await,
            Command::Withdraw
            | Command::Interrupt
            | Command::Background
            | Command::SetMode(_)
            | Command::Respond { .. } => {
                unreachable!("the link handles these at once")
            }
        }
    }

    /// Shows an error, and says whether there was one.
    async fn report(&self, result: Result<()>) -> bool {
        let Err(error) = result else { return false };
        tracing::warn!("{}", self.secrets.keys().blank(&format!("{error:#}")));
        self.conversation().notice(Level::Error, format!("{error:#}")).await;
        true
    }

    /// What the first turn will need, done while the user is still typing.
    async fn prepare(self: &Arc<Self>) {
        let (commands, problems) = self.blocking(Self::slash_commands).await;
        self.link.send(Event::Commands { commands }).await;
        for problem in problems {
            self.conversation().notice(Level::Warning, problem).await;
        }
        self.sandbox().await;
        return_spare_memory();
    }

    /// The first search for secret files walks the whole workspace, so it starts before a command has to wait for it.
    pub(super) fn warm_secrets(&self, reply: &Reply) {
        if !reply.calls.is_empty() && !self.warmed.swap(true, Ordering::Relaxed) {
            let secrets = self.secrets.clone();
            tokio::task::spawn_blocking(move || secrets.all());
        }
    }

    async fn serve_asides(self: &Arc<Self>) {
        loop {
            let aside = self.link.next_aside().await;
            self.report(self.perform(aside, &self.link.shutdown).await).await;
        }
    }

    async fn follow_jobs(self: &Arc<Self>) {
        loop {
            self.jobs.changed.notified().await;
            let running = self.jobs.running().len();
            self.link.update_status(|status| status.jobs = running).await;
            let changing = self.changing.clone().lock_owned().await;
            self.blocking(move |agent| {
                if agent.jobs.running().is_empty() {
                    agent.checkpoints.watch_jobs(None);
                }
                drop(changing);
            })
            .await;
        }
    }

    /// The model, after the set-up if there is none yet.
    pub(super) async fn require_model(self: &Arc<Self>, cancel: &CancellationToken) -> Result<Arc<Model>> {
        if self.model().is_none() {
            self.choose_provider(cancel).await?;
        }
        self.model().ok_or_else(|| anyhow::anyhow!(t!("agent.no_model")))
    }
}

/// Glibc keeps freed memory for reuse, and the next piece of work may be hours away.
fn return_spare_memory() {
    // SAFETY: it touches no memory that is in use.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
