//! Says where a goal with no config runs tests, and waives those that cannot run on this machine.

use super::draft::Measured;
use crate::checks::BaselineAge;
use crate::goal::{CheckResult, Status};
use crate::plan::{Mode, Plan, PlanInputs, tests_to_pass};
use crate::text::terminal::single_line;

/// A repository often holds a project that its user has not installed, such as an Android app. Its
/// check could never pass, so it is waived as long as some other tests do run. Returns the notices.
///
/// `earlier` is the unfinished goal that this one goes on from.
pub(super) fn waive_unusable(
    plan: &mut Plan,
    measured: &mut Measured,
    earlier: Option<&PlanInputs>,
) -> Vec<String> {
    if matches!(plan.mode(), Mode::ChecksOnly) {
        return Vec::new();
    }
    let inputs = plan.inputs_of_new_goal();
    let mut folders = inputs.tested_folders.clone();
    let result_of = |name: &str| measured.results.iter().find(|result| result.name == name);
    let runs_some = folders
        .tested
        .iter()
        .filter_map(|folder| result_of(&folder.check))
        .any(has_tests);
    // Tests that do not build may be the very ones to mend, or the damage that is being judged.
    let may_be_the_task =
        tests_to_pass(inputs.condition.as_str()).is_some() || measured.age != BaselineAge::Fresh;
    let is_unusable = |result: &CheckResult| match earlier {
        Some(earlier) => earlier.selection.waived.contains(&result.name),
        None => {
            runs_some
                && (result.status == Status::Error
                    || !(has_tests(result) || result.status == Status::Pass || may_be_the_task))
        }
    };

    let mut waivers = Vec::new();
    folders.tested.retain(|folder| {
        let Some(result) = result_of(&folder.check) else {
            return false;
        };
        if is_unusable(result) {
            inputs.selection.waived.push(result.name.clone());
            let cause = result
                .findings
                .first()
                .map_or(&result.summary, |finding| &finding.message);
            waivers.push(format!(
                "The tests in {} cannot run, so `{}` is waived: {}",
                folder.label,
                result.name,
                single_line(cause, 400)
            ));
        }
        !is_unusable(result)
    });
    let waived = &inputs.selection.waived;
    measured
        .results
        .retain(|result| !waived.contains(&result.name));
    measured
        .checks
        .all
        .retain(|check| !waived.contains(&check.plan.name));
    [folders.describe(), waivers].concat()
}

fn has_tests(result: &CheckResult) -> bool {
    result
        .metrics
        .get("total")
        .is_some_and(|total| total.as_f64() > Some(0.0))
}
