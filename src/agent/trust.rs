//! Asks whether to trust a project's own settings.

use super::link::Link;
use crate::config::{self, Flags, Loaded, Settings};
use crate::protocol::{Answer, Approval, Dialog, Level, Response, Risk};
use crate::t;

pub async fn settle(loaded: Loaded, flags: &Flags, link: &Link) -> Settings {
    let Some(untrusted) = loaded.untrusted else { return loaded.settings };
    let names = untrusted.held_back.join(", ");
    let approval = Approval {
        call: None,
        risk: Risk::Confirm,
        subject: untrusted.content.clone(),
        risky_part: None,
        reason: t!("agent.trust_question", settings = names),
        access: None,
        diff: None,
        rule: None,
        counting: false,
    };
    if link.ask(Dialog::Approval(approval), &link.shutdown).await != Response::Answer(Answer::Once) {
        link.toast(Level::Warning, t!("agent.untrusted", settings = names)).await;
        return loaded.settings;
    }
    match untrusted.trust().and_then(|()| config::load(flags)) {
        Ok(trusted) => {
            link.update_status(|status| status.mode = trusted.settings.mode).await;
            trusted.settings
        }
        Err(error) => {
            link.toast(Level::Error, format!("{error:#}")).await;
            loaded.settings
        }
    }
}
