//! Quote removal, and which words are known before the command runs.

use tree_sitter::Node;

use super::Span;

#[derive(Debug, Clone, Default)]
pub struct Word {
    /// Without its quotes. Expansions stay as written.
    pub text: String,
    pub span: Span,
    /// Its value is only known when it runs.
    pub dynamic: bool,
    /// It starts with `~`, and that means the home folder.
    pub at_home: bool,
    /// It has an unquoted wildcard.
    pub glob: bool,
    braces: bool,
    quoted_wildcard: bool,
}

impl Word {
    pub fn dynamic(span: Span) -> Self {
        Self { text: "…".to_owned(), span, dynamic: true, ..Self::default() }
    }

    /// Other text from the same place in the script, such as the value in `--file=x` or a match of a wildcard.
    pub fn with_text(&self, text: &str) -> Self {
        let at_home = text.starts_with("~/");
        Self { text: text.to_owned(), span: self.span.clone(), dynamic: self.dynamic, at_home, ..Self::default() }
    }

    pub(super) fn read(node: Node, script: &str) -> Self {
        let mut word = Self { span: node.byte_range(), ..Self::default() };
        word.append(node, script);
        word.dynamic |= word.braces && (word.text.contains(',') || word.text.contains(".."));
        word.dynamic |= word.glob && word.quoted_wildcard;
        // `~name` and `~+` are other folders.
        word.dynamic |= word.at_home && word.text != "~" && !word.text.starts_with("~/");
        word
    }

    fn append(&mut self, node: Node, script: &str) {
        let source = &script[node.byte_range()];
        match node.kind() {
            "concatenation" | "command_name" => {
                node.children(&mut node.walk()).for_each(|child| self.append(child, script));
            }
            "string" => self.append_string(node, script),
            "raw_string" => self.append_quoted(source.get(1..source.len() - 1).unwrap_or_default()),
            "ansi_c_string" if !source.contains('\\') => {
                self.append_quoted(source.get(2..source.len() - 1).unwrap_or_default());
            }
            "simple_expansion" | "expansion" if self.text.is_empty() && matches!(source, "$HOME" | "${HOME}") => {
                self.at_home = true;
                self.text.push('~');
            }
            "word" | "number" | "test_operator" | "variable_name" if node.child_count() == 0 => {
                self.append_bare(source)
            }
            _ if !node.is_named() => self.append_bare(source),
            _ => {
                self.dynamic = true;
                self.text.push_str(source);
            }
        }
    }

    fn append_bare(&mut self, source: &str) {
        let mut characters = source.chars();
        while let Some(character) = characters.next() {
            match character {
                '\\' => {
                    let escaped = characters.next().filter(|next| *next != '\n');
                    self.append_quoted(&String::from_iter(escaped));
                    continue;
                }
                '~' if self.text.is_empty() => self.at_home = true,
                '*' | '?' | '[' => self.glob = true,
                '{' => self.braces = true,
                '$' | '`' => self.dynamic = true,
                _ => {}
            }
            self.text.push(character);
        }
    }

    fn append_quoted(&mut self, text: &str) {
        self.quoted_wildcard |= text.contains(['*', '?', '[', '\\']);
        self.text.push_str(text);
    }

    /// The text between expansions comes from the script, since the grammar leaves white space out of its nodes.
    fn append_string(&mut self, node: Node, script: &str) {
        let mut position = node.start_byte() + 1;
        for child in node.named_children(&mut node.walk()).filter(|child| child.kind() != "string_content") {
            self.append_double_quoted(script.get(position..child.start_byte()).unwrap_or_default());
            self.append(child, script);
            position = child.end_byte();
        }
        self.append_double_quoted(script.get(position..node.end_byte() - 1).unwrap_or_default());
    }

    fn append_double_quoted(&mut self, source: &str) {
        let mut text = String::new();
        let mut characters = source.chars().peekable();
        while let Some(character) = characters.next() {
            match (character, characters.peek()) {
                ('\\', Some('$' | '`' | '"' | '\\' | '\n')) => text.extend(characters.next().filter(|c| *c != '\n')),
                _ => {
                    let expands = |next: &char| next.is_alphanumeric() || "_({[".contains(*next);
                    self.dynamic |= character == '`' || (character == '$' && characters.peek().is_some_and(expands));
                    text.push(character);
                }
            }
        }
        self.append_quoted(&text);
    }
}
