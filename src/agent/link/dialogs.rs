//! Questions to the user, and the wait for each answer.

use std::sync::atomic::Ordering;

use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::Link;
use crate::protocol::{Choice, Dialog, DialogId, Event, Response};

impl Link {
    pub fn new_dialog_id(&self) -> DialogId {
        self.next_dialog.fetch_add(1, Ordering::Relaxed)
    }

    /// `meanwhile` starts once the dialog is open and is dropped when it is answered.
    pub async fn ask_while(
        &self,
        id: DialogId,
        dialog: Dialog,
        cancel: &CancellationToken,
        meanwhile: impl Future<Output = ()>,
    ) -> Response {
        if !self.attended || cancel.is_cancelled() {
            return Response::Dismissed;
        }
        let (asker, response) = oneshot::channel();
        self.dialogs.lock().unwrap().insert(id, asker);
        let _open = OpenDialog { link: self, id };
        self.send(Event::Dialog { id, dialog }).await;
        let meanwhile = async {
            meanwhile.await;
            cancel.cancelled().await;
        };
        tokio::select! {
            biased;
            () = cancel.cancelled() => Response::Dismissed,
            response = response => response.unwrap_or(Response::Dismissed),
            () = meanwhile => Response::Dismissed,
        }
    }

    pub async fn ask(&self, dialog: Dialog, cancel: &CancellationToken) -> Response {
        self.ask_while(self.new_dialog_id(), dialog, cancel, async {}).await
    }

    pub async fn pick(
        &self,
        title: &str,
        note: &str,
        choices: Vec<Choice>,
        selected: usize,
        cancel: &CancellationToken,
    ) -> Option<usize> {
        let count = choices.len();
        match self.ask(Dialog::Pick { title: title.to_owned(), note: note.to_owned(), choices, selected }, cancel).await
        {
            Response::Picked(index) if index < count => Some(index),
            _ => None,
        }
    }

    /// `None` when dismissed.
    pub async fn field(
        &self,
        title: &str,
        note: &str,
        initial: &str,
        secret: bool,
        cancel: &CancellationToken,
    ) -> Option<String> {
        let dialog =
            Dialog::Field { title: title.to_owned(), note: note.to_owned(), initial: initial.to_owned(), secret };
        match self.ask(dialog, cancel).await {
            Response::Text(text) => Some(text.trim().to_owned()),
            _ => None,
        }
    }
}

/// Takes an unanswered dialog off the screen, also when the work that asked is dropped.
struct OpenDialog<'a> {
    link: &'a Link,
    id: DialogId,
}

impl Drop for OpenDialog<'_> {
    fn drop(&mut self) {
        if self.link.dialogs.lock().unwrap().remove(&self.id).is_some()
            && let Err(TrySendError::Full(closed)) = self.link.events.try_send(Event::DialogClosed { id: self.id })
        {
            let events = self.link.events.clone();
            tokio::spawn(async move { events.send(closed).await });
        }
    }
}
