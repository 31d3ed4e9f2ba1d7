//! Validates a draft's checks, and runs them on the baseline.

use anyhow::{Result, bail, ensure};
use indexmap::IndexMap;

use super::consent::{Consent, Refusal};
use super::{Draft, Drafter, Measured};
use crate::checks::CheckPlan;
use crate::goal::{CheckResult, Requirement, Status};
use crate::hint::explain;
use crate::notice;
use crate::plan::Offer;
use crate::reviewer::Proposal;
use crate::text::truncate::cut;
use crate::workspace::Globs;

const MAX_CHECKS: usize = 12;
const MAX_REQUIREMENTS: usize = 40;
const MAX_REQUIREMENT_BYTES: usize = 500;

#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    Reviewer,
    /// What the user writes in their editor needs no more consent.
    User,
}

pub struct Trial<'a> {
    drafter: &'a Drafter<'a>,
    offer: &'a Offer,
    pub consent: Consent<'a>,
    /// This has the checks of every attempt, so that no command runs twice.
    measured: Measured,
}

#[derive(Default)]
pub struct Tried {
    pub draft: Draft,
    /// What the reviewer could correct.
    pub for_reviewer: Vec<String>,
    /// The notes of the commands that nobody was there to allow.
    pub unasked: Vec<String>,
}

impl Tried {
    fn leave_out(&mut self, name: &str, why: &str) {
        self.for_reviewer.push(format!("The check `{name}`: {why}"));
        self.note_left_out(name, why);
    }

    fn note_left_out(&mut self, name: &str, why: &str) {
        self.draft
            .notes
            .push(format!("The drafted check `{name}` is left out: {why}"));
    }
}

impl<'a> Trial<'a> {
    pub fn new(
        drafter: &'a Drafter<'a>,
        offer: &'a Offer,
        consent: Consent<'a>,
        measured: Measured,
    ) -> Self {
        Self {
            drafter,
            offer,
            consent,
            measured,
        }
    }

    pub fn results(&self) -> &[CheckResult] {
        &self.measured.results
    }

    /// Returns what was measured of the configured checks, and of those in `draft`.
    pub fn finish(mut self, draft: &Draft) -> Measured {
        let inputs = self.drafter.inputs;
        let drafted = || draft.checks.iter().map(|(check, _)| check);
        self.measured.retain(|name| {
            inputs
                .active_checks()
                .chain(drafted())
                .any(|check| check.name == name)
        });
        self.measured
    }

    pub async fn run(&mut self, proposal: &Proposal, author: Author) -> Result<Tried> {
        let mut tried = Tried::default();
        let mut tables = Offer::split(&proposal.config).unwrap_or_else(|error| {
            let why = explain(&error);
            tried
                .draft
                .notes
                .push(format!("The drafted checks are left out: {why}"));
            tried.for_reviewer.push(why);
            IndexMap::new()
        });
        let mut checks = Vec::new();
        for (name, table) in &mut tables {
            match self.validate(table, checks.len()) {
                Ok(check) if author == Author::User => checks.push(check),
                Ok(check) => match self.consent.obtain(self.offer.needs_of(&check)).await? {
                    None => checks.push(check),
                    Some(refusal @ Refusal::NotOnOffer(_)) => {
                        tried.leave_out(name, &refusal.to_string());
                        tried.unasked.extend(tried.draft.notes.last().cloned());
                    }
                    Some(refusal) => tried.note_left_out(name, &refusal.to_string()),
                },
                Err(error) => tried.leave_out(name, &format!("{error:#}")),
            }
        }
        if !checks.is_empty() {
            let _task = notice::begin("Trying the drafted checks", false);
            self.measured = self
                .measured
                .with(self.drafter.app, self.drafter.inputs, &checks)
                .await?;
        }
        for check in checks {
            // An ignored file enters the snapshot only once a check has named it.
            if let Err(error) = self.ensure_no_secret(&check) {
                tried.leave_out(&check.name, &error.to_string());
                continue;
            }
            let result = self
                .results()
                .iter()
                .find(|result| result.name == check.name);
            if let Some(broken) = result.filter(|result| result.status == Status::Error) {
                tried.leave_out(&check.name, &describe(broken));
                continue;
            }
            if let Some(empty) =
                result.filter(|result| author == Author::Reviewer && measures_nothing(result))
            {
                if !awaits_new_work(&check) {
                    tried.leave_out(
                        &check.name,
                        &format!("it found nothing to measure: {}", describe(empty)),
                    );
                    continue;
                }
                tried.for_reviewer.push(format!(
                    "The check `{}` found nothing to measure: {}\nKeep it only if the work is sure to add what it looks for.",
                    check.name,
                    describe(empty)
                ));
            }
            let table = tables[&check.name].clone();
            tried.draft.checks.push((check, table));
        }
        tried.draft.requirements = self.requirements(proposal, &tried.draft);
        Ok(tried)
    }

