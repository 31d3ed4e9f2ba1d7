//! `check`: the checks once, with no model.

use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use super::terminal::{BAD, DIM, GOOD, command_runner, paint, print, print_json};
use super::wording::{self, Detail, hanging};
use super::{actions, args, trust};
use crate::checks::{Basis, Checks, Origin};
use crate::engine::{Stops, block_on};
use crate::goal::{CheckResult, Outcome, Status, all_required_pass};
use crate::hint::hinted;
use crate::plan::{Draft, Host, Plan, Selection, Site, ensure_named};
use crate::store::GoalDir;

/// The checks that a command line asks for, trusted and loaded.
pub struct Measuring {
    pub host: Host,
    pub checks: Checks,
    waived: Vec<String>,
    since: Option<String>,
    active: Option<GoalDir>,
    is_for_worker: bool,
}

impl Measuring {
    pub fn prepare(site: Site, args: &args::Check) -> Result<Self> {
        let calling = site.calling_goal()?;
        let active = if calling.is_some() { calling.clone() } else { active_goal(&site)? };
        let host = Host::new(site)?;
        let frozen = active.as_ref().map(|goal| Plan::load(&host, goal)).transpose()?;
        // A worker's own shell is in its sandbox already.
        let confined = calling.is_none() && frozen.as_ref().is_some_and(Plan::confines_checks);
        let (plans, waived) = match frozen {
            Some(mut plan) if calling.is_some() => {
                let selection = args.checks.add_to(plan.selection.clone());
                if selection.waived != plan.selection.waived {
                    return Err(hinted("a worker cannot waive a check", "name the checks to run, or ask the user"));
                }
                plan.select(&host, selection)?;
                (plan.checks, plan.selection.waived)
            }
            _ => {
                let of_goal = frozen.map(|plan| Selection { waived: Vec::new(), ..plan.selection }).unwrap_or_default();
                let draft = Draft::resolve(
                    &host,
                    args.checks.add_to(Selection { goal: args.goal.clone().or(of_goal.goal), ..of_goal }),
                )?;
                args.names.iter().try_for_each(|name| ensure_named(&draft.checks, name))?;
                trust::ensure(&host.site, &draft.grants, args.checks.trust)?;
                (draft.checks, draft.selection.waived)
            }
        };
        if plans.is_empty() {
            return Err(hinted(
                "there are no checks to run",
                "add one to goalpost.toml, pass --check COMMAND, or name a saved goal with --goal",
            ));
        }
        args.names.iter().try_for_each(|name| ensure_named(&plans, name))?;
        let chosen: Vec<_> =
            plans.into_iter().filter(|plan| args.names.is_empty() || args.names.contains(&plan.name)).collect();
        let checks = host.load_checks(&chosen, &waived, calling.as_ref(), confined)?;

        Ok(Self { host, checks, waived, since: args.since.clone(), active, is_for_worker: calling.is_some() })
    }

    /// With what to call it.
    pub async fn basis(&self) -> Result<(Arc<Basis>, String)> {
        let checks = &self.checks;
        Ok(match (&self.since, &self.active) {
            (Some(revision), _) => {
                (checks.passing_basis(Origin::Commit(checks.workspace.find_commit(revision)?)).await?, revision.clone())
            }
            (None, Some(goal)) => (Arc::new(Basis::load(goal)?), format!("the baseline of goal {}", goal.id)),
            (None, None) => match checks.workspace.head()? {
                Some(commit) => (checks.passing_basis(Origin::Commit(commit)).await?, "HEAD".to_owned()),
                None => (checks.passing_basis(Origin::AsTheyAre).await?, "the files as they are".to_owned()),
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

pub fn check(site: Site, args: &args::Check, json: bool) -> Result<u8> {
    let measuring = Measuring::prepare(site, args)?;
    let Some((mut results, compared_with)) = unless_stopped(measure(&measuring, args))? else {
        return Ok(Outcome::Paused.exit_code());
    };
    let waived = &measuring.waived;
    if measuring.is_for_worker {
        results.iter_mut().for_each(CheckResult::withhold_details);
    }
    let passed = all_required_pass(&results);
    if json {
        print_json(&json!({"passed": passed, "checks": results, "waived": waived}));
    } else {
        print(&lines(&results, waived, &compared_with).join("\n"));
    }
    if actions::is_running() && !measuring.is_for_worker {
        let Site { root, environment, .. } = &measuring.host.site;
        let checkout = environment.get("GITHUB_WORKSPACE").and_then(|folder| std::fs::canonicalize(folder).ok());
        let annotations = actions::annotations(&results, root, checkout.as_ref().unwrap_or(root));
        for line in annotations {
            command_runner(&line, json);
        }
    }
    Ok(u8::from(!passed))
}

/// A paused goal counts, since it is still the user's work in hand.
fn active_goal(site: &Site) -> Result<Option<GoalDir>> {
    Ok(site.state.current()?.filter(|_| site.state.has_open_goal()))
}

/// The results, and what they were compared with.
async fn measure(measuring: &Measuring, args: &args::Check) -> Result<(Vec<CheckResult>, String)> {
    let (basis, compared_with) = measuring.basis().await?;
    // A policy measures first, and its files before its commands, since any command could tidy what it is about to see.
    let (of_policies, others) = measuring.checks.split(|plan| plan.policy.is_some());
    let (of_files, with_commands) = of_policies.split(|plan| plan.run.is_empty());
    let mut results = Vec::new();
    for checks in [of_files, with_commands, others].iter().filter(|checks| !checks.all.is_empty()) {
        results.extend(measure_in_order(checks, &basis, !args.names.is_empty()).await?);
    }
    Ok((results, compared_with))
}

/// Final checks wait for the others to pass, unless they were asked for by name.
async fn measure_in_order(checks: &Checks, basis: &Arc<Basis>, named: bool) -> Result<Vec<CheckResult>> {
    if named {
        return Ok(checks.round(basis, |_| true).await?.results);
    }
    let mut results = checks.regular_round(basis).await?.results;
    let is_final = |result: &CheckResult| result.status == Status::Skipped;
    if results.iter().any(is_final) && results.iter().all(|result| is_final(result) || !result.blocks()) {
        let finals = checks.round(basis, |plan| plan.when == crate::config::When::Final).await?.results;
        results
            .iter_mut()
            .filter(|result| is_final(result))
            .zip(finals)
            .for_each(|(skipped, result)| *skipped = result);
    }
    Ok(results)
}

fn lines(results: &[CheckResult], waived: &[String], compared_with: &str) -> Vec<String> {
    let detail = |result: &CheckResult| if result.status == Status::Pass { Detail::Brief } else { Detail::Full };
    let mut lines: Vec<String> = results.iter().map(|result| wording::check(result, None, detail(result))).collect();
    lines.extend(waived.iter().map(|name| format!("  {} {}", paint(DIM, "waived "), hanging(name, 10))));
    let verdict = match results.iter().filter(|result| result.blocks()).count() {
        0 => paint(GOOD.bold(), "Every required check passes"),
        1 => paint(BAD.bold(), "1 required check does not pass"),
        count => paint(BAD.bold(), format!("{count} required checks do not pass")),
    };
    lines.push(format!("{verdict}, against {}.", hanging(compared_with, 0)));
    lines
}
