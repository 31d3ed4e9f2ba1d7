//! `report`: an account of one goal, in Markdown for a pull request.

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::terminal::{print, print_json};
use super::views::{find_goal, state};
use super::wording::{self};
use crate::goal::{
    ChangedFile, FreeText, FrozenPlugin, History, Part, Progress, Status, Usage, trend,
};
use crate::plan::Location;
use crate::store::Follower;
use crate::text::template::render;
use crate::text::terminal::printable;
use crate::text::terminal::short;

#[derive(Serialize)]
struct Report {
    id: String,
    condition: String,
    state: String,
    reason: String,
    spent: String,
    turns: u32,
    #[serde(flatten)]
    usage: Usage,
    elapsed_seconds: u64,
    worker: String,
    evaluator: String,
    parts: Vec<Value>,
    checks: Vec<Row>,
    policies: Vec<String>,
    waived: Vec<String>,
    reloads: Vec<String>,
    plugins: Vec<Value>,
    files: Vec<ChangedFile>,
    more_files: usize,
    ignored: Vec<String>,
    continues: Option<String>,
    /// A turn has begun since the checks and the list of files were last brought up to date.
    unjudged: bool,
}

#[derive(Serialize)]
struct Row {
    name: String,
    required: bool,
    /// `None` for a check that was added or changed later, and in a goal that inherited its baseline.
    baseline: Option<Status>,
    end: Status,
    summary: String,
    trends: Vec<String>,
}

pub fn report(location: &Location, id: Option<&str>, json: bool) -> Result<()> {
    let mut follower = Follower::open(find_goal(location, id)?)?;
    let mut goal = follower.catch_up(&location.state)?;
    // A report gets published, so it also hides what became known as a secret after it was logged.
    let secrets = location.secrets();
    let mask = |text: &mut String| secrets.mask_in_place(text);
    goal.edit_text(&mask);
    goal.settings.edit_text(&mask);
    goal.ending
        .iter_mut()
        .for_each(|ending| mask(&mut ending.reason));
    if json {
        print_json(&Report::new(&goal, &follower.history, &|text| {
            text.to_owned()
        }))
    } else {
        print(
            render(
                include_str!("report.md"),
                &Report::new(&goal, &follower.history, &markdown),
            )
            .trim_end(),
        )
    };
    Ok(())
}

/// Outside text on one line, which can start no markup, and mentions nobody.
fn markdown(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '~' | '&' | '$' => format!("\\{c}"),
        '@' | '#' => format!("{c}\u{2060}"),
        _ => c.to_string(),
    };
    printable(text)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .chars()
        .map(escape)
        .collect()
}

impl Report {
    /// All outside text goes through `text`. Findings are left out, so a held-out check gives nothing away.
    fn new(goal: &Progress, history: &History, text: &dyn Fn(&str) -> String) -> Self {
        let row = |end: &crate::goal::CheckResult| {
            let course = &history.checks[&end.name];
            let moved = course
                .metrics
                .iter()
                .filter(|(_, values)| values.iter().any(|value| value.1 != values[0].1));
            Row {
                name: text(&end.name),
                required: end.required,
                baseline: course.at_start.filter(|_| goal.continues.is_none()),
                end: end.status,
                summary: text(&short(&end.summary, 600)),
                trends: moved
                    .map(|(name, values)| text(&format!("{name} {}", trend(values))))
                    .collect(),
            }
        };
        let (totals, parts) = (
            goal.lifetime(Timestamp::now()),
            goal.last_verdict.iter().flat_map(|ruled| &ruled.parts),
        );
        let part = |part: &Part| json!({"met": part.met, "requirement": text(&part.requirement), "evidence": text(&part.evidence)});
        let plugin =
            |plugin: &FrozenPlugin| json!({"name": text(&plugin.name), "sha256": plugin.sha256});
        let all = |items: &mut dyn Iterator<Item = &String>| items.map(|item| text(item)).collect();
        Self {
            id: goal.id.clone(),
            condition: text(goal.condition.as_str()),
            state: state(goal),
            reason: text(goal.last_reason().unwrap_or("No turn has been judged yet.")),
            spent: wording::spent(totals.turns, totals.usage, totals.elapsed),
            turns: totals.turns,
            usage: totals.usage,
            elapsed_seconds: totals.elapsed.as_secs(),
            // A `cmd:` worker is a whole script.
            worker: text(&short(&goal.settings.worker, 100)),
            evaluator: text(&goal.settings.evaluator),
            parts: parts.map(part).collect(),
            checks: goal.checks.iter().map(row).collect(),
            policies: all(&mut goal.settings.policies.iter()),
            waived: all(&mut history.waived.iter()),
            reloads: history
                .reloads
                .iter()
                .map(|time| time.strftime("%Y-%m-%d %H:%M UTC").to_string())
                .collect(),
            plugins: goal.settings.plugins.iter().map(plugin).collect(),
            files: goal
                .changed
                .files
                .iter()
                .map(|file| ChangedFile {
                    path: text(&file.path),
                    ..file.clone()
                })
                .collect(),
            ignored: all(&mut goal.changed.ignored.iter()),
            continues: goal.continues.clone(),
            unjudged: goal.has_unjudged_turn(),
            more_files: goal.changed.total - goal.changed.files.len(),
        }
    }
}
