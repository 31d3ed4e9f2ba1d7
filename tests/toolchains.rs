//! Tests plugins that are built by each language's real toolchain, which `.ci/run` installs.

use crate::support::{Model, Project, assert_has, assert_lacks};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

/// Runs every `sh` block of the guide, and leaves its plugin in `short/`.
fn follow_the_guide(language: &str) -> Project {
    let model = Model::saying("met");
    let worker = "cmd:[ $GOALPOST_TURN = 1 ] || echo short > src/long.txt";
    let project = Project::new()
        .with_toolchains()
        .judged_by(&model)
        .env("GOALPOST_WORKER", worker);
    project.write("src/long.txt", "line\n".repeat(301));
    project.commit();
    let blocks = include_str!("../docs/writing-plugins.md")
        .split("```sh\n")
        .skip(1);
    let script: String = blocks
        .map(|block| block.split("```").next().unwrap())
        .collect();
    assert_has(&script, "--lang rust");
    let printed = project.sh(&script.replace("--lang rust", &format!("--lang {language}")));
    assert_has(printed, "301 lines, and the limit is 300");
    assert_eq!(
        (&project.status()["state"], &project.status()["turns"]),
        (&"met".into(), &2.into())
    );
    project
}

/// Inserts `statements` before the last line that has `marker`, and returns their line number.
fn insert(project: &Project, path: &str, marker: &str, statements: &str) -> usize {
    let mut lines: Vec<String> = project.read(path).lines().map(str::to_owned).collect();
    let index = lines
        .iter()
        .rposition(|line| line.contains(marker))
        .unwrap();
    let indent = lines[index].len() - lines[index].trim_start().len();
    lines.insert(index, format!("{:indent$}{statements}", ""));
    project.write(path, lines.join("\n"));
    index + 1
}

fn shows_prints_and_crashes(project: &Project, source: &str, marker: &str, statements: &str) {
    let line = insert(project, &format!("short/{source}"), marker, statements);
    let quiet = project
        .goalpost(&["plugin", "test", "short"])
        .exits(1)
        .says("on purpose")
        .says(&format!("{source}:{line}"));
    assert_lacks(quiet.stdout, "a trace");
    assert_has(
        project
            .goalpost(&["check", "--trust", "--verbose"])
            .exits(1)
            .stderr,
        "[short.wasm] a trace",
    );
}

/// Runs `plugin test` on a copy of `folder`, so that nothing is built in the checkout.
fn passes_its_cases(folder: &str) -> Project {
    let project = Project::new().with_toolchains();
    project.sh(&format!("cd '{CHECKOUT}/{folder}'; git -c safe.directory='*' ls-files -z | tar cf - --null -T - | tar xf - -C \"$OLDPWD\""));
    project.goalpost(&["plugin", "test"]).exits(0);
    project
}

#[test]
#[ignore = "needs Rust's wasm32-wasip2 target"]
fn rust_from_new_to_met() {
    let project = follow_the_guide("rust");
    assert_has(project.sh("cd short; cargo test"), "1 passed");
    let statements = r#"println!("a trace"); assert!(max_lines == 0, "on purpose");"#;
    shows_prints_and_crashes(&project, "src/lib.rs", "let too_long", statements);
}

#[test]
#[ignore = "needs componentize-py"]
fn python_from_new_to_met() {
    let statements = r#"print("a trace"); int("on purpose")"#;
    shows_prints_and_crashes(
        &follow_the_guide("python"),
        "check.py",
        "expect_none",
        statements,
    );
}

#[test]
#[ignore = "needs jco"]
fn js_from_new_to_met() {
    let statements = r#"console.log("a trace"); if (inputs) throw new Error("on purpose");"#;
    shows_prints_and_crashes(
        &follow_the_guide("js"),
        "check.js",
        "expectNone",
        statements,
    );
}

#[test]
#[ignore = "needs Rust's wasm32-wasip2 target"]
fn rust_example_passes_and_a_scanner_that_remembers_is_caught() {
    let project = passes_its_cases("examples/plugins/migrations");
    project.sh("cargo clippy --all-targets -- -D warnings");
    let remembers = "static SEEN: std::sync::Mutex<u32> = std::sync::Mutex::new(0); \
                     if std::mem::replace(&mut *SEEN.lock().unwrap(), 1) == 1 { return Ok(Some(())); }";
    insert(&project, "src/lib.rs", "let sql", remembers);
    project
        .goalpost(&["plugin", "test", "--update"])
        .exits(1)
        .says("depends on the order of files");
}

#[test]
#[ignore = "needs componentize-py"]
fn python_sdk_and_example_pass_their_cases() {
    passes_its_cases("sdk/python/tests");
    passes_its_cases("examples/plugins/changelog");
}

#[test]
#[ignore = "needs jco"]
fn js_sdk_and_example_pass_their_cases() {
    passes_its_cases("sdk/js/tests");
    passes_its_cases("examples/plugins/ticket-queue");
}

#[test]
#[ignore = "needs jco"]
fn a_component_from_the_wit_alone_loads() {
    let project = Project::with_config("[checks.bare]\nplugin = 'bare.wasm'").with_toolchains();
    project.write(
        "bare.js",
        "export const checker = { describe: () => '{}', validate() {}, \
         check: () => ({ status: 'pass', summary: 'bare', metrics: [], findings: [] }) };",
    );
    project.sh(&format!(
        "jco componentize bare.js --wit '{CHECKOUT}/wit' -n plugin --disable http fetch-event -o bare.wasm"
    ));
    assert_eq!(project.check(&[])["summary"], "bare");
}