    fn validate(&self, table: &mut String, earlier_checks: usize) -> Result<CheckPlan> {
        ensure!(
            earlier_checks < MAX_CHECKS,
            "a draft may have at most {MAX_CHECKS} checks"
        );
        let check = self.offer.resolve(table)?;
        let is_taken = self
            .drafter
            .inputs
            .checks
            .iter()
            .any(|other| other.name == check.name);
        ensure!(
            !is_taken,
            "the goal has a check of that name, and a draft only adds checks"
        );
        self.ensure_no_secret(&check)?;
        Ok(check)
    }

    /// Otherwise a draft could have a plugin quote a secret file to the models.
    fn ensure_no_secret(&self, check: &CheckPlan) -> Result<()> {
        for glob in check.files.iter().chain(&check.reports) {
            let globs = Globs::new(std::slice::from_ref(glob))?;
            let mut entries = self.measured.files.entries().iter();
            if crate::workspace::is_secret(glob)
                || entries.any(|entry| entry.is_hidden() && globs.grants(entry))
            {
                bail!("`{glob}` names a secret or ignored file");
            }
        }
        Ok(())
    }

    /// A requirement keeps only those of its checks that the goal has.
    fn requirements(&self, proposal: &Proposal, draft: &Draft) -> Vec<Requirement> {
        let drafted = || draft.checks.iter().map(|(check, _)| check);
        let exists = |name: &&String| {
            self.drafter
                .inputs
                .active_checks()
                .chain(drafted())
                .any(|check| check.name == **name && check.required)
        };
        let with_known_checks = |requirement: &Requirement| Requirement {
            text: cut(&requirement.text, MAX_REQUIREMENT_BYTES).into_owned(),
            checks: requirement.checks.iter().filter(exists).cloned().collect(),
        };
        proposal
            .requirements
            .iter()
            .take(MAX_REQUIREMENTS)
            .map(with_known_checks)
            .collect()
    }
}

fn describe(result: &CheckResult) -> String {
    match result.findings.first() {
        Some(finding) => format!("{}: {}", result.summary, cut(&finding.message, 600)),
        None => result.summary.clone(),
    }
}

/// Whether the check asks for a least amount, which the work may well have to bring.
fn awaits_new_work(check: &CheckPlan) -> bool {
    ["min", "each-min", "min-passed", "must-pass"]
        .iter()
        .any(|key| check.options.get(key).is_some())
}

/// Recognises a check that fails because its globs or its command gave it nothing to count, as
/// when a linter is not installed.
fn measures_nothing(result: &CheckResult) -> bool {
    let sizes: &[&str] = match result.plugin.as_str() {
        "test-count" => &["total"],
        "file-tally" => &["files"],
        "coverage" => &["lines"],
        "lint-count" => &["errors", "warnings"],
        "command" => {
            let mut findings = result.findings.iter();
            return result.status == Status::Fail
                && findings.any(|it| {
                    it.message.contains(": not found") || it.message.contains(": command not found")
                });
        }
        _ => return false,
    };
    let is_zero = |name: &&str| {
        result
            .metrics
            .get(*name)
            .is_none_or(|size| size.as_u64() == Some(0))
    };
    result.status == Status::Fail && sizes.iter().all(is_zero)
}
