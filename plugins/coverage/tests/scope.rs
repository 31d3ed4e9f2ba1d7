//! A check measures its `files` alone. In each test the granted file is covered worse than the
//! rest.

use std::fmt::Write;

use goalpost_coverage::Coverage;
use goalpost_sdk::{
    Output, Report,
    Status::{Fail, Pass},
    testing::Memory,
};

/// A path as the report writes it, and how many of its four lines are covered.
type Entry<'a> = (&'a str, u32);

fn lines(covered: u32, line: impl Fn(u32, u8) -> String) -> String {
    (1..=4)
        .map(|number| line(number, (number <= covered).into()))
        .collect()
}

fn lcov(entries: &[Entry]) -> String {
    entries
        .iter()
        .fold(String::new(), |mut text, &(path, covered)| {
            writeln!(
                text,
                "SF:{path}\n{}end_of_record",
                lines(covered, |n, hits| format!("DA:{n},{hits}\n"))
            )
            .unwrap();
            text
        })
}

fn go(entries: &[Entry]) -> String {
    let blocks = |&(path, covered): &Entry| {
        lines(covered, |n, hits| format!("{path}:{n}.1,{n}.9 1 {hits}\n"))
    };
    format!(
        "mode: set\n{}",
        entries.iter().map(blocks).collect::<String>()
    )
}

fn cobertura(sources: &[&str], entries: &[Entry]) -> String {
    let class = |&(path, covered): &Entry| {
        let lines = lines(covered, |n, hits| {
            format!("<line number='{n}' hits='{hits}'/>")
        });
        format!("<class filename='{path}'>{lines}</class>")
    };
    let sources = sources.join("</source><source>");
    format!(
        "<coverage><source>{sources}</source>{}</coverage>",
        entries.iter().map(class).collect::<String>()
    )
}

/// A path may start with `GROUP:`.
fn jacoco(entries: &[Entry]) -> String {
    let group = |&(path, covered): &Entry| {
        let (group, path) = path.split_once(':').unwrap_or(("", path));
        let (package, file) = path.rsplit_once('/').unwrap();
        let lines = lines(covered, |n, hits| format!("<line nr='{n}' ci='{hits}'/>"));
        let package = format!(
            "<package name='{package}'><sourcefile name='{file}'>{lines}</sourcefile></package>"
        );
        if group.is_empty() {
            package
        } else {
            format!("<group name='{group}'>{package}</group>")
        }
    };
    format!(
        "<report name='r'>{}</report>",
        entries.iter().map(group).collect::<String>()
    )
}

fn granting(paths: &str) -> Memory {
    paths
        .split_whitespace()
        .fold(Memory::new(), |memory, path| {
            memory.file(path, "code").baseline_file(path, "code")
        })
}

fn printed(report: String) -> Output {
    Output::exited(0).with_stdout(report)
}

fn check(inputs: Memory, output: Output) -> Report {
    inputs.output(output).check::<Coverage>("{}").unwrap()
}

fn share(report: &Report) -> String {
    format!(
        "{}/{}",
        report.get("covered").unwrap(),
        report.get("lines").unwrap()
    )
}

