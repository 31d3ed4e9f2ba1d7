//! The first and the latest values of each metric, for the prompts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Number;

use super::Event;
use super::history::{TREND_VALUES, trend_of};

/// For each check and each of its metrics, the values that differ from the one before.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trends(BTreeMap<String, BTreeMap<String, Vec<Number>>>);

impl Trends {
    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::GoalResumed { redefined, .. } => {
                self.0.retain(|name, _| !redefined.contains(name));
            }
            Event::CheckResult { result, .. } => {
                let metrics = self.0.entry(result.name.clone()).or_default();
                for (name, value) in &result.metrics {
                    let values = metrics.entry(name.clone()).or_default();
                    values.push(value.clone());
                    values.dedup();
                    // One value more than is shown is kept, so that the gap is marked.
                    if values.len() > TREND_VALUES + 2 {
                        values.remove(1);
                    }
                }
            }
            _ => {}
        }
    }

    /// Returns a text such as `12 → 7 → 2`, if the metric has changed since the baseline.
    pub fn of(&self, check: &str, metric: &str) -> Option<String> {
        let values = self.0.get(check)?.get(metric)?;
        (values.len() > 1).then(|| trend_of(values.iter()))
    }
}
