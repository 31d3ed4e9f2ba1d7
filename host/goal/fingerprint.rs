//! Fingerprints that tell whether something has been seen before.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::CheckResult;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fingerprint(#[serde(with = "const_hex")] [u8; 8]);

/// Matches what differs between two runs of one command on the same files, such as timings.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = [
        r"(?:/tmp/|/var/folders/|goalpost-out-|goalpost-pack-)[!-~]*",
        r"0x[0-9a-fA-F]+",
        r"[0-9]{4}-[0-9]{2}-[0-9]{2}",
        r"[0-9]+(?::[0-9]{2}){2}(?:[.,][0-9]+)?",
        r"[0-9][0-9.,m]* ?(?:[nuµm]?s|secs?|(?:milli)?seconds?|mins?|minutes?)(?-u:\b)",
        r"(?i-u:time|duration|elapsed|took|seed|pid)[a-z_]*[ :=\x22]*[0-9][0-9.,]*",
        r"' \([0-9]+\) panicked",
        r"[0-9]+\.[0-9]{3,}|[0-9]{9,}",
    ];
    Regex::new(&kinds.join("|")).expect("a valid pattern")
});

impl Fingerprint {
    pub fn of(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            hasher.update(part.as_ref()).update(&[0xff]);
        }
        let mut fingerprint = [0; 8];
        hasher.finalize_xof().fill(&mut fingerprint);
        Self(fingerprint)
    }

    /// Results that differ only in noise, such as timings, have the same fingerprint.
    pub fn of_checks<'a>(checks: impl IntoIterator<Item = &'a CheckResult>) -> Self {
        Self::of(checks.into_iter().flat_map(Self::of_parts))
    }

    /// Gives one each for the status, the summary, the findings and every metric, so that noise in
    /// one of them cannot hide a real change in another.
    pub(super) fn of_parts(check: &CheckResult) -> Vec<Self> {
        let fingerprint = |part: &str, text: &str| Self::of([&check.name, part, text]);
        let findings: Vec<String> = check.findings.iter().map(ToString::to_string).collect();
        let mut fingerprints = vec![
            fingerprint("status", &check.status.to_string()),
            fingerprint("summary", &NOISE.replace_all(&check.summary, "")),
            fingerprint("findings", &NOISE.replace_all(&findings.join("\n"), "")),
        ];
        let metrics = check.metrics.iter().filter(|(name, _)| !is_timing(name));
        fingerprints
            .extend(metrics.map(|(name, value)| fingerprint("metric", &format!("{name}={value}"))));
        fingerprints
    }
}

impl AsRef<[u8]> for Fingerprint {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

fn is_timing(metric: &str) -> bool {
    metric
        .split(['-', '_'])
        .any(|word| matches!(word, "time" | "duration" | "elapsed" | "seconds" | "ms"))
}