#[test]
fn in_every_format_and_style_of_path() {
    let java = "a/src/main/java/shop/Cart.java";
    for (granted, report) in [
        ("a/a.js", lcov(&[("a/a.js", 1), ("b/b.js", 4)])),
        (
            "a/x.js",
            lcov(&[("./a/x.js", 1), ("b/x.js", 4), ("x.js", 4), ("b/a/x.js", 4)]),
        ),
        (
            "a/src/x.js",
            lcov(&[
                ("/w/a/src/x.js", 1),
                ("/w/b/src/x.js", 4),
                ("/w/src/x.js", 4),
            ]),
        ),
        (
            "src/x.js",
            lcov(&[
                ("/w/src/x.js", 1),
                ("/w/b/src/x.js", 4),
                ("/usr/include/x.js", 4),
            ]),
        ),
        ("a/x.js", lcov(&[(r"C:\w\a\x.js", 1), (r"C:\w\b\x.js", 4)])),
        ("a/x.js", lcov(&[("../a/x.js", 1), ("../b/x.js", 4)])),
        (
            "web/src/a/x.js",
            lcov(&[("src/a/x.js", 1), ("src/b/x.js", 4)]),
        ),
        (
            "a/x.go",
            go(&[
                ("example.com/shop/a/x.go", 1),
                ("example.com/shop/b/x.go", 4),
                ("example.com/shop/x.go", 4),
            ]),
        ),
        (
            "x.go",
            go(&[("example.com/shop/x.go", 1), ("example.com/shop/b/x.go", 4)]),
        ),
        (
            "api/a/x.go",
            go(&[
                ("example.com/shop/a/x.go", 1),
                ("example.com/shop/b/x.go", 4),
            ]),
        ),
        (
            "shop/a/x.py",
            cobertura(&["/w/shop"], &[("a/x.py", 1), ("b/x.py", 4), ("x.py", 4)]),
        ),
        ("a/x.py", cobertura(&["."], &[("a/x.py", 1), ("b/x.py", 4)])),
        (
            "b/sub/x.py",
            cobertura(
                &["/w/a", "/w/b"],
                &[("sub/x.py", 1), ("x.py", 4), ("y.py", 4)],
            ),
        ),
        (
            java,
            jacoco(&[
                ("shop/Cart.java", 1),
                ("bank/Cart.java", 4),
                ("shop/Tax.java", 4),
            ]),
        ),
        (
            java,
            jacoco(&[("shop-a:shop/Cart.java", 1), ("shop-b:bank/Cart.java", 4)]),
        ),
        (
            java,
            jacoco(&[("a:shop/Cart.java", 1), ("b:shop/Cart.java", 4)]),
        ),
        (
            "src/main/kotlin/Cart.kt",
            jacoco(&[("com/shop/Cart.kt", 1), ("com/bank/Bank.kt", 4)]),
        ),
    ] {
        let result = check(granting(granted), printed(report.clone()));
        assert_eq!(share(&result), "1/4", "{report}\n{result:#?}");
        assert_eq!(
            result.findings[0].path.as_deref(),
            Some(granted),
            "{report}"
        );
    }
}

#[test]
fn a_folder_that_the_report_knows_by_another_name() {
    let module = granting("api/x.go").file("api/go.mod", "module example.com/shop\n");
    assert_eq!(
        share(&check(
            module,
            printed(go(&[
                ("example.com/shop/x.go", 1),
                ("example.com/bank/x.go", 4)
            ]))
        )),
        "1/4"
    );
    let mounted = lcov(&[
        ("/app/a/x.py", 1),
        ("/app/a/y.py", 1),
        ("/app/a/z.py", 1),
        ("/app/b/x.py", 4),
    ]);
    assert_eq!(
        share(&check(
            granting("api/a/x.py api/a/y.py api/a/z.py"),
            printed(mounted)
        )),
        "3/12"
    );
}

#[test]
fn the_report_of_another_package_does_not_cover_a_namesake() {
    let (js, java) = (
        |covered| lcov(&[("src/x.js", covered)]),
        |covered| jacoco(&[("shop/Cart.java", covered)]),
    );
    for (granted, label, own, other) in [
        (
            "packages/a/src/x.js",
            "packages/@/coverage/lcov.info",
            js(1),
            js(4),
        ),
        ("packages/a/src/x.js", "packages/@/lcov.info", js(1), js(4)),
        (
            "packages/a/src/x.js",
            "$GOALPOST_OUT/@/lcov.info",
            js(1),
            js(4),
        ),
        ("packages/a/src/x.js", "$GOALPOST_OUT/@.lcov", js(1), js(4)),
        (
            "a/src/main/java/shop/Cart.java",
            "@/target/site/jacoco/jacoco.xml",
            java(1),
            java(4),
        ),
    ] {
        let output = Output::exited(0)
            .with_report(&label.replace('@', "a"), own)
            .with_report(&label.replace('@', "b"), other);
        assert_eq!(share(&check(granting(granted), output)), "1/4", "{label}");
    }
    let suites = Output::exited(0)
        .with_report("coverage/lcov.info", lcov(&[("src/x.js", 1)]))
        .with_report("e2e/coverage/lcov.info", lcov(&[("src/x.js", 3)]));
    assert_eq!(share(&check(granting("src/x.js"), suites)), "3/4");
}

