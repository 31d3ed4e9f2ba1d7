//! `diff`, `restore` and `apply`.

use std::io::{IsTerminal, Write};
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::find_for_user;
use crate::app::{
    App, ApplyRequest, ApplyResult, DiffRequest, FoundGoal, Preference, RestoreRequest,
    RestoreResult, Target,
};
use crate::goal::{Outcome, counted, first_few};
use crate::text::terminal::{printable, single_line};
use crate::view::Output;
use crate::view::terminal::{BAD, BOLD, GOOD, paint, print, tell, wrapped};
use crate::workspace::FilePatch;

/// The exit code of a `restore` that left a file, and of an `apply` that met a conflict.
const INCOMPLETE: u8 = 1;

pub fn diff(app: &App, request: &DiffRequest, is_stat: bool, output: &Output) -> Result<()> {
    if let Some(worktree) = &app.location().worktree
        && std::io::stderr().is_terminal()
    {
        tell(&format!("Goal {}, in its worktree:", worktree.id));
    }
    let mut patches = Vec::new();
    let omitted = app.diff(request, |mut patch| {
        let is_read = is_stat || output.json || print_patch(app, &patch);
        if is_stat || !output.json {
            patch.text = Vec::new();
        }
        patches.push(patch);
        is_read
    })?;
    if output.json {
        let describe = |patch: &FilePatch| {
            let text =
                (!is_stat).then(|| app.location().mask(&String::from_utf8_lossy(&patch.text)));
            json!({
                "path": patch.path,
                "added": patch.added_lines,
                "removed": patch.removed_lines,
                "binary": patch.is_binary,
                "patch": text,
            })
        };
        let files: Vec<_> = patches.iter().map(describe).collect();
        output.show(&json!({"files": files, "omitted": omitted}), String::new);
        return Ok(());
    }
    if patches.is_empty() && omitted.is_empty() {
        tell("No file has changed.");
    } else if is_stat {
        print(&stat(&patches));
    }
    for why in omitted {
        tell(&printable(&format!("Left out: {why}.")));
    }
    Ok(())
}

/// A terminal gets text that is masked and safe to show. Anything else gets the exact bytes, or
/// the patch would not apply. Returns false once nobody is reading.
fn print_patch(app: &App, patch: &FilePatch) -> bool {
    if !std::io::stdout().is_terminal() {
        return std::io::stdout().write_all(&patch.text).is_ok();
    }
    if patch.is_binary {
        return print(&paint(
            BOLD,
            format!(
                "{} is binary, and has changed",
                single_line(&patch.path, 500)
            ),
        ));
    }
    let text = printable(&app.location().mask(&String::from_utf8_lossy(&patch.text)));
    let colour = |line: &str| match line.chars().next() {
        Some('+') => paint(GOOD, line),
        Some('-') => paint(BAD, line),
        Some(' ') => line.to_owned(),
        _ => paint(BOLD, line),
    };
    print(&text.lines().map(colour).collect::<Vec<_>>().join("\n"))
}

fn stat(patches: &[FilePatch]) -> String {
    let counts = |added: usize, removed: usize| format!("+{added} -{removed}");
    let line = |patch: &FilePatch| {
        let size = if patch.is_binary {
            "binary".to_owned()
        } else {
            counts(patch.added_lines, patch.removed_lines)
        };
        format!("{size:>12}  {}", single_line(&patch.path, 500))
    };
    let added = patches.iter().map(|patch| patch.added_lines).sum();
    let removed = patches.iter().map(|patch| patch.removed_lines).sum();
    let total = format!(
        "{:>12}  {} in all",
        counts(added, removed),
        counted(patches.len(), "file")
    );
    patches
        .iter()
        .map(line)
        .chain([total])
        .collect::<Vec<_>>()
        .join("\n")
}

