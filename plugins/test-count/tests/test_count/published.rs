//! Reports that other projects publish, in the folder that `GOALPOST_REPORTS` names.

use std::{env, fs, path::Path};

use goalpost_sdk::{
    Output,
    Status::{Fail, Pass},
    testing::as_saved,
};

use crate::{NO_REGRESSIONS, check, compare, counts};

/// Returns the name, the content and the expected counts of each report.
fn reports() -> Vec<(String, String, String)> {
    let folder =
        env::var_os("GOALPOST_REPORTS").expect("GOALPOST_REPORTS must name a folder of reports");
    let read = |file: &str| fs::read_to_string(Path::new(&folder).join(file)).unwrap();
    let report = |row: &str| {
        let (file, expected) = row.split_once('\t').unwrap();
        let content = read(file)
            .trim_start_matches('\u{feff}')
            .replace("\r\n", "\n");
        (file.to_owned(), content, expected.replace('\t', " "))
    };
    let reports: Vec<_> = read("expected.tsv").lines().skip(1).map(report).collect();
    assert!(!reports.is_empty(), "expected.tsv lists no report");
    reports
}

#[test]
#[ignore = "needs the outside reports that GOALPOST_REPORTS names"]
fn they_give_the_expected_counts_as_files_and_among_chatter() {
    for (file, content, expected) in reports() {
        let as_file = || Output::exited(0).with_report(&file, &content);
        let report = check(as_file());
        assert_eq!(counts(&report), expected, "{file}: {report:#?}");
        assert_eq!(
            report.status == Pass,
            report.get("failed") == Some(0.0),
            "{file}: {report:#?}"
        );
        let has_run = !expected.starts_with("0 0");
        assert_eq!(
            compare(NO_REGRESSIONS, as_file(), as_file()).status == Pass,
            has_run,
            "{file}"
        );

        let chatter = format!(
            "> shop@1.0 test\n{{\"version\":1}} <b> {{\n\u{1b}[32m{content}\u{1b}[0m\nDone in 2s }}\n"
        );
        for stdout in as_saved(&chatter)
            .into_iter()
            .take(if content.len() < 50_000 { 5 } else { 1 })
        {
            assert_eq!(
                check(Output::exited(0).with_stdout(stdout)),
                report,
                "{file}"
            );
        }
    }
}

#[test]
#[ignore = "needs the outside reports that GOALPOST_REPORTS names"]
fn cut_off_they_never_pass() {
    for (file, content, _) in reports()
        .iter()
        .filter(|(_, content, _)| content.len() < 50_000)
    {
        let whole = content.trim_end().as_bytes();
        for end in (0..whole.len()).rev().step_by(whole.len() / 60) {
            let cut = || Output::exited(0).with_report(file, &whole[..end]);
            assert_eq!(
                compare(NO_REGRESSIONS, cut(), cut()).status,
                Fail,
                "{file} at {end}"
            );
        }
    }
}
