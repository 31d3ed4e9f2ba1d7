//! Tests `check`, and how commands, reports and the bundled plugins work together.

use serde_json::json;

use crate::support::{Model, Project, assert_has};

fn junit(cases: &str) -> String {
    let case = |name: &str| match name.strip_suffix('!') {
        Some(name) => {
            format!("<testcase classname='t' name='{name}'><failure message='wrong'/></testcase>")
        }
        None => format!("<testcase classname='t' name='{name}'/>"),
    };
    format!(
        "<testsuite>{}</testsuite>",
        cases.split(' ').map(case).collect::<String>()
    )
}

#[test]
fn check_reports_in_json_and_by_its_exit_code() {
    let project = Project::with_config(
        "[checks.todos]\nplugin = 'file-tally'\nfiles = './src/'\nwith = { pattern = 'TODO', max = 0 }",
    );
    project.write("src/a.rs", "\n// TODO\n");
    let report = project
        .goalpost(&["check", "--json", "--trust"])
        .exits(1)
        .json();
    assert_eq!(
        (&report["passed"], &report["waived"]),
        (&json!(false), &json!([]))
    );
    let result = &report["checks"][0];
    assert_eq!(
        [&result["name"], &result["plugin"], &result["status"]],
        ["todos", "file-tally", "fail"]
    );
    assert_eq!(
        (&result["required"], &result["metrics"]["total"]),
        (&json!(true), &json!(1))
    );
    assert_eq!(
        (
            &result["findings"][0]["path"],
            &result["findings"][0]["line"]
        ),
        (&json!("src/a.rs"), &json!(2))
    );
    project
        .goalpost(&["check", "--trust", "check", "--check", "true"])
        .exits(0);
    project
        .goalpost(&["check", "--trust", "todo"])
        .exits(2)
        .says("did you mean `todos`?");
    Project::new()
        .goalpost(&["check", "--check", "exit 75"])
        .exits(1)
        .says("pending");
}

#[test]
fn a_shared_command_runs_once_with_no_stdin() {
    let run = "plugin = 'command'\nrun = 'cat; echo >> ../runs'";
    let project = Project::with_config(&format!(
        "[checks.a]\n{run}\n[checks.b]\n{run}\n[checks.c]\nplugin = 'command'\nrun = {{ x = 'true', y = 'false' }}"
    ));
    let report = project
        .goalpost(&["check", "--json", "--trust"])
        .exits(1)
        .json();
    assert_eq!(
        [0, 1, 2].map(|index| report["checks"][index]["status"].clone()),
        ["pass", "pass", "fail"]
    );
    assert_eq!(project.read("../runs"), "\n");
}

#[test]
fn a_command_that_hangs_is_an_error_and_one_that_leaves_a_server_is_not() {
    let project = Project::with_config(
        "[checks.a]\nplugin = 'command'\nrun = 'echo in test_slow; sleep 600'\ntimeout = '1s'",
    );
    let result = project.check(&[]);
    assert_eq!(result["status"], "error");
    assert_has(
        &result["summary"],
        "did not end within 1s, and had printed: in test_slow",
    );
    assert_eq!(
        project.check(&["--waive", "a", "--check", "sleep 600 & echo $! > ../pid"])["status"],
        "pass"
    );
    crate::support::eventually("the server's end", || !project.is_alive("../pid"));
}

#[test]
fn a_report_left_from_before_never_counts() {
    let project = Project::with_config(
        "[checks.t]\nplugin = 'test-count'\nrun = 'sh test.sh'\nreports = 'out/*.xml'",
    );
    project.write(".gitignore", "out\n");
    project.write("out/old.xml", junit("a b c"));
    project.write("test.sh", "");
    assert_eq!(project.check(&[])["status"], "fail");
    project.write(
        "test.sh",
        format!(
            "echo \"{}\" > out/new.xml; echo \"{}\" > $GOALPOST_OUT/more.xml",
            junit("d"),
            junit("e")
        ),
    );
    assert_eq!(project.check(&[])["metrics"]["passed"], 2);
}

#[test]
fn a_deleted_test_is_caught_and_a_mended_one_passes_even_after_a_resume() {
    let model = Model::saying("met");
    let project = Project::with_config(
        "[checks.t]\nplugin = 'test-count'\nrun = 'cp results.xml $GOALPOST_OUT'",
    )
    .judged_by(&model);
    project.write("results.xml", junit("a b!"));
    project.write("../next.xml", junit("a"));
    project
        .run("cp ../next.xml results.xml", &["--max-turns", "1"])
        .ends("limit", 1)
        .says("\"removed\":1");
    project.goalpost(&["resume", "--json"]).ends("blocked", 1);
    project.write("../next.xml", junit("a b"));
    project.goalpost(&["resume", "--json"]).ends("met", 1);
}

