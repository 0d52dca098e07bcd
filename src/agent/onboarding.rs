//! The set-up: which provider, which key and which model to use.

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use super::link::Link;
use crate::config::providers::Endpoint;
use crate::config::{self, ModelSettings, Settings};
use crate::protocol::{Choice, Level};
use crate::provider::{Provider, candidates};
use crate::t;

pub enum Chosen {
    Model(ModelSettings),
    Demo,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// The demo is offered too.
    FirstRun,
    /// The first run's set-up was dismissed, so there is still no default to keep.
    NoModelYet,
    /// The default stays as it is.
    Switch,
}

pub fn is_ready(model: &ModelSettings) -> bool {
    model.endpoint().is_ok_and(|endpoint| endpoint.is_some_and(|endpoint| endpoint.missing_key.is_none()))
}

/// Nothing is sent to a provider before the user has picked it.
pub async fn set_up(
    settings: &Settings,
    link: &Link,
    occasion: Occasion,
    cancel: &CancellationToken,
) -> Option<Chosen> {
    let (first_run, save) = (occasion == Occasion::FirstRun, occasion != Occasion::Switch);
    let found = candidates(&settings.model).await;
    let mut choices: Vec<Choice> =
        found.iter().map(|one| Choice::new(&one.label, one.found.clone().unwrap_or_default())).collect();
    choices.push(Choice::new(t!("agent.setup_other"), t!("agent.setup_other_detail")));
    let ready = found.iter().take_while(|one| one.found.is_some()).count();
    if first_run {
        choices.insert(ready, Choice::new(t!("agent.setup_demo"), t!("agent.setup_demo_detail")));
    }
    let named = found.iter().position(|one| Some(&one.name) == settings.model.provider.as_ref());
    let mut selected = named.map_or(0, |at| at + usize::from(first_run && at >= ready));
    let (mut note, mut address) = (t!("agent.setup_note").to_owned(), String::new());
    loop {
        selected = link.pick(t!("agent.setup_title"), &note, choices.clone(), selected, cancel).await?;
        if first_run && selected == ready {
            return Some(Chosen::Demo);
        }
        let candidate = found.get(selected - usize::from(first_run && selected > ready));
        let provider = candidate.map(|one| one.name.clone());
        let base_url = candidate.map_or(Some(String::new()), |one| one.base_url.clone());
        let mut model = settings.model.clone();
        if provider.is_some() && provider == model.provider {
            // A configured address may be the user's gateway, which the code must not go around.
            model.base_url = model.base_url.or(base_url);
        } else {
            model = ModelSettings { provider, base_url, model: None, context_window: None, ..model };
        }
        match complete(model, &mut address, settings, link, save, cancel).await {
            Ok(Some(model)) => return Some(Chosen::Model(model)),
            Ok(None) => note = t!("agent.setup_note").to_owned(),
            Err(error) => note = format!("{error:#}"),
        }
    }
}

/// Asks for what is missing: the address, the key, the model. `None` goes back to the list.
async fn complete(
    mut model: ModelSettings,
    last_address: &mut String,
    settings: &Settings,
    link: &Link,
    save: bool,
    cancel: &CancellationToken,
) -> Result<Option<ModelSettings>> {
    let is_typed = model.base_url.as_deref() == Some("");
    let mut address_note = t!("agent.setup_url_note").to_owned();
    let (listed, entered) = loop {
        if is_typed {
            let Some(url) = link.field(t!("agent.setup_url"), &address_note, last_address, false, cancel).await else {
                return Ok(None);
            };
            last_address.clone_from(&url);
            model.base_url = Some(url);
        }
        address_note = match check(&mut model, is_typed, link, cancel).await {
            Ok(Checked::Passed { listed, entered }) => break (listed, entered),
            Ok(Checked::Dismissed) => return Ok(None),
            Ok(Checked::OtherAddress(cause)) => cause,
            Err(error) if is_typed => format!("{error:#}"),
            Err(error) => return Err(error),
        };
    };
    let usual = endpoint(&model)?.model.unwrap_or_default();
    let Some(name) = choose_model(&listed, &usual, link, cancel).await else { return Ok(None) };
    model.context_window = model.context_window.filter(|_| name == usual);
    model.model = Some(name);
    let key_slot = endpoint(&model)?.key_slot;
    let saved = entered.map_or(Ok(()), |key| config::save_key(&settings.dirs, &key_slot, &key));
    match saved.and_then(|()| save.then(|| config::save_model(&settings.dirs, &model)).transpose()) {
        Ok(Some(path)) => link.toast(Level::Info, t!("agent.setup_saved", path = path.display())).await,
        Ok(None) => {}
        Err(error) => link.toast(Level::Warning, t!("agent.setup_not_saved", error = format!("{error:#}"))).await,
    }
    Ok(Some(model))
}

