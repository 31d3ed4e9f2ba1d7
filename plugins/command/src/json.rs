//! Checks one value in a command's JSON output against `equals`, `min` and `max`.

use goalpost_sdk::{Blob, Result, bail, ensure, text::excerpt};
use serde_json::Value;

use crate::Options;
use crate::benchmark;

const SHOWN_CHARS: usize = 100;

pub struct ValueCheck {
    pub holds: bool,
    pub summary: String,
    pub number: Option<f64>,
}

pub fn validate(options: &Options) -> Result<()> {
    let constraints = [
        ("equals", options.equals.is_some()),
        ("min", options.min.is_some()),
        ("max", options.max.is_some()),
    ];
    let is_benchmark = benchmark::is_wanted(options);
    match (&options.json, constraints.iter().find(|(_, given)| *given)) {
        (None, None) => {}
        (None, Some((key, _))) if is_benchmark && *key != "equals" => {}
        (None, Some((key, _))) => bail!("`{key}` needs `json`, a pointer to the value"),
        (Some(_), None) if !is_benchmark => {
            bail!("`json` needs `equals`, `min`, `max`, a ratio or `samples`")
        }
        (Some(pointer), _) => ensure!(
            pointer.is_empty() || pointer.starts_with('/'),
            "`json` is a JSON pointer, which starts with a slash, as in \"/queue/open\""
        ),
    }
    if let (Some(min), Some(max)) = (options.min, options.max) {
        ensure!(min <= max, "`min` is above `max`");
    }
    Ok(())
}

pub fn check(options: &Options, pointer: &str, stdout: &Blob) -> ValueCheck {
    let failed = |summary| ValueCheck {
        holds: false,
        summary,
        number: None,
    };
    let document: Value = match stdout.json() {
        Ok(document) => document,
        Err(error) => return failed(format!("stdout is not JSON ({error})")),
    };
    let Some(value) = document.pointer(pointer) else {
        return failed(format!("the JSON has nothing at {pointer}"));
    };
    let subject = if pointer.is_empty() {
        "the JSON"
    } else {
        pointer
    };
    let (number, seen) = match value {
        Value::Array(items) => (
            Some(items.len() as f64),
            format!("an array of {}", items.len()),
        ),
        _ => (value.as_f64(), display(value)),
    };
    let unmet = unmet_constraint(options, value, number);
    ValueCheck {
        holds: unmet.is_none(),
        summary: match unmet {
            Some(constraint) => format!("{subject} is {seen} but must be {constraint}"),
            None => format!("{subject} is {seen}"),
        },
        number,
    }
}

/// Describes what the value must be, if it breaks one of the options.
fn unmet_constraint(options: &Options, value: &Value, number: Option<f64>) -> Option<String> {
    if let Some(expected) = &options.equals
        && !json_eq(expected, value)
    {
        return Some(display(expected));
    }
    match number {
        // A benchmark's bounds hold for the median, and not for each run.
        Some(_) if benchmark::is_wanted(options) => None,
        Some(number) => unmet_bound(options.min, options.max, number),
        None => options
            .min
            .or(options.max)
            .map(|_| "a number or an array".to_owned()),
    }
}

pub fn unmet_bound(min: Option<f64>, max: Option<f64>, number: f64) -> Option<String> {
    match (min, max) {
        (Some(min), _) if number < min => Some(format!("at least {min}")),
        (_, Some(max)) if number > max => Some(format!("at most {max}")),
        _ => None,
    }
}

/// Compares two values. Unlike `==`, it takes 1 and 1.0 to be equal, because JSON has one kind of
/// number.
fn json_eq(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| json_eq(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter()
                    .all(|(key, a)| b.get(key).is_some_and(|b| json_eq(a, b)))
        }
        _ => a == b,
    }
}

fn display(value: &Value) -> String {
    excerpt(&value.to_string(), SHOWN_CHARS)
}
