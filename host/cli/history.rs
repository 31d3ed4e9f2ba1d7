//! `status`, `log`, `list` and `prune`.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::event_printer::EventPrinter;
use crate::app::{App, PruneRequest};
use crate::goal::{GoalState, Progress, counted};
use crate::store::Exchange;
use crate::text::terminal::single_line;
use crate::view::terminal::{BOLD, paint, print, print_json, tell, wrapped};
use crate::view::wording::{Detail, field};
use crate::view::{Output, status};

pub fn status(app: &App, output: &Output) -> Result<()> {
    let status = app.status()?;
    output.show(&status::json(status.goal()), || {
        wrapped(&status::text(&status, &output.invocation))
    });
    Ok(())
}

pub fn log(app: &App, id: Option<&str>, follow: bool, output: &Output) -> Result<()> {
    let mut printer = EventPrinter::new(output, Detail::Full, GoalState::default());
    app.read_journal(id, follow, |record| printer.show(record))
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

pub fn list(app: &App, output: &Output) -> Result<()> {
    let goals = app.goals(usize::MAX)?;
    let json: Vec<_> = goals.iter().map(|goal| status::json(Some(goal))).collect();
    output.show(&json, || {
        if goals.is_empty() {
            return "This workspace has had no goal.".to_owned();
        }
        let lines: Vec<_> = goals.iter().map(|goal| list_line(&goal.progress)).collect();
        lines.join("\n")
    });
    Ok(())
}

fn list_line(goal: &Progress) -> String {
    let state = status::painted_state(goal, 10);
    let turns = counted(goal.lifetime(Timestamp::now()).turns, "turn");
    let condition = single_line(goal.condition.as_str(), 120);
    let note = |label: &str, names: &[String]| match names {
        [] => String::new(),
        names => format!("  ({label}: {})", single_line(&names.join(", "), 100)),
    };
    let approvals = &goal.settings.approvals;
    let approved = approvals.approved.iter().map(|it| it.check.clone());
    let notes = [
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
    let deleted = app.prune(request)?;
    output.show(&json!({"deleted": deleted}), || {
        format!("Deleted {}.", counted(deleted.len(), "past goal"))
    });
    Ok(())
}