fn endpoint(model: &ModelSettings) -> Result<Endpoint> {
    model.endpoint()?.context(t!("agent.no_model"))
}

enum Checked {
    /// With the server's models, and the key if one was typed.
    Passed {
        listed: Vec<String>,
        entered: Option<String>,
    },
    OtherAddress(String),
    Dismissed,
}

/// Asks for the key where one may be needed, and tries it.
async fn check(model: &mut ModelSettings, is_typed: bool, link: &Link, cancel: &CancellationToken) -> Result<Checked> {
    let Endpoint { missing_key, key, key_slot, provider, .. } = endpoint(model)?;
    let mut key_note = match missing_key {
        Some(variable) => Some(t!("agent.setup_key_note", variable = variable)),
        None => (provider.is_none() && key.is_none()).then(|| t!("agent.setup_key_optional").to_owned()),
    };
    let mut entered = None;
    loop {
        if let Some(note) = &key_note {
            let Some(key) = link.field(t!("agent.setup_key"), note, "", true, cancel).await else {
                return Ok(Checked::Dismissed);
            };
            entered = Some(key).filter(|key| !key.is_empty()).or(entered);
            model.saved_keys.extend(entered.clone().map(|key| (key_slot.clone(), key)));
        }
        let provider = Provider::new(endpoint(model)?);
        link.toast(Level::Info, t!("agent.setup_checking", address = provider.endpoint().address())).await;
        let cause = match cancel.run_until_cancelled(provider.models()).await {
            Some(Ok(listed)) => return Ok(Checked::Passed { listed, entered }),
            Some(Err(error)) => error.to_string(),
            None => return Ok(Checked::Dismissed),
        };
        let mut labels = vec![t!("agent.setup_new_key"), t!("agent.setup_anyway")];
        labels.extend(is_typed.then(|| t!("agent.setup_new_url")));
        let choices = labels.into_iter().map(|label| Choice::new(label, "")).collect();
        match link.pick(t!("agent.setup_check_failed"), &cause, choices, 0, cancel).await {
            Some(0) => key_note = Some(cause),
            Some(1) => return Ok(Checked::Passed { listed: Vec::new(), entered }),
            Some(_) => {
                model.saved_keys.retain(|slot, _| entered.is_none() || *slot != key_slot);
                return Ok(Checked::OtherAddress(cause));
            }
            None => return Ok(Checked::Dismissed),
        }
    }
}

async fn choose_model(listed: &[String], usual: &str, link: &Link, cancel: &CancellationToken) -> Option<String> {
    if listed.is_empty() {
        return link
            .field(t!("agent.model_title"), t!("agent.model_unlisted"), usual, false, cancel)
            .await
            .filter(|name| !name.is_empty());
    }
    let choices = listed.iter().map(|name| Choice::new(name, "")).collect();
    let selected = listed.iter().position(|name| name == usual).unwrap_or(0);
    link.pick(t!("agent.model_title"), "", choices, selected, cancel).await.map(|at| listed[at].clone())
}
