//! The traits that a plugin implements.

use schemars::{JsonSchema, schema_for};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use crate::{Fact, Inputs, Report, Result, Revision};

/// A pure function from options and inputs to a report.
pub trait Check {
    /// The type that the check's `with` table is parsed into. A key that is not in its schema is an
    /// error.
    type Options: DeserializeOwned + JsonSchema + 'static;

    /// The globs to grant when the config names none.
    const FILES: &[&str] = &[];
    /// The command to suggest.
    const RUN: Option<&str> = None;
    /// Whether it is a config error for a check to have no `run` command.
    const NEEDS_RUN: bool = false;
    /// Whether the check uses [`Inputs::reruns`]. The user is told so when asked for trust.
    const NEEDS_RERUNS: bool = false;

    /// Rejects option values that their types allow. Start the message with the offending key in
    /// backticks, because the host uses it to find the line in the config.
    fn validate(_options: &Self::Options) -> Result<()> {
        Ok(())
    }

    /// Runs the check. Return an error only when the check cannot tell whether it holds. If the
    /// work is not done yet, return a failing report.
    fn check(options: &Self::Options, inputs: &dyn Inputs) -> Result<Report>;
}

/// Per-file work, which the host runs in parallel and caches.
///
/// Options are parsed once for many files, so a [`Pattern`](crate::Pattern) is compiled once.
pub trait Scan: Check {
    type Fact: Serialize + DeserializeOwned;

    /// Computes the fact for one file. `None` costs the least to cache and to pass on, so return it
    /// for the most common kind of file.
    fn scan(options: &Self::Options, path: &str, content: &[u8]) -> Result<Option<Self::Fact>>;

    /// Returns the result of [`Scan::scan`] for each granted file that has one, sorted by path.
    fn facts(inputs: &dyn Inputs, at: Revision) -> Result<Vec<Fact<Self::Fact>>> {
        let decode = |Fact { path, value }: Fact<String>| {
            let value = serde_json::from_str(&value)?;
            Ok(Fact { path, value })
        };
        inputs.encoded_facts(at)?.into_iter().map(decode).collect()
    }
}

pub(crate) fn scan_encoded<S: Scan>(
    options: &S::Options,
    path: &str,
    content: &[u8],
) -> Result<Option<String>> {
    let fact = S::scan(options, path, content)?;
    Ok(fact.as_ref().map(serde_json::to_string).transpose()?)
}

/// Builds the JSON that the plugin's `describe` export returns.
pub fn manifest<C: Check>(package: &str, version: &str, description: &str) -> String {
    let mut manifest = json!({
        "name": package.strip_prefix("goalpost-").unwrap_or(package),
        "version": version,
        "description": description,
        "files": C::FILES,
    });
    manifest["options"] = schema_for!(C::Options).to_value();
    if let Some(run) = C::RUN {
        manifest["run"] = run.into();
    }
    let needs = [
        C::NEEDS_RUN.then_some("run"),
        C::NEEDS_RERUNS.then_some("reruns"),
    ];
    let needs: Vec<&str> = needs.into_iter().flatten().collect();
    if !needs.is_empty() {
        manifest["needs"] = needs.into();
    }
    manifest.to_string()
}
