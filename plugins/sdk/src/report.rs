//! The report that a check returns.

/// The cap on findings. It is more than anyone reads, and keeps a report within the host's size
/// limit.
const MAX_FINDINGS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Pass,
    Fail,
    /// The result depends on something external that has not finished, such as a CI run.
    Pending,
}

impl Status {
    pub fn pass_if(holds: bool) -> Self {
        if holds { Self::Pass } else { Self::Fail }
    }
}

/// One thing that the worker should know or fix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub message: String,
    pub path: Option<String>,
    pub line: Option<u32>,
}

impl Finding {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            path: None,
            line: None,
        }
    }

    pub fn at(mut self, path: impl Into<String>) -> Self {
        self.path = Some(path.into());
        self
    }

    /// Sets the line, which counts from 1. A line of 0 means that there is none.
    pub fn line(mut self, line: usize) -> Self {
        self.line = u32::try_from(line).ok().filter(|&line| line > 0);
        self
    }
}

/// The result of a check. Keep timings out of the summary and the metrics, because the host
/// compares them between turns to detect a stall.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    pub status: Status,
    pub summary: String,
    pub metrics: Vec<(String, f64)>,
    /// The findings, with the most important first.
    pub findings: Vec<Finding>,
}

impl Report {
    pub fn new(status: Status, summary: impl Into<String>) -> Self {
        Self {
            status,
            summary: summary.into(),
            metrics: Vec::new(),
            findings: Vec::new(),
        }
    }

    /// Builds a report that passes if there are no findings. `what` names them in the plural, and
    /// the metric `count` holds their number.
    pub fn expect_none(what: &str, findings: impl IntoIterator<Item = Finding>) -> Self {
        let findings: Vec<_> = findings.into_iter().collect();
        let count = findings.len();
        Self::new(Status::pass_if(count == 0), format!("{what}: {count}"))
            .count("count", count)
            .findings(findings)
    }

    pub fn metric(mut self, name: &str, value: impl Into<f64>) -> Self {
        self.metrics.push((name.to_owned(), value.into()));
        self
    }

    /// Adds a metric whose value is a count.
    pub fn count(self, name: &str, count: usize) -> Self {
        self.metric(name, count as f64)
    }

    /// Adds the first 200 findings, and says how many more there were.
    pub fn findings(mut self, findings: impl IntoIterator<Item = Finding>) -> Self {
        let mut findings = findings.into_iter();
        self.findings.extend(findings.by_ref().take(MAX_FINDINGS));
        let more = findings.count();
        if more > 0 {
            self.findings.push(Finding::new(format!("and {more} more")));
        }
        self
    }

    /// Returns the value of a metric.
    pub fn get(&self, name: &str) -> Option<f64> {
        let (_, value) = self.metrics.iter().find(|(known, _)| known == name)?;
        Some(*value)
    }
}
