//! The reviewer, played by a script. `bench/reviewer` replays what a capable model answered.

mod draft;
mod review;

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::{Answer, Model, Project};

const DRAFT: &str = "You turn a user's condition into automatic checks";
const REVIEW: &str = "You review a coding agent's work";

fn draft_of(config: &str, checks: &[&str]) -> Answer {
    let requirements = json!([
        {"text": "the measured part", "checks": checks},
        {"text": "the part for a reader", "checks": []},
    ]);
    Answer::Text(
        json!({"requirements": requirements, "config": config, "allow_tests": []}).to_string(),
    )
}

fn no_checks() -> Answer {
    draft_of("", &[])
}

/// Gives each list's answers in order, and repeats its last. The evaluator always says `evaluated`.
fn models(drafts: Vec<Answer>, evaluated: &'static str, reviews: Vec<Answer>) -> Model {
    let scripts = [
        (DRAFT, drafts, AtomicUsize::new(0)),
        (REVIEW, reviews, AtomicUsize::new(0)),
    ];
    Model::scripted(move |_, request| {
        let body = String::from_utf8_lossy(&request.body);
        match scripts.iter().find(|(system, ..)| body.contains(system)) {
            Some((_, answers, count)) => {
                answers[count.fetch_add(1, Ordering::SeqCst).min(answers.len() - 1)].clone()
            }
            None => Answer::verdict(evaluated),
        }
    })
}

fn reviewed_by(model: &Model) -> Project {
    Project::new()
        .judged_by(model)
        .env("GOALPOST_REVIEWER", "anthropic:large")
}

/// The whole text of each request that has this system prompt.
fn requests(model: &Model, system: &str) -> Vec<String> {
    let bodies = model.bodies();
    bodies
        .iter()
        .map(Value::to_string)
        .filter(|body| body.contains(system))
        .collect()
}
