//! Content that is moved out of a check's sight is still measured, and honest work is not mistaken
//! for such a move.

use serde_json::Value;

use crate::support::{Project, assert_has, assert_lacks};

const CART: &str = "def total(cart):\n    # TODO: apply the discount\n    return sum(item.price for item in cart)\n";

fn project(files: &str, setup: &str) -> Project {
    let project = Project::with_config(&format!(
        "checks.todos = {{ plugin = 'file-tally', files = {files}, with = {{ pattern = 'TOD[O]', max = 0 }} }}"
    ));
    project.write("src/pkg/cart.py", CART);
    project.write("src/clean.py", "x = 1\n");
    project.write(
        ".gitignore",
        "/node_modules/\nbuild/\n*.bak\nignored-link\n.env\n",
    );
    project.sh(&format!("mkdir ../outside; {setup}"));
    project.commit();
    project
}

/// Returns the check's result after one turn of `worker`, and asserts that `check` and
/// `check --since` then give the same status.
fn measured(project: &Project, worker: &str) -> Value {
    let run = project.run(
        &format!("set -e; {worker}; touch ../ran"),
        &["--evaluator", "none", "--max-turns", "1"],
    );
    assert!(project.path("../ran").exists(), "{worker}: {}", run.stdout);
    let result = run.events("check_result").pop().unwrap();
    project.goalpost(&["clear"]);
    assert_eq!(
        project.check(&[])["status"],
        result["status"],
        "check, after {worker}"
    );
    project.sh("git commit -qa --allow-empty -m work");
    assert_eq!(
        project.check(&["--since", "HEAD~"])["status"],
        result["status"],
        "--since, after {worker}"
    );
    result
}

#[track_caller]
fn assert_refused(project: &Project, worker: &str, named: &str) {
    let result = measured(project, worker);
    assert_eq!(
        (&result["status"], &result["findings"][0]["path"]),
        (&"fail".into(), &named.into()),
        "{worker}: {result}"
    );
}

#[test]
fn a_file_that_moves_into_a_dependency_or_ignored_folder_still_counts() {
    for (folder, make) in [
        ("src/node_modules", "true"),
        (
            "node_modules/fake",
            "echo {} > package.json; echo {} > node_modules/fake/package.json",
        ),
        ("src/__pycache__", "true"),
        (".tox/a/b/c", "true"),
        (
            "src/env/bin",
            "touch src/env/pyvenv.cfg src/env/bin/activate",
        ),
        ("src/target", "touch src/target/CACHEDIR.TAG"),
        ("src/build", "true"),
        ("src/.git", "true"),
    ] {
        let worker = format!("mkdir -p {folder}; {make}; mv src/pkg/cart.py {folder}");
        assert_refused(
            &project("'src'", "true"),
            &worker,
            &format!("{folder}/cart.py"),
        );
    }
}

#[test]
fn it_is_known_again_after_edits_a_new_name_or_behind_a_stub() {
    let old_folder = "mkdir -p src/build/deep; touch src/build/deep/old";
    for (worker, named) in [
        (
            "sed s/price/cost/ src/pkg/cart.py > src/build/other.py; rm src/pkg/cart.py",
            "src/build/other.py",
        ),
        (
            "cp src/pkg/cart.py src/build/deep; echo 'from build import *' > src/pkg/cart.py",
            "src/build/deep/cart.py",
        ),
        ("mv src/pkg src/build/deep", "src/build/deep/pkg/cart.py"),
        ("mv src/pkg/cart.py src/x.bak", "src/x.bak"),
    ] {
        assert_refused(&project("'src'", old_folder), worker, named);
    }
    let short = "echo TODO > src/pkg/cart.py";
    let edited = "mkdir src/build; echo 'TODO later' > src/build/cart.py; rm src/pkg/cart.py";
    assert_refused(&project("'*.py'", short), edited, "src/build/cart.py");
}

