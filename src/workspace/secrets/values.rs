//! Tells the secret values in a file or in the environment from the harmless ones.

use std::path::Path;

use super::{TABLE, fits};
use crate::text::read_document;

/// Blanking shorter values would riddle ordinary output.
const MIN_LENGTH: usize = 8;
/// A lone word of letters up to this length is a setting such as `development`, unless its name says otherwise.
const MAX_PLAIN_WORD: usize = 12;

pub fn is_long(value: &str) -> bool {
    value.len() >= MIN_LENGTH
}

pub fn in_environment() -> impl Iterator<Item = String> {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    variables.flat_map(|(name, value)| secrets_of(&name, &value, false))
}

pub fn in_file(path: &Path) -> Vec<String> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let text = read_document(path).ok().flatten().unwrap_or_default();
    in_text(&text, name.contains("env") || name.contains("secret") || name.contains("vars"))
}

/// Whether a tool's settings file has a password or token in it, however short.
pub fn holds_credential(path: &Path) -> bool {
    let Ok(text) = read_document(path) else { return true };
    let is_credential = |line: &str| {
        let lower = line.to_lowercase();
        let names_one = assignment(line).is_some_and(|(name, value)| {
            is_secret_name(name) && !is_harmless(value) && !name.eq_ignore_ascii_case("signingkey")
        });
        names_one || url_secret(line).is_some() || lower.contains("<password>") || lower.contains("authorization:")
    };
    text.unwrap_or_default().lines().filter(|line| !line.trim_start().starts_with(['#', ';'])).any(is_credential)
}

/// `all_suspect`: a value is secret unless it is plainly harmless, whatever its name.
fn in_text(text: &str, all_suspect: bool) -> Vec<String> {
    let mut found = Vec::new();
    let mut in_private_key = false;
    let mut open_quote = None;
    // A key that was put on one line has `\n` for its line ends.
    let parts = |line| str::splitn(line, if str::contains(line, "PRIVATE KEY-----") { usize::MAX } else { 1 }, "\\n");
    for line in text.lines().flat_map(parts).map(str::trim) {
        if line.contains("PRIVATE KEY-----") {
            in_private_key = line.contains("-----BEGIN");
        } else if in_private_key {
            found.extend(is_long(line).then(|| line.to_owned()));
        } else if let Some(quote) = open_quote {
            let value = line.split(quote).next().unwrap_or_default();
            open_quote.take_if(|_| value.len() < line.len());
            found.extend(is_long(value).then(|| value.to_owned()));
        } else if let Some((_, rest)) = line.split_once("password ").filter(|_| !line.contains(['=', ':', '#'])) {
            found.extend(secrets_of("password", rest.split_whitespace().next().unwrap_or_default(), false));
        } else {
            found.extend(url_secret(line).filter(|value| is_long(value) && !is_harmless(value)).map(str::to_owned));
            let suspect = all_suspect && !line.starts_with('#');
            let pairs = if line.starts_with('{') { line.split([',', '{', '}']).collect() } else { vec![line] };
            let pairs = pairs.into_iter().filter_map(assignment);
            let secrets: Vec<_> = pairs.flat_map(|(name, value)| secrets_of(name, value, suspect)).collect();
            open_quote = unclosed_quote(line).filter(|_| !secrets.is_empty());
            // Where it is used, `\n` may have become a line end.
            found.extend(
                secrets.iter().flat_map(|value| value.split("\\n")).filter(|line| is_long(line)).map(str::to_owned),
            );
            found.extend(secrets);
        }
    }
    if text.lines().count() == 1 && !text.contains([' ', ':', '=']) {
        found.extend(secrets_of("key", text.trim(), false));
    }
    found
}

/// `NAME=value`, `name: value` or `"name": "value",`, without quotes or a trailing comment.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start_matches(['#', ' ', '\t']);
    // npm's names hold a colon: `//host/:_authToken=…`.
    let (name, value) = if line.starts_with("//") { line.split_once('=')? } else { line.split_once(['=', ':'])? };
    let (name, value) = (name.trim().trim_matches(['"', '\'']), value.trim());
    let value = match value.chars().next()? {
        quote @ ('"' | '\'' | '`') => {
            let inner = &value[1..];
            let closing = inner.match_indices(quote).find(|(index, _)| !inner[..*index].ends_with('\\'));
            closing.map_or(inner, |(index, _)| &inner[..index])
        }
        _ => value.split(" #").next()?.trim_end(),
    };
    Some((name, value))
}

/// The value of `NAME="value` goes on in the next lines.
fn unclosed_quote(line: &str) -> Option<char> {
    let value = line.split_once('=').filter(|_| !line.starts_with('#'))?.1.trim_start();
    value.chars().next().filter(|&quote| matches!(quote, '"' | '\'' | '`') && value.matches(quote).count() == 1)
}

