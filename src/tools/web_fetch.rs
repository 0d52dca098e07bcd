use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Deserialize;

use super::shell::{spool_path, trim_spools};
use super::{Context, Host, Tool};
use crate::extend::web::{self, Fetched};
use crate::protocol::{Effect, Outcome};
use crate::store;
use crate::text::first_tokens;

const MAX_HOSTS: usize = 5;

/// Fetch a web page as Markdown.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct WebFetch {
    #[schemars(with = "String")]
    url: Url,
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
struct Url {
    text: String,
    host: String,
}

impl TryFrom<String> for Url {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        Ok(Self { host: web::host(&text)?, text })
    }
}

impl Tool for WebFetch {
    const NAME: &'static str = "web_fetch";

    fn subject(&self) -> Option<String> {
        Some(self.url.text.clone())
    }

    fn effect(&self) -> Effect {
        Effect::Fetch { host: self.url.host.clone() }
    }

    async fn run(self, context: Context, host: &dyn Host) -> Result<Outcome> {
        let mut url = self.url;
        for _ in 0..MAX_HOSTS {
            url = match web::fetch(&url.text).await? {
                Fetched::Page(page) => return context.blocking(move |context| first_part(&page, context)).await,
                Fetched::Redirect(next) => Url::try_from(next)?,
            };
            if let Err(refusal) = host.authorize(Effect::Fetch { host: url.host.clone() }, url.text.clone()).await {
                return Ok(Outcome {
                    text: format!("The page redirects to {}. {}", url.text, refusal.text),
                    ..refusal
                });
            }
        }
        bail!("The page redirects through more than {MAX_HOSTS} hosts")
    }
}

fn first_part(page: &str, context: &Context) -> Result<Outcome> {
    let shown = first_tokens(page, context.max_tokens);
    if shown.len() == page.len() {
        return Ok(Outcome::done(page));
    }
    let spool = spool_path(context);
    store::write_private(&spool, context.secrets.keys().blank(page).as_bytes())?;
    trim_spools(&spool);
    let next = shown.matches('\n').count() + 1;
    let text = format!("{shown}\n[The page goes on: read_file {} with offset={next}.]", spool.display());
    Ok(Outcome { spool: Some(spool), ..Outcome::done(text) })
}
