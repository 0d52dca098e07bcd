//! Options and operands, read by the conventions that most programs share.

use crate::safety::shell::Word;
use crate::safety::table::{Entry, Names};

#[derive(Default)]
pub struct Arguments {
    /// `-rf` counts as `-rf`, `-r` and `-f`.
    flags: Vec<String>,
    /// The values given to options, each with its option.
    pub values: Vec<(String, Word)>,
    pub operands: Vec<Word>,
    /// The index of the first operand after `--`.
    pub separator: Option<usize>,
    /// An option has text attached that may be a path.
    pub unclear: bool,
}

pub fn is_option(word: &Word) -> bool {
    word.text.len() > 1 && word.text.starts_with('-')
}

impl Arguments {
    pub fn read(words: &[Word], entry: &Entry) -> Self {
        let takes_value = |flag: &str| entry.values.has(flag) || entry.outputs.has(flag);
        let mut read = Self::default();
        let mut waiting = None;
        for word in words {
            if !is_option(word) {
                match waiting.take() {
                    Some(flag) => read.values.push((flag, word.clone())),
                    None => read.operands.push(word.clone()),
                }
            } else if read.separator.is_some() {
                // Some programs, such as find, still take options after `--`.
                read.option(word, &takes_value);
                read.operands.push(word.clone());
            } else if word.text == "--" {
                waiting = None;
                read.flags.push(word.text.clone());
                read.separator = Some(read.operands.len());
            } else {
                waiting = read.option(word, &takes_value);
            }
        }
        read
    }

    /// Returns the option if the next word is its value.
    fn option(&mut self, word: &Word, takes_value: &dyn Fn(&str) -> bool) -> Option<String> {
        let text = word.text.as_str();
        if let Some((name, value)) = text.split_once('=').filter(|_| text.starts_with("--")) {
            self.flags.push(name.to_owned());
            self.values.push((name.to_owned(), word.with_text(value)));
            return None;
        }
        self.flags.push(text.to_owned());
        if text.starts_with("--") || takes_value(text) {
            return takes_value(text).then(|| text.to_owned());
        }
        for (index, letter) in text.char_indices().skip(1) {
            let (flag, rest) = (format!("-{letter}"), &text[index + letter.len_utf8()..]);
            self.unclear |= matches!(letter, '/' | '.' | '~');
            self.flags.push(flag.clone());
            if takes_value(&flag) {
                if rest.is_empty() {
                    return Some(flag);
                }
                self.values.push((flag, word.with_text(rest)));
                break;
            }
        }
        None
    }

    /// A long option also counts when it is abbreviated, as getopt and git allow.
    pub fn has(&self, flag: &str) -> bool {
        let abbreviates = |given: &str| given.len() > 2 && given.starts_with("--") && flag.starts_with(given);
        self.flags.iter().any(|given| given == flag || abbreviates(given))
    }

    pub fn has_any(&self, flags: &Names) -> bool {
        flags.iter().any(|flag| self.has(flag))
    }
}

/// The index of the first word that is neither an option nor the value of one of `values`.
pub fn first_operand(words: &[Word], values: Option<&Names>) -> usize {
    let mut index = 0;
    while let Some(word) = words.get(index).filter(|word| is_option(word)) {
        index += if values.is_some_and(|values| values.has(&word.text)) { 2 } else { 1 };
        if word.text == "--" {
            break;
        }
    }
    index.min(words.len())
}
