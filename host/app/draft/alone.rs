//! `draft`: drafts the checks for a condition, and sets no goal.

use std::sync::Arc;

use anyhow::Result;

use super::{Draft, Drafter, Measured};
use crate::app::{App, CheckOptions};
use crate::checks::{BaselineAge, Origin};
use crate::config::Choices;
use crate::engine::unless_interrupted;
use crate::evaluator::Listener;
use crate::goal::{Byproducts, Condition};
use crate::hint::hinted;
use crate::plan::{ConfiguredChecks, PlanInputs, Selection};

pub struct DraftRequest {
    pub condition: Condition,
    pub reviewer: Option<String>,
    pub checks: CheckOptions,
}

impl App {
    /// `None` means that a signal came first.
    pub fn draft(&self, request: DraftRequest) -> Result<Option<Draft>> {
        let context = self.context()?;
        let choices = context.judging_choices(Choices {
            reviewer: request.reviewer,
            ..Choices::default()
        })?;
        let reviewer = context.reviewer(&choices)?.ok_or_else(|| {
            hinted(
                "a draft needs a reviewer, and it is `none`",
                "name one with --reviewer",
            )
        })?;
        let configured = ConfiguredChecks::resolve(
            &context.resolver,
            request.checks.add_to(Selection::default()),
        )?;
        self.ensure_trusted(&configured.grants, request.checks.trust)?;
        let inputs = PlanInputs::new(
            request.condition,
            &configured,
            choices,
            context.user.limits(),
        );
        let drafter = Drafter {
            app: self,
            inputs: &inputs,
            reviewer: &reviewer,
            is_trusted: request.checks.trust,
            needs_acceptance: false,
            deadline: None,
            listener: Listener::NOBODY,
        };
        unless_interrupted(async {
            let (mut draft, measured) = drafter
                .draft(
                    self.measure_without_goal(&inputs, Origin::WorkingTree)
                        .await?,
                )
                .await?;
            // A saved goal has no default checks, so it needs a check of its own for this.
            for mut check in measured.all_pass_checks(&inputs) {
                let name = format!("all-{}", check.name);
                for named in draft
                    .requirements
                    .iter_mut()
                    .flat_map(|requirement| &mut requirement.checks)
                {
                    if *named == check.name {
                        named.clone_from(&name);
                    }
                }
                check.name = name;
                let table = toml::toml! { plugin = "test-count" run = (check.run[""].clone()) reports = (check.reports.clone()) };
                let checks = toml::Table::from_iter([(check.name.clone(), table.into())]);
                draft.checks.push((
                    check,
                    toml::toml! { checks = checks }
                        .to_string()
                        .trim()
                        .to_owned(),
                ));
            }
            Ok(draft)
        })
    }

    pub(in crate::app) async fn measure_without_goal(
        &self,
        inputs: &PlanInputs,
        origin: Origin,
    ) -> Result<Measured> {
        let checks =
            self.context()?
                .checks(inputs.active_checks(), None, &inputs.approvals, false)?;
        let files = checks.temporary_baseline(origin).await?;
        let (baseline, round) = checks
            .join_baseline(&Arc::clone(&files), &[], BaselineAge::Fresh)
            .await?;
        Ok(Measured::new(
            checks,
            baseline,
            BaselineAge::Fresh,
            Byproducts::default(),
            &round,
        ))
    }
}