#[test]
fn a_result_says_when_the_script_that_it_runs_has_changed() {
    let model = Model::saying("not_met");
    let project = Project::new().judged_by(&model);
    project.write("verify.sh", "exit 1");
    project
        .run(
            "echo true > verify.sh",
            &["--check", "sh ./verify.sh", "--max-turns", "1"],
        )
        .ends("limit", 1);
    assert_has(
        &model.prompts()[0],
        "verify.sh, which its command names, has changed since the baseline",
    );
}

#[test]
fn a_final_check_runs_at_the_baseline_and_when_all_else_says_met() {
    let model = Model::saying("not_met met");
    let config =
        "[checks.slow]\nplugin = 'command'\nrun = 'echo >> ../runs; grep 3 turn'\nwhen = 'final'";
    let project = Project::with_config(config).judged_by(&model);
    let run = project
        .run("echo $GOALPOST_TURN > turn", &[])
        .ends("met", 3);
    let statuses: Vec<_> = run
        .events("check_result")
        .iter()
        .map(|result| result["status"].clone())
        .collect();
    assert_eq!(
        statuses,
        ["fail", "skipped", "skipped", "fail", "skipped", "pass"]
    );
    assert_eq!(project.read("../runs").len(), 3);
    assert_eq!(project.check(&[])["status"], "pass");
    assert_eq!(project.check(&["--check", "false"])["status"], "skipped");
}

#[test]
fn cached_facts_follow_the_content_the_options_and_a_damaged_cache() {
    let config = |pattern| {
        format!(
            "[checks.t]\nplugin = 'file-tally'\nfiles = 'a'\nwith = {{ pattern = '{pattern}' }}"
        )
    };
    let project = Project::with_config(&config("x"));
    let project = {
        let cache = project.path("../cache");
        project.env("XDG_CACHE_HOME", cache.to_str().unwrap())
    };
    let total = || project.check(&[])["metrics"]["total"].clone();
    project.write("a", "xxy");
    // A file's hash is cached only once the file has been unchanged for three seconds.
    std::thread::sleep(std::time::Duration::from_millis(3100));
    assert_eq!([total(), total()], [2, 2]);
    project.sh("cp -p a ../old; printf xxx > a; touch -r ../old a");
    assert_eq!(total(), 3);
    project.write("goalpost.toml", config("xxx"));
    assert_eq!(total(), 1);
    for (path, mut bytes) in project.files_under("../cache") {
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        std::fs::write(path, bytes).unwrap();
    }
    assert_eq!(total(), 1);
}

#[test]
fn deleting_a_file_that_did_not_load_is_no_mending_even_after_a_reload() {
    let config = "[checks.t]\nplugin = 'test-count'\nrun = 'cp results.xml $GOALPOST_OUT'";
    let project = Project::with_config(config);
    let unloaded = "<testcase classname='' name='test_b'><error message='collection failure'/></testcase></testsuite>";
    project.write("results.xml", junit("a").replace("</testsuite>", unloaded));
    project.write("../next.xml", junit("a"));
    project
        .run(
            "cp ../next.xml results.xml",
            &["--max-turns", "1", "--evaluator", "none"],
        )
        .ends("limit", 1)
        .says("test_b did not load");
    project.write("goalpost.toml", config.replace("cp ", "cp -f "));
    project
        .goalpost(&["resume", "--json", "--reload", "--trust"])
        .ends("limit", 1);
}

#[test]
fn a_finding_names_its_file_from_the_workspace() {
    let project = Project::with_config(
        "[checks.l]\nplugin = 'lint-count'\nrun = 'echo $PWD/src/a.c:3:1: error: no; false'",
    );
    let finding = &project.check(&[])["findings"][0];
    assert_eq!(
        (&finding["path"], &finding["line"]),
        (&json!("src/a.c"), &json!(3))
    );
}

#[test]
fn a_worker_cannot_waive_its_way_to_a_passing_check() {
    let project = Project::new();
    let worker = "goalpost check --waive check 2> ../refusal; touch done";
    project.run(worker, &crate::support::DONE).ends("met", 1);
    assert_has(project.read("../refusal"), "a worker cannot waive");
}
