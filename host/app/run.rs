//! The second half of `run`, `loop`, `set` and `resume`: start the goal, and then either drive a
//! worker to its end, or leave it armed for an agent's hook.

use anyhow::Result;

use super::App;
use super::begin::NewGoal;
use super::notifier::Notifier;
use super::race::Rivals;
use super::replacement::Replacement;
use super::validate::ValidatedPlan;
use crate::engine::{
    Approvers, AskAtTerminal, Goal, HookDeadline, HookGoal, Observer, Owner, Stops, block_on, drive,
};
use crate::goal::{Binding, Condition, Decision, Ending, GoalState, Outcome};
use crate::hint::hinted;
use crate::store::GoalDir;

/// A goal that this process has the right to start.
pub struct PreparedGoal<'a> {
    pub(super) app: &'a App,
    pub(super) owner: Owner,
    pub(super) plan: ValidatedPlan,
    pub(super) origin: Origin,
}

pub(super) enum Origin {
    New(NewGoal),
    Resumed {
        folder: GoalDir,
        so_far: Box<GoalState>,
        reloaded: bool,
        /// The request has a `--worker`, which takes a hook goal from its conversation.
        names_worker: bool,
    },
}

/// Who arms a hook goal.
pub struct ArmRequest {
    /// The agent's conversation that the request comes from, if it comes from one.
    pub conversation: Option<Binding>,
    /// This is present inside a hook, which can also hand the agent its first prompt.
    pub deadline: Option<HookDeadline>,
    pub observer: Observer,
}

pub enum Armed {
    Active {
        prompt: Option<String>,
    },
    /// The goal was judged before any turn, and that ended it.
    Ended(Outcome),
}

impl Origin {
    async fn open(
        self,
        app: &App,
        owner: &Owner,
        plan: ValidatedPlan,
        deadline: Option<HookDeadline>,
        observer: Observer,
    ) -> Result<Goal> {
        match self {
            Self::New(new) => {
                let condition = plan.plan.inputs().condition.as_str();
                app.location.state.announce_goal(condition, owner.lock())?;
                Box::pin(app.begin(owner, plan, new, deadline, observer)).await
            }
            Self::Resumed {
                folder, reloaded, ..
            } => {
                plan.models.ensure_access().await?;
                app.reopen(owner, folder, plan, reloaded, observer)
            }
        }
    }
}

impl PreparedGoal<'_> {
    /// Such a goal must be armed, and any other must be run.
    pub fn is_for_hook(&self) -> bool {
        self.plan.is_for_hook()
    }

    /// The goal before the first event that an observer will be shown.
    pub fn state_so_far(&self) -> GoalState {
        match &self.origin {
            Origin::New(_) => GoalState::default(),
            Origin::Resumed { so_far, .. } => GoalState::clone(so_far),
        }
    }

    /// Drives the worker until the goal ends.
    pub fn run(self, mut observer: Observer, ask: AskAtTerminal<'_>) -> Result<Outcome> {
        let Self {
            app,
            owner,
            plan,
            origin,
        } = self;
        let state = &app.location.state;
        let is_new = matches!(origin, Origin::New(_));
        let mut notifier = Notifier::new(app, Condition::default())?;
        let replacement = Replacement::watch(
            state,
            Box::new(move |record| {
                observer(record);
                notifier.observe(record);
            }),
        );
        let ending = block_on(async {
            let mut stops = Stops::listen(Some(state))?;
            let opening = origin.open(app, &owner, plan, None, replacement.observer());
            let goal = tokio::select! {
                biased;
                goal = opening => goal?,
                ending = stops.next() => {
                    app.console.tell("Stopped before the goal was set.");
                    return Ok(ending);
                }
            };
            if is_new
                && let Some(mut rivals) =
                    Rivals::await_start(&app.location, &goal.folder().id, &stops).await
            {
                stops.watch = Some(Box::new(move || rivals.ending()));
            }
            app.drive(goal, ask, &mut stops).await
        })?;
        Ok(replacement.finish(owner, ending.outcome))
    }

    /// Leaves the goal active for an agent's hook to judge.
    pub fn arm(
        self,
        ArmRequest {
            conversation,
            deadline,
            observer,
        }: ArmRequest,
    ) -> Result<Armed> {
        let Self {
            app,
            owner,
            plan,
            origin,
        } = self;
        let binds = match origin {
            Origin::New(_) => {
                app.console.progress("Measuring the baseline…");
                true
            }
            Origin::Resumed { names_worker, .. } => names_worker,
        };
        block_on(async {
            let mut stops = Stops::listen(Some(&app.location.state))?;
            let opening =
                HookDeadline::enforce(deadline, origin.open(app, &owner, plan, deadline, observer));
            let mut goal = tokio::select! {
                biased;
                goal = opening => HookGoal::new(goal?),
                _ = stops.next() => {
                    return Err(hinted("stopped before the goal was set", "nothing was changed"));
                }
            };
            if binds {
                goal.bind(conversation)?;
            }
            if let Some(Decision::End(ending)) = goal.arm(deadline, &mut stops).await {
                return Ok(Armed::Ended(ending.outcome));
            }
            let prompt = deadline.map(|_| goal.take_prompt()).transpose()?;
            Ok(Armed::Active { prompt })
        })
    }
}

impl App {
    async fn drive(&self, goal: Goal, ask: AskAtTerminal<'_>, stops: &mut Stops) -> Result<Ending> {
        let context = self.context()?;
        let plan = goal.plan();
        let folder = goal.folder();
        let spec = plan
            .mode()
            .worker()
            .expect("a hook goal is armed, and not run");
        let mut worker = spec.start(
            context.launcher(Some(folder)),
            folder,
            &plan.inputs().choices,
            &context.providers,
        )?;
        let approvers = Approvers::new(
            ask,
            &self.location.checkout_state(),
            folder,
            plan.limits().max_wait,
        );
        Ok(Box::pin(drive(goal, &mut *worker, &approvers, stops)).await)
    }
}
