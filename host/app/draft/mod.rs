//! Turns a condition in words into checks: the reviewer proposes them, the host tries them on the
//! baseline, and a user who is there has the last word.

mod alone;
mod consent;
mod for_goal;
mod trial;

use std::sync::Arc;

use anyhow::Result;

pub use alone::DraftRequest;

use self::consent::{Choice, Consent};
use self::trial::{Author, Trial};
use super::App;
use crate::checks::{Baseline, BaselineAge, Check, CheckPlan, Checks, Round};
use crate::engine::{HookDeadline, ensure_measurable};
use crate::evaluator::Listener;
use crate::goal::{Byproducts, CheckResult, FreeText, Objective, Requirement, Status};
use crate::notice;
use crate::plan::{
    Offer, PlanInputs, TestsToPass, may_say_which_tests, require_all_pass, tests_to_pass,
};
use crate::reviewer::{self, Drafting, FileTools, PluginOnOffer, Proposal, Reviewer};
use crate::workspace::Snapshot;

#[derive(Clone, Default)]
pub struct Draft {
    pub requirements: Vec<Requirement>,
    /// Each check comes with its table, as TOML.
    pub checks: Vec<(CheckPlan, String)>,
    pub allowed_tests: Vec<String>,
    pub objective: Option<Objective>,
    /// A sentence for each thing that was left out, or for why there is no draft.
    pub notes: Vec<String>,
}

/// A baseline, and the first round of the checks on it.
#[derive(Clone)]
pub(super) struct Measured {
    pub checks: Checks,
    pub baseline: Arc<Baseline>,
    pub age: BaselineAge,
    pub byproducts: Byproducts,
    pub files: Arc<Snapshot>,
    /// There is one for each check, in the same order.
    pub results: Vec<CheckResult>,
}

pub(super) struct Drafter<'a> {
    pub app: &'a App,
    pub inputs: &'a PlanInputs,
    pub reviewer: &'a Reviewer,
    /// The value of `--trust`.
    pub is_trusted: bool,
    /// Whether a person who is there is asked to accept the draft.
    pub needs_acceptance: bool,
    pub deadline: Option<HookDeadline>,
    pub listener: Listener<'a>,
}

impl Draft {
    pub fn config(&self) -> String {
        let tables: Vec<&str> = self
            .checks
            .iter()
            .map(|(_, table)| table.as_str())
            .collect();
        tables.join("\n\n")
    }

    fn none(why: &str) -> Self {
        Self {
            notes: vec![format!("This goal has no drafted checks: {why}")],
            ..Self::default()
        }
    }
}

impl Measured {
    pub fn new(
        checks: Checks,
        baseline: Arc<Baseline>,
        age: BaselineAge,
        mut byproducts: Byproducts,
        round: &Round,
    ) -> Self {
        byproducts.learn_baseline(round);
        let result_of = |check: &Arc<Check>| {
            let result = round
                .results()
                .find(|result| result.name == check.plan.name);
            result
                .cloned()
                .unwrap_or_else(|| check.plan.planned().missing())
        };
        Self {
            results: checks.all.iter().map(result_of).collect(),
            files: Arc::clone(round.files()),
            checks,
            baseline,
            age,
            byproducts,
        }
    }

    /// Measures `plans` too. One that has the name of a measured check takes its place.
    pub async fn with(&self, app: &App, inputs: &PlanInputs, plans: &[CheckPlan]) -> Result<Self> {
        let loaded = app
            .context()?
            .checks(plans.iter(), None, &inputs.approvals, false)?;
        let checks = Checks {
            all: loaded.all,
            ..self.checks.clone()
        };
        let (baseline, round) = checks
            .join_baseline(&self.baseline, &self.checks.all, self.age)
            .await?;
        let added = Self::new(checks, baseline, self.age, self.byproducts.clone(), &round);
        let mut kept = self.clone();
        kept.retain(|name| plans.iter().all(|plan| plan.name != name));
        kept.checks.all.extend(added.checks.all);
        kept.results.extend(added.results);
        Ok(Self {
            checks: kept.checks,
            results: kept.results,
            ..added
        })
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.checks.all.retain(|check| keep(&check.plan.name));
        self.results.retain(|result| keep(&result.name));
    }

    /// Returns the checks that allow old failures, made to allow none, if the condition asks for
    /// every test to pass, or for some and no check that fails says which.
    pub fn all_pass_checks(&self, inputs: &PlanInputs) -> Vec<CheckPlan> {
        let mut measured = self.checks.all.iter().zip(&self.results);
        let says_which = measured.any(|(check, result)| {
            result.status != Status::Pass
                && may_say_which_tests(&check.plan)
                && !inputs.lenient_tests.contains(&result.name)
        });
        match tests_to_pass(inputs.condition.as_str()) {
            Some(TestsToPass::Every) => {}
            Some(TestsToPass::Some) if !says_which => {}
            _ => return Vec::new(),
        }
        let lenient = inputs
            .active_checks()
            .filter(|check| inputs.lenient_tests.contains(&check.name));
        let mut checks: Vec<_> = lenient.cloned().collect();
        checks.iter_mut().for_each(require_all_pass);
        checks
    }

