//! The first half of `run`, `loop`, `set` and `resume`: resolve the plan, validate it, get the
//! user's trust, and take the workspace's goal over. No check command has run by the end of it.

use anyhow::{Context as _, Result};

use super::Job;
use super::begin::{BaselineChoice, NewGoal};
use super::context::Context;
use super::run::{Origin, PreparedGoal};
use super::validate::ValidatedPlan;
use super::{App, GoalRequest, LoopRequest, ResumeRequest};
use crate::agents::{default_evaluator, default_worker};
use crate::config::Choices;
use crate::engine::Owner;
use crate::evaluator::EvaluatorSpec;
use crate::goal::{Binding, Condition, Driver, GoalState, Outcome, Progress};
use crate::hint::hinted;
use crate::plan::{ConfiguredChecks, PlanInputs, Selection};
use crate::store::{GoalDir, Stop};
use crate::text::terminal::single_line;

impl App {
    pub fn prepare(&self, job: &Job) -> Result<PreparedGoal<'_>> {
        let replace = match job {
            Job::Run(request) => request.replace,
            Job::Loop(request) => request.replace,
            Job::Resume(request) => return self.prepare_resume(request),
        };
        self.prepare_new(self.plan_job(job)?, replace, job.checks().trust, None)
    }

    /// Validates `job` and gets the user's trust for it, and changes nothing else.
    pub(super) fn plan_job(&self, job: &Job) -> Result<ValidatedPlan> {
        match job {
            Job::Run(request) => self.plan_run(request),
            Job::Loop(request) => self.plan_loop(request.clone()),
            Job::Resume(request) => self.plan_resume(request).map(|(_, plan)| plan),
        }
    }

    fn plan_run(&self, request: &GoalRequest) -> Result<ValidatedPlan> {
        let context = self.context()?;
        let (configured, condition) = configured_goal(context, request)?;
        ensure_commit_exists(context, request.since.as_deref())?;
        let choices = with_default_agents(context, request.choices.clone())?;
        let plan = self.plan_goal(request, condition, &configured, choices)?;
        if plan.is_for_hook() {
            return Err(hinted(
                "a hook is no worker that goalpost can run",
                "use `goalpost set CONDITION`",
            ));
        }
        Ok(plan)
    }

    fn plan_loop(&self, request: LoopRequest) -> Result<ValidatedPlan> {
        let context = self.context()?;
        ensure_loop_can_work(&request)?;

        let configured = if request.needs_checks() {
            ConfiguredChecks::resolve(
                &context.resolver,
                request.checks.add_to(Selection::default()),
            )?
        } else {
            ConfiguredChecks::default()
        };
        let flags = Choices {
            evaluator: Some(EvaluatorSpec::NONE.to_owned()),
            ..request.choices
        };
        let choices = with_default_agents(context, flags)?;
        let plan = ValidatedPlan::new(
            context,
            PlanInputs {
                repeat: Some(request.repeat),
                ..PlanInputs::new(request.prompt, &configured, choices, context.user.limits())
            },
        )?;
        self.ensure_trusted(&configured.grants, request.checks.trust)?;
        Ok(plan)
    }

    /// `caller` is the agent's conversation that the request comes from, if it comes from one.
    pub fn prepare_set(
        &self,
        request: &GoalRequest,
        caller: Option<&Binding>,
    ) -> Result<PreparedGoal<'_>> {
        let context = self.context()?;
        let (configured, condition) = configured_goal(context, request)?;
        if request
            .choices
            .limits
            .turn_timeout
            .is_some_and(|timeout| !timeout.is_zero())
        {
            return Err(hinted(
                "--turn-timeout cannot hold, because a hook cannot cut a turn short",
                "use --max-time",
            ));
        }
        let choices = for_hook(context, &request.choices, caller)?;
        ensure_commit_exists(context, request.since.as_deref())?;
        let plan = self.plan_goal(request, condition, &configured, choices)?;
        self.prepare_new(plan, request.replace, request.checks.trust, caller)
    }

    /// The user is asked for trust only once the plan is known to be valid.
    fn plan_goal(
        &self,
        request: &GoalRequest,
        condition: Condition,
        configured: &ConfiguredChecks,
        choices: Choices,
    ) -> Result<ValidatedPlan> {
        let context = self.context()?;
        let mut inputs = PlanInputs {
            skip_if_met: request.skip_if_met,
            since: request.since.clone(),
            ..PlanInputs::new(condition, configured, choices, context.user.limits())
        };
        inputs.allow_tests(&request.allowed_tests)?;
        let plan = ValidatedPlan::new(context, inputs)?;
        self.ensure_trusted(&configured.grants, request.checks.trust)?;
        Ok(plan)
    }

    fn prepare_new(
        &self,
        plan: ValidatedPlan,
        replace: bool,
        is_trusted: bool,
        caller: Option<&Binding>,
    ) -> Result<PreparedGoal<'_>> {
        let baseline = if replace {
            BaselineChoice::New
        } else {
            BaselineChoice::InheritIfUnfinished
        };
        Ok(PreparedGoal {
            app: self,
            owner: self.take_over(replace, caller)?,
            plan,
            origin: Origin::New(NewGoal {
                baseline,
                is_trusted,
            }),
        })
    }

    fn plan_resume(&self, request: &ResumeRequest) -> Result<(GoalDir, ValidatedPlan)> {
        self.location.ensure_exists()?;
        let state = &self.location.state;
        let folder = match &request.id {
            Some(id) => state.find(id)?,
            None => state.current()?.ok_or_else(|| {
                hinted(
                    "this workspace has no goal to resume",
                    "set one with `goalpost run CONDITION`",
                )
            })?,
        };
        ensure_resumable(&state.observe(&folder)?.progress, request.id.is_some())?;
        let plan = ValidatedPlan::new(self.context()?, self.amended_inputs(&folder, request)?)?;
        Ok((folder, plan))
    }

    pub fn prepare_resume(&self, request: &ResumeRequest) -> Result<PreparedGoal<'_>> {
        let (folder, plan) = self.plan_resume(request)?;
        let owner = self.take_over(request.replace, None)?;

        // The goal may have been resumed, met or cleared while this process waited for an answer.
        let so_far = Box::new(folder.read_state()?);
        if so_far.progress.ending.is_some() {
            ensure_resumable(&so_far.progress, request.id.is_some())?;
        }
        let origin = Origin::Resumed {
            folder,
            so_far,
            reloaded: request.reload,
            names_worker: request.choices.worker.is_some(),
        };
        Ok(PreparedGoal {
            app: self,
            owner,
            plan,
            origin,
        })
    }

    /// The stored inputs of the goal in `folder`, with those of `request` on top.
    fn amended_inputs(&self, folder: &GoalDir, request: &ResumeRequest) -> Result<PlanInputs> {
        let context = self.context()?;
        let mut inputs = PlanInputs::load(folder, &self.location.secrets())?;
        inputs.choices = request.choices.clone().or(inputs.choices);
        inputs.allow_tests(&request.allowed_tests)?;
        let mut selection = request.checks.add_to(inputs.selection.clone());
        if request.reload {
            // The config knows no drafted check, and would refuse a waiver of one.
            let waived = selection.waived.clone();
            selection.waived.retain(|name| !inputs.is_drafted(name));
            let configured = ConfiguredChecks::resolve(&context.resolver, selection)?;
            self.ensure_trusted(&configured.grants, request.checks.trust)?;
            inputs.reload(&configured, waived, context.user.limits());
        } else {
            inputs.extend_selection(&context.resolver, selection)?;
        }
        Ok(inputs)
    }

    /// Stops an active goal only with `replace` or the user's yes, unless that goal is bound to
    /// `caller`: a user may replace the goal of the conversation that they are typing in.
    fn take_over(&self, replace: bool, caller: Option<&Binding>) -> Result<Owner> {
        let state = &self.location.state;
        state.record_root(&self.location.root);
        let active = state
            .current()?
            .and_then(|goal| state.observe(&goal).ok())
            .filter(|goal| goal.progress.ending.is_none());
        let is_callers_own = |goal: &GoalState| {
            goal.binding
                .as_ref()
                .zip(caller)
                .is_some_and(|(bound, caller)| bound.session == caller.session)
        };
        if active.as_ref().is_none_or(is_callers_own)
            && let Some(owner) = Owner::try_take(state)?
        {
            return Ok(owner);
        }

        let active = active.map(|goal| goal.progress);
        let how = if active.as_ref().is_some_and(Progress::awaits_hook) {
            "armed"
        } else {
            "running"
        };
        let which = active
            .map(|goal| format!(": {}", single_line(goal.condition.as_str(), 200)))
            .unwrap_or_default();
        let question = format!("A goal is {how} here{which}\nStop it, and replace it?");
        if !replace && !self.console.confirm(&question)? {
            return Err(hinted(
                format!("a goal is already {how} in this workspace{which}"),
                "pass --replace to stop it, or --worktree to run beside it, or run `goalpost clear`",
            ));
        }
        Owner::take(state, Stop::Replace)
    }
}

