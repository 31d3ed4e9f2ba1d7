//! The traits that a plugin implements.

use schemars::{JsonSchema, schema_for};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use crate::{Fact, Inputs, Report, Result, Revision};

/// A pure function from options and inputs to a report.
pub trait Check {
    /// The check's `with` table. Keys that its schema lacks are refused.
    type Options: DeserializeOwned + JsonSchema + 'static;

    /// The globs to grant when the config names none.
    const FILES: &[&str] = &[];
    /// The command to suggest.
    const RUN: Option<&str> = None;
    /// Whether a check with no `run` is bad config.
    const NEEDS_RUN: bool = false;

    /// Refuses options that their types allow. Put the key at fault first, in backticks: that is
    /// how the host finds its line.
    fn validate(_options: &Self::Options) -> Result<()> {
        Ok(())
    }

    /// An error says that there is no answer. Work that is not done yet is a failing report.
    fn check(options: &Self::Options, inputs: &dyn Inputs) -> Result<Report>;
}

/// Per-file work, which the host runs in parallel and caches.
///
/// Options are parsed once for many files, so a [`Pattern`](crate::Pattern) is compiled once.
pub trait Scan: Check {
    type Fact: Serialize + DeserializeOwned;

    /// `None` is the cheapest answer, so give it for the commonest kind of file.
    fn scan(options: &Self::Options, path: &str, content: &[u8]) -> Result<Option<Self::Fact>>;

    /// What [`Scan::scan`] said of each granted file, sorted by path.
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

/// The answer to `describe`.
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
    if C::NEEDS_RUN {
        manifest["needs"] = json!(["run"]);
    }
    manifest.to_string()
}
