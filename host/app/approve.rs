//! `approve`: accepts the failures that only the user can excuse, and judges the goal again.

use anyhow::Result;

use super::App;
use super::validate::ValidatedPlan;
use crate::engine::{HookDeadline, Observer, Owner, Stops, block_on};
use crate::goal::{Approval, CheckResult, GoalState, Outcome, Progress};
use crate::hint::hinted;
use crate::plan::{Plan, PlanInputs};
use crate::store::GoalDir;

pub struct ApproveRequest {
    /// With no names, every check that awaits approval is meant.
    pub names: Vec<String>,
    pub is_confirmed: bool,
}

/// What the user is asked to approve.
pub struct Proposal {
    /// The goal, with only those of its results that the request is for.
    pub shown: GoalState,
    /// The goal with all of its results.
    pub goal: GoalState,
    folder: GoalDir,
}

impl App {
    /// Finds what there is to approve in the workspace's goal, and changes nothing.
    pub fn propose_approval(&self, names: &[String]) -> Result<Proposal> {
        let state = &self.location.state;
        let folder = state.current()?.ok_or_else(|| {
            hinted(
                "this workspace has no goal, so there is nothing to approve",
                "to let a goal change some tests, set it with `--allow-tests GLOB`",
            )
        })?;
        let goal = state.observe(&folder)?;
        ensure_stopped_short(&goal.progress)?;
        ensure_approvable(&goal.progress, names)?;
        let mut shown = goal.clone();
        let is_wanted = |check: &CheckResult| names.is_empty() || names.contains(&check.name);
        shown.progress.checks.retain(is_wanted);
        Ok(Proposal {
            shown,
            goal,
            folder,
        })
    }

    /// Approves all that awaits approval, unless that differs from the fingerprints `shown`.
    pub(super) fn approve_as_shown(&self, shown: &[String], observer: Observer) -> Result<()> {
        let proposal = self.propose_approval(&[])?;
        let checks = proposal.shown.progress.checks.iter();
        let offers = checks.filter_map(CheckResult::open_offer);
        if !offers.map(|offer| &offer.fingerprint).eq(shown) {
            return Err(hinted(
                "the change is no longer the one that you were shown, so nothing was approved",
                "read it again",
            ));
        }
        self.approve(proposal, None, observer).map(drop)
    }

    /// Stores the approval of what `proposal` shows, and judges the goal with no worker turn.
    pub fn approve(
        &self,
        Proposal { shown, folder, .. }: Proposal,
        deadline: Option<HookDeadline>,
        observer: Observer,
    ) -> Result<Outcome> {
        let state = &self.location.state;
        let has_moved_on = || {
            hinted(
                "the goal was resumed or replaced meanwhile, so nothing was approved",
                "`goalpost status` shows where it stands",
            )
        };
        let owner = Owner::try_take(state)?.ok_or_else(has_moved_on)?;
        if state.current()?.is_none_or(|now| now.id != folder.id) {
            return Err(has_moved_on());
        }
        ensure_stopped_short(&folder.read_state()?.progress)?;

        let results = shown.progress.checks.iter();
        let approvals: Vec<Approval> = results.filter_map(Approval::of).collect();
        let mut inputs = PlanInputs::load(&folder, &self.location.secrets())?;
        for approval in &approvals {
            inputs.approvals.add(approval.clone());
        }
        let plan = ValidatedPlan::for_judging(self.context()?, Plan::resolve(inputs)?)?;
        block_on(async {
            let mut stops = Stops::listen(Some(state))?;
            let goal = self.reopen(&owner, folder, plan, false, observer)?;
            let judging = goal.judge_approved(&approvals, deadline, &mut stops);
            Ok(Box::pin(judging).await.outcome)
        })
    }
}

fn ensure_stopped_short(progress: &Progress) -> Result<()> {
    let id = &progress.id;
    match progress.outcome() {
        None => Err(hinted(
            format!("goal {id} is active, so its files may still change"),
            "wait for it to end, or run `goalpost pause` first",
        )),
        Some(outcome @ (Outcome::Met | Outcome::Cleared)) => Err(hinted(
            format!("goal {id} is {outcome}, so there is nothing to approve"),
            "to let a goal change some tests, set it with `--allow-tests GLOB`",
        )),
        Some(_) => Ok(()),
    }
}

fn ensure_approvable(progress: &Progress, names: &[String]) -> Result<()> {
    let awaiting = progress.awaiting_approval();
    let awaiting: Vec<&str> = awaiting.iter().map(|check| check.name.as_str()).collect();
    if awaiting.is_empty() {
        return Err(hinted(
            format!("no check of goal {} awaits your approval", progress.id),
            "`goalpost status` shows what fails, and `goalpost resume` goes on with the work",
        ));
    }
    match names.iter().find(|name| !awaiting.contains(&name.as_str())) {
        Some(name) => Err(hinted(
            format!("no check named `{name}` awaits your approval"),
            format!("these do: {}", awaiting.join(", ")),
        )),
        None => Ok(()),
    }
}