/// The checks, and the condition, which may be that of the saved goal.
fn configured_goal(
    context: &Context,
    request: &GoalRequest,
) -> Result<(ConfiguredChecks, Condition)> {
    let selection = Selection {
        goal: request.saved_goal.clone(),
        ..Selection::default()
    };
    let configured =
        ConfiguredChecks::resolve(&context.resolver, request.checks.add_to(selection))?;
    let condition = request
        .condition
        .clone()
        .or_else(|| configured.condition.clone());
    Ok((configured, condition.context("a goal needs a condition")?))
}

fn ensure_commit_exists(context: &Context, revision: Option<&str>) -> Result<()> {
    if let Some(revision) = revision {
        context.workspace.merge_base(revision)?;
    }
    Ok(())
}

/// Fills in the worker and the evaluator, where neither `flags` nor the user's config names them.
fn with_default_agents(context: &Context, flags: Choices) -> Result<Choices> {
    let mut choices = context.choices(flags);
    let worker = choices.worker.map_or_else(default_worker, Ok)?;
    if choices.evaluator.is_none() {
        choices.evaluator = Some(default_evaluator(&worker, &context.providers)?);
        choices.has_default_evaluator = true;
    }
    choices.worker = Some(worker);
    choices.max_quota_wait = choices.max_quota_wait.or(context.user.max_quota_wait);
    Ok(choices)
}

