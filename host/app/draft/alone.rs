//! `draft`: drafts the checks for a condition, and sets no goal.

use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use super::{Draft, Drafter, Measured};
use crate::app::{App, CheckOptions};
use crate::checks::{BaselineAge, CheckPlan, Origin};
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
            // The words of a saved goal tighten no check, so it needs one of its own for this.
            let stricter = measured.all_pass_checks(&inputs).into_iter();
            for mut check in stricter.filter(|check| check.pack.is_none()) {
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
                let table = table_of(&check)?;
                draft.checks.push((check, table));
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

/// Writes a `test-count` check as it would stand in a config.
fn table_of(check: &CheckPlan) -> Result<String> {
    let run = check
        .run
        .get("")
        .map_or_else(|| json!(check.run), |command| json!(command));
    let table = json!({"plugin": check.plugin, "run": run, "reports": check.reports, "with": check.options});
    Ok(toml::to_string(&json!({"checks": {&check.name: table}}))?
        .trim()
        .to_owned())
}
