//! Adds to a new goal the checks that the words of its condition call for.

use std::cell::RefCell;

use anyhow::Result;

use super::{Drafter, Measured};
use crate::app::App;
use crate::app::begin::NewGoal;
use crate::app::validate::ValidatedPlan;
use crate::engine::{HookDeadline, keep_exchange};
use crate::evaluator::Listener;
use crate::goal::Event;
use crate::plan::Mode;
use crate::store::GoalDir;
use crate::text::terminal::printable;

const ALL_PASS_NOTE: &str = "The condition asks for tests to pass, so those that fail now must be \
    mended too. If only some are meant, name them in it, or with --check.";

impl App {
    /// Returns the events that tell of it, to be recorded once the goal has a journal.
    pub(in crate::app) async fn read_condition(
        &self,
        ValidatedPlan { plan, models, .. }: &mut ValidatedPlan,
        mut measured: Measured,
        new: NewGoal,
        deadline: Option<HookDeadline>,
        folder: &GoalDir,
    ) -> Result<(Measured, Vec<Event>)> {
        let is_goal = matches!(plan.mode(), Mode::Run { .. } | Mode::Hook { .. });
        let may_undo = plan.mode().worker().is_some();
        let inputs = plan.inputs_of_new_goal();
        if !is_goal || inputs.selection.goal.is_some() {
            return Ok((measured, Vec::new()));
        }
        let events = RefCell::new(Vec::new());
        let mut notes = Vec::new();
        // A goal that goes on from an unfinished one has that one's draft already, and a racer has
        // the first racer's.
        let has_draft =
            !inputs.from_condition.requirements.is_empty() || self.first_racer().is_some();
        if let Some(reviewer) = models.reviewer.as_ref().filter(|_| !has_draft) {
            let drafter = Drafter {
                app: self,
                inputs,
                reviewer,
                is_trusted: new.is_trusted,
                needs_acceptance: true,
                deadline,
                listener: Listener {
                    event: &|event| match event {
                        // There is no journal yet to show that the goal waits.
                        Event::UsageLimit { text, .. } => {
                            self.console.tell(&printable(&self.location.mask(&text)));
                        }
                        event => events.borrow_mut().push(event),
                    },
                    exchange: &|exchange| keep_exchange(folder, exchange),
                },
            };
            let draft;
            (draft, measured) = drafter.draft(measured).await?;
            inputs.from_condition.config = draft.config();
            inputs.from_condition.requirements = draft.requirements;
            inputs.add_drafted(draft.checks.into_iter().map(|(check, _)| check).collect());
            inputs.allow_tests(&draft.allowed_tests)?;
            notes = draft.notes;
            if may_undo && inputs.choices.objective.is_none() {
                inputs.choices.objective = draft.objective;
            }
        }
        let stricter = measured.all_pass_checks(inputs);
        if !stricter.is_empty() && !inputs.from_condition.is_all_pass {
            inputs.require_all_pass();
            measured = measured.with(self, inputs, &stricter).await?;
            let is_stricter = |name: &String| stricter.iter().any(|check| check.name == *name);
            if measured
                .results
                .iter()
                .any(|result| is_stricter(&result.name) && result.blocks())
            {
                notes.push(ALL_PASS_NOTE.to_owned());
            }
        }
        measured.results.sort_by_key(|result| {
            inputs
                .checks
                .iter()
                .position(|check| check.name == result.name)
        });

        let mut events = events.into_inner();
        let drafted = &inputs.from_condition;
        if !drafted.requirements.is_empty() || !drafted.checks.is_empty() {
            events.push(Event::Drafted {
                requirements: drafted.requirements.clone(),
                config: drafted.config.clone(),
            });
        }
        events.extend(notes.into_iter().map(|text| Event::Notice { text }));
        Ok((measured, events))
    }
}
