use goalpost_file_tally::FileTally;
use goalpost_sdk::{
    Finding, Report,
    Status::{Fail, Pass},
    testing::{Memory, as_saved},
};

fn check(options: &str, inputs: Memory) -> Report {
    inputs
        .scan_and_check::<FileTally>(&format!("{{{options}}}"))
        .unwrap()
}

#[test]
fn counts_are_the_same_however_the_file_was_saved() {
    let images = "<img alt=\"a\"><img\n src=\"b\"><img src=\"c\"><img alt=\"d\">\n";
    for (options, text, total) in [
        (r#""pattern": "TODO|FIXME""#, "TODO TODO\nFIXME\n", 3),
        (
            r#""pattern": "TODO", "count": "lines""#,
            "TODO TODO\nx\nTODO",
            2,
        ),
        (r#""pattern": "TODO", "count": "files""#, "TODO TODO\n", 1),
        (r#""pattern": "TODO|FIXME""#, "only FIXME\n", 1),
        (r#""pattern": "(?i)ok|x*y""#, "OK y\n", 2),
        (r#""pattern": ";$""#, "a;\nb;\n", 2),
        (r#""pattern": "a\nb|\nc""#, "a\nb\nc\n", 2),
        (r#""pattern": "^$""#, "a\n\nb\n", 1),
        (r#""count": "lines""#, "a\n\nb", 3),
        (r#""count": "lines""#, "", 0),
        (r#""count": "lines", "except": "^\\s*$""#, "a\n\n  \nb\n", 2),
        (r#""count": "words""#, "שָׁלוֹם, צה\"ל — don't 42\n", 4),
        (
            r#""count": "words", "pattern": "\\p{Hebrew}""#,
            "שלום world עולם\n",
            2,
        ),
        (
            r#""count": "words", "within": "(?s)<p>(.*?)</p>""#,
            "x <p>a\nb</p> y <p>c</p>\n",
            3,
        ),
        (
            r#""count": "words", "except": "<[^>]*>""#,
            "<a\nhref=\"x\">one two</a>\n",
            2,
        ),
        (
            r#""pattern": "TODO", "except": "TODO\\(\\w+\\)""#,
            "TODO(ann) TODO\n",
            1,
        ),
        (
            r#""pattern": "TODO", "except": "(?s)/\\*.*?\\*/""#,
            "/* TODO\nTODO */ TODO\n",
            1,
        ),
        (
            r#""pattern": "<img[^>]*>", "except": "alt=\"[^\"]+\"""#,
            images,
            2,
        ),
        (
            r#""pattern": "<img[^>]*>", "except": "(?s)alt=\".+\"""#,
            images,
            2,
        ),
    ] {
        for bytes in as_saved(text) {
            let report = check(options, Memory::new().file("a", bytes));
            assert_eq!(report.get("total"), Some(total.into()), "{options}");
        }
    }
}

#[test]
fn limits_are_inclusive() {
    for (limit, status, offending) in [
        (r#""max": 3"#, Pass, 0),
        (r#""max": 2"#, Fail, 2),
        (r#""min": 3"#, Pass, 0),
        (r#""min": 4"#, Fail, 0),
        (r#""each-max": 2"#, Pass, 0),
        (r#""each-max": 1"#, Fail, 1),
        (r#""each-min": 1"#, Fail, 1),
        (r#""each-min": 2"#, Fail, 2),
    ] {
        let inputs = Memory::new().file("a", "x").file("b", "xx").file("c", "");
        let report = check(&format!(r#""pattern": "x", {limit}"#), inputs);
        assert_eq!(
            (report.status, report.get("offending")),
            (status, Some(offending.into())),
            "{limit}"
        );
    }
}

#[test]
fn findings_give_the_line_and_its_text() {
    let inputs = Memory::new()
        .file("a", "one\n  // TODO: two\n")
        .file("b", "fine");
    let report = check(r#""pattern": "TODO", "max": 0"#, inputs);
    assert_eq!(
        report.summary,
        "1 match of `TODO` in 2 files: above the maximum of 0"
    );
    assert_eq!(
        report.findings,
        [Finding::new("// TODO: two").at("a").line(2)]
    );
}

#[test]
fn no_increase_compares_totals() {
    let options = r#""pattern": "x", "no-increase": true"#;
    let baseline = || Memory::new().baseline_file("a", "xx");
    assert_eq!(check(options, baseline().file("moved", "xx")).status, Pass);
    let report = check(options, baseline().file("a", "xx").file("b", "x"));
    assert_eq!(report.status, Fail);
    assert_eq!(
        report.findings[0],
        Finding::new("1 match, up from 0").at("b")
    );
}

#[test]
fn an_empty_scope_fails_unless_it_counts_files() {
    assert_eq!(
        check(r#""pattern": "x", "max": 0"#, Memory::new()).status,
        Fail
    );
    assert_eq!(
        check(r#""count": "files", "max": 0"#, Memory::new()).status,
        Pass
    );
}

#[test]
fn a_removed_file_offends_under_each_min() {
    let inputs = || {
        Memory::new()
            .baseline_file("old/a", "")
            .baseline_file("logo", "\0")
            .file("b", "word")
    };
    let report = check(r#""count": "words", "each-min": 1"#, inputs());
    assert_eq!((report.status, report.get("offending")), (Fail, Some(1.0)));
    let allowed = r#""count": "words", "each-min": 1, "allow-removed": ["old"]"#;
    let report = check(allowed, inputs());
    assert_eq!(report.status, Pass);
    assert!(
        report
            .summary
            .ends_with("; 1 file removed, which `allow-removed` excuses"),
        "{report:#?}"
    );
    assert_eq!(
        check(&allowed.replace(r#""old""#, r#""**", "!old""#), inputs()).status,
        Fail
    );
}

#[test]
fn binary_files_are_left_out_but_text_cannot_become_one() {
    let options = r#""pattern": "TODO", "max": 0"#;
    let inputs = || Memory::new().file("a", "text").file("b", "TODO\0");
    let report = check(options, inputs());
    assert_eq!((report.status, report.get("files")), (Pass, Some(1.0)));
    assert!(
        report.summary.ends_with("; 1 binary file not read"),
        "{report:#?}"
    );
    assert_eq!(report.findings, [Finding::new("1 binary file not read: b")]);
    assert_eq!(
        check(options, inputs().baseline_file("b", "TODO")).status,
        Fail
    );
    assert_eq!(
        check(r#""count": "files""#, inputs()).get("total"),
        Some(2.0)
    );
}

#[test]
fn options_that_cannot_work_are_refused() {
    for (options, key) in [
        (r#"{"count": "matches"}"#, "`count`"),
        (r#"{"count": "bytes"}"#, "`count`"),
        (r#"{"each-max": 400}"#, "`each-max`"),
        (r#"{"min": 2, "max": 1}"#, "`min`"),
        (r#"{"within": "(?=x)"}"#, "`within`"),
    ] {
        let error = Memory::new()
            .scan_and_check::<FileTally>(options)
            .unwrap_err()
            .to_string();
        assert!(error.starts_with(key), "{error}");
    }
}

/// Most files and lines never reach the regex, which must not change any count.
#[test]
fn a_count_is_the_one_that_the_regex_gives_on_the_whole_text() {
    let pieces = [
        "hack",
        "HAC\u{212a}",
        "XXX",
        "_lock(",
        "שלום",
        "é",
        " ",
        "\n",
        "\r",
    ];
    let mut texts = vec![String::new()];
    for _ in 0..3 {
        texts = texts
            .iter()
            .flat_map(|text| pieces.map(|piece| format!("{text}{piece}")))
            .collect();
    }
    for pattern in [
        r"XXX|\bhack\b",
        r"(?i)hack|xxx",
        r"\w+_lock\(",
        r"\bשלום\b",
        r"^hack|XXX$",
        r"\Ahack|XXX\z",
        r"hack\s+XXX",
        r"(?s)é.XXX",
        r"(?R)hack$",
        r"(é|\s)+(hack)?XXX|\B_lock",
    ] {
        let regex = regex::RegexBuilder::new(pattern)
            .multi_line(true)
            .build()
            .unwrap();
        let mut inputs = Memory::default();
        let mut expected = 0;
        for (number, text) in texts.iter().enumerate() {
            expected += regex.find_iter(&text.replace("\r\n", "\n")).count();
            inputs = inputs.file(&number.to_string(), text);
        }
        let report = check(&format!(r#""pattern": {pattern:?}"#), inputs);
        assert!(
            report.summary.starts_with(&format!("{expected} match")),
            "{pattern}: {expected}: {}",
            report.summary
        );
    }
}
