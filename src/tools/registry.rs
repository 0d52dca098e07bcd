//! From a call's name and JSON to something that the gate can judge and run.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use anyhow::{Context as _, Result, anyhow};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;

use super::{Context, Host, Tool};
use crate::config::Settings;
use crate::extend::mcp::{McpTool, Servers};
use crate::protocol::{Effect, Outcome, ToolSpec};
use crate::schema;
use crate::text::{clip_middle, estimate_tokens};
use crate::workspace::paths;
use crate::workspace::secrets::is_secret_file;

static BUILT_IN: LazyLock<Vec<BuiltIn>> = LazyLock::new(super::built_in);

pub(super) struct BuiltIn {
    spec: ToolSpec,
    main_only: bool,
    parse: fn(Value, &Settings) -> Result<Invocation>,
}

/// The tools on offer.
pub struct Registry {
    pub specs: Vec<ToolSpec>,
    /// What the specs add to each request.
    pub tokens: u64,
    pub digest: blake3::Hash,
    external: Vec<Arc<McpTool>>,
    servers: Arc<Servers>,
    for_delegate: bool,
}

#[derive(Clone)]
pub struct Invocation {
    pub subject: String,
    pub effect: Effect,
    /// The same effect on the link that it goes through, if only that has the name of a secret file.
    pub on_secret_link: Option<Effect>,
    pub nests: bool,
    /// As they are understood, so that another spelling cannot slip past a hook.
    pub arguments: Arc<Value>,
    note: Option<String>,
    action: Arc<dyn Action>,
}

impl Registry {
    pub fn new(servers: &Arc<Servers>, for_delegate: bool) -> Self {
        let external = servers.tools();
        let own = BUILT_IN.iter().filter(|tool| !(for_delegate && tool.main_only)).map(|tool| &tool.spec);
        let specs: Vec<_> = own.chain(external.iter().map(|tool| &tool.spec)).cloned().collect();
        let json = serde_json::to_string(&specs).unwrap_or_default();
        let (tokens, digest) = (estimate_tokens(&json), blake3::hash(json.as_bytes()));
        Self { specs, tokens, digest, external, servers: servers.clone(), for_delegate }
    }

    /// Follows the servers, whose tools come and go.
    pub fn refresh(&mut self) {
        if !self.servers.tools().iter().map(Arc::as_ptr).eq(self.external.iter().map(Arc::as_ptr)) {
            *self = Self::new(&self.servers, self.for_delegate);
        }
    }

    pub fn parse(&self, name: &str, arguments: &str, settings: &Settings) -> Result<Invocation> {
        let Some(spec) = self.specs.iter().find(|spec| spec.name == name) else {
            let names: Vec<&str> = self.specs.iter().map(|spec| spec.name.as_str()).collect();
            return Err(anyhow!("There is no tool {name}. The tools are: {}", names.join(", ")));
        };
        let mut values: Value = serde_json::from_str(arguments)?;
        if let Some(tool) = self.external.iter().find(|tool| tool.spec.name == name) {
            let effect = Effect::External { server: tool.server.clone(), tool: tool.tool.clone() };
            let action =
                Arc::new(External { servers: self.servers.clone(), tool: tool.clone(), arguments: values.clone() });
            return Ok(Invocation {
                subject: arguments.to_owned(),
                effect,
                on_secret_link: None,
                nests: false,
                arguments: values.into(),
                note: None,
                action,
            });
        }
        super::arguments::tidy(&mut values, &spec.parameters).with_context(|| format!("Bad arguments for {name}"))?;
        let tool = BUILT_IN.iter().find(|tool| tool.spec.name == name).context("not a built-in tool")?;
        (tool.parse)(values, settings)
    }
}

impl Invocation {
    /// May block.
    pub fn preview(&self, context: &Context) -> Result<Option<String>> {
        self.action.preview(context)
    }

    pub async fn run(&self, context: Context, host: &dyn Host) -> Outcome {
        let mut outcome =
            self.action.run(context, host).await.unwrap_or_else(|error| Outcome::failed(format!("{error:#}")));
        if let Some(note) = &self.note {
            outcome.text = format!("{note}\n{}", outcome.text);
        }
        outcome
    }
}

pub(super) fn tool<T: Tool>() -> BuiltIn {
    let mut derived = schemars::schema_for!(T).to_value();
    let description = derived["description"].take().as_str().unwrap_or_default().replace('\n', " ");
    let parameters = schema::portable(&derived);
    BuiltIn {
        spec: ToolSpec { name: T::NAME.to_owned(), description, parameters },
        main_only: T::MAIN_ONLY,
        parse: parse::<T>,
    }
}

fn parse<T: Tool>(arguments: Value, settings: &Settings) -> Result<Invocation> {
    let mut tool = T::deserialize(&arguments).with_context(|| format!("Bad arguments for {}", T::NAME))?;
    let (mut shown_path, mut note, mut on_secret_link) = (String::new(), None, None);
    if let Some(path) = tool.path() {
        super::require_working_folder(settings)?;
        let located = paths::locate(settings, path).with_context(|| path.display().to_string())?;
        shown_path = paths::display(settings, &located.path);
        note = located.respelled.then(|| format!("[The path is spelled {shown_path}, without the extra space.]"));
        let link = secret_link(path, settings).filter(|_| !is_secret_file(&located.path));
        *path = located.path;
        on_secret_link = link.map(if matches!(tool.effect(), Effect::Write(_)) { Effect::Write } else { Effect::Read });
    }
    let subject = tool.subject().unwrap_or(shown_path);
    Ok(Invocation {
        subject,
        effect: tool.effect(),
        on_secret_link,
        nests: T::NESTS,
        arguments: arguments.into(),
        note,
        action: Arc::new(tool),
    })
}

fn secret_link(written: &Path, settings: &Settings) -> Option<PathBuf> {
    let (folder, name) = written.parent().zip(written.file_name()).filter(|_| is_secret_file(written))?;
    Some(paths::locate(settings, folder).ok()?.path.join(name)).filter(|link| link.is_symlink())
}

trait Action: Send + Sync {
    fn preview(&self, context: &Context) -> Result<Option<String>>;
    fn run<'a>(&'a self, context: Context, host: &'a dyn Host) -> BoxFuture<'a, Result<Outcome>>;
}

impl<T: Tool> Action for T {
    fn preview(&self, context: &Context) -> Result<Option<String>> {
        Tool::preview(self, context)
    }

    fn run<'a>(&'a self, context: Context, host: &'a dyn Host) -> BoxFuture<'a, Result<Outcome>> {
        Tool::run(self.clone(), context, host).boxed()
    }
}

struct External {
    servers: Arc<Servers>,
    tool: Arc<McpTool>,
    arguments: Value,
}

impl Action for External {
    fn preview(&self, _: &Context) -> Result<Option<String>> {
        Ok(None)
    }

    fn run<'a>(&'a self, context: Context, _: &'a dyn Host) -> BoxFuture<'a, Result<Outcome>> {
        Box::pin(async move {
            let mut outcome = self.servers.call(&self.tool, self.arguments.clone()).await;
            if let std::borrow::Cow::Owned(clipped) = clip_middle(&outcome.text, context.max_tokens) {
                let clipped = clipped + "\n[Ask this tool for less to see the rest.]";
                outcome.output = Some(std::mem::replace(&mut outcome.text, clipped));
            }
            Ok(outcome)
        })
    }
}
