//! Makes a server's tools acceptable to every provider: plain names, and only the schema keywords that all of them take.

use serde_json::{Map, Value, json};

const MAX_NAME_BYTES: usize = 64;
/// References can be circular, or multiply at each level.
const MAX_DEPTH: usize = 12;
const MAX_NODES: usize = 1_000;
/// What these say moves into the description.
const LIMITS: [&str; 11] = [
    "default",
    "format",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
];

/// Depends on nothing but its arguments, so a name stays the same whichever servers are up.
pub fn tool_name(server: &str, tool: &str) -> String {
    let full = format!("mcp__{server}__{tool}");
    let mut name = full.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-', "_");
    if name != full || name.len() > MAX_NAME_BYTES || server.contains("__") || server.ends_with('_') {
        name.truncate(MAX_NAME_BYTES - 9);
        name = format!("{name}_{}", &blake3::hash(format!("{server}\0{tool}").as_bytes()).to_hex()[..8]);
    }
    name
}

pub fn reduce(root: &Value) -> Value {
    let mut reduced = Reducer { root, entered: Vec::new(), nodes: 0 }.reduce(root, 0);
    reduced["type"] = "object".into();
    if reduced.get("properties").is_none() {
        reduced["properties"] = json!({});
    }
    reduced
}

struct Reducer<'a> {
    root: &'a Value,
    /// The references that are being inlined.
    entered: Vec<&'a str>,
    nodes: usize,
}

/// The keywords of one node, gathered through its references and alternatives. The outermost wins.
#[derive(Default)]
struct Gathered<'a> {
    parts: Vec<&'a Map<String, Value>>,
    required: Vec<&'a Value>,
}

impl<'a> Gathered<'a> {
    fn all(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().filter_map(move |part| part.get(keyword))
    }

    fn choices(&self) -> Vec<&'a Value> {
        self.all("enum").flat_map(list).chain(self.all("const")).filter(|choice| !choice.is_null()).collect()
    }

    fn kind(&self) -> &'a str {
        let stated = self.all("type").flat_map(list).filter_map(Value::as_str).find(|kind| *kind != "null");
        stated.unwrap_or_else(|| match self.choices().first() {
            _ if self.all("properties").next().is_some() => "object",
            _ if self.all("items").next().is_some() => "array",
            Some(Value::Number(_)) => "number",
            Some(Value::Bool(_)) => "boolean",
            _ => "string",
        })
    }
}

impl<'a> Reducer<'a> {
    fn reduce(&mut self, schema: &'a Value, depth: usize) -> Value {
        let outer = self.entered.len();
        let mut node = Gathered::default();
        self.gather(schema, true, &mut node);
        let kind = node.kind();
        let mut reduced = json!({ "type": kind });
        let mut notes: Vec<String> =
            node.all("description").filter_map(Value::as_str).take(1).map(Into::into).collect();
        notes.extend(LIMITS.iter().filter_map(|limit| Some(format!("({limit}: {})", node.all(limit).next()?))));
        let choices = node.choices();
        let any_string =
            node.parts.iter().skip(1).any(|part| part.len() == 1 && part.get("type") == Some(&json!("string")));
        if kind == "string" && !choices.is_empty() && !any_string && choices.iter().all(|choice| choice.is_string()) {
            reduced["enum"] = json!(choices);
        } else if !choices.is_empty() {
            notes.push(format!("(values: {})", json!(choices)));
        }
        if !notes.is_empty() {
            reduced["description"] = notes.join(" ").into();
        }
        let descend = depth < MAX_DEPTH && self.nodes < MAX_NODES;
        if kind == "array" {
            let items = node.all("items").chain(node.all("prefixItems")).flat_map(list).next().filter(|_| descend);
            reduced["items"] = items.map_or(json!({ "type": "string" }), |items| self.reduce(items, depth + 1));
        } else if kind == "object" && descend {
            let mut properties = Map::new();
            for (name, property) in node.all("properties").filter_map(Value::as_object).flatten() {
                properties.entry(name).or_insert_with(|| self.reduce(property, depth + 1));
            }
            let required: Vec<_> = properties.keys().filter(|name| node.required.iter().any(|r| r == name)).collect();
            if !required.is_empty() {
                reduced["required"] = json!(required);
            }
            if !properties.is_empty() {
                reduced["properties"] = properties.into();
            }
        }
        self.entered.truncate(outer);
        reduced
    }