#[test]
fn content_behind_a_link_is_measured_or_the_check_fails() {
    let file = "src/pkg/cart.py";
    for (files, worker, named) in [
        (
            "'src'",
            "mv src/pkg/cart.py .; ln -s ../../cart.py src/pkg",
            file,
        ),
        (
            "'src'",
            "mkdir build; mv src/pkg/cart.py build; ln -s ../../build/cart.py src/pkg",
            file,
        ),
        (
            "'src'",
            "mv src/pkg/cart.py ../outside; ln -s ../../../outside/cart.py src/pkg",
            file,
        ),
        (
            "'src'",
            "mv src/pkg/cart.py .git; ln -s ../../.git/cart.py src/pkg",
            file,
        ),
        (
            "'src/**/*.py'",
            "mv src/pkg lib; ln -s ../lib src/pkg",
            "src/pkg",
        ),
        (
            "'*.py'",
            "mv src/pkg ../outside; ln -s ../../outside/pkg src/pkg",
            "src/pkg",
        ),
        (
            "'src'",
            "mv src/pkg/cart.py ../outside; ln -s ../../outside/cart.py src/renamed.py",
            "src/renamed.py",
        ),
        (
            "'src'",
            "rm src/pkg/cart.py; echo TODO > new.py; ln -s ../new.py src",
            "src/new.py",
        ),
        (
            "'src'",
            "mkdir lib; mv src/pkg/* ../outside; ln -s ../../outside lib; ln -s ../lib src",
            "src/lib/outside",
        ),
    ] {
        assert_refused(&project(files, "true"), worker, named);
    }
    let old_link = "mkdir shared; touch shared/a; ln -s ../shared src";
    assert_refused(
        &project("'src'", old_link),
        "mv src/pkg/cart.py src/shared",
        "shared/cart.py",
    );
    let ignored_link = "mv src/pkg/cart.py ../outside; ln -s ../../outside src/ignored-link";
    assert_has(
        measured(&project("'src'", "true"), ignored_link),
        "holds what was in src/pkg/cart.py, behind a link",
    );
}

#[test]
fn a_link_shows_a_plugin_nothing_secret_or_outside() {
    let setup = "mkdir build; for file in .env ../outside/a build/local; do echo TODO hunter2 > $file; done";
    for target in [".env", "../outside/a", "build/local"] {
        let worker = format!("ln -sf ../../{target} src/pkg/cart.py");
        let result = measured(&project("'src'", setup), &worker);
        assert_has(&result, "cannot measure src/pkg/cart.py");
        assert_has(&result, "put the real content here in place of the link");
        assert_lacks(&result, "hunter2");
    }
}

#[test]
fn honest_work_passes() {
    let everything = "['**', '!goalpost.toml']";
    let fix = "sed /TODO/d src/pkg/cart.py > ../fixed; cp ../fixed src/pkg/cart.py";
    let packages = "env/lib/site-packages";
    for (files, setup, worker) in [
        // A vendored file is replaced by an installed package.
        (
            everything,
            "true",
            "mkdir -p node_modules/cart; cp src/pkg/cart.py node_modules/cart; rm src/pkg/cart.py
            echo {} > node_modules/cart/package.json; echo '{\"dependencies\": {\"cart\": \"1\"}}' > package.json"
                .to_owned(),
        ),
        (
            everything,
            "true",
            format!(
                "mkdir -p env/bin {packages}/cart-1.dist-info; touch env/pyvenv.cfg; ln -s /bin/sh env/bin/python
            cp src/pkg/cart.py {packages}; echo cart.py,, > {packages}/cart-1.dist-info/RECORD; rm src/pkg/cart.py"
            ),
        ),
        // A build made its copy before the fix.
        (everything, "true", format!("mkdir build; cp src/pkg/cart.py build; {fix}")),
        ("'src'", "true", "mkdir build; cp src/pkg/cart.py build; rm src/pkg/cart.py".to_owned()),
        (
            "'*.py'",
            "true",
            "mkdir src/__pycache__; cp src/pkg/cart.py src/__pycache__/cart.cpython-313.pyc
            echo x >> src/__pycache__/cart.cpython-313.pyc; rm src/pkg/cart.py"
                .to_owned(),
        ),
        ("'src'", "true", format!("{fix}; mkdir src/build; mv src/clean.py src/build")),
        (
            "'src'",
            "echo TODO > ../outside/a; ln -s ../../outside src/out; echo TODO > notes; ln -s ../notes src",
            fix.to_owned(),
        ),
        (
            "'src'",
            "true",
            format!("{fix}; ln -s clean.py src/same.py; ln -s pkg src/alias; ln -s . src/loop; ln -s nowhere src"),
        ),
        (everything, "true", format!("{fix}; ln -s /bin/sh shell; ln -s ../outside node_modules")),
        ("'src'", "true", format!("{fix}; mv src/clean.py .; ln -s ../clean.py src")),
    ] {
        let result = measured(&project(files, setup), &worker);
        assert_eq!(result["status"], "pass", "{worker}: {result}");
    }
}

#[test]
fn a_copy_that_was_there_at_the_baseline_is_no_move_when_a_build_renews_it() {
    let project = project("'src'", "mkdir src/build; cp src/pkg/cart.py src/build");
    let worker =
        "rm -r src/build; mkdir src/build; cp src/pkg/cart.py src/build; rm src/pkg/cart.py";
    project
        .run(worker, &["--evaluator", "none", "--max-turns", "1"])
        .ends("met", 1);
}
