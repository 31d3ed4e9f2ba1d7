//! `check`: the checks once, with no model.

use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use super::terminal::{BAD, DIM, GOOD, command_runner, paint, print, print_json};
use super::wording::{self, Detail};
use super::{actions, args, trust};
use crate::checks::{Baseline, CheckPlan, Checks, Origin, load_byproducts};
use crate::engine::{Stops, UnmetGoal, block_on, check_once};
use crate::goal::{CheckResult, FreeText, HostVerdict, Outcome, PlannedCheck, Status, Verdict};
use crate::hint::hinted;
use crate::plan::{Draft, Host, Location, Plan, Selection, ensure_named};
use crate::store::GoalDir;
use crate::text::terminal::hanging;

/// The checks that a command line asks for, trusted and loaded.
pub struct Measuring {
    pub host: Host,
    pub checks: Checks,
    waived: Vec<String>,
    since: Option<String>,
    /// The goal whose baseline and checks count.
    goal: Option<GoalDir>,
    /// The checks that are that goal's frozen ones, where the config now says otherwise.
    restored: Vec<String>,
    is_for_worker: bool,
}

/// Before they are narrowed to the names on the command line.
struct Chosen {
    plans: Vec<CheckPlan>,
    waived: Vec<String>,
    goal: Option<GoalDir>,
    restored: Vec<String>,
    confined: bool,
}

impl Chosen {
    fn for_worker(host: &Host, goal: &GoalDir, args: &args::Check) -> Result<Self> {
        let mut plan = Plan::load(host, goal)?;
        let selection = args.checks.add_to(plan.selection.clone());
        if selection.waived != plan.selection.waived {
            return Err(hinted(
                "a worker cannot waive a check",
                "name the checks to run, or ask the user",
            ));
        }
        plan.select(host, selection)?;
        // A worker's own shell is in its sandbox already.
        let waived = plan.selection.waived;
        Ok(Self {
            plans: plan.checks,
            waived,
            goal: Some(goal.clone()),
            restored: Vec::new(),
            confined: false,
        })
    }

    fn for_user(host: &Host, args: &args::Check) -> Result<Self> {
        // With a baseline of its own, the question is not about a goal that has come to an end.
        let unmet = if args.since.is_none() || host.location.state.has_open_goal() {
            UnmetGoal::current(host)?
        } else {
            None
        };
        let of_goal = unmet
            .as_ref()
            .map(|goal| goal.plan.selection.clone())
            .unwrap_or_default();
        let goal = args.goal.clone().or(of_goal.goal.clone());
        let mut draft = Draft::resolve(
            host,
            args.checks.add_to(Selection {
                goal,
                waived: Vec::new(),
                ..of_goal.clone()
            }),
        )?;
        let same_goal = unmet
            .as_ref()
            .filter(|_| draft.selection.goal == of_goal.goal);
        let restored = same_goal
            .map(|goal| goal.restore_checks(host, &mut draft.checks))
            .unwrap_or_default();
        args.names
            .iter()
            .try_for_each(|name| ensure_named(&draft.checks, name))?;
        trust::ensure(&host.location, &draft.grants, args.checks.trust)?;

        let mut waived = draft.selection.waived;
        let stays_waived = |name: &String| {
            !args.names.contains(name)
                && draft
                    .checks
                    .iter()
                    .any(|check| check.name == *name && check.policy.is_none())
        };
        let also: Vec<String> = of_goal
            .waived
            .into_iter()
            .filter(|name| stays_waived(name) && !waived.contains(name))
            .collect();
        waived.extend(also);
        let confined = unmet
            .as_ref()
            .is_some_and(|goal| goal.plan.confines_checks());
        Ok(Self {
            plans: draft.checks,
            waived,
            goal: unmet.map(|goal| goal.folder),
            restored,
            confined,
        })
    }
}

impl Measuring {
    pub fn prepare(location: Location, args: &args::Check) -> Result<Self> {
        let calling = location.calling_goal()?;
        let host = Host::new(location)?;
        let Chosen {
            mut plans,
            waived,
            goal,
            restored,
            confined,
        } = match &calling {
            Some(goal) => Chosen::for_worker(&host, goal, args)?,
            None => Chosen::for_user(&host, args)?,
        };
        goal.as_ref().inspect(|goal| host.recall_own_output(goal));
        if plans.is_empty() {
            return Err(hinted(
                "there are no checks to run",
                "add one to goalpost.toml, pass --check COMMAND, or name a saved goal with --goal",
            ));
        }
        args.names
            .iter()
            .try_for_each(|name| ensure_named(&plans, name))?;
        plans.retain(|plan| args.names.is_empty() || args.names.contains(&plan.name));
        let checks = host.load_checks(&plans, &waived, calling.as_ref(), confined)?;
        Ok(Self {
            host,
            checks,
            waived,
            since: args.since.clone(),
            goal,
            restored,
            is_for_worker: calling.is_some(),
        })
    }

    /// With what to call it.
    pub async fn baseline(&self) -> Result<(Arc<Baseline>, String)> {
        let checks = &self.checks;
        Ok(match (&self.since, &self.goal) {
            (Some(revision), _) => (
                checks
                    .temporary_baseline(Origin::Commit(checks.workspace.find_commit(revision)?))
                    .await?,
                revision.clone(),
            ),
            (None, Some(goal)) => (
                Arc::new(Baseline::load(goal, &checks.launcher.secrets)?),
                format!("the baseline of goal {}", goal.id),
            ),
            (None, None) => match checks.workspace.head()? {
                Some(commit) => (
                    checks.temporary_baseline(Origin::Commit(commit)).await?,
                    "HEAD".to_owned(),
                ),
                None => (
                    checks.temporary_baseline(Origin::AsTheyAre).await?,
                    "the files as they are".to_owned(),
                ),
            },
        })
    }
}

