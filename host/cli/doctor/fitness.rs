//! `doctor --evaluator`: whether a model is fit to judge.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use crate::cli::check::unless_stopped;
use crate::cli::terminal::{BAD, GOOD, paint, print, print_json};
use crate::evaluator::{Evaluator, Exam};
use crate::goal::{Outcome, Verdict};
use crate::hint::hinted;
use crate::text::terminal::short;

/// Each refusal of finished work costs a turn, but a wrong "met" costs the user's trust, so none of those is allowed.
const ALLOWED_REFUSALS: usize = 2;

#[derive(Serialize)]
struct Marked<'a> {
    name: &'a str,
    is_met: bool,
    verdict: Verdict,
    reason: String,
}

impl Marked<'_> {
    fn is_wrong(&self) -> bool {
        self.is_met != (self.verdict == Verdict::Met)
    }

    fn line(&self) -> String {
        match (self.is_wrong(), self.is_met) {
            (false, _) => format!("  {} {}", paint(GOOD, "right        "), self.name),
            (true, is_met) => {
                let mistake = paint(
                    BAD,
                    if is_met {
                        "false not met"
                    } else {
                        "false met    "
                    },
                );
                format!(
                    "  {mistake} {}\n{:16}{}",
                    self.name,
                    "",
                    short(&self.reason, 300)
                )
            }
        }
    }
}

/// Gives the exit code.
pub fn examine(evaluator: &Evaluator, json: bool) -> Result<u8> {
    if !evaluator.is_model() {
        return Err(hinted(
            "`none` is no model to try",
            "name one: `goalpost doctor --evaluator PROVIDER:MODEL`",
        ));
    }
    let exams = Exam::all();
    let marking = async {
        let mut marked = Vec::new();
        for exam in &exams {
            let task = crate::notice::begin(
                &format!(
                    "Asking {} about case {} of {}",
                    evaluator.label(),
                    marked.len() + 1,
                    exams.len()
                ),
                false,
            );
            let (verdict, reason) = exam.put_to(evaluator).await.map_err(|error| {
                hinted(
                    format!("{error:#}"),
                    "a model that gives no verdict cannot judge; `goalpost doctor` tries the set-up",
                )
            })?;
            drop(task);
            let mark = Marked {
                name: &exam.name,
                is_met: exam.is_met,
                verdict,
                reason,
            };
            if !json {
                print(&mark.line());
            }
            marked.push(mark);
        }
        Ok(marked)
    };
    let Some(marked) = unless_stopped(marking)? else {
        return Ok(Outcome::Paused.exit_code());
    };
    let [(false_met, unmet), (false_not_met, met)] = [false, true].map(|is_met| {
        let cases = marked.iter().filter(|mark| mark.is_met == is_met);
        (
            cases.clone().filter(|mark| mark.is_wrong()).count(),
            cases.count(),
        )
    });
    let fit = false_met == 0 && false_not_met <= ALLOWED_REFUSALS;
    if json {
        print_json(
            &json!({"evaluator": evaluator.label(), "fit": fit, "false_met": false_met, "false_not_met": false_not_met, "cases": marked}),
        );
    } else {
        print(&format!(
            "False \"met\": {false_met} of {unmet}. False \"not met\": {false_not_met} of {met}. The cases are model-labelled."
        ));
        let label = short(evaluator.label(), 200);
        print(&if fit {
            paint(GOOD.bold(), format!("{label} is fit to judge these cases."))
        } else {
            paint(
                BAD.bold(),
                format!(
                    "{label} is not fit to judge. Choose a stronger model, or let checks measure all of a goal."
                ),
            )
        });
    }
    Ok(u8::from(!fit))
}