/// Returns the exit code.
pub fn restore(app: &App, request: RestoreRequest, output: &Output) -> Result<u8> {
    let FoundGoal { app: found, id } =
        find_for_user(app, request.id.as_deref(), Preference::Active)?;
    let request = &RestoreRequest { id, ..request };
    let RestoreResult {
        goal_id,
        files,
        ignored,
        undo,
    } = found.restore(request)?;
    name_other_folder(app, &found.location().root);
    let undo = format!("goalpost restore {goal_id} {undo}");
    let json = json!({"id": goal_id, "restored": files.changed, "problems": files.problems, "ignored": ignored, "undo": undo});
    let when = match request.target {
        Some(Target::Turn(0)) => "at the baseline".to_owned(),
        Some(Target::Turn(turn)) => format!("after turn {turn}"),
        _ => "when they were saved".to_owned(),
    };
    let mut lines = vec![match files.changed.len() {
        0 => "No file was changed.".to_owned(),
        count => format!(
            "Put {} back as {when}: {}",
            counted(count, "file"),
            first_few(&files.changed)
        ),
    }];
    lines.extend(
        files
            .problems
            .iter()
            .map(|why| format!("Left as it is: {why}.")),
    );
    if !ignored.is_empty() {
        lines.push(format!(
            "Left as they are, since a newer rule ignores them: {}",
            first_few(&ignored)
        ));
    }
    if !files.changed.is_empty() {
        lines.push(format!(
            "The files from before are saved. To undo this, run `{undo}`."
        ));
    }
    output.show(&json, || printable(&lines.join("\n")));
    Ok(if files.problems.is_empty() {
        0
    } else {
        INCOMPLETE
    })
}

/// Returns the exit code.
pub fn apply(app: &App, request: &ApplyRequest, output: &Output) -> Result<u8> {
    let result = app.apply(request)?;
    let ApplyResult {
        progress, files, ..
    } = &result;
    name_other_folder(app, &result.checkout);
    let has_conflicts = !files.conflicts.is_empty();
    let applied: &[String] = if has_conflicts { &[] } else { &files.changed };
    let json = json!({
        "id": progress.id,
        "applied": applied,
        "merged": files.merged,
        "conflicts": files.conflicts,
        "left_out": files.left_out,
        "branch": request.branch,
    });
    let lines = if has_conflicts {
        conflict_lines(&result, request)
    } else {
        applied_lines(&result, request)
    };
    output.show(&json, || wrapped(&printable(&lines.join("\n"))));
    Ok(if has_conflicts { INCOMPLETE } else { 0 })
}

/// A goal that was found by its ID may belong anywhere.
fn name_other_folder(app: &App, changed: &Path) {
    if changed != app.location().root {
        tell(&format!(
            "In {}:",
            single_line(&changed.to_string_lossy(), 1000)
        ));
    }
}

fn conflict_lines(
    ApplyResult {
        progress, files, ..
    }: &ApplyResult,
    request: &ApplyRequest,
) -> Vec<String> {
    let id = &progress.id;
    let mut lines = vec![format!(
        "Nothing was changed, because goal {id} has {}:",
        counted(files.conflicts.len(), "conflict")
    )];
    lines.extend(
        files
            .conflicts
            .iter()
            .map(|conflict| format!("  {conflict}")),
    );
    if request.branch.is_some() {
        lines.push(
            "A branch starts from the commit that the goal began on, which lacks your \
             uncommitted work and the files of submodules."
                .to_owned(),
        );
    }
    lines.push(format!(
        "To merge by hand, `goalpost diff {id} | git apply --reject` applies all that fits, \
         and leaves the rest in .rej files."
    ));
    lines
}

fn applied_lines(
    ApplyResult {
        progress, files, ..
    }: &ApplyResult,
    request: &ApplyRequest,
) -> Vec<String> {
    let id = &progress.id;
    if files.changed.is_empty() {
        return vec![format!("Goal {id} has no change that is not here already.")];
    }
    let count = counted(files.changed.len(), "file");
    let paths = first_few(&files.changed);
    let mut lines = vec![match &request.branch {
        Some(branch) => {
            format!("Committed {count} of goal {id} on the new branch {branch}: {paths}")
        }
        None => format!("Applied {count} of goal {id}: {paths}"),
    }];
    if !files.merged.is_empty() {
        lines.push(format!(
            "These have your edits too, and no check has seen the two together: {}",
            first_few(&files.merged)
        ));
    }
    if !files.left_out.is_empty() {
        lines.push(format!(
            "Left in the worktree, as ignored, secret or written by a check: {}",
            first_few(&files.left_out)
        ));
    }
    if let Some(outcome) = progress
        .outcome()
        .filter(|outcome| *outcome != Outcome::Met)
    {
        lines.push(format!("The goal is not met: it ended as {outcome}."));
    }
    if !progress.is_open() {
        lines.push(format!(
            "`goalpost prune {id}` deletes the goal and its worktree."
        ));
    }
    lines
}