/// The default evaluator is that of the calling agent's vendor, if the user has access to one.
fn for_hook(context: &Context, flags: &Choices, caller: Option<&Binding>) -> Result<Choices> {
    let as_worker = |worker: String| {
        with_default_agents(
            context,
            Choices {
                worker: Some(worker),
                ..flags.clone()
            },
        )
    };
    let of_vendor = caller.and_then(|caller| as_worker(caller.agent.clone()).ok());
    let choices = of_vendor.map_or_else(|| as_worker(Driver::Hook.into()), Ok)?;
    Ok(Choices {
        worker: Some(Driver::Hook.into()),
        ..choices
    })
}

fn ensure_loop_can_work(
    LoopRequest {
        repeat,
        checks,
        choices,
        ..
    }: &LoopRequest,
) -> Result<()> {
    let mut models = choices.evaluator.iter().chain(&choices.reviewer);
    if models.any(|model| model != EvaluatorSpec::NONE) {
        return Err(hinted(
            "a loop has no evaluator and no reviewer",
            "use `goalpost run` for a goal that a model judges",
        ));
    }
    match &repeat.until_says {
        Some(phrase) if phrase.lines().count() != 1 => Err(hinted(
            "the phrase must be one line, and not an empty one",
            "try --until-says DONE",
        )),
        None if choices.objective.is_none()
            && (!checks.commands.is_empty() || !checks.policies.is_empty()) =>
        {
            Err(hinted(
                "without --until-says a loop has no end that a check could hold back",
                "use `goalpost run --evaluator none` to work until a check passes",
            ))
        }
        _ => Ok(()),
    }
}

/// A goal that was cleared or is impossible is resumed only if the user `is_naming` it.
fn ensure_resumable(progress: &Progress, is_naming: bool) -> Result<()> {
    let id = &progress.id;
    match progress.outcome() {
        None => Err(hinted(
            format!("goal {id} is running"),
            "`goalpost log --follow` shows it",
        )),
        Some(Outcome::Met) => Err(hinted(
            format!("goal {id} is met, so there is nothing to resume"),
            "set a new one with `goalpost run CONDITION`",
        )),
        Some(outcome) if !is_naming && !outcome.is_unfinished() => Err(hinted(
            format!("the last goal ended as {outcome}"),
            format!("to take it up all the same, run `goalpost resume {id}`"),
        )),
        Some(_) => Ok(()),
    }
}
