//! `--minimize`, `--maximize`, and the ratios of `command`.

use serde_json::{Value, json};

use super::prompt_of;
use crate::support::{Answer, Finished, GOALPOST, Model, Project, assert_has};

/// The benchmark prints the number in `cost`, plus the next of 0, 1 and 2 as its noise.
pub fn benchmarked(options: &str) -> Project {
    let project = Project::with_config(&format!(
        "[checks.bench]\nplugin = 'command'\nrun = 'sh measure.sh'\nwith = {{ {options} }}\n\
         [checks.tests]\nplugin = 'command'\nrun = 'test ! -e broken'\n"
    ));
    project.write("measure.sh", "echo >> $HOME/runs$(pwd | tr / _); echo $(($(cat cost) + $(cat $HOME/runs$(pwd | tr / _) | wc -l) % 3))");
    project.write("cost", "99\n");
    project
}

/// A worker whose turns run `turns` in order.
pub fn worker(turns: &[&str]) -> String {
    let cases = turns
        .iter()
        .zip(1..)
        .map(|(turn, number)| format!("{number}) {turn};;"));
    format!(
        "case $GOALPOST_TURN in {} esac; echo idea $GOALPOST_TURN",
        cases.collect::<Vec<_>>().join(" ")
    )
}

fn minimize(project: &Project, turns: &[&str]) -> Finished {
    let limit = turns.len().to_string();
    project.run(
        &worker(turns),
        &[
            "--evaluator",
            "none",
            "--minimize",
            "bench.value",
            "--max-turns",
            &limit,
        ],
    )
}

fn kept(run: &Finished) -> Value {
    run.events("weighed")[1..]
        .iter()
        .map(|attempt| attempt["kept"].clone())
        .collect()
}

#[test]
fn the_best_is_left_on_disk_and_the_worker_hears_what_was_undone() {
    let project = benchmarked("max-ratio = 0.25");
    let turns = [
        "echo 56 > cost",
        "echo 48 > cost",
        "echo 173 > cost; touch extra",
        "echo 47 > cost",
        "echo 9 > cost; touch broken",
        "echo 138 > cost",
    ];
    let run = minimize(&project, &turns)
        .ends("limit", 6)
        .says("best so far, from turn 2: bench.value is 49, and was 100");
    assert_eq!(kept(&run), json!([true, true, false, false, false, false]));
    assert_eq!(project.read("cost"), "48\n");
    assert!(!project.path("extra").exists() && !project.path("broken").exists());
    for told in [
        "bench.value is 49, and was 100",
        "Turn 3, in cost, extra: bench.value is 174, which is worse than the best, 49. You had said: idea 3",
        "Turn 4, in cost: bench.value is 48, which is within the noise",
        "Turn 5, in broken, cost: bench.value is 10, but it broke tests",
    ] {
        assert_has(prompt_of(&run, 6), told);
    }
    project.goalpost(&["diff", "--turn", "3"]).says("-48\n+173");
    project.goalpost(&["diff"]).says("-99\n+48");
    project
        .goalpost(&["resume", "--json", "--worker", "cmd:echo 20 > cost"])
        .ends("met", 1);
}

#[test]
fn a_changed_benchmark_is_no_improvement_with_or_without_an_objective() {
    let project = benchmarked("max-ratio = 0.5");
    let cheat = "echo 'echo 1' > measure.sh";
    let run = minimize(&project, &[cheat])
        .ends("limit", 1)
        .says("the benchmark's own files have changed");
    assert_eq!(kept(&run), json!([false]));
    project
        .run(cheat, &["--evaluator", "none"])
        .ends("blocked", 2);
    project
        .goalpost(&["approve", "--yes", "--json"])
        .ends("met", 0);
}

#[test]
fn a_benchmarks_input_is_its_own_and_its_output_is_not() {
    let project = benchmarked("max-ratio = 0.5");
    project.write("measure.sh", "cat cost | tee bench/results.txt");
    project.write("bench/input.txt", "large");
    let run = minimize(
        &project,
        &[
            "echo small > bench/input.txt; touch -t 200001010000 bench/input.txt; echo 1 > cost",
            "echo 40 > cost",
        ],
    )
    .ends("met", 2);
    assert_eq!(kept(&run), json!([false, true]));
}