    /// `binding`: what it requires is required of the node, since it is not one alternative among several.
    fn gather(&mut self, schema: &'a Value, binding: bool, node: &mut Gathered<'a>) {
        let Some(part) = schema.as_object() else { return };
        self.nodes += 1;
        node.parts.push(part);
        if binding {
            node.required.extend(list(&schema["required"]));
        }
        if let Some(pointer) = schema["$ref"].as_str().and_then(|reference| reference.strip_prefix('#')) {
            static ANY_OBJECT: std::sync::LazyLock<Value> = std::sync::LazyLock::new(|| json!({ "type": "object" }));
            let endless = self.entered.contains(&pointer) || self.nodes > MAX_NODES;
            self.entered.push(pointer);
            self.gather(self.root.pointer(pointer).filter(|_| !endless).unwrap_or(&ANY_OBJECT), binding, node);
        }
        list(&schema["allOf"]).iter().for_each(|part| self.gather(part, binding, node));
        let alternatives = [&schema["anyOf"], &schema["oneOf"]].into_iter().flat_map(list);
        let alternatives: Vec<_> = alternatives.filter(|alternative| alternative["type"] != "null").collect();
        alternatives.iter().for_each(|part| self.gather(part, binding && alternatives.len() == 1, node));
    }
}

fn list(value: &Value) -> &[Value] {
    match value {
        Value::Array(values) => values,
        Value::Null => &[],
        single => std::slice::from_ref(single),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn schemas_keep_their_meaning_in_the_keywords_that_every_provider_takes() {
        let check = |property: Value, expected: Value| {
            let node = json!({ "properties": { "next": { "$ref": "#/$defs/Node" } }, "required": ["next", "stray"] });
            let schema = json!({ "$schema": "x", "$defs": { "Node": node }, "properties": { "p": property } });
            assert_eq!(reduce(&schema), json!({ "type": "object", "properties": { "p": expected } }));
        };
        check(json!(true), json!({ "type": "string" }));
        check(
            json!({ "type": ["null", "integer"], "minimum": 1 }),
            json!({ "type": "integer", "description": "(minimum: 1)" }),
        );
        check(json!({ "enum": [1, 2] }), json!({ "type": "number", "description": "(values: [1,2])" }));
        check(
            json!({ "oneOf": [{ "const": "a" }, { "const": "b" }] }),
            json!({ "type": "string", "enum": ["a", "b"] }),
        );
        check(json!({ "type": "array" }), json!({ "type": "array", "items": { "type": "string" } }));
        check(
            json!({ "description": "outer", "anyOf": [{ "type": "null" }, { "$ref": "#/$defs/Node" }] }),
            json!({ "type": "object", "description": "outer", "required": ["next"], "properties": { "next": { "type": "object" } } }),
        );
    }

    #[test]
    fn names_are_plain_short_and_distinct() {
        assert_eq!(tool_name("git", "log"), "mcp__git__log");
        let long = "x".repeat(80);
        let pairs = [
            ("a", "b.c"),
            ("a", "b_c"),
            ("a__b", "c"),
            ("a", "b__c"),
            ("文", "件"),
            ("件", "文"),
            (&long, "1"),
            (&long, "2"),
        ];
        let names: std::collections::HashSet<_> = pairs.iter().map(|(server, tool)| tool_name(server, tool)).collect();
        assert_eq!(names.len(), pairs.len());
        assert!(names.iter().all(|name| name.is_ascii() && name.len() <= 64 && !name.contains('.')));
    }
}
