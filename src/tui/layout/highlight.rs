//! Syntax highlighting, on a thread that starts with the first code shown. Until a line's inks are known it is plain.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};

use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::tui::theme::Ink;

const CACHED_LINES: usize = 2000;
const REMEMBERED_BLOCKS: usize = 4;
/// Grammars can take very long over one long line.
const LONGEST_LINE: usize = 1000;
/// Further into a block than this, highlighting starts afresh at the lines asked for.
const LONGEST_LEAD_IN: usize = 512 * 1024;

/// The innermost scope that has a row here decides, by its first row.
const SCOPE_INKS: [(&str, Ink); 21] = [
    ("comment", Ink::Comment),
    ("string", Ink::String),
    ("constant", Ink::Constant),
    ("keyword.operator", Ink::Text),
    ("keyword", Ink::Keyword),
    ("storage", Ink::Keyword),
    ("variable.language", Ink::Keyword),
    ("variable.function", Ink::Function),
    ("entity.name.function", Ink::Function),
    ("entity.name.tag", Ink::Function),
    ("entity.name", Ink::Type),
    ("entity.other", Ink::Constant),
    ("support.function", Ink::Function),
    ("support.macro", Ink::Function),
    ("support", Ink::Type),
    ("meta.interpolation", Ink::Text),
    ("markup.heading", Ink::Title),
    ("markup.inserted", Ink::Success),
    ("markup.deleted", Ink::Error),
    ("markup.raw", Ink::Literal),
    ("meta.diff", Ink::Muted),
];

/// Each ink is used from its offset in the line up to the next one's.
pub type LineInks = Vec<(usize, Ink)>;

/// The default one leaves everything plain.
#[derive(Clone, Default)]
pub struct Highlighter(Option<Arc<Shared>>);

struct Shared {
    cache: Arc<Mutex<Cache>>,
    worker: OnceLock<mpsc::Sender<Job>>,
    misses: AtomicUsize,
    ready: Arc<dyn Fn() + Send + Sync>,
}

/// Two generations, so that what is on screen survives when the older one is dropped.
#[derive(Default)]
struct Cache {
    young: HashMap<u64, LineInks>,
    old: HashMap<u64, LineInks>,
}

impl Cache {
    fn get(&mut self, key: u64) -> Option<LineInks> {
        if let Some(inks) = self.old.remove(&key) {
            self.insert(key, inks);
        }
        self.young.get(&key).cloned()
    }

    fn insert(&mut self, key: u64, inks: LineInks) {
        if self.young.len() >= CACHED_LINES {
            self.old = std::mem::take(&mut self.young);
        }
        self.young.insert(key, inks);
    }
}

struct Job {
    language: String,
    code: String,
    /// The cache key of each wanted line, and its offset in `code`.
    wanted: Vec<(u64, usize)>,
}

impl Highlighter {
    pub const THREAD: &str = "highlight";

    /// `ready` is called from another thread when more inks are known.
    pub fn new(ready: impl Fn() + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(Shared {
            cache: Arc::default(),
            worker: OnceLock::new(),
            misses: AtomicUsize::new(0),
            ready: Arc::new(ready),
        })))
    }

    /// How often [`Self::inks`] has had to leave lines plain for now.
    pub fn misses(&self) -> usize {
        self.0.as_ref().map_or(0, |shared| shared.misses.load(Ordering::Relaxed))
    }

    /// The inks known so far for `lines` of the code that begins at `start`. `language` is a name or an extension.
    pub fn inks(&self, language: &str, source: &str, start: usize, lines: &[Range<usize>]) -> Vec<LineInks> {
        let mut inks = vec![LineInks::new(); lines.len()];
        let Some(shared) = self.0.as_ref().filter(|_| !language.is_empty() && !lines.is_empty()) else { return inks };
        let from = if lines[0].start - start > LONGEST_LEAD_IN { lines[0].start } else { start };
        let (mut wanted, mut end) = (Vec::new(), from);
        let mut cache = lock(&shared.cache);
        // A line that is still arriving waits for its end, or it would change colour with every token.
        for (line, inks) in lines.iter().zip(&mut inks).filter(|(line, _)| source[..line.end].ends_with('\n')) {
            let mut hasher = DefaultHasher::new();
            (language, line.start - start, &source[line.clone()]).hash(&mut hasher);
            match cache.get(hasher.finish()) {
                Some(known) => *inks = known,
                None => {
                    wanted.push((hasher.finish(), line.start - from));
                    end = line.end;
                }
            }
        }
        if !wanted.is_empty() {
            shared.misses.fetch_add(1, Ordering::Relaxed);
            let job = Job { language: language.into(), code: source[from..end].into(), wanted };
            let _ = shared.worker.get_or_init(|| start_worker(shared)).send(job);
        }
        inks
    }
}

