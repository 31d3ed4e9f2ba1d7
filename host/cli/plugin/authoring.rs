//! `plugin new`, `build` and `test`.

use std::path::Path;

use anstyle::Style;
use anyhow::Result;
use serde_json::json;

use crate::app::{App, RecordRequest};
use crate::authoring::{CaseResult, Language, Recorded, TestRequest, TestedCase};
use crate::cli::INTERRUPTED;
use crate::goal::counted;
use crate::notice;
use crate::text::terminal::{indented, printable, single_line};
use crate::view::Output;
use crate::view::terminal::{BAD, BOLD, GOOD, UNSURE, paint, print};

pub fn new(path: &Path, language: Language, output: &Output) -> Result<()> {
    let project = App::new_plugin(path, language)?;
    let shown = path.to_string_lossy();
    let quoted = shlex::try_quote(&shown)?;
    let source = path.join(language.source());
    let json = json!({
        "name": project.name,
        "path": project.folder.to_string_lossy(),
        "source": language.source(),
    });
    output.show(&json, || {
        printable(&format!(
            "Created {shown}. The check is in {}. Next:\n  \
             cd {quoted}\n  goalpost plugin build\n  goalpost plugin test",
            source.display()
        ))
    });
    Ok(())
}

pub fn build(app: &App, folder: &Path, output: &Output) -> Result<()> {
    let built = app.build_plugin(folder)?;
    let json = json!({
        "path": built.path.to_string_lossy(),
        "sha256": built.sha256,
        "size": built.size,
    });
    output.show(&json, || {
        let file = built.path.file_name().unwrap_or_default().display();
        let size = notice::size(built.size);
        single_line(
            &format!("Built {file} (version {}, {size}).", built.version),
            500,
        )
    });
    Ok(())
}

/// Returns the exit code.
pub fn test(app: &App, request: &TestRequest, output: &Output) -> Result<u8> {
    let cases = app.test_plugin(request, &|case| {
        if !output.json {
            print(&case_text(case));
        }
    })?;
    let passed = cases.iter().all(|case| case.result != CaseResult::Failed);
    output.show(&json!({"passed": passed, "cases": cases}), || {
        totals(&cases)
    });
    Ok(u8::from(!passed))
}

fn case_text(case: &TestedCase) -> String {
    let mark = match case.result {
        CaseResult::Ok => paint(GOOD, "ok     "),
        CaseResult::Failed => paint(BAD, "FAILED "),
        CaseResult::Updated => paint(UNSURE, "updated"),
    };
    let mut lines = vec![format!("  {mark} {}", single_line(&case.name, 200))];
    if let Some(error) = &case.error {
        lines.push(format!("          {}", indented(error, 10)));
    }
    for line in printable(case.diff.as_deref().unwrap_or_default()).lines() {
        let style = match line.chars().next() {
            Some('@') => continue,
            Some('+') => GOOD,
            Some('-') => BAD,
            _ => Style::new(),
        };
        lines.push(format!("          {}", paint(style, line)));
    }
    lines.join("\n")
}

fn totals(cases: &[TestedCase]) -> String {
    let with = |result| cases.iter().filter(move |case| case.result == result);
    let all = counted(cases.len(), "case");
    match (
        with(CaseResult::Failed).count(),
        with(CaseResult::Updated).count(),
    ) {
        (0, 0) => paint(GOOD.bold(), format!("{all} passed.")),
        (0, updated) => paint(
            BOLD,
            format!("{updated} of {all} updated. Read what changed before you commit it."),
        ),
        (failed, _) => {
            let failures = paint(BAD.bold(), format!("{failed} of {all} failed."));
            if with(CaseResult::Failed).all(|case| case.diff.is_none()) {
                return failures;
            }
            format!(
                "{failures} If the plugin is right, \
                 `goalpost plugin test --update` expects what it reported."
            )
        }
    }
}

/// Returns the exit code.
pub fn record(app: &App, request: &RecordRequest, output: &Output) -> Result<u8> {
    let Some(recorded) = app.record_case(request)? else {
        return Ok(INTERRUPTED);
    };
    let json = json!({
        "path": recorded.folder.to_string_lossy(),
        "expected": recorded.expected,
        "masked": recorded.masked,
    });
    output.show(&json, || recorded_text(&recorded));
    Ok(0)
}

fn recorded_text(
    Recorded {
        folder,
        expected,
        masked,
    }: &Recorded,
) -> String {
    let summary = single_line(expected.summary.as_deref().unwrap_or_default(), 2000);
    let mut lines = vec![
        single_line(&format!("Recorded {}", folder.display()), 2000),
        format!("  {} {summary}", expected.status),
    ];
    if !masked.is_empty() {
        lines.push(single_line(
            &format!("Secrets were masked in {}.", masked.join(", ")),
            2000,
        ));
        let caveat = "The result is that of the masked copy, and may differ from the workspace's.";
        lines.push(caveat.to_owned());
    }
    let advice = "It holds copies of the files that the plugin can read, and of the command's \
        output.\nRead them, and then add them with `git add --force`, so that no ignore rule drops one.";
    lines.push(advice.to_owned());
    lines.join("\n")
}
