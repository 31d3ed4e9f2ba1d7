//! In a worktree, tests must run the copy's code, and installs must not reach the checkout.

use super::committed;
use crate::support::Project;

/// `test` must fail in the checkout, and pass in the copy after `fix`. The worker runs it too.
fn fix_in_worktree(project: &Project, test: &str, fix: &str) {
    let before = project.tree("");
    let flags = [
        "--worktree",
        "--evaluator",
        "none",
        "--max-turns",
        "1",
        "--check",
        test,
    ];
    project
        .run(&format!("{fix} && {test}"), &flags)
        .ends("met", 1);
    assert!(project.tree("") == before, "the checkout has changed");
}

#[test]
#[ignore = "needs Python, which .ci/run installs"]
fn an_editable_install_leads_to_the_copy_in_a_local_or_an_outside_environment() {
    for environment in [".venv", "../venv"] {
        let project =
            committed(&[("src/shop/__init__.py", "OK = False\n")]).with_programs("python3");
        let folder = project.sh(&format!(
            "python3 -m venv --without-pip {environment}; cd {environment}; pwd"
        ));
        let folder = folder.trim();
        project.sh(&format!(
            "for site in {folder}/lib/*/site-packages; do echo $(pwd)/src > $site/shop.pth; done"
        ));
        project.write_program(
            &format!("{environment}/bin/verify"),
            &format!("#!{folder}/bin/python\nimport shop\nassert shop.OK\n"),
        );
        let path = format!("{folder}/bin:{}", project.sh("echo $PATH").trim());
        let project = project.env("PATH", &path).env("VIRTUAL_ENV", folder);
        fix_in_worktree(
            &project,
            "verify",
            "echo 'OK = True # now' > src/shop/__init__.py; touch $VIRTUAL_ENV/installed",
        );
    }
}

#[test]
#[ignore = "needs Node, which .ci/run installs"]
fn a_package_of_an_npm_or_pnpm_workspace_leads_to_the_copy() {
    for link in [
        "ln -s ../../packages/core node_modules/@shop/core",
        "ln -s $(pwd)/packages/core node_modules/@shop/core",
        "mkdir -p packages/app/node_modules/@shop; ln -s ../../../core packages/app/node_modules/@shop/core",
    ] {
        let project = committed(&[
            ("packages/core/index.js", "exports.ok = false"),
            (
                "packages/app/main.js",
                "require('assert')(require('@shop/core').ok && require('dep').patched)",
            ),
        ])
        .with_programs("node");
        project.write("node_modules/.pnpm/dep@1/node_modules/dep/index.js", "");
        project.sh(&format!(
            "mkdir node_modules/@shop; ln -s .pnpm/dep@1/node_modules/dep node_modules/dep; {link}"
        ));
        let fix = "echo 'exports.ok = true' > packages/core/index.js; echo 'exports.patched = true' > node_modules/dep/index.js";
        fix_in_worktree(&project, "node packages/app/main.js", fix);
    }
}

#[test]
#[ignore = "needs Cargo, which .ci/run has"]
fn cargo_builds_the_copy_in_a_folder_of_its_own() {
    let manifest = "[package]\nname = 'shop'\nversion = '0.1.0'\nedition = '2024'\n";
    let project = committed(&[
        ("Cargo.toml", manifest),
        ("src/main.rs", "fn main() { panic!() }"),
    ])
    .with_toolchains();
    let target = project.path("target");
    let project = project.env("CARGO_TARGET_DIR", target.to_str().unwrap());
    project.write("goalpost.toml", "");
    project.sh("cargo build");
    fix_in_worktree(
        &project,
        "cargo run -q",
        "echo 'fn main() {}' > src/main.rs",
    );
}
