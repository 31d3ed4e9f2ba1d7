//! How far a run may go.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Condition, Ending, Outcome, Usage, counted};

/// The limits of one run. `None` is no limit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub max_turns: Option<u32>,
    #[serde(rename = "max_time_seconds", with = "seconds")]
    pub max_time: Option<Duration>,
    #[serde(rename = "turn_timeout_seconds", with = "seconds")]
    pub turn_timeout: Option<Duration>,
    #[serde(rename = "max_wait_seconds", with = "seconds")]
    pub max_wait: Option<Duration>,
    pub max_tokens: Option<u64>,
    pub max_cost: Option<f64>,
    /// A flag replaced the condition's own turn limit, so the evaluator may not enforce that one.
    pub overrides_condition: bool,
}

/// The limits as one source gives them, such as the flags or a config file. Zero is no limit.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct LimitChoices {
    pub max_turns: Option<u32>,
    pub max_time: Option<Duration>,
    pub turn_timeout: Option<Duration>,
    pub max_wait: Option<Duration>,
    pub max_tokens: Option<u64>,
    pub max_cost: Option<f64>,
}

impl LimitChoices {
    pub fn or(self, weaker: Self) -> Self {
        Self {
            max_turns: self.max_turns.or(weaker.max_turns),
            max_time: self.max_time.or(weaker.max_time),
            turn_timeout: self.turn_timeout.or(weaker.turn_timeout),
            max_wait: self.max_wait.or(weaker.max_wait),
            max_tokens: self.max_tokens.or(weaker.max_tokens),
            max_cost: self.max_cost.or(weaker.max_cost),
        }
    }
}

impl Limits {
    /// Flags win over the condition's own words, and those over the config files.
    pub fn resolve(flags: LimitChoices, condition: &Condition, configured: LimitChoices) -> Self {
        fn unless_zero<T: Default + PartialEq>(value: T) -> Option<T> {
            (value != T::default()).then_some(value)
        }
        let stated = condition.turn_limit();
        let chosen = flags
            .or(LimitChoices {
                max_turns: stated,
                ..LimitChoices::default()
            })
            .or(configured);
        Self {
            max_turns: unless_zero(chosen.max_turns.unwrap_or(50)),
            max_time: unless_zero(chosen.max_time.unwrap_or(Duration::from_hours(8))),
            turn_timeout: unless_zero(chosen.turn_timeout.unwrap_or(Duration::from_hours(2))),
            max_wait: unless_zero(chosen.max_wait.unwrap_or(Duration::from_hours(1))),
            max_tokens: chosen.max_tokens.and_then(unless_zero),
            max_cost: chosen.max_cost.and_then(unless_zero),
            overrides_condition: stated.is_some() && stated != chosen.max_turns,
        }
    }

    pub fn reached(&self, turns: u32, usage: Usage, elapsed: Duration) -> Option<Ending> {
        if let Some(max) = self.max_turns.filter(|max| turns >= *max) {
            return Some(limit(&counted(max, "turn"), "--max-turns"));
        }
        self.spent(usage).or_else(|| self.out_of_time(elapsed))
    }

    pub fn spent(&self, usage: Usage) -> Option<Ending> {
        if let Some(max) = self.max_tokens.filter(|max| usage.tokens >= *max) {
            return Some(limit(&counted(max, "token"), "--max-tokens"));
        }
        let max = self.max_cost.filter(|max| usage.cost >= *max)?;
        Some(limit(&format!("${max}"), "--max-cost"))
    }

    pub fn out_of_time(&self, elapsed: Duration) -> Option<Ending> {
        let max = self.max_time.filter(|max| elapsed >= *max)?;
        Some(limit(&format_duration(max), "--max-time"))
    }
}

fn limit(amount: &str, flag: &str) -> Ending {
    Ending::new(
        Outcome::Limit,
        format!("The limit of {amount} ({flag}) was reached."),
    )
}

/// Rounds down to whole seconds, or to milliseconds when it is under one second.
pub fn format_duration(duration: Duration) -> String {
    let rounded = match duration.as_secs() {
        0 => Duration::from_millis(duration.subsec_millis().into()),
        seconds => Duration::from_secs(seconds),
    };
    humantime::format_duration(rounded).to_string()
}

mod seconds {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[expect(clippy::ref_option, reason = "serde passes a reference")]
    pub fn serialize<S: Serializer>(value: &Option<Duration>, to: S) -> Result<S::Ok, S::Error> {
        value.map(|duration| duration.as_secs_f64()).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
        Option::deserialize(from)?
            .map(Duration::try_from_secs_f64)
            .transpose()
            .map_err(serde::de::Error::custom)
    }
}
