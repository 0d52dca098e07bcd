//! Keeps the status bar true.

use super::Agent;
use super::model::Model;
use crate::protocol::Usage;

impl Agent {
    pub(super) async fn show_model(&self) {
        let model = self.model();
        self.link
            .update_status(|status| {
                status.model = model.as_deref().map(Model::name).unwrap_or_default();
                status.context_window = model.as_deref().and_then(Model::window);
            })
            .await;
    }

    pub(super) async fn show_context(&self, tokens: u64, usage: Option<Usage>) {
        let cached = usage
            .filter(|usage| usage.cached > 0)
            .map(|usage| (100 * usage.cached / usage.input.max(1)).min(100) as u8);
        let costs: Vec<String> = self.spent.lock().unwrap().iter().map(|(sign, amount)| money(sign, *amount)).collect();
        self.link
            .update_status(|status| {
                status.conversation = self.conversation().id().to_owned();
                (status.context_tokens, status.cached_percent) = (tokens, cached);
                status.cost = (!costs.is_empty()).then(|| costs.join(" + "));
            })
            .await;
        self.show_model().await;
    }

    pub(super) fn spend(&self, model: &Model, usage: Usage) {
        if let Some((amount, sign)) = model.provider().and_then(|provider| provider.cost(usage)) {
            *self.spent.lock().unwrap().entry(sign).or_default() += amount;
        }
    }
}

fn money(sign: &str, amount: f64) -> String {
    format!("{sign}{amount:.*}", if amount < 0.01 { 4 } else { 2 })
}