fn lock(cache: &Mutex<Cache>) -> MutexGuard<'_, Cache> {
    cache.lock().unwrap_or_else(PoisonError::into_inner)
}

fn start_worker(shared: &Shared) -> mpsc::Sender<Job> {
    let (sender, jobs) = mpsc::channel::<Job>();
    let (cache, ready) = (shared.cache.clone(), shared.ready.clone());
    // Without the thread, code stays plain.
    let _ = std::thread::Builder::new().name(Highlighter::THREAD.into()).spawn(move || {
        let grammars = Grammars::load();
        let mut blocks = VecDeque::<Block>::new();
        for job in jobs {
            if job.wanted.iter().all(|wanted| lock(&cache).young.contains_key(&wanted.0)) {
                continue;
            }
            let known = blocks.iter().position(|block| block.agrees_with(&job)).and_then(|index| blocks.remove(index));
            let mut block = known.unwrap_or_else(|| Block::new(&job.language, &grammars));
            block.extend_to(&job.code, &grammars);
            for (key, offset) in job.wanted {
                lock(&cache).insert(key, block.lines.get(&offset).cloned().unwrap_or_default());
            }
            blocks.push_front(block);
            blocks.truncate(REMEMBERED_BLOCKS);
            ready();
        }
    });
    sender
}

struct Grammars {
    syntaxes: SyntaxSet,
    inks: Vec<(Scope, Ink)>,
}

impl Grammars {
    fn load() -> Self {
        let inks = SCOPE_INKS.iter().filter_map(|&(scope, ink)| Some((Scope::new(scope).ok()?, ink))).collect();
        Self { syntaxes: two_face::syntax::extra_newlines(), inks }
    }

    fn ink(&self, scopes: &ScopeStack) -> Ink {
        let listed = |scope: &Scope| self.inks.iter().find(|row| row.0.is_prefix_of(*scope));
        scopes.as_slice().iter().rev().find_map(listed).map_or(Ink::Text, |row| row.1)
    }
}

/// Code parsed so far, kept so that a growing block is parsed once.
struct Block {
    language: String,
    code: String,
    parser: Option<ParseState>,
    scopes: ScopeStack,
    lines: HashMap<usize, LineInks>,
}

impl Block {
    fn new(language: &str, grammars: &Grammars) -> Self {
        let token = if matches!(language, "shell" | "console") { "sh" } else { language };
        let parser = grammars.syntaxes.find_syntax_by_token(token).map(ParseState::new);
        Self {
            language: language.into(),
            code: String::new(),
            parser,
            scopes: ScopeStack::new(),
            lines: HashMap::new(),
        }
    }

    fn agrees_with(&self, job: &Job) -> bool {
        self.language == job.language && (job.code.starts_with(&self.code) || self.code.starts_with(&job.code))
    }

    fn extend_to(&mut self, code: &str, grammars: &Grammars) {
        let Some(parser) = &mut self.parser else { return };
        for line in code.get(self.code.len()..).unwrap_or_default().split_inclusive('\n') {
            if line.len() <= LONGEST_LINE {
                let mut inks = vec![(0, grammars.ink(&self.scopes))];
                for (offset, operation) in parser.parse_line(line, &grammars.syntaxes).unwrap_or_default() {
                    let _ = self.scopes.apply(&operation);
                    inks.pop_if(|last| last.0 == offset);
                    inks.push((offset, grammars.ink(&self.scopes)));
                }
                inks.dedup_by_key(|change| change.1);
                self.lines.insert(self.code.len(), inks);
            }
            self.code.push_str(line);
        }
    }
}
