//! `draft`: prints the drafted checks as a saved goal.

use anyhow::Result;
use serde_json::json;

use super::INTERRUPTED;
use crate::app::{App, Draft, DraftRequest};
use crate::text::terminal::{printable, single_line};
use crate::view::{Output, terminal};

const MAX_NAME_WORDS: usize = 4;

/// Returns the exit code, which is 1 if the reviewer gave no draft.
pub fn draft(app: &App, request: DraftRequest, output: &Output) -> Result<u8> {
    let condition = request.condition.as_str().to_owned();
    let Some(draft) = app.draft(request)? else {
        return Ok(INTERRUPTED);
    };
    for note in &draft.notes {
        terminal::tell(&printable(&app.location().mask(note)));
    }
    if draft.requirements.is_empty() && draft.checks.is_empty() {
        return Ok(1);
    }
    let name = name_of(&condition);
    let saved_goal = app.location().mask(&saved_goal(&name, &condition, &draft)?);
    let json = json!({
        "name": name,
        "requirements": draft.requirements,
        "config": app.location().mask(&draft.config()),
        "allow_tests": draft.allowed_tests,
        "objective": draft.objective,
        "saved_goal": saved_goal,
    });
    output.show(&json, || printable(saved_goal.trim_end()));
    let first_step = if app.location().has_config() {
        "Add"
    } else {
        "Run `goalpost init`, add"
    };
    terminal::tell(&format!(
        "\n{first_step} this to goalpost.toml, and start it with `goalpost run --goal {name}`."
    ));
    Ok(0)
}

/// Makes a name that needs no quotes, in TOML or in a shell.
fn name_of(condition: &str) -> String {
    let words = condition.split(|letter: char| !letter.is_ascii_alphanumeric());
    let words: Vec<_> = words
        .filter(|word| !word.is_empty())
        .take(MAX_NAME_WORDS)
        .collect();
    if words.is_empty() {
        "drafted".to_owned()
    } else {
        words.join("-").to_lowercase()
    }
}

fn saved_goal(name: &str, condition: &str, draft: &Draft) -> Result<String> {
    let mut lines: Vec<String> = draft
        .requirements
        .iter()
        .map(|requirement| format!("# {}", single_line(&requirement.to_string(), 700)))
        .collect();
    for glob in &draft.allowed_tests {
        let glob = shlex::try_quote(glob)?;
        lines.push(format!(
            "# Run it with --allow-tests {}",
            single_line(&glob, 300)
        ));
    }
    lines.push(format!(
        "[goals.{name}]\ncondition = {}",
        toml::Value::from(condition)
    ));
    lines.extend(draft.objective.iter().map(|objective| {
        format!(
            "{} = {}",
            objective.direction,
            toml::Value::from(objective.to_string())
        )
    }));
    for (check, table) in &draft.checks {
        let document: toml_edit::DocumentMut = table.parse()?;
        let mut keys = document["checks"][&check.name]
            .clone()
            .into_table()
            .unwrap_or_default();
        // A table inside the check would otherwise get a header with the wrong path.
        keys.iter_mut().for_each(|(_, value)| value.make_value());
        keys.fmt();
        lines.push(format!(
            "\n[goals.{name}.checks.{}]\n{}",
            toml_edit::Key::new(&check.name),
            keys.to_string().trim()
        ));
    }
    Ok(lines.join("\n") + "\n")
}
