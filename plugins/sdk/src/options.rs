//! Parses a check's `with` table into its typed options.

use schemars::{JsonSchema, Schema, schema_for};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Check, Context, Result, bail};

/// A key whose Jaro similarity to a known key is above this is treated as a typo of it.
const TYPO_SIMILARITY: f64 = 0.7;

/// The options of a check that takes none.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoOptions {}

pub(crate) fn parse<C: Check>(json: &str) -> Result<C::Options> {
    let table: Value = serde_json::from_str(json).context("the options are not JSON")?;
    let keys = table.as_object().context("`with` must be a table")?;
    reject_unknown_keys(keys, &schema_for!(C::Options))?;
    let options = match serde_path_to_error::deserialize(table) {
        Ok(options) => options,
        Err(error) => match error.path().iter().next() {
            Some(key) => bail!("`{key}`: {}", error.inner()),
            None => bail!("{}", error.inner()),
        },
    };
    C::validate(&options)?;
    Ok(options)
}

/// Compares the keys with the schema, so that a typo is caught even if the plugin forgot
/// `deny_unknown_fields`.
fn reject_unknown_keys(table: &Map<String, Value>, schema: &Schema) -> Result<()> {
    let extra = schema.get("additionalProperties");
    if extra.is_some_and(|allowed| allowed != false) {
        return Ok(());
    }
    let properties = schema.get("properties").and_then(Value::as_object);
    let known: Vec<&str> = properties
        .into_iter()
        .flat_map(Map::keys)
        .map(String::as_str)
        .collect();
    let Some(unknown) = table.keys().find(|key| !known.contains(&key.as_str())) else {
        return Ok(());
    };
    let closest = known
        .iter()
        .map(|key| (strsim::jaro(unknown, key), key))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    match closest {
        None => bail!("unknown option `{unknown}`: this plugin takes no options"),
        Some((similarity, key)) if similarity > TYPO_SIMILARITY => {
            bail!("unknown option `{unknown}`: did you mean `{key}`?")
        }
        Some(_) => bail!(
            "unknown option `{unknown}`: the options are {}",
            known.join(", ")
        ),
    }
}