/// The words of `DB_PASSWORD` or `clientSecret`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, letter) in [' '].into_iter().chain(name.chars()).zip(name.chars()) {
        spaced.extend((before.is_lowercase() && letter.is_uppercase()).then_some(' '));
        spaced.push(letter);
    }
    spaced.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

fn is_among(patterns: &[String], text: &str) -> bool {
    patterns.iter().any(|pattern| fits(pattern, text.as_bytes()))
}

fn is_plain_name(name: &str) -> bool {
    name == "PWD" || words(name).last().is_some_and(|last| is_among(&TABLE.plain_words, last))
}

fn is_secret_name(name: &str) -> bool {
    let is_git_setting = name.starts_with("GIT_CONFIG_KEY");
    words(name).iter().any(|word| is_among(&TABLE.secret_words, word)) && !is_plain_name(name) && !is_git_setting
}

/// The password, or the lone token, in `scheme://user:password@host`.
fn url_secret(text: &str) -> Option<&str> {
    let authority = text.split_once("://")?.1.split(['/', ' ', '"']).next()?;
    let login = authority.rsplit_once('@')?.0;
    login.split_once(':').map(|(_, password)| password).or((login.len() >= 20).then_some(login))
}

fn is_harmless(value: &str) -> bool {
    let is_path = value.starts_with(['/', '~', '.']) && value.contains('/') && {
        // A base64 key can start with a slash too.
        Path::new(value).exists() || !value.contains(|c: char| c.is_ascii_uppercase() || c == '+' || c == '=')
    };
    is_path || is_among(&TABLE.placeholders, value) || value.bytes().all(|byte| Some(byte) == value.bytes().next())
}

fn looks_like_a_setting(value: &str) -> bool {
    let is_word = |word: &str| {
        let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
        word.len() <= MAX_PLAIN_WORD && word.len() - letters.len() <= 2 && letters.chars().all(char::is_alphabetic)
    };
    let is_number = value.len() <= 21 && value.bytes().all(|byte| byte.is_ascii_digit() || b".:".contains(&byte));
    let is_address = |part: &str| is_word(part) || (part.len() <= 5 && part.bytes().all(|byte| byte.is_ascii_digit()));
    // A dash alone makes no address: `correct-horse-battery` is a password.
    let has_structure = value.contains(['.', '/', ':', ',', '@', ' ']);
    is_number || is_word(value) || (has_structure && value.split(|c: char| ".:/@,-_ ?=&".contains(c)).all(is_address))
}

fn secrets_of(name: &str, value: &str, suspect: bool) -> Vec<String> {
    let secret = match url_secret(value) {
        Some(password) => password,
        None if value.contains("://") && looks_like_a_setting(value) => return Vec::new(),
        None if is_secret_name(name) => value,
        // A webhook's address is its secret, though its name ends in URL.
        None if suspect && !looks_like_a_setting(value) && (!is_plain_name(name) || value.contains("://")) => value,
        None => return Vec::new(),
    };
    secret.lines().filter(|line| is_long(line) && !is_harmless(line)).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secret_values_are_found_and_harmless_ones_left() {
        for (text, secret) in [
            ("API_KEY=sk-abcdef123456", Some("sk-abcdef123456")),
            ("export DB_PASSWORD='two words #1' # prod", Some("two words #1")),
            ("STRIPE=sk_live_4eC39HqLyjWD # live", Some("sk_live_4eC39HqLyjWD")),
            ("# OLD_TOKEN=abcdefghijkl", Some("abcdefghijkl")),
            ("DATABASE_URL=postgres://app:s3cr3t-pass@db/shop", Some("s3cr3t-pass")),
            ("HOOK_URL=https://hooks.test/T0A1B2/x9Y8z7W6", Some("https://hooks.test/T0A1B2/x9Y8z7W6")),
            ("  \"clientSecret\": \"abcdefghij\",", Some("abcdefghij")),
            ("//registry.test/:_authToken=npm_abcdef12", Some("npm_abcdef12")),
            ("machine a login b password hunter2hunter2", Some("hunter2hunter2")),
            ("-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBg\n-----END PRIVATE KEY-----", Some("MIIEvQIBADANBg")),
            (r"JWT_SECRET=back\nslash", Some(r"back\nslash")),
            ("PIN_SECRET=12345", None),
            ("NODE_ENV=development", None),
            ("API_URL=http://localhost:3000/api/v1", None),
            ("BIND=127.0.0.1:8080", None),
            ("APP_NAME=my-great-shop", None),
            ("KEY_FILE=/etc/ssl/site.key", None),
            ("DB_PASSWORD=postgres", None),
            ("API_KEY=${OTHER_API_KEY}", None),
        ] {
            let mut found = in_text(text, true);
            found.dedup();
            assert_eq!(found, Vec::from_iter(secret), "{text}");
        }
    }
}
