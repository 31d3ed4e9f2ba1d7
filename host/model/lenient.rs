//! Reads JSON that another program wrote, and whose shape may change with any of its releases.
//!
//! A plain serde derive rejects a whole message for one bad field, and that message may be the end
//! of a turn. Here a field that is missing, null or of the wrong type takes its default value, and
//! the rest of the message is still read. Whatever is dropped is logged as a warning.

use std::any::type_name;
use std::fmt;
use std::ops::Deref;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Declares structs that derive `Default` and `Deserialize`, and read each field with
/// [`or_default`].
macro_rules! lenient_structs {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $($(#[$field_attribute:meta])* $field_visibility:vis $field:ident: $type:ty,)*
        }
    )*) => {$(
        #[derive(Default, serde::Deserialize)]
        #[serde(default)]
        $(#[$attribute])*
        $visibility struct $name {$(
            $(#[$field_attribute])*
            #[serde(deserialize_with = "crate::model::lenient::or_default")]
            $field_visibility $field: $type,
        )*}
    )*};
}
pub(crate) use lenient_structs;

/// Reads a JSON object as a `T`. Logs a warning and returns `None` if it is not one.
pub fn parse<T: DeserializeOwned>(message: &Value) -> Option<T> {
    // Serde would otherwise fill a struct's fields from the items of an array.
    let parsed = message
        .as_object()
        .and_then(|_| T::deserialize(message).ok());
    if parsed.is_none() && !message.is_null() {
        tracing::warn!(expected = type_name::<T>(), json = %message, "message not understood");
    }
    parsed
}

/// Like [`parse`], but falls back to the default value.
pub fn parse_or_default<T: DeserializeOwned + Default>(message: &Value) -> T {
    parse(message).unwrap_or_default()
}

/// Reads one field, and falls back to the default value if it is null or of the wrong type.
pub fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned + Default,
{
    let value = Value::deserialize(deserializer)?;
    Ok(convert(value).unwrap_or_default())
}

fn convert<T: DeserializeOwned>(value: Value) -> Option<T> {
    if value.is_null() {
        return None;
    }
    T::deserialize(value)
        .inspect_err(|error| {
            tracing::warn!(expected = type_name::<T>(), %error, "field not understood");
        })
        .ok()
}

/// An array that skips the items which are not a `T`, and keeps the others.
pub struct List<T>(pub Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: DeserializeOwned> FromIterator<Value> for List<T> {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Self(items.into_iter().filter_map(convert).collect())
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::<Value>::deserialize(deserializer).map(Self::from_iter)
    }
}

/// Any JSON value as text: a string as it is, nothing for null, and anything else as JSON.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(from = "Value")]
pub struct Text(pub String);

impl From<Value> for Text {
    fn from(value: Value) -> Self {
        Self(match value {
            Value::Null => String::new(),
            Value::String(text) => text,
            other => other.to_string(),
        })
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{List, Text, parse};

    lenient_structs! {
        struct Sample {
            name: Option<String>,
            count: u64,
            sizes: List<u64>,
            detail: Text,
        }
    }

    #[test]
    fn a_bad_field_or_item_does_not_lose_the_others() {
        let message =
            json!({"name": 1, "count": 2, "sizes": [3, "x", null, 4], "detail": [5], "new": {}});
        let sample: Sample = parse(&message).unwrap();
        assert_eq!(sample.name, None);
        assert_eq!(sample.count, 2);
        assert_eq!(*sample.sizes, [3, 4]);
        assert_eq!(&*sample.detail, "[5]");
    }

    #[test]
    fn only_an_object_is_a_message() {
        assert!(parse::<Sample>(&json!({"count": null})).is_some());
        for other in [json!(["name"]), json!("name"), json!(null)] {
            assert!(parse::<Sample>(&other).is_none(), "{other}");
        }
    }
}
