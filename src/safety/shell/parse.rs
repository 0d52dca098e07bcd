//! From tree-sitter's syntax tree to [`Statement`]s. A kind of node that is not named here is never read-only.

use std::ops::ControlFlow;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use regex::{Captures, Regex};
use tree_sitter::{Node, ParseOptions, Parser, Tree};

use super::{Command, MAX_SCRIPT_BYTES, Statement, Word};

const MAX_DEPTH: usize = 200;
/// Error recovery can take quadratic time.
const MAX_PARSE_TIME: Duration = Duration::from_secs(2);

pub fn parse(script: &str) -> Statement {
    let whole = 0..script.len();
    let Some(tree) = syntax_tree(script) else { return Statement::Unparsed(whole) };
    if tree.root_node().has_error()
        && let Some(simpler) = without_error_redirects(script)
    {
        return Statement::Sequence(vec![parse(&simpler), Statement::Opaque(whole)]);
    }
    let mut reader = Reader { script, depth: 0, doubts: Vec::new() };
    let mut statements = vec![reader.statement(tree.root_node(), &[])];
    statements.append(&mut reader.doubts);
    if tree.root_node().has_error() {
        statements.push(Statement::Unparsed(whole));
    } else if script.contains(|c: char| c.is_control() && c != '\n' && c != '\t') {
        // The grammar takes these for white space, and bash does not.
        statements.push(Statement::Opaque(whole));
    }
    Statement::Sequence(statements)
}

/// Whether it starts something with `&` that it neither waits for nor kills.
pub fn leaves_background(script: &str) -> bool {
    let is_lone =
        |at: &usize| !script[..*at].ends_with(['&', '>', '<', '|']) && !script[at + 1..].starts_with(['&', '>']);
    let is_last_word = |at: &usize| !["wait", "kill"].iter().any(|word| script[*at..].contains(word));
    let signs: Vec<usize> = script.match_indices('&').map(|(at, _)| at).filter(is_lone).filter(is_last_word).collect();
    let Some(tree) = (!signs.is_empty()).then(|| syntax_tree(script)).flatten() else { return false };
    let mut nodes = signs.iter().filter_map(|&at| tree.root_node().descendant_for_byte_range(at, at + 1));
    nodes.any(|node| node.kind() == "&" && node.parent().is_none_or(|parent| parent.kind() != "binary_expression"))
}

/// The grammar fails on `<<END 2>&1 | tail`, which models often write. Spaces keep every other byte in its place.
fn without_error_redirects(script: &str) -> Option<String> {
    static REDIRECT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)(<<-? ?['"]?\w+['"]?)((?: +2>&1| +2>/dev/null)+)( *\|)"#).expect("a valid pattern")
    });
    let blank = |found: &Captures| format!("{}{}{}", &found[1], " ".repeat(found[2].len()), &found[3]);
    REDIRECT.is_match(script).then(|| REDIRECT.replace_all(script, blank).into_owned())
}

fn syntax_tree(script: &str) -> Option<Tree> {
    if script.len() > MAX_SCRIPT_BYTES {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let started = Instant::now();
    let mut in_time = |_: &tree_sitter::ParseState| {
        if started.elapsed() < MAX_PARSE_TIME { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let mut read = |offset: usize, _| script.as_bytes().get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut in_time)))
}

struct Reader<'a> {
    script: &'a str,
    depth: usize,
    doubts: Vec<Statement>,
}