/// `None` when a signal came first.
pub fn unless_stopped<T>(work: impl Future<Output = Result<T>>) -> Result<Option<T>> {
    block_on(async {
        let mut stops = Stops::listen(None)?;
        tokio::select! {
            done = work => done.map(Some),
            _ = stops.next() => Ok(None),
        }
    })
}

pub fn check(location: Location, args: &args::Check, json: bool) -> Result<u8> {
    // The search for env files goes on while the checks are loaded and run.
    let secrets = location.secrets();
    std::thread::spawn(move || secrets.refresh());
    let measuring = Measuring::prepare(location, args)?;
    let Some((mut results, mut ruled, compared_with)) = unless_stopped(measure(&measuring, args))?
    else {
        return Ok(Outcome::Paused.exit_code());
    };
    if measuring.is_for_worker {
        results.iter_mut().for_each(CheckResult::withhold_details);
    }
    let secrets = measuring.host.location.secrets();
    secrets.refresh();
    let mask = |text: &mut String| secrets.mask_in_place(text);
    for result in &mut results {
        result.edit_text(&mask);
    }
    ruled.edit_text(&mask);

    let passed = ruled.verdict == Verdict::Met;
    // Only files that never settled can fail a run in which every result passes.
    let unsettled = (!passed && !results.iter().any(CheckResult::blocks)).then_some(ruled.reason);
    if json {
        let mut report = json!({"passed": passed, "checks": results, "waived": measuring.waived});
        if let Some(reason) = unsettled {
            report["reason"] = reason.into();
        }
        print_json(&report);
    } else {
        print(&lines(&measuring, &results, unsettled.as_deref(), &compared_with).join("\n"));
    }
    if actions::is_running() && !measuring.is_for_worker {
        let Location {
            root, environment, ..
        } = &measuring.host.location;
        let checkout = environment
            .get("GITHUB_WORKSPACE")
            .and_then(|folder| std::fs::canonicalize(folder).ok());
        let annotations = actions::annotations(&results, root, checkout.as_ref().unwrap_or(root));
        for line in annotations {
            command_runner(&line, json);
        }
    }
    Ok(u8::from(!passed))
}

/// The results, the verdict, and what the files were compared with.
async fn measure(
    measuring: &Measuring,
    args: &args::Check,
) -> Result<(Vec<CheckResult>, HostVerdict, String)> {
    let Measuring {
        host, checks, goal, ..
    } = measuring;
    if checks.all.iter().any(|check| !check.plan.run.is_empty()) {
        host.disregard_own_output(None);
    }
    let (baseline, compared_with) = measuring.baseline().await?;
    let mut planned: Vec<PlannedCheck> = checks
        .all
        .iter()
        .map(|check| check.plan.planned())
        .collect();
    // A final check that is asked for by name does not wait for the others to pass.
    for check in &mut planned {
        check.is_final &= args.names.is_empty();
    }
    let byproducts = goal
        .as_ref()
        .map(load_byproducts)
        .transpose()?
        .unwrap_or_default();
    let (results, ruled) = check_once(checks, planned, &baseline, byproducts).await?;
    Ok((results, ruled, compared_with))
}

fn lines(
    measuring: &Measuring,
    results: &[CheckResult],
    unsettled: Option<&str>,
    compared_with: &str,
) -> Vec<String> {
    let detail = |result: &CheckResult| {
        if result.status == Status::Pass {
            Detail::Brief
        } else {
            Detail::Full
        }
    };
    let mut lines: Vec<String> = results
        .iter()
        .map(|result| wording::check(result, None, detail(result)))
        .collect();
    lines.extend(
        measuring
            .waived
            .iter()
            .map(|name| format!("  {} {}", paint(DIM, "waived "), hanging(name, 10))),
    );
    let verdict = match (
        unsettled,
        results.iter().filter(|result| result.blocks()).count(),
    ) {
        (Some(reason), _) => {
            lines.push(hanging(reason, 2));
            paint(
                BAD.bold(),
                "The results do not hold for the files as they are",
            )
        }
        (None, 0) => paint(GOOD.bold(), "Every required check passes"),
        (None, 1) => paint(BAD.bold(), "1 required check does not pass"),
        (None, count) => paint(BAD.bold(), format!("{count} required checks do not pass")),
    };
    lines.push(format!("{verdict}, against {}.", hanging(compared_with, 0)));
    if !measuring.restored.is_empty() {
        let names = hanging(&measuring.restored.join(", "), 0);
        lines.push(format!(
            "These ran as that goal froze them, and not as the config now has them: {names}."
        ));
    }
    let has_ended = || {
        measuring.since.is_none()
            && !measuring.is_for_worker
            && !measuring.host.location.state.has_open_goal()
    };
    if let Some(GoalDir { id, .. }) = measuring.goal.as_ref().filter(|_| has_ended()) {
        lines.push(format!(
            "That goal was not met. `goalpost resume {id}` goes on with it, and `goalpost clear` sets it aside."
        ));
    }
    lines
}
