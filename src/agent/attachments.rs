//! Records the user's message, with the files that it names.

use std::path::{Component, Path};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

use super::run::Run;
use crate::protocol::{Attachment, CallState, Effect, Entry, Level, Outcome, Prompt};
use crate::t;
use crate::workspace::files::image::is_image;
use crate::workspace::paths;
use crate::workspace::secrets::is_secret_file;

const MAX_ATTACHMENTS: usize = 20;
const MAX_MENTIONS: usize = 200;
const MAX_PATH_BYTES: usize = 1024;
const PIPED: &str = "<stdin>\n";

impl Run<'_> {
    pub async fn hear(&self, mut prompt: Prompt) {
        prompt.turn = self.turn.id.clone();
        let mut problems = Vec::new();
        let mut attached = Vec::new();
        let typed = mentions(&prompt.text);
        for mention in mentions(super::context::request_text(&prompt)).into_iter().take(MAX_MENTIONS) {
            let Some((written, path)) = self.existing(&mention).filter(|(_, path)| !attached.contains(path)) else {
                continue;
            };
            let name = paths::display(&self.agent.settings, &path);
            if attached.len() == MAX_ATTACHMENTS {
                problems.push(t!("agent.too_many_attachments", limit = MAX_ATTACHMENTS));
                break;
            }
            // Naming a file outside the workspace is consent to read it. A link that merely leads there is not,
            // and neither is a mention in a custom command, which may have come with a clone.
            let named_outside = typed.contains(&mention) && is_plainly_outside(Path::new(&written));
            let outcome = self.read_attachment(&path, named_outside).await;
            if outcome.state == CallState::Done {
                prompt.images.extend(outcome.images);
                prompt.attachments.push(Attachment { path: name, text: outcome.text });
            } else {
                problems.push(t!("agent.not_attached", path = name, cause = outcome.text));
            }
            attached.push(path);
        }
        self.thread.record(Entry::Prompt(prompt)).await;
        for problem in problems {
            self.thread.notice(Level::Warning, problem).await;
        }
    }

    /// The longest start of a mention that names something, since a sentence may go on straight after the path.
    fn existing(&self, mention: &str) -> Option<(String, std::path::PathBuf)> {
        let may_end_at = |(at, c): (usize, char)| (at > 0 && (!c.is_ascii() || ",.;:!?)".contains(c))).then_some(at);
        let ends = mention.char_indices().rev().filter_map(may_end_at).take(64);
        std::iter::once(mention.len()).chain(ends).map(|end| &mention[..end]).find_map(|written| {
            let path = paths::locate(&self.agent.settings, Path::new(written)).ok()?.path;
            let is_whole = written.len() == mention.len() || !written.ends_with(['/', '.']);
            (is_whole && path.exists()).then(|| (written.to_owned(), path))
        })
    }

    async fn read_attachment(&self, path: &Path, named_outside: bool) -> Outcome {
        let tool = if path.is_dir() { "list_dir" } else { "read_file" };
        let invocation = match self.agent.main_tools().parse(
            tool,
            &json!({ "path": path.to_string_lossy() }).to_string(),
            &self.agent.settings,
        ) {
            Ok(invocation) => invocation,
            Err(error) => return Outcome::failed(format!("{error:#}")),
        };
        let context = self.tool_context(self.thread.conversation.new_call_id());
        let effect = Effect::Read(path.to_owned());
        let consented = named_outside
            && !is_secret_file(path)
            && self.first_look(&effect).await.decision != crate::safety::Decision::Deny;
        if !consented
            && let Err(refusal) = self.authorize(context.call, effect, format!("@{}", invocation.subject)).await
        {
            return refusal;
        }
        self.invoke(&invocation, context).await
    }
}

fn is_plainly_outside(written: &Path) -> bool {
    matches!(written.components().next(), Some(Component::RootDir | Component::ParentDir)) || written.starts_with("~")
}

/// A prompt with input that was piped to it. That is data, such as a stranger's diff, so it attaches no files.
pub fn with_piped(typed: &str, piped: &str) -> String {
    format!("{typed}\n\n{PIPED}{piped}\n</stdin>")
}

/// `@path` and `@"a path"`, and the path of an image as a terminal pastes it when a file is dropped on it.
fn mentions(text: &str) -> Vec<String> {
    static MENTION: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?:^|[^A-Za-z0-9_.@-])@(?:"([^"\n]+)"|([^ \t\n@]+))|['"]([~/][^'"\n]+)['"]|(?:^|[ \n])(?:file://)?([~/](?:\\ |[^ \t\n])+)"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    let text = text.split_once(PIPED).map_or(text, |(typed, _)| typed);
    if !text.contains(['@', '/']) {
        return Vec::new();
    }
    let paths = MENTION.captures_iter(text).filter_map(|found| match found.get(1).or(found.get(2)) {
        Some(mentioned) => Some(mentioned.as_str().to_owned()),
        None => {
            Some(found.get(3).or(found.get(4))?.as_str().replace("\\ ", " ")).filter(|path| is_image(Path::new(path)))
        }
    });
    paths.filter(|path| path.len() <= MAX_PATH_BYTES).collect()
}
