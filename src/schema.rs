//! JSON Schema, reduced to the part that every provider takes.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

/// Definitions may refer to themselves, or multiply without end.
const DEEPEST: usize = 12;
const MOST_NODES: usize = 2_000;
/// Providers drop or refuse these, so they are told in the description.
const TOLD: [&str; 14] = [
    "default",
    "format",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "pattern",
    "enum",
    "const",
];

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn portable(schema: &Value) -> Value {
    let mut reducer = Reducer { root: schema, open_references: Vec::new(), nodes: 0 };
    let mut reduced = reducer.reduce(&[schema], 0);
    reduced["type"] = "object".into();
    if reduced["properties"].is_null() {
        reduced["properties"] = json!({});
    }
    reduced
}

struct Reducer<'a> {
    root: &'a Value,
    open_references: Vec<&'a str>,
    nodes: usize,
}

/// A node with its references and combinations resolved.
#[derive(Default)]
struct Flat<'a> {
    /// The first that has a keyword decides it.
    sources: Vec<&'a Value>,
    required: Vec<&'a Value>,
}

impl<'a> Reducer<'a> {
    fn flatten(&mut self, node: &'a Value, certain: bool, depth: usize, flat: &mut Flat<'a>) {
        self.nodes += 1;
        flat.sources.push(node);
        flat.required.extend(list(&node["required"]).iter().filter(|_| certain));
        if depth > DEEPEST || self.nodes > MOST_NODES {
            return;
        }
        if let Some(reference) = node["$ref"].as_str() {
            let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
            if let Some(target) = target.filter(|_| !self.open_references.contains(&reference)) {
                self.open_references.push(reference);
                self.flatten(target, certain, depth + 1, flat);
            }
        }
        for part in list(&node["allOf"]) {
            self.flatten(part, certain, depth + 1, flat);
        }
        let choices = list(&node["anyOf"]).iter().chain(list(&node["oneOf"]));
        let choices: Vec<_> = choices.filter(|choice| choice["type"] != "null").collect();
        for choice in &choices {
            self.flatten(choice, certain && choices.len() == 1, depth + 1, flat);
        }
    }

    /// Several `nodes` are alternatives.
    fn reduce(&mut self, nodes: &[&'a Value], depth: usize) -> Value {
        let (mut flat, open) = (Flat::default(), self.open_references.len());
        if nodes.len() != 1 {
            flat.sources.push(&Value::Null);
        }
        nodes.iter().for_each(|node| self.flatten(node, nodes.len() == 1, depth, &mut flat));
        let kind = flat.kind();
        let mut reduced = json!({"type": kind});
        let choices = flat.string_choices().filter(|_| kind == "string");
        if let Some(description) = flat.description(choices.is_some()) {
            reduced["description"] = description.into();
        }
        if let Some(choices) = choices {
            reduced["enum"] = choices;
        }
        if kind == "array" {
            let items = flat.all("items").chain(flat.all("prefixItems"));
            let items: Vec<_> =
                items.flat_map(|items| items.as_array().map_or(std::slice::from_ref(items), Vec::as_slice)).collect();
            reduced["items"] = self.reduce(&items, depth + 1);
        }
        if kind == "object" && depth <= DEEPEST {
            let mut properties = Map::new();
            for name in flat.all("properties").filter_map(Value::as_object).flat_map(Map::keys) {
                let forms = || flat.all("properties").filter_map(|properties| properties.get(name)).collect::<Vec<_>>();
                properties.entry(name).or_insert_with(|| self.reduce(&forms(), depth + 1));
            }
            let required = properties.keys().filter(|name| flat.required.iter().any(|required| required == name));
            let required: Vec<_> = required.cloned().collect();
            if !properties.is_empty() {
                reduced["properties"] = properties.into();
            }
            if !required.is_empty() {
                reduced["required"] = required.into();
            }
        }
        self.open_references.truncate(open);
        reduced
    }
}

impl<'a> Flat<'a> {
    fn all(&self, keyword: &'static str) -> impl Iterator<Item = &'a Value> {
        self.sources.iter().filter_map(move |source| source.get(keyword))
    }

    fn choices(&self) -> impl Iterator<Item = &'a Value> {
        self.all("enum").flat_map(list).chain(self.all("const")).filter(|choice| !choice.is_null())
    }

    fn kind(&self) -> &'a str {
        let stated = self.all("type").flat_map(|kind| list(kind).iter().chain([kind])).filter_map(Value::as_str);
        let has = |keyword| self.all(keyword).next().is_some();
        stated.into_iter().find(|kind| *kind != "null").unwrap_or_else(|| match self.choices().next() {
            Some(Value::Number(_)) => "number",
            Some(Value::Bool(_)) => "boolean",
            None if has("items") => "array",
            None if has("properties") || has("$ref") => "object",
            _ => "string",
        })
    }

    /// Absent when any text will do.
    fn string_choices(&self) -> Option<Value> {
        let is_open =
            |source: &&Value| source["type"] == "string" && source["enum"].is_null() && source["const"].is_null();
        let mut seen = HashSet::new();
        let choices: Vec<_> = self.choices().filter_map(Value::as_str).filter(|choice| seen.insert(*choice)).collect();
        (!choices.is_empty() && !self.sources[1..].iter().any(is_open)).then(|| choices.into())
    }

    fn description(&self, has_enum: bool) -> Option<String> {
        let is_news = |keyword: &str, value: &Value| match keyword {
            "enum" | "const" => !has_enum,
            "minimum" => value != 0,
            "format" => self.kind() == "string",
            _ => !value.is_null() && value != false && value != "",
        };
        let limits = TOLD.iter().filter_map(|keyword| {
            self.all(keyword)
                .next()
                .filter(|value| is_news(keyword, value))
                .map(|value| format!("({keyword}: {value})"))
        });
        let written = self.all("description").find_map(Value::as_str).map(str::to_owned);
        Some(written.into_iter().chain(limits).collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_combinations_and_limits_are_spelled_out() {
        let schema = json!({
            "$schema": "draft", "additionalProperties": false, "required": ["tree", "gone"],
            "properties": {
                "tree": {"$ref": "#/$defs/tree", "description": "Near."},
                "limit": {"type": ["integer", "null"], "minimum": 0, "maximum": 9},
                "mode": {"anyOf": [{"oneOf": [{"const": "a"}, {"const": "b"}]}, {"type": "null"}]},
                "anything": true,
            },
            "$defs": {"tree": {"description": "Far.", "properties": {"kids": {"items": {"$ref": "#/$defs/tree"}}}}},
        });
        let expected = json!({
            "type": "object", "required": ["tree"],
            "properties": {
                "tree": {"type": "object", "description": "Near.", "properties": {"kids": {"type": "array", "items": {"type": "object"}}}},
                "limit": {"type": "integer", "description": "(maximum: 9)"},
                "mode": {"type": "string", "enum": ["a", "b"]},
                "anything": {"type": "string"},
            },
        });
        assert_eq!(portable(&schema), expected);
    }

    #[test]
    fn every_alternative_stays_possible() {
        let form = |kind| json!({"properties": {"kind": {"const": kind}, "at": {"type": "array", "prefixItems": [{"type": "number"}]}}});
        let expected = json!({"kind": {"type": "string", "enum": ["add", "del"]}, "at": {"type": "array", "items": {"type": "number"}}});
        assert_eq!(portable(&json!({"oneOf": [form("add"), form("del")]}))["properties"], expected);
    }
}
