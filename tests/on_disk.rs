//! Tests that a check's command runs the files that are in the workspace now.

use std::time::SystemTime;

use crate::support::{Model, Project, assert_has};

const ONE_TURN: &[&str] = &["--max-turns", "1"];
/// Rebuilds `out/app` as Make would, and passes if the build says `good`.
const BUILD: &str = "mkdir -p out; if [ ! -e out/app ] || [ src/app -nt out/app ]; then \
                     cp src/app out/app; fi; grep -q good out/app";

fn project_that_runs(script: &str) -> Project {
    Project::with_config(&format!(
        "[checks.it]\nplugin = 'command'\nrun = '''{script}'''"
    ))
}

fn modified(project: &Project, path: &str) -> SystemTime {
    project.path(path).metadata().unwrap().modified().unwrap()
}

fn built_project(model: &Model) -> Project {
    let project = project_that_runs(BUILD).judged_by(model);
    project.write(".gitignore", "out");
    project.write("src/app", "good");
    project.commit();
    project
}

#[test]
fn a_file_or_a_folder_that_was_moved_back_is_built_again() {
    let model = Model::saying("met");
    for moved in ["src/app", "src"] {
        let worker = format!(
            "echo bad > src/app; cp -R {moved} ../mine; git checkout -q src; sleep 0.1
             {BUILD}; rm -r {moved}; mv ../mine {moved}"
        );
        built_project(&model).run(&worker, ONE_TURN).exits(3);
    }
}

#[test]
fn only_a_restored_file_is_touched_and_the_judge_sees_no_change() {
    let model = Model::saying("met");
    let project = built_project(&model);
    project.write("old", "");
    project.sh("touch -t 200001010000 old; sleep 0.1");
    let before = ["old", "src/app", "goalpost.toml"].map(|path| modified(&project, path));
    let worker = "echo new > restored; touch -t 200001010000 restored";
    project.run(worker, ONE_TURN).exits(0);

    let after = ["old", "src/app", "goalpost.toml"].map(|path| modified(&project, path));
    assert_eq!(before, after);
    let touched = modified(&project, "restored");
    assert!(touched > before[1]);
    assert_eq!(project.read("restored"), "new\n");
    project.run("true", ONE_TURN).exits(0);
    assert_eq!(modified(&project, "restored"), touched);
}

#[test]
fn touching_never_makes_a_generated_file_newer_than_its_source() {
    let model = Model::saying("met");
    let project = project_that_runs("[ ! -e made ] || [ input -nt made ]").judged_by(&model);
    let worker = "touch -t 200001010000 made; sleep 0.1; echo new > input";
    project.run(worker, ONE_TURN).exits(0);
}

#[test]
fn only_untracked_bytecode_that_may_be_stale_is_removed() {
    let project = project_that_runs("true");
    let cases = [
        ("a/__pycache__/edited.cpython-313.pyc", false),
        ("a/__pycache__/edited.cpython-313-pytest-9.0.1.pyc", false),
        ("a/__pycache__/fresh.cpython-313.pyc", true),
        ("a/__pycache__/edited.txt", true),
        ("b/__pycache__/tracked.cpython-313.pyc", true),
        ("../outside/linked.cpython-313.pyc", true),
    ];
    for (path, _) in cases {
        project.write(path, "");
    }
    project.sh(
        "mkdir c; ln -s ../../outside c/__pycache__; echo a/__pycache__ > .gitignore
         touch a/edited.py a/fresh.py b/tracked.py c/linked.py
         touch -t 203701010000 a/__pycache__/fresh.*",
    );
    project.commit();
    assert_eq!(project.check(&[])["status"], "pass");
    for (path, is_kept) in cases {
        assert_eq!(project.path(path).exists(), is_kept, "{path}");
    }
}

#[test]
fn only_another_checkout_of_the_project_changes_the_python_path() {
    let finder = "__editable___calc_1_finder.py";
    for (file, text, other_name, expected) in [
        ("calc.pth", "$PWD/../other/src", "calc", "/work/src"),
        (
            finder,
            "M = {'calc': '$PWD/../other/src/calc'}",
            "calc",
            "/work/src",
        ),
        ("calc.pth", "$PWD/src", "calc", ""),
        ("calc.pth", "$PWD/../other/src", "unrelated", ""),
        ("calc/__init__.py", "", "calc", ""),
    ] {
        let project = project_that_runs("printf %s \"$PYTHONPATH\" > ../seen");
        for (root, name) in [(".", "calc"), ("../other", other_name)] {
            project.write(&format!("{root}/src/calc/__init__.py"), "");
            let manifest = format!("[project]\nname = '{name}'");
            project.write(&format!("{root}/pyproject.toml"), manifest);
        }
        let installed = format!(".venv/lib/python3.13/site-packages/{file}");
        project.write(".venv/pyvenv.cfg", "");
        project.write(&installed, "");
        project.sh(&format!("echo \"{text}\" > {installed}"));
        project.check(&[]);
        let seen = project.read("../seen");
        let from_workspace = seen.rfind("/work/").map_or(&*seen, |at| &seen[at..]);
        assert_eq!(from_workspace, expected, "{file}: {text}");
    }
}

#[test]
fn a_node_package_that_is_linked_to_a_different_checkout_is_an_error() {
    let project = project_that_runs("sh -c true");
    project.write("packages/calc/package.json", r#"{"name": "@shop/calc"}"#);
    project.write("packages/calc/index.js", "exports.one = 1;");
    project.write("app.js", "require('@shop/calc');");
    project.sh(
        "mkdir -p ../other/node_modules/@shop; cp -R packages ../other
         ln -s ../../packages/calc ../other/node_modules/@shop/calc
         ln -s ../other/node_modules node_modules",
    );
    project.write("packages/calc/index.test.js", "");
    assert_eq!(project.check(&[])["status"], "pass");

    project.write("packages/calc/index.js", "exports.one = 2;");
    let result = project.check(&[]);
    assert_eq!(result["status"], "error");
    assert_has(result.to_string(), "node_modules/@shop/calc leads to");

    project.sh("rm node_modules; cp -RP ../other/node_modules .");
    assert_eq!(project.check(&[])["status"], "pass");
}

#[test]
#[ignore = "needs pytest"]
fn pytest_runs_neither_a_stale_module_nor_a_stale_test() {
    for edited in ["app.py", "test_app.py"] {
        let script = "PYTHONDONTWRITEBYTECODE=1 pytest -q";
        let project = project_that_runs(script).with_programs("pytest");
        project.write("app.py", "one = 1");
        project.write("test_app.py", "import app\ndef test(): assert app.one == 1");
        project.sh(&format!(
            "pytest -q; tr 1 2 < {edited} > ../new; touch -r {edited} ../new; mv ../new {edited}"
        ));
        assert_eq!(project.check(&[])["status"], "fail", "{edited}");
    }
}

#[test]
#[ignore = "needs cargo"]
fn cargo_builds_a_file_that_was_moved_back_before_the_check() {
    let project = project_that_runs("cargo test --lib")
        .with_toolchains()
        .env("CARGO_TARGET_DIR", "target");
    project.write("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'");
    project.write("../mine.rs", "#[test] fn t() { panic!() }");
    project.write("src/lib.rs", "#[test] fn t() {}");
    project.sh("cargo test --lib; mv ../mine.rs src/lib.rs; cargo test --lib");
    assert_eq!(project.check(&[])["status"], "fail");

    let touched = modified(&project, "src/lib.rs");
    project.check(&[]);
    assert_eq!(modified(&project, "src/lib.rs"), touched);
}
