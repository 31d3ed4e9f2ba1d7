//! Parses the values that are written the same way in flags and in config files.

use std::fmt;
use std::time::Duration;

use schemars::{Schema, SchemaGenerator, json_schema};
use serde::de::value::SeqAccessDeserializer;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::goal::{Direction, Objective};

/// Longer durations are capped at this, so that adding one to an `Instant` cannot overflow.
const MAX_DURATION: Duration = Duration::from_hours(24 * 365 * 10);

/// Parses `90s`, `30m`, `1h 30m`, or a bare number of seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration = parse_seconds(text)
        .or_else(|| humantime::parse_duration(&text.to_lowercase()).ok())
        .ok_or_else(|| format!("`{text}` is not a length of time; write it like 90s, 30m or 2h"))?;
    Ok(duration.min(MAX_DURATION))
}

fn parse_seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

/// Parses an amount in dollars, with or without a `$`.
pub fn parse_cost(text: &str) -> Result<f64, String> {
    match text.trim().trim_start_matches('$').parse::<f64>() {
        Ok(dollars) if dollars.is_finite() && dollars >= 0.0 => Ok(dollars),
        _ => Err(format!(
            "`{text}` is not an amount in dollars; write it like 2.50"
        )),
    }
}

/// Passes a TOML string or number to the same `parse` function that the flag uses.
fn parsed<'de, D: Deserializer<'de>, T>(
    from: D,
    parse: fn(&str) -> Result<T, String>,
) -> Result<Option<T>, D::Error> {
    let text = match toml::Value::deserialize(from)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    };
    parse(&text).map(Some).map_err(D::Error::custom)
}

pub fn duration<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    parsed(from, parse_duration)
}

pub fn cost<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    parsed(from, parse_cost)
}

pub fn parse_minimized(text: &str) -> Result<Objective, String> {
    Objective::parse(Direction::Minimize, text)
}

pub fn parse_maximized(text: &str) -> Result<Objective, String> {
    Objective::parse(Direction::Maximize, text)
}

pub fn minimized<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Objective>, D::Error> {
    parsed(from, parse_minimized)
}

pub fn maximized<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Objective>, D::Error> {
    parsed(from, parse_maximized)
}

/// Reads a list of strings. A single string counts as a list of one.
pub fn strings<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<String>>, D::Error> {
    struct Strings;

    impl<'de> Visitor<'de> for Strings {
        type Value = Vec<String>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string or a list of strings")
        }

        fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
            Ok(vec![text.to_owned()])
        }

        fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(list))
        }
    }

    from.deserialize_any(Strings).map(Some)
}

pub fn strings_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": ["string", "array"], "items": {"type": "string"}})
}

/// Describes a duration or a cost, which is a string with its unit or else a bare number.
pub fn amount_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": ["string", "number"]})
}

/// Defines a config table that also has the limit keys. Serde's `flatten` would do that too, but
/// then an unknown key is neither refused nor located.
macro_rules! table_with_limits {
    ($(#[$about:meta])* pub struct $name:ident { $($fields:tt)* }) => {
        $(#[$about])*
        #[derive(Debug, Default, serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields, rename_all = "kebab-case")]
        pub struct $name {
            $($fields)*
            max_turns: Option<u32>,
            #[serde(default, deserialize_with = "super::values::duration")]
            #[schemars(schema_with = "super::values::amount_schema")]
            max_time: Option<std::time::Duration>,
            #[serde(default, deserialize_with = "super::values::duration")]
            #[schemars(schema_with = "super::values::amount_schema")]
            turn_timeout: Option<std::time::Duration>,
            #[serde(default, deserialize_with = "super::values::duration")]
            #[schemars(schema_with = "super::values::amount_schema")]
            max_wait: Option<std::time::Duration>,
            max_tokens: Option<u64>,
            #[serde(default, deserialize_with = "super::values::cost")]
            #[schemars(schema_with = "super::values::amount_schema")]
            max_cost: Option<f64>,
        }

        impl $name {
            pub fn limits(&self) -> $crate::goal::LimitChoices {
                $crate::goal::LimitChoices {
                    max_turns: self.max_turns,
                    max_time: self.max_time,
                    turn_timeout: self.turn_timeout,
                    max_wait: self.max_wait,
                    max_tokens: self.max_tokens,
                    max_cost: self.max_cost,
                }
            }
        }
    };
}
pub(super) use table_with_limits;
