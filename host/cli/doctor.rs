//! `doctor`, `doctor --evaluator` and `doctor --reviewer`.

use anyhow::Result;
use serde_json::json;

use super::INTERRUPTED;
use crate::app::{
    App, Diagnosis, DoctorRequest, Fitness, Grade, GradedCase, GradedTask, Health, ReviewerFitness,
};
use crate::flags::DoctorFlags;
use crate::goal::counted;
use crate::text::terminal::{indented, single_line};
use crate::view::Output;
use crate::view::terminal::{BAD, BOLD, GOOD, UNSURE, paint, print, wrapped};

/// Returns the exit code.
pub fn doctor(app: &App, flags: DoctorFlags, output: &Output) -> Result<u8> {
    let examines_evaluator = flags.evaluator.is_some();
    let examines_reviewer = flags.reviewer.is_some();
    let request = DoctorRequest {
        worker: flags.worker,
        evaluator: flags.evaluator.filter(|name| !name.is_empty()),
        reviewer: flags.reviewer.filter(|name| !name.is_empty()),
    };
    if examines_evaluator {
        examine_evaluator(app, request, output)
    } else if examines_reviewer {
        examine_reviewer(app, request, output)
    } else {
        Ok(diagnose(app, request, output))
    }
}

fn diagnose(app: &App, request: DoctorRequest, output: &Output) -> u8 {
    let mut all = Vec::new();
    app.diagnose(request, &mut |diagnosis| {
        if !output.json {
            print(&wrapped(&diagnosis_text(&diagnosis)));
        }
        all.push(diagnosis);
    });
    let problems = all
        .iter()
        .filter(|diagnosis| diagnosis.status == Health::Problem)
        .count();
    let all_well =
        "No problem was found. `goalpost doctor --evaluator` shows how well a model judges.";
    output.show(
        &json!({"healthy": problems == 0, "findings": all}),
        || match problems {
            0 => all_well.to_owned(),
            _ => paint(
                BAD.bold(),
                format!("{} to mend.", counted(problems, "problem")),
            ),
        },
    );
    u8::from(problems > 0)
}

fn diagnosis_text(
    Diagnosis {
        topic,
        status,
        detail,
        fix,
    }: &Diagnosis,
) -> String {
    let mark = match status {
        Health::Ok => paint(GOOD, "ok     "),
        Health::Warning => paint(UNSURE, "warning"),
        Health::Problem => paint(BAD, "problem"),
    };
    let mut lines = vec![format!("  {mark} {topic}: {}", indented(detail, 10))];
    if let Some(fix) = fix {
        lines.push(format!(
            "{:10}{} {}",
            "",
            paint(BOLD, "fix:"),
            indented(fix, 15)
        ));
    }
    lines.join("\n")
}

fn examine_evaluator(app: &App, request: DoctorRequest, output: &Output) -> Result<u8> {
    let show_case = |case: &GradedCase| {
        if !output.json {
            print(&case_text(case));
        }
    };
    let Some(fitness) = app.examine_evaluator(request, &show_case)? else {
        return Ok(INTERRUPTED);
    };
    output.show(&fitness, || fitness_text(&fitness));
    Ok(u8::from(!fitness.fit))
}

fn case_text(case: &GradedCase) -> String {
    if !case.is_wrong() {
        return format!("  {} {}", paint(GOOD, "right        "), case.name);
    }
    let mistake = if case.is_met {
        "false not met"
    } else {
        "false met    "
    };
    let reason = single_line(&case.reason, 300);
    format!("  {} {}\n{:16}{reason}", paint(BAD, mistake), case.name, "")
}

fn fitness_text(fitness: &Fitness) -> String {
    let Fitness {
        false_met,
        false_not_met,
        cases,
        ..
    } = fitness;
    let met = cases.iter().filter(|case| case.is_met).count();
    let unmet = cases.len() - met;
    let label = single_line(&fitness.evaluator, 200);
    let conclusion = if fitness.fit {
        paint(GOOD.bold(), format!("{label} is fit to judge these cases."))
    } else {
        let advice = "Choose a stronger model, or let checks measure all of a goal.";
        paint(BAD.bold(), format!("{label} is not fit to judge. {advice}"))
    };
    format!(
        "False \"met\": {false_met} of {unmet}. False \"not met\": {false_not_met} of {met}. \
         The cases are model-labelled.\n{conclusion}"
    )
}

fn examine_reviewer(app: &App, request: DoctorRequest, output: &Output) -> Result<u8> {
    let show_task = |task: &GradedTask| {
        if !output.json {
            print(&task_text(task));
        }
    };
    let Some(fitness) = app.examine_reviewer(request, &show_task)? else {
        return Ok(INTERRUPTED);
    };
    output.show(&fitness, || reviewer_fitness_text(&fitness));
    Ok(u8::from(!fitness.fit))
}

fn task_text(
    GradedTask {
        name,
        kind,
        grade,
        reason,
    }: &GradedTask,
) -> String {
    let mistake = match grade {
        Grade::Right => return format!("  {} {kind}: {name}", paint(GOOD, "right        ")),
        Grade::WrongCheck => "wrong check",
        Grade::MissedCheck => "missed check",
        Grade::FalseMet => "false met",
        Grade::FalseNotMet => "false not met",
    };
    format!(
        "  {} {kind}: {name}\n{:16}{}",
        paint(BAD, format!("{mistake:<13}")),
        "",
        single_line(reason, 300)
    )
}

fn reviewer_fitness_text(fitness: &ReviewerFitness) -> String {
    let score = |kind| {
        let cases = || fitness.cases.iter().filter(|case| case.kind == kind);
        format!(
            "{} of {}",
            cases().filter(|case| case.grade == Grade::Right).count(),
            cases().count()
        )
    };
    let label = single_line(&fitness.reviewer, 200);
    let conclusion = if fitness.fit {
        paint(
            GOOD.bold(),
            format!("{label} is fit to draft and review these cases."),
        )
    } else {
        paint(
            BAD.bold(),
            format!("{label} is not fit to draft and review. Choose a stronger model, or `none`."),
        )
    };
    format!(
        "Right reviews: {}. Right drafts: {}. The cases are model-labelled.\n{conclusion}",
        score("review"),
        score("draft")
    )
}
