//! `status`, `log`, `list` and `prune`.

use anyhow::Result;
use indexmap::IndexMap;
use jiff::Timestamp;
use serde_json::json;
use std::path::Path;

use super::event_printer::EventPrinter;
use super::race;
use crate::app::{App, FoundGoal, ListedGoal, PruneRequest};
use crate::goal::{GoalState, Progress, counted};
use crate::store::Exchange;
use crate::text::terminal::{abridged, single_line};
use crate::view::terminal::{BOLD, paint, print, print_json, tell, wrapped};
use crate::view::wording::{Detail, field};
use crate::view::{Output, status};

pub fn status(FoundGoal { app, id }: &FoundGoal, output: &Output) -> Result<()> {
    let status = app.status_of(id.as_deref())?;
    let standings = app.standings(App::diff_size)?;
    let mut json = status::json(status.goal());
    if let Some(standings) = &standings {
        json["race"] = race::json_of(standings);
    }
    output.show(&json, || {
        let mut parts = vec![wrapped(&status::text(
            &status,
            &output.about(id.as_deref()).invocation,
        ))];
        parts.extend(standings.iter().map(race::text_of));
        parts.join("\n\n")
    });
    Ok(())
}

pub fn log(FoundGoal { app, id }: &FoundGoal, follow: bool, output: &Output) -> Result<()> {
    let mut printer = EventPrinter::new(
        &output.about(id.as_deref()),
        Detail::Full,
        GoalState::default(),
    );
    app.read_journal(id.as_deref(), follow, |record| printer.show(record))
}

pub fn requests(app: &App, id: Option<&str>, output: &Output) -> Result<()> {
    let mut last_system = String::new();
    let mut count = 0;
    app.read_requests(id, |exchange| {
        count += 1;
        if output.json {
            return print_json(exchange);
        }
        let Exchange {
            purpose,
            model,
            tokens,
            ..
        } = exchange;
        let title = format!(
            "request {count}: {purpose} by {}, {}",
            single_line(model, 200),
            counted(*tokens, "token")
        );
        let mut lines = vec![paint(BOLD, title)];
        if !exchange.system.is_empty() && exchange.system != last_system {
            last_system.clone_from(&exchange.system);
            lines.push(field("system", exchange.system.trim_end()));
        }
        lines.push(field("request", exchange.request.trim_end()));
        lines.push(field("reply", &exchange.reply) + "\n");
        print(&lines.join("\n"))
    })?;
    if count == 0 {
        tell("No request to a model is kept for this goal.");
    }
    Ok(())
}

pub fn list(app: &App, all: bool, output: &Output) -> Result<()> {
    let goals = app.list(all, usize::MAX)?;
    let describe = |listed: &ListedGoal| {
        let mut json = status::json(Some(&listed.goal));
        json["workspace"] = json!(listed.workspace.as_ref().map(|path| path.to_string_lossy()));
        json
    };
    output.show(&goals.iter().map(describe).collect::<Vec<_>>(), || {
        if goals.is_empty() {
            return if all {
                "No workspace has had a goal."
            } else {
                "This workspace has had no goal."
            }
            .to_owned();
        }
        let mut by_workspace: IndexMap<_, Vec<String>> = IndexMap::new();
        for listed in &goals {
            by_workspace
                .entry(listed.workspace.as_deref())
                .or_default()
                .push(list_line(&listed.goal.progress));
        }
        let section = |(workspace, lines): (_, Vec<String>)| {
            let heading = all.then(|| workspace_heading(workspace) + "\n");
            heading.unwrap_or_default() + &lines.join("\n")
        };
        by_workspace
            .into_iter()
            .map(section)
            .collect::<Vec<_>>()
            .join("\n\n")
    });
    Ok(())
}

fn workspace_heading(workspace: Option<&Path>) -> String {
    let Some(path) = workspace else {
        return paint(BOLD, "In folders that an older goalpost did not record");
    };
    let note = if path.is_dir() {
        ""
    } else {
        "  (moved or deleted)"
    };
    paint(BOLD, single_line(&path.to_string_lossy(), 1000)) + note
}

fn list_line(goal: &Progress) -> String {
    let state = status::painted_state(goal, 10);
    let turns = counted(goal.lifetime(Timestamp::now()).turns, "turn");
    let condition = abridged(goal.condition.as_str(), 120);
    let note = |label: &str, names: &[String]| match names {
        [] => String::new(),
        names => format!("  ({label}: {})", single_line(&names.join(", "), 100)),
    };
    let approvals = &goal.settings.approvals;
    let approved = approvals.approved.iter().map(|it| it.check.clone());
    let notes = [
        goal.settings
            .worktree
            .as_ref()
            .map(|_| "  (in a worktree)".to_owned())
            .unwrap_or_default(),
        note("waived", &goal.settings.waived),
        note("allowed", &approvals.allowed_tests),
        note("approved", &approved.collect::<Vec<_>>()),
    ];
    format!(
        "{}  {state}  {turns:<9} {condition}{}",
        goal.id,
        notes.concat()
    )
}

pub fn prune(app: &App, request: &PruneRequest, output: &Output) -> Result<()> {
    let pruned = app.prune(request)?;
    let json = json!({"deleted": pruned.deleted, "unapplied": pruned.unapplied});
    output.show(&json, || {
        let deleted = format!("Deleted {}.", counted(pruned.deleted.len(), "past goal"));
        if pruned.unapplied.is_empty() {
            return deleted;
        }
        format!(
            "{deleted}\nKept, because only their worktrees have their changes: {}. \
             `goalpost prune ID` deletes one.",
            pruned.unapplied.join(", ")
        )
    });
    Ok(())
}
