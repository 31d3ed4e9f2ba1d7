//! Results and requests name the files that a check or a model was not shown.

use crate::support::{Model, Project, assert_has, assert_lacks};

const TODOS: &str =
    "checks.todos = { plugin = 'file-tally', files = 'src', with = { pattern = 'TODO', max = 0 } }";

#[test]
fn new_work_under_an_ignore_rule_is_named_and_caches_are_not() {
    let model = Model::saying("met");
    let project = Project::with_config(TODOS).judged_by(&model);
    project.write(".gitignore", "lib/\n*.local\n*.log\n.coverage\n");
    for path in [
        "src/a",
        "old/lib/untouched",
        "old/lib/deep/edited",
        "untouched.local",
    ] {
        project.write(path, "x");
    }
    project.commit();
    let worker = "mkdir -p src/lib many/lib node_modules/m src/__pycache__ .pytest_cache; echo PRIVATE > src/lib/f.ts
        touch old/lib/new new.local many/lib/1 many/lib/2 many/lib/3 many/lib/4; echo y > old/lib/deep/edited
        touch node_modules/m/i.js src/__pycache__/a.pyc .pytest_cache/v run.log .coverage";
    let run = project.run(worker, &[]).ends("met", 1);

    let prompt = &model.prompts()[0];
    let changes = prompt
        .rsplit("<changes>")
        .next()
        .unwrap()
        .split("</changes>")
        .next()
        .unwrap();
    let named: Vec<&str> = changes
        .lines()
        .filter_map(|line| line.split('"').nth(1))
        .collect();
    assert_eq!(
        named,
        [
            "many/lib/",
            "new.local",
            "old/lib/new",
            "old/lib/deep/edited",
            "src/lib/f.ts"
        ]
    );
    assert_lacks(changes, "PRIVATE");
    let results = run.events("check_result");
    assert_lacks(&results[0], "not looked at");
    assert_has(&results[1], "; not looked at: src/lib/f.ts (ignored)\"");
}

#[test]
fn a_summary_names_links_missing_submodules_and_the_rest_of_a_sparse_checkout() {
    let project = Project::with_config(&format!(
        "{TODOS}\nchecks.other = {{ plugin = 'unchanged', files = 'goalpost.toml' }}"
    ));
    project.sh("git init -q ../lib; cd ../lib; touch a; git add a; git commit -qm x; cd ../work
        mkdir -p src/in src/out; echo x | tee src/in/a src/out/a; ln -s ../../lib src/link; git init -q
        git -c protocol.file.allow=always submodule -q add ../lib src/sub; git add -A; git commit -qm x
        git submodule -q deinit src/sub; git sparse-checkout set src/in; mkdir -p src/sub");
    let report = project
        .goalpost(&["check", "--trust", "--json"])
        .exits(0)
        .json();
    let named = "src/link (a link), src/sub/ (a submodule that is not checked out), src/out/ (outside the sparse checkout)";
    assert_has(&report["checks"][0], named);
    assert_lacks(&report["checks"][1], "not looked at");
}

#[test]
fn the_evaluator_is_told_that_a_file_became_a_link() {
    let model = Model::saying("met");
    let project = Project::with_config(TODOS).judged_by(&model);
    project.sh("mkdir src; echo x | tee src/a src/b");
    project.run("ln -sf b src/a", &[]).ends("met", 1);
    assert_has(&model.prompts()[0], "+[a symbolic link to b]");
}

#[test]
fn a_large_file_that_git_never_had_is_copied_if_it_is_text_and_else_named_as_too_large() {
    let project = Project::with_config(
        "checks.text = { plugin = 'unchanged', files = 'text' }\nchecks.binary = { plugin = 'unchanged', files = 'binary' }",
    );
    project.commit();
    project.write("text", "a line of text.\n".repeat((65 << 20) / 16));
    project.write("binary", vec![0; 65 << 20]);
    let run = project.run(
        "echo x | tee text binary",
        &crate::support::with(&["--max-turns", "1"]),
    );
    assert_has(&run.stdout, "`a line of text.` became `x`");
    assert_has(
        &run.stdout,
        "no copy of binary (68.16 MB), which was too large",
    );
}