    pub fn file_tools(&self) -> FileTools {
        FileTools::new(&self.checks, &self.baseline, &self.files)
    }
}

impl Drafter<'_> {
    /// Returns the draft, and `measured` with its checks. A reviewer that fails gives an empty one.
    pub async fn draft(&self, measured: Measured) -> Result<(Draft, Measured)> {
        let active: Vec<_> = self.inputs.active_checks().collect();
        let offer = Offer::new(
            &self.app.context()?.resolver,
            &self.inputs.selection.policies,
            &active,
        )?;
        let time_left = self.deadline.map(HookDeadline::left);
        let mut drafting = Drafting::new(
            self.reviewer,
            measured.file_tools(),
            time_left,
            self.listener,
        );
        let proposal = match self.ask(&mut drafting, &offer, &measured).await {
            Ok(proposal) => proposal,
            Err(error) => return Ok((Draft::none(&format!("{error:#}")), measured)),
        };

        let mut trial = Trial::new(
            self,
            &offer,
            Consent::new(self.app, self.is_trusted),
            measured,
        );
        let mut tried = trial.run(&proposal, Author::Reviewer).await?;
        let mut objective = proposal.objective();
        let mut allow_tests = proposal.allow_tests;
        if !tried.for_reviewer.is_empty() {
            let mistakes: Vec<_> = tried
                .for_reviewer
                .iter()
                .map(|text| self.app.location.mask(text))
                .collect();
            let task = notice::begin("Asking the reviewer to correct its draft", false);
            let corrected = drafting.correct(&mistakes).await;
            drop(task);
            if let Some(proposal) = corrected.ok().filter(|it| Offer::split(&it.config).is_ok()) {
                // The user may want a command that the reviewer has now done without.
                let mut unasked = tried.unasked;
                tried = trial.run(&proposal, Author::Reviewer).await?;
                unasked.retain(|note| !tried.draft.notes.contains(note));
                tried.draft.notes.extend(unasked);
                objective = proposal.objective();
                allow_tests = proposal.allow_tests;
            }
        }

        let mut draft = tried.draft;
        let mut edited = None;
        // Without samples, noise would pass for progress.
        let measurable = |draft: &Draft, results: &[CheckResult]| {
            objective.clone().filter(|objective| {
                let mut checks = draft
                    .checks
                    .iter()
                    .map(|(check, _)| check)
                    .chain(active.iter().copied());
                checks.any(|check| check.name == objective.check && check.samples().is_some())
                    && ensure_measurable(objective, results).is_ok()
            })
        };
        draft.objective = measurable(&draft, trial.results());
        while self.needs_acceptance && (!draft.checks.is_empty() || edited.is_some()) {
            match trial
                .consent
                .choose(&draft, trial.results(), edited.as_deref())
                .await?
            {
                Choice::Accept => break,
                Choice::Drop => {
                    return Ok((
                        Draft::none("you dropped them."),
                        trial.finish(&Draft::default()),
                    ));
                }
                Choice::Edit(config) => {
                    edited = Some(config.clone());
                    let proposal = Proposal {
                        requirements: draft.requirements,
                        config,
                        ..Proposal::default()
                    };
                    draft = trial.run(&proposal, Author::User).await?.draft;
                    draft.objective = measurable(&draft, trial.results());
                }
            }
        }
        allow_tests.retain(|glob| !self.inputs.approvals.allowed_tests.contains(glob));
        if self.needs_acceptance {
            trial.consent.allow_tests(allow_tests, &mut draft).await?;
        } else {
            draft.allowed_tests = allow_tests;
        }
        let measured = trial.finish(&draft);
        Ok((draft, measured))
    }

    /// The request leaves the machine, so every part of it is masked.
    async fn ask(
        &self,
        drafting: &mut Drafting<'_>,
        offer: &Offer,
        measured: &Measured,
    ) -> Result<Proposal> {
        let _task = notice::begin(
            &format!("Asking {} to draft checks", self.reviewer.label()),
            false,
        );
        let secrets = self.app.location.secrets();
        secrets.refresh();
        let mask = |text: &mut String| secrets.mask_in_place(text);
        let mut results = measured.results.clone();
        for result in &mut results {
            result.edit_text(&mask);
        }
        let mut descriptions = measured.checks.descriptions();
        descriptions.values_mut().for_each(mask);
        let commands: Vec<_> = offer
            .commands
            .iter()
            .map(|(command, offered)| (offered.purpose.clone(), secrets.mask(command).into_owned()))
            .collect();
        let mut plugins = Vec::new();
        for (name, plugin) in &offer.plugins {
            let manifest = plugin.loaded.manifest()?;
            plugins.push(PluginOnOffer {
                name: name.clone(),
                needs_command: manifest.needs_command(),
                description: manifest.description,
                options: manifest.options,
                files: manifest.files,
            });
        }
        let request = reviewer::DraftRequest {
            condition: &secrets.mask(self.inputs.condition.as_str()),
            plugins: &plugins,
            commands: &commands,
            results: &results,
            descriptions: &descriptions,
        };
        drafting.propose(&request).await
    }
}
