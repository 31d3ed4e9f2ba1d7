//! A plugin's options as rows of a table, from their JSON Schema.

use serde_json::Value;

/// References are followed only this deep, because a schema may refer to itself.
const MAX_DEPTH: usize = 5;

pub struct OptionRow {
    pub name: String,
    pub kind: String,
    /// `required`, the default as JSON, or nothing.
    pub default: Option<String>,
    pub meaning: String,
}

pub fn option_rows(schema: &Value) -> Vec<OptionRow> {
    let required = schema["required"]
        .as_array()
        .map(Vec::as_slice)
        .unwrap_or_default();
    let row = |(name, property): (&String, &Value)| OptionRow {
        name: name.clone(),
        kind: kind(property, schema, 0),
        default: match &property["default"] {
            _ if required.iter().any(|key| key == name) => Some("required".to_owned()),
            Value::Null => None,
            default => Some(format!("default {default}")),
        },
        meaning: property["description"]
            .as_str()
            .unwrap_or_default()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" "),
    };
    schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .map(row)
        .collect()
}

fn kind(property: &Value, root: &Value, depth: usize) -> String {
    let inner = |property: &Value| {
        if depth < MAX_DEPTH {
            kind(property, root, depth + 1)
        } else {
            "any".to_owned()
        }
    };
    let literal = |value: &Value| {
        if value.is_null() {
            String::new()
        } else {
            value.to_string()
        }
    };
    let named = |name: &Value| match name.as_str() {
        Some("array") if property["items"].is_object() => {
            format!("list of {}", inner(&property["items"]))
        }
        Some("array") => "list".to_owned(),
        Some("object") => "table".to_owned(),
        // TOML has no null: it only says that the option may be left out.
        Some("null") => String::new(),
        name => name.unwrap_or("any").to_owned(),
    };
    let referred = property["$ref"]
        .as_str()
        .and_then(|path| root.pointer(path.strip_prefix('#')?));
    let mut choices: Vec<String> = if let Some(referred) = referred {
        vec![inner(referred)]
    } else if let Some(values) = property["enum"].as_array() {
        values.iter().map(literal).collect()
    } else if let Some(value) = property.get("const") {
        vec![literal(value)]
    } else if let Some(schemas) = property["oneOf"]
        .as_array()
        .or(property["anyOf"].as_array())
    {
        schemas.iter().take(20).map(inner).collect()
    } else if let Some(names) = property["type"].as_array() {
        names.iter().map(named).collect()
    } else {
        vec![named(&property["type"])]
    };
    choices.retain(|choice| !choice.is_empty());
    choices.join(" or ")
}

#[test]
fn names_each_kind_of_option() {
    let schema = serde_json::json!({
        "properties": {
            "a": {"type": ["integer", "null"], "default": 3},
            "b": {"type": "array", "items": {"$ref": "#/$defs/Mode"}},
            "c": {"anyOf": [{"const": "x"}, {"type": "null"}]},
            "d": {"$ref": "#/properties/d"},
        },
        "required": ["b"],
        "$defs": {"Mode": {"enum": ["on", "off"]}},
    });
    let shown: Vec<_> = option_rows(&schema)
        .into_iter()
        .map(|row| format!("{} {:?}", row.kind, row.default))
        .collect();
    let expected = [
        r#"integer Some("default 3")"#,
        r#"list of "on" or "off" Some("required")"#,
        r#""x" None"#,
        "any None",
    ];
    assert_eq!(shown, expected);
}
