//! Commands that go on running between steps.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::{Context as _, Result};
use tokio::sync::Notify;
use tokio::task::JoinSet;

use super::{Ending, Running};
use crate::protocol::{CallEnded, CallStarted, Entry, Outcome};
use crate::tools::Context;

const OFFLINE: &str =
    " If it is a server, neither the user nor other commands can reach it without access \"network\".";

#[derive(Default)]
pub struct Jobs {
    /// A job's id is its place here, from 1.
    started: Mutex<Vec<(String, Arc<Running>)>>,
    watchers: Mutex<JoinSet<()>>,
    /// The user asks that the command in the foreground become a job.
    pub move_to_background: Arc<Notify>,
    /// A job has ended.
    pub changed: Arc<Notify>,
}

impl Jobs {
    pub fn new(move_to_background: Arc<Notify>) -> Self {
        Self { move_to_background, ..Self::default() }
    }

    /// Gives the command a row of its own, which stays open until it ends.
    pub async fn adopt(&self, running: Arc<Running>, script: &str, context: &Context) -> Outcome {
        let id = {
            let mut started = self.started.lock().unwrap();
            started.push((script.to_owned(), running.clone()));
            started.len()
        };
        let (conversation, changed) = (context.conversation.clone(), self.changed.clone());
        let call = conversation.new_call_id();
        let row =
            CallStarted { call, parent: None, tool: format!("job {id}"), subject: script.to_owned(), background: true };
        conversation.record(Entry::CallStarted(row)).await;
        let _ = context.events.send(running.move_to(call)).await;
        let first = running.report(context.max_tokens).text;
        let remark = if running.is_offline() { OFFLINE } else { "" };
        self.watchers.lock().unwrap().spawn(async move {
            let since = Instant::now();
            running.ended().await;
            let duration_ms = since.elapsed().as_millis() as u64;
            conversation
                .record(Entry::CallEnded(CallEnded { call, answers: None, duration_ms, outcome: running.state() }))
                .await;
            changed.notify_one();
        });
        Outcome::done(format!("Running in the background as job {id}.{remark}\n{first}"))
    }

    pub fn get(&self, id: usize) -> Result<Arc<Running>> {
        let job = self.started.lock().unwrap().get(id.wrapping_sub(1)).map(|(_, job)| job.clone());
        job.with_context(|| format!("There is no job {id}. Jobs end with the program that started them"))
    }

    /// Their ids and commands.
    pub fn running(&self) -> Vec<(usize, String)> {
        let started = self.started.lock().unwrap();
        (1..)
            .zip(started.iter())
            .filter(|(_, (_, job))| !job.has_ended())
            .map(|(id, (script, _))| (id, script.clone()))
            .collect()
    }

    pub async fn stop_all(&self) {
        let started = self.started.lock().unwrap().clone();
        futures_util::future::join_all(started.iter().map(|(_, job)| job.stop(Ending::Stopped))).await;
        let watchers = std::mem::take(&mut *self.watchers.lock().unwrap());
        watchers.join_all().await;
    }
}