#[test]
fn files_that_the_report_lacks_never_pass() {
    let elsewhere = Output::exited(0).with_report("b/coverage/lcov.info", lcov(&[("src/x.js", 4)]));
    for (granted, output) in [
        ("", printed(lcov(&[("b/x.js", 4)]))),
        ("a/y.js", printed(lcov(&[("b/x.js", 4)]))),
        ("a/src/x.js", printed(lcov(&[("b/src/x.js", 4)]))),
        ("a/src/x.js", printed(lcov(&[("/w/b/src/x.js", 4)]))),
        ("a/src/x.js", elsewhere),
        ("a/x.go", printed(go(&[("example.com/shop/b/x.go", 4)]))),
        (
            "src/main/java/shop/Cart.java",
            printed(jacoco(&[("bank/Cart.java", 4)])),
        ),
    ] {
        let report = check(granting(granted), output);
        assert_eq!(
            (report.status, &*report.summary),
            (Fail, "the report measures nothing in `files`"),
            "{granted}"
        );
    }
}

#[test]
fn no_decrease_compares_the_same_files_at_both_revisions() {
    let report = |a, b| printed(lcov(&[("/w/a/x.js", a), ("/w/b/x.js", b)]));
    for (before, now, status) in [
        (report(2, 0), report(1, 4), Fail),
        (report(2, 4), report(2, 0), Pass),
    ] {
        let inputs = granting("a/x.js").baseline_output(before).output(now);
        assert_eq!(
            inputs
                .check::<Coverage>(r#"{"no-decrease": true}"#)
                .unwrap()
                .status,
            status
        );
    }
}

#[test]
fn sources_that_the_report_lacks_are_named() {
    let inputs =
        granting("a/x.js a/y.ts a/x.test.js a/types.d.ts a/notes.md").file("a/empty.js", "");
    let report = check(inputs, printed(lcov(&[("a/x.js", 4), ("b/x.js", 0)])));
    let summary = "100% of lines covered (4 of 4); 1 reported path outside `files` left out; \
                   1 source file not in the report";
    assert_eq!((report.status, &*report.summary), (Pass, summary));
    assert_eq!(
        report.findings[0].message,
        "not in the report, so not measured: a/y.ts"
    );
}

#[test]
fn only_the_default_files_count_an_entry_that_is_not_granted() {
    for (globs, expected) in [
        (["**"].as_slice(), "5/8"),
        (&["a"], "1/4"),
        (&["**", "!b"], "1/4"),
        (&["!b"], "1/4"),
    ] {
        let inputs = globs.iter().copied().fold(granting("a/x.js"), Memory::glob);
        assert_eq!(
            share(&check(
                inputs,
                printed(lcov(&[("/w/a/x.js", 1), ("/w/b/x.js", 4)]))
            )),
            expected,
            "{globs:?}"
        );
    }
}

#[test]
fn one_namesake_at_the_root_does_not_hide_the_rest_of_a_package() {
    let report = printed(lcov(&[("src/x.js", 4), ("src/y.js", 0), ("src/z.js", 0)]));
    assert_eq!(
        share(&check(
            granting("src/x.js web/src/x.js web/src/y.js web/src/z.js"),
            report
        )),
        "4/12"
    );
}
