//! Arguments as models really send them become what the schema asks for.

use anyhow::{Result, bail};
use serde_json::Value;

/// The names that models learnt from other assistants, and ours.
const SYNONYMS: [(&str, &str); 4] =
    [("file_path", "path"), ("old_string", "old_text"), ("new_string", "new_text"), ("cmd", "command")];
/// These only explain a call, so it means the same without them.
const REMARKS: [&str; 4] = ["description", "explanation", "justification", "reason"];

/// An unknown argument is an error: ignoring one such as `cwd` would do something else than the model meant.
pub fn tidy(arguments: &mut Value, schema: &Value) -> Result<()> {
    let (Some(arguments), Some(known)) = (arguments.as_object_mut(), schema["properties"].as_object()) else {
        return Ok(());
    };
    for (name, value) in std::mem::take(arguments) {
        let name = SYNONYMS.iter().find(|(theirs, _)| *theirs == name).map_or(name.as_str(), |(_, ours)| ours);
        match known.get(name) {
            Some(wanted) => arguments.extend(as_wanted(value, wanted).map(|value| (name.to_owned(), value))),
            None if value.is_null() || REMARKS.contains(&name) => {}
            None => {
                let names: Vec<&str> = known.keys().map(String::as_str).collect();
                bail!("it has no `{name}`, only {}", names.join(", "))
            }
        }
    }
    Ok(())
}

/// Models send null or "" for what they mean to leave out, put numbers and lists in quotes, and write 30 as 30.0.
fn as_wanted(value: Value, wanted: &Value) -> Option<Value> {
    let is_free_text = wanted["type"] == "string" && wanted.get("enum").is_none();
    match value {
        Value::Null => None,
        Value::String(text) if !is_free_text => match serde_json::from_str(&text) {
            Ok(unquoted) => as_wanted(unquoted, wanted),
            Err(_) => (!text.is_empty()).then_some(Value::String(text)),
        },
        Value::Number(number) if number.is_f64() => number.as_f64().map(|number| Value::from(number.ceil() as i64)),
        value => Some(value),
    }
}
