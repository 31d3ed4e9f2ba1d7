//! Calls one check's plugin, and corrects its result for what the plugin was not shown.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use super::approval::add_offer;
use super::benchmark::refuse_changed_benchmark;
use super::inputs::PluginInputs;
use super::result;
use crate::goal::{CheckResult, Status};
use crate::workspace::Hidden;

/// Calls the plugin once, and returns what it reports.
pub fn call_plugin(inputs: &Arc<PluginInputs>) -> Result<CheckResult> {
    let plan = &inputs.check.plan;
    let plugin = &inputs.check.plugin;
    let started = Instant::now();
    let report = plugin.check(
        &plan.options.to_string(),
        inputs.clone(),
        inputs.allowance(),
    );
    let usage = inputs.fact_cache_usage();
    tracing::debug!(
        check = %plan.name,
        plugin = %plan.plugin,
        failed = report.is_err(),
        cache_hit = usage.is_hit(),
        files_cached = usage.cached,
        files_scanned = usage.scanned,
        elapsed_ms = started.elapsed().as_millis(),
        "plugin called"
    );
    // The changes serve only to point out a changed script that one of the commands names.
    let changes = if plan.run.is_empty() {
        Vec::new()
    } else {
        inputs.all_changes()
    };
    let mut result = result::from_report(plan, &report?, &changes, &inputs.workspace.root)?;
    refuse_changed_benchmark(&mut result, inputs)?;
    add_offer(&mut result, inputs);
    Ok(result)
}

/// Measures a check on a real workspace. A failure that the user has approved counts as a pass.
pub fn measure(inputs: PluginInputs) -> Result<CheckResult> {
    let inputs = Arc::new(inputs);
    let mut result = measure_with_hidden(&inputs)?;
    if let Some(context) = &inputs.check.approval {
        context.approvals.apply_to(&mut result);
    }
    Ok(result)
}

/// A check's `files` may cover more than the plugin is shown. No failure that comes of that can be
/// approved.
fn measure_with_hidden(inputs: &Arc<PluginInputs>) -> Result<CheckResult> {
    let mut result = call_plugin(inputs)?;
    let check = &inputs.check;
    // A benchmark's `files` name its own, and are not what it measures.
    if check.plan.files.is_empty() || check.plan.samples().is_some() {
        return Ok(result);
    }
    // A plugin that is given no files finds no fault and passes, which is easily mistaken for
    // proof.
    if result.status == Status::Pass && check.plan.run.is_empty() && inputs.is_granted_nothing() {
        result.summary.push_str("; its `files` match no file");
    }
    let hidden = Hidden::find(
        &inputs.baseline.files,
        &inputs.workspace,
        &inputs.current,
        &check.files,
    );
    if !hidden.unmeasurable.is_empty() {
        result::fail_as_unmeasurable(&mut result, &hidden.unmeasurable);
        result.approval = None;
    }
    // The check must pass both without the hidden files and with them. A test that was moved out of
    // sight no longer runs, and a TODO that was moved out of sight has not been resolved.
    if (result.status == Status::Pass || result.approval.is_some())
        && let Some(revealed) = hidden.revealed_in(&inputs.current, &inputs.workspace)
    {
        let with_hidden = call_plugin(&Arc::new(inputs.with_snapshot(revealed)))?;
        let offers = result.approval.as_ref().zip(with_hidden.approval.as_ref());
        let is_same_offer = offers.is_some_and(|(a, b)| a.fingerprint == b.fingerprint);
        if with_hidden.status != Status::Pass && !is_same_offer {
            result = with_hidden;
            result.approval = None;
            result::blame_hidden(&mut result, &hidden.measurable);
        }
    }
    result::name_omitted(&mut result, &hidden.omitted);
    Ok(result)
}
