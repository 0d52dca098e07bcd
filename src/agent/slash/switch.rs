//! `/model`.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use tokio_util::sync::CancellationToken;

use crate::agent::Agent;
use crate::agent::model::Model;
use crate::agent::onboarding::{self, Chosen, Occasion};
use crate::config::{self, ModelSettings};
use crate::protocol::{Activity, Choice, Level};
use crate::provider::Provider;
use crate::t;

impl Agent {
    /// The argument is a model, a provider, or a provider and a model.
    pub(super) async fn switch_model(self: &Arc<Self>, argument: &str, cancel: &CancellationToken) -> Result<()> {
        let mut choice = self.model_choice.lock().unwrap().clone();
        let mut words = argument.split_whitespace().map(str::to_owned).peekable();
        if let Some(provider) = words.next_if(|word| choice.providers().any(|(name, _)| name == word)) {
            if choice.provider.as_ref() != Some(&provider) {
                (choice.provider, choice.base_url, choice.model) = (Some(provider), None, None);
            }
            choice.model = words.next().or(choice.model);
        } else if let Some(model) = words.next() {
            choice.model = Some(model);
        } else {
            let Some(model) = self.model().filter(|model| model.provider().is_some()) else {
                return self.choose_provider(cancel).await;
            };
            self.link.activity(Activity::Working).await;
            let Some(listed) =
                cancel.run_until_cancelled(model.provider().context(t!("agent.no_model"))?.models()).await
            else {
                return Ok(());
            };
            let listed = listed.unwrap_or_else(|_| vec![model.name()]);
            let mut choices: Vec<Choice> = listed.iter().map(|name| Choice::new(name, "")).collect();
            choices.push(Choice::new(t!("agent.other_provider"), ""));
            let selected = listed.iter().position(|name| *name == model.name()).unwrap_or(0);
            match self.link.pick(t!("agent.model_title"), t!("agent.model_note"), choices, selected, cancel).await {
                Some(at) if at < listed.len() => choice.model = Some(listed[at].clone()),
                Some(_) => return self.choose_provider(cancel).await,
                None => return Ok(()),
            }
        }
        self.adopt_choice(choice).await
    }

    pub(in crate::agent) async fn choose_provider(self: &Arc<Self>, cancel: &CancellationToken) -> Result<()> {
        let settings =
            config::Settings { model: self.model_choice.lock().unwrap().clone(), ..(*self.settings).clone() };
        let occasion = if self.model().is_none() { Occasion::NoModelYet } else { Occasion::Switch };
        let Some(Chosen::Model(choice)) = onboarding::set_up(&settings, &self.link, occasion, cancel).await else {
            return Ok(());
        };
        self.adopt_choice(choice).await
    }

    async fn adopt_choice(self: &Arc<Self>, mut choice: ModelSettings) -> Result<()> {
        // A window that the user stated belongs to the model that it was stated for.
        let configured = &self.settings.model;
        let as_configured = (&choice.provider, &choice.base_url, &choice.model)
            == (&configured.provider, &configured.base_url, &configured.model);
        choice.context_window = configured.context_window.filter(|_| as_configured);
        let endpoint = choice.endpoint()?.context(t!("agent.no_model"))?;
        if let Some(variable) = &endpoint.missing_key {
            bail!(t!("agent.missing_key", variable = variable));
        }
        let notice =
            t!("agent.model_switched", model = endpoint.model.as_deref().unwrap_or("?"), address = endpoint.address());
        if let Some(key) = &endpoint.key {
            self.secrets.add_key(key);
        }
        *self.model_choice.lock().unwrap() = choice;
        self.use_model(Model::Served(Box::new(Provider::new(endpoint)))).await;
        self.conversation().notice(Level::Info, notice).await;
        Ok(())
    }
}