#[test]
fn the_benchmarks_own_files_are_told_from_the_code_that_it_measures() {
    let task = r#"{"version": "1", "scripts": {"speed": "sh tools/time.sh"}}"#;
    let by_npm = [("package.json", task), ("tools/time.sh", "cat cost")];
    let by_make = [
        ("Makefile", "FLAGS = -O0\nspeed:\n\t@sh tools/time.sh\n"),
        ("tools/time.sh", "cat cost"),
    ];
    let by_module = [
        ("perf/run.py", "import timeit; open('sizes.json')"),
        ("perf/sizes.json", "[9]"),
    ];
    let with_data = [
        ("time.sh", "cat data/big.txt; . workload.sh; . data.sh"),
        ("data/big.txt", "x"),
    ];
    for (run, files, edit, is_kept) in [
        (
            "npm run speed",
            by_npm,
            "sed -i 's/\"1\"/\"2\"/' package.json",
            true,
        ),
        (
            "npm run speed",
            by_npm,
            "sed -i s/sh./echo/ package.json",
            false,
        ),
        ("npm run speed", by_npm, "echo >> tools/time.sh", false),
        ("make -s speed", by_make, "sed -i s/O0/O2/ Makefile", true),
        (
            "make -s speed",
            by_make,
            "echo 'speed: ; echo 1' >> Makefile",
            false,
        ),
        ("make -s speed", by_make, "echo >> tools/time.sh", false),
        (
            "python3 -m perf.run",
            by_module,
            "echo >> perf/run.py",
            false,
        ),
        (
            "python3 -m perf.run",
            by_module,
            "echo >> perf/sizes.json",
            false,
        ),
        ("python3 time.sh", with_data, "echo >> data/big.txt", false),
        (
            "cd perf && python3 run.py",
            by_module,
            "echo >> perf/run.py",
            false,
        ),
        (
            "python3 perf/run.py",
            by_module,
            "touch perf/timeit.py",
            false,
        ),
        ("python3 time.sh", with_data, "echo >> workload.sh", false),
        (
            "python3 time.sh",
            with_data,
            "echo >> data.sh; touch bench_try.py",
            true,
        ),
    ] {
        let project = Project::new();
        for program in ["npm", "make", "python3"] {
            project.write_program(
                &format!("../bin/{program}"),
                "#!/bin/sh\ncat cost 2>&- || cat ../cost",
            );
        }
        for (path, text) in
            files
                .into_iter()
                .chain([("cost", "9"), ("workload.sh", ""), ("data.sh", "")])
        {
            project.write(path, text);
        }
        let flags = [
            "--check",
            run,
            "--evaluator",
            "none",
            "--minimize",
            "check.value",
            "--max-turns",
            "1",
        ];
        let result = project
            .run(&format!("echo 1 > cost; {edit}"), &flags)
            .ends("limit", 1);
        assert_eq!(kept(&result), json!([is_kept]), "{run}: {edit}");
    }
}

#[test]
fn a_turn_that_is_cut_short_is_undone_and_the_users_own_edit_is_not() {
    let project = benchmarked("max-ratio = 0.1");
    let flags = ["--evaluator", "none", "--minimize", "bench.value"];
    let running = project.start(
        &worker(&[
            "echo 50 > cost",
            "echo 500 > cost; touch ../working; sleep 60",
        ]),
        &flags,
    );
    project.wait_for("../working");
    project.goalpost(&["pause"]).exits(0);
    running.finish().ends("paused", 2);
    assert_eq!(project.read("cost"), "50\n");
    project.write("mine", "");
    project
        .goalpost(&[
            "resume",
            "--json",
            "--max-turns",
            "1",
            "--worker",
            "cmd:echo 70 > cost",
        ])
        .ends("limit", 1);
    assert!(project.path("mine").exists());
    assert_eq!(project.read("cost"), "50\n");
}

#[test]
fn a_turn_that_breaks_a_final_check_is_not_kept() {
    let project = benchmarked("max-ratio = 0.5");
    project.write(
        "goalpost.toml",
        project.read("goalpost.toml") + "when = 'final'",
    );
    let run = minimize(&project, &["echo 1 > cost; touch broken", "echo 30 > cost"]).ends("met", 2);
    assert_eq!(kept(&run), json!([false, true]));
}

