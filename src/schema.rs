//! JSON Schema, reduced to the part that every provider takes.

use serde_json::{Map, Value, json};

/// Definitions may refer to themselves, or multiply without end.
const DEEPEST: usize = 12;
const MOST_NODES: usize = 2_000;
/// Providers drop or refuse these, so they are told in the description.
const TOLD: [&str; 10] =
    ["default", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "pattern", "enum", "const"];

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn portable(schema: &Value) -> Value {
    let mut reducer = Reducer { root: schema, open_references: Vec::new(), nodes: 0 };
    let mut reduced = reducer.reduce(schema, 0);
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

    fn reduce(&mut self, node: &'a Value, depth: usize) -> Value {
        let (mut flat, open) = (Flat::default(), self.open_references.len());
        self.flatten(node, true, depth, &mut flat);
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
            reduced["items"] = self.reduce(flat.all("items").next().unwrap_or(&Value::Null), depth + 1);
        }
        if kind == "object" && depth <= DEEPEST {
            let mut properties = Map::new();
            for (name, property) in flat.all("properties").filter_map(Value::as_object).flatten() {
                properties.entry(name).or_insert_with(|| self.reduce(property, depth + 1));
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
        let choices: Vec<_> = self.choices().filter(|choice| choice.is_string()).cloned().collect();
        (!choices.is_empty() && !self.sources[1..].iter().any(is_open)).then(|| choices.into())
    }

    fn description(&self, has_enum: bool) -> Option<String> {
        let is_news = |keyword: &str, value: &Value| match keyword {
            "enum" | "const" => !has_enum,
            "minimum" => value != 0,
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
}