fn parts(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

fn is_plain(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn is_redirect(node: &Node) -> bool {
    node.kind().ends_with("_redirect")
}

impl<'a> Reader<'a> {
    fn source(&self, node: Node) -> &'a str {
        &self.script[node.byte_range()]
    }

    fn deeper<T: Default>(&mut self, node: Node, read: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= MAX_DEPTH {
            self.doubts.push(Statement::Unparsed(node.byte_range()));
            return T::default();
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// The grammar hangs trailing `redirects` on a whole list or pipeline; they belong to its last command.
    fn statement(&mut self, node: Node, redirects: &[Node]) -> Statement {
        self.deeper(node, |reader| Some(reader.statement_by_kind(node, redirects)))
            .unwrap_or(Statement::Sequence(Vec::new()))
    }

    fn statement_by_kind(&mut self, node: Node, redirects: &[Node]) -> Statement {
        let mut children = parts(node);
        children.retain(|child| !self.is_comment(*child));
        match (node.kind(), children.as_slice()) {
            ("command" | "variable_assignment" | "variable_assignments" | "declaration_command", _) => {
                let own = if node.kind() == "variable_assignment" { vec![node] } else { self.command_parts(node) };
                self.command(node, &[&own, redirects].concat())
            }
            ("redirected_statement", [body, own @ ..]) if !is_redirect(body) => {
                self.statement(*body, &[own, redirects].concat())
            }
            ("redirected_statement", own) => self.command(node, &[own, redirects].concat()),
            ("list", [left, right]) => {
                let and = node.children(&mut node.walk()).any(|child| child.kind() == "&&");
                let (left, right) = (Box::new(self.statement(*left, &[])), Box::new(self.statement(*right, redirects)));
                if and { Statement::And(left, right) } else { Statement::Or(left, right) }
            }
            ("pipeline", [first @ .., last]) => {
                let mut stages: Vec<_> = first.iter().map(|stage| self.statement(*stage, &[])).collect();
                stages.push(self.statement(*last, redirects));
                Statement::Pipeline(stages)
            }
            ("negated_command", [inner]) => Statement::Control(Box::new(self.statement(*inner, redirects))),
            _ if !redirects.is_empty() => {
                Statement::Sequence(vec![self.command(node, redirects), self.statement(node, &[])])
            }
            ("program" | "do_group" | "elif_clause" | "else_clause", _) => self.sequence(node),
            ("compound_statement", _) if self.source(node).starts_with('{') => self.sequence(node),
            ("subshell" | "command_substitution" | "process_substitution", _) => {
                Statement::Subshell(Box::new(self.sequence(node)))
            }
            ("if_statement" | "while_statement", _) => Statement::Control(Box::new(self.sequence(node))),
            ("for_statement", [variable, values @ .., body]) => {
                let mut header = Command { span: variable.byte_range(), ..Command::default() };
                header.assigned.push(self.source(*variable).to_owned());
                values.iter().for_each(|value| self.substitutions(*value, &mut header));
                let body = Statement::Control(Box::new(self.statement(*body, &[])));
                Statement::Sequence(vec![Statement::Command(header), body])
            }
            ("test_command", _) if self.source(node).starts_with("[ ") => self.test(node),
            ("file_redirect", _) => self.command(node, &[node]),
            _ => {
                self.doubts.push(Statement::Opaque(node.byte_range()));
                Statement::Control(Box::new(self.sequence(node)))
            }
        }
    }

    fn is_comment(&mut self, node: Node) -> bool {
        let before = &self.script[..node.start_byte()];
        let starts_word = before.is_empty() || before.ends_with([' ', '\t', '\n', ';', '&', '|', '(']);
        let escaped = before.as_bytes().iter().nth_back(1) == Some(&b'\\');
        if node.kind() == "comment" && (!starts_word || escaped) {
            self.doubts.push(Statement::Unparsed(node.byte_range()));
        }
        node.kind() == "comment"
    }

    fn sequence(&mut self, node: Node) -> Statement {
        let mut statements = Vec::new();
        for child in node.children(&mut node.walk()) {
            if child.kind() == "&" {
                let background = statements.pop().map(|last| Statement::Subshell(Box::new(last)));
                statements.extend(background);
            } else if child.is_named() && !self.is_comment(child) {
                statements.push(self.statement(child, &[]));
            }
        }
        Statement::Sequence(statements)
    }

    /// Also checks that bash would split the words where the grammar did.
    fn command_parts<'t>(&mut self, node: Node<'t>) -> Vec<Node<'t>> {
        let children: Vec<_> = node.children(&mut node.walk()).collect();
        for pair in children.windows(2) {
            let gap = self.script[pair[0].end_byte()..pair[1].start_byte()].replace("\\\n", "");
            if gap.contains(['\n', '\\']) || (gap.is_empty() && !is_redirect(&pair[1])) {
                self.doubts.push(Statement::Unparsed(node.byte_range()));
            }
        }
        children
    }

    /// `[ -f x ]` becomes `test -f x`.
    fn test(&mut self, node: Node) -> Statement {
        let mut command = Command { span: node.byte_range(), ..Command::default() };
        command.words.push(Word::default().with_text("test"));
        let mut pending = parts(node);
        while let Some(part) = pending.pop() {
            match part.kind() {
                "unary_expression" | "binary_expression" => {
                    // Between single brackets, `>` is a redirection and `&&` ends the command.
                    let operator = part.child_by_field_name("operator").map(|operator| operator.kind());
                    if !matches!(operator, Some("test_operator" | "=" | "==" | "!=" | "!")) {
                        self.doubts.push(Statement::Opaque(part.byte_range()));
                    }
                    pending.extend(parts(part));
                }
                _ => {
                    let word = self.word(part, &mut command);
                    command.words.push(word);
                }
            }
        }
        Statement::Command(command)
    }

    fn command(&mut self, node: Node, pieces: &[Node]) -> Statement {
        let mut command = Command { span: node.byte_range(), ..Command::default() };
        let mut rest_of_line = Vec::new();
        for piece in pieces {
            self.piece(*piece, &mut command, &mut rest_of_line);
        }
        rest_of_line.into_iter().fold(Statement::Command(command), |before, rest| match rest {
            Statement::Pipeline(stages) => Statement::Pipeline([before].into_iter().chain(stages).collect()),
            other => Statement::Sequence(vec![before, Statement::Control(Box::new(other))]),
        })
    }

    /// `rest_of_line`: the grammar puts what follows `<<END` on its line inside the here-document's node.
    fn piece(&mut self, node: Node, command: &mut Command, rest_of_line: &mut Vec<Statement>) {
        // The grammar skips these backslashes, and bash does not.
        let escaped = self.source(node).starts_with('\\') || self.script[..node.start_byte()].ends_with('\\');
        let continued = node.kind() == "variable_assignment" && self.source(node).contains("=\\\n");
        let cut_short = self.script[node.end_byte()..].strip_prefix('\\').is_some_and(|rest| !rest.starts_with('\n'));
        if continued || cut_short || (escaped && is_redirect(&node)) {
            self.doubts.push(Statement::Unparsed(node.byte_range()));
        }
        match node.kind() {
            "variable_assignment" => {
                command.assigned.extend(node.child_by_field_name("name").map(|name| self.source(name).to_owned()));
                parts(node).into_iter().for_each(|part| self.substitutions(part, command));
            }
            "file_redirect" => self.file_redirect(node, command),
            "herestring_redirect" => command.input = parts(node).pop().map(|text| self.word(text, command).text),
            "heredoc_redirect" => {
                let mut literal = false;
                for part in parts(node) {
                    match part.kind() {
                        "heredoc_start" => {
                            let name = self.source(part).trim_matches(['\'', '"', '\\']);
                            literal = name != self.source(part);
                            // The grammar and bash may end the document at different lines.
                            if !is_plain(name)
                                || self.script[part.end_byte()..].starts_with(|c: char| !c.is_whitespace())
                            {
                                self.doubts.push(Statement::Opaque(part.byte_range()));
                            }
                        }
                        "heredoc_body" => {
                            command.input = Some(self.source(part).to_owned());
                            if !literal && self.source(part).contains(['`', '$', '\\']) {
                                self.substitutions(part, command);
                            }
                        }
                        "heredoc_end" if !self.is_whole_line(part) => {
                            self.doubts.push(Statement::Opaque(part.byte_range()))
                        }
                        "heredoc_end" | "file_descriptor" | "comment" => {}
                        _ => self.deeper(part, |reader| reader.piece(part, command, rest_of_line)),
                    }
                }
            }
            "pipeline" | "list" | "command" | "redirected_statement" | "subshell" | "compound_statement" => {
                rest_of_line.push(self.statement(node, &[]));
            }
            _ if self.is_comment(node) => {}
            _ => {
                let word = self.word(node, command);
                command.words.push(word);
            }
        }
    }

    fn is_whole_line(&self, node: Node) -> bool {
        self.script[..node.start_byte()].ends_with('\n')
            && self.script[node.end_byte()..].chars().next().is_none_or(|c| c == '\n')
    }

    fn file_redirect(&mut self, node: Node, command: &mut Command) {
        // `{PATH}>file` sets a variable.
        if self.script[..node.start_byte()].ends_with('}') {
            self.doubts.push(Statement::Opaque(node.byte_range()));
        }
        let operator = node.children(&mut node.walk()).find(|child| !child.is_named()).map_or("", |child| child.kind());
        let destinations: Vec<_> = node.children_by_field_name("destination", &mut node.walk()).collect();
        let mut words: Vec<_> = destinations.into_iter().map(|word| self.word(word, command)).collect();
        if words.windows(2).any(|pair| pair[0].span.end == pair[1].span.start) || self.source(node).contains('\n') {
            self.doubts.push(Statement::Opaque(node.byte_range()));
        }
        if !words.is_empty() && !operator.ends_with('-') {
            let target = words.remove(0);
            match operator {
                ">&" | "<&" if target.text == "-" || target.text.bytes().all(|byte| byte.is_ascii_digit()) => {}
                "<" => command.reads.push(target),
                _ => command.writes.push(target),
            }
        }
        // In `rm >log -rf x`, the grammar takes the arguments for further destinations.
        command.words.append(&mut words);
    }

    fn word(&mut self, node: Node, command: &mut Command) -> Word {
        self.substitutions(node, command);
        Word::read(node, self.script)
    }

    /// Finds the commands that run inside a word.
    fn substitutions(&mut self, node: Node, command: &mut Command) {
        let source = self.source(node);
        match node.kind() {
            "command_substitution" | "process_substitution" => {
                // Between backticks, bash removes a level of backslashes before it parses.
                if source.starts_with('`') && source.contains('\\') {
                    self.doubts.push(Statement::Unparsed(node.byte_range()));
                }
                return command.substitutions.push(self.statement(node, &[]));
            }
            // The grammar reads `$ name` as one expansion.
            "simple_expansion" if source.trim_start().contains(char::is_whitespace) => {
                self.doubts.push(Statement::Opaque(node.byte_range()))
            }
            "word" if source.contains('\n') => self.doubts.push(Statement::Unparsed(node.byte_range())),
            "word"
            | "number"
            | "raw_string"
            | "ansi_c_string"
            | "string"
            | "string_content"
            | "concatenation"
            | "command_name"
            | "simple_expansion"
            | "variable_name"
            | "special_variable_name"
            | "test_operator"
            | "brace_expression"
            | "heredoc_content" => {}
            "expansion" if source.get(2..source.len() - 1).is_some_and(is_plain) => {}
            // The grammar misses backticks in these two.
            "expansion" | "heredoc_body" if source.replace("\\`", "").contains('`') => {
                self.doubts.push(Statement::Unparsed(node.byte_range()));
            }
            "$" if node.parent().is_some_and(|parent| parent.kind() == "command") => {
                self.doubts.push(Statement::Opaque(node.byte_range()))
            }
            _ if node.is_named() => self.doubts.push(Statement::Opaque(node.byte_range())),
            _ => {}
        }
        for part in parts(node) {
            self.deeper(part, |reader| reader.substitutions(part, command));
        }
    }
}