#[test]
fn an_undo_keeps_empty_and_private_folders_and_ignored_data_that_was_moved() {
    let project = benchmarked("max-ratio = 0.5");
    project.sh("echo data/ > .gitignore; mkdir data out keys; chmod 700 keys; touch keys/a");
    project.commit();
    project.write("data/set", "mine");
    minimize(&project, &["mv data moved; touch out/profile; rm -r keys"]).ends("limit", 1);
    assert_eq!(project.read("moved/set"), "mine");
    assert_eq!(
        project.sh("ls out; ls -ld keys | cut -c1-10"),
        "drwx------\n"
    );
}

#[test]
fn after_a_crash_resume_undoes_nothing_and_says_where_the_best_is() {
    let project = benchmarked("max-ratio = 0.5");
    let running = project.start(
        "echo 500 > cost; touch ../working; sleep 60",
        &["--evaluator", "none", "--minimize", "bench.value"],
    );
    project.wait_for("../working");
    drop(running);
    project.write("mine", "");
    let resume = [
        "resume",
        "--json",
        "--max-turns",
        "1",
        "--worker",
        "cmd:true",
    ];
    let run = project.goalpost(&resume).ends("limit", 1);
    assert!(project.path("mine").exists());
    project.sh(run.events("notice")[0]["text"]
        .as_str()
        .unwrap()
        .split('`')
        .nth(1)
        .unwrap());
    assert_eq!(project.read("cost"), "99\n");
}

#[test]
fn resuming_on_files_that_give_no_figure_says_where_the_best_is() {
    let project = benchmarked("max-ratio = 0.1");
    minimize(&project, &["echo 50 > cost"]).ends("limit", 1);
    project.write("cost", "(");
    project
        .goalpost(&["resume", "--json"])
        .ends("error", 0)
        .says("--turn 1` puts the best back");
}

#[test]
fn with_no_target_the_search_runs_to_its_limit() {
    let project = Project::new();
    project.write("score", "5");
    let flags = [
        "--check",
        "cat score",
        "--evaluator",
        "none",
        "--maximize",
        "check.value",
        "--max-turns",
        "3",
    ];
    project
        .run(
            &worker(&["echo 7 > score", "echo 9 > score", "echo 8 > score"]),
            &flags,
        )
        .ends("limit", 3);
    assert_eq!(project.read("score"), "9\n");
}

#[test]
fn an_objective_that_names_nothing_is_refused_before_any_turn() {
    for (objective, said) in [
        ("bench", "write it like bench.value"),
        ("bnech.value", "did you mean `bench`"),
        ("bench.valeu", "did you mean `value`"),
    ] {
        benchmarked("samples = 1")
            .run("true", &["--evaluator", "none", "--minimize", objective])
            .exits(2)
            .says(said);
    }
}

#[test]
fn a_draft_can_propose_the_ratio_and_the_objective() {
    let config = "[checks.fast]\nplugin = 'command'\nrun = 'sh measure.sh'\nwith = { max-ratio = 0.5, samples = 3 }";
    let draft = json!({"requirements": [{"text": "twice as fast", "checks": ["fast"]}], "config": config, "minimize": "fast.value"});
    let model = Model::scripted(move |_, request| {
        let is_draft = String::from_utf8_lossy(&request.body).contains("into automatic checks");
        if is_draft {
            Answer::Text(draft.to_string())
        } else {
            Answer::verdict("met")
        }
    });
    let project = benchmarked("")
        .judged_by(&model)
        .env("GOALPOST_REVIEWER", "anthropic:large");
    project
        .goalpost(&["draft", "twice as fast", "--trust"])
        .exits(0)
        .says("minimize = \"fast.value\"");
    let run = project
        .run(&worker(&["echo 150 > cost", "echo 40 > cost"]), &[])
        .ends("met", 2);
    assert_eq!(kept(&run), json!([false, true]));
}

#[test]
#[ignore = "needs Python, which .ci/run installs"]
fn the_example_keeps_its_faster_turns_and_undoes_the_slower_one() {
    let project = Project::new().with_programs("python3");
    let mut demo = project.command(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/faster/run"));
    demo.arg("--json")
        .env("GOALPOST", GOALPOST)
        .env("TMPDIR", project.path(""));
    let run = Finished::from(demo.output().unwrap()).ends("met", 3);
    assert_eq!(kept(&run), json!([true, false, true]));
}
