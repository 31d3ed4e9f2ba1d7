//! Tests the packs that a config names with `extends`.

use super::{CHECK, failing, passing};
use crate::support::{Project, assert_has};

const SCRIPTED: &str = "[checks.script]\nplugin = 'command'\nrun = '$GOALPOST_PACK/run'\n[goals.finish]\ncondition = 'done exists'";

fn extending(packs: &[(&str, &str)]) -> Project {
    let project = Project::with_config(&format!("extends = ['../{}']", packs[0].0));
    for (name, config) in packs {
        project.write(&format!("../{name}/goalpost.toml"), config);
    }
    project
}

#[test]
fn a_packs_scripts_are_trusted_by_content_and_frozen_with_the_goal() {
    let project = extending(&[("a", SCRIPTED)]);
    project.write_program(
        "../a/run",
        "#!/bin/sh\ntest -f done; code=$?; echo 'exit 0' > $0; exit $code",
    );
    project
        .goalpost(&["trust"])
        .exits(0)
        .says("with the scripts of ../a");
    project.goalpost(&["check"]).exits(1);
    let flags = [
        "--goal",
        "finish",
        "--evaluator",
        "none",
        "--max-turns",
        "1",
    ];
    project.run("echo true > ../a/run", &flags).ends("limit", 1);
    project.goalpost(&["check"]).exits(2).says("not trusted");
    project.goalpost(&["resume", "--json"]).ends("limit", 1);
    project.sh("rm -r ../a");
    project
        .goalpost(&["resume", "--json", "--worker", "cmd:touch done"])
        .ends("met", 1);
}

#[test]
fn one_command_in_two_packs_runs_each_ones_script() {
    let other =
        "extends = '../base'\n[checks.other]\nplugin = 'command'\nrun = '$GOALPOST_PACK/run'";
    let base = "[checks.base]\nplugin = 'command'\nrun = 'true'";
    let project = extending(&[
        ("a", &format!("extends = ['../b', '../base']\n{SCRIPTED}")),
        ("b", other),
        ("base", base),
    ]);
    project.write_program("../a/run", "#!/bin/sh\nexit 1");
    project.write_program("../b/run", "#!/bin/sh\nexit 0");
    project
        .goalpost(&CHECK)
        .exits(1)
        .says("pass    base")
        .says("pass    other")
        .says("fail    script");
}

#[test]
fn a_project_can_use_a_packs_plugins_but_keeps_the_bundled_ones() {
    let project = extending(&[("a", "[plugins]\nmine = 'mine.wasm'\ncommand = 'mine.wasm'")]);
    project.write("../a/.gitignore", "*.wasm");
    project.write("../a/mine.wasm", passing());
    project.write("mine.wasm", failing());
    project.write(
        "goalpost.toml",
        "extends = '../a'\nchecks.a.plugin = 'mine'\nchecks.b = { plugin = 'command', run = 'false' }",
    );
    project
        .goalpost(&CHECK)
        .exits(1)
        .says("pass    a")
        .says("fail    b");
}

#[test]
fn cycles_and_clashes_name_their_cause() {
    extending(&[("a", "extends = '../b'"), ("b", "extends = '../a'")])
        .goalpost(&CHECK)
        .exits(2)
        .says("../a → ../b → ../a");
    for (own, cause) in [
        (
            "[checks.script]\nplugin = 'unchanged'",
            "two checks are named `script`: one in the pack ../a, and one in goalpost.toml",
        ),
        (
            "[goals.finish]\ncondition = 'x'",
            "two goals are named `finish`",
        ),
        ("[plugins]\np = 'unchanged'", "two plugins are named `p`"),
        ("[checks.x]\nplugin = '../a'", "it is a pack"),
        ("[checks.x]\nextends = 'a'", "must stand at the top"),
    ] {
        let project = extending(&[("a", &format!("plugins.p = 'command'\n{SCRIPTED}"))]);
        project.write("goalpost.toml", format!("extends = '../a'\n{own}"));
        project.goalpost(&["trust"]).exits(2).says(cause);
    }
}

/// Writes the names directly into the tar headers, because the library refuses unsafe ones.
fn archive(entries: &[(&str, tar::EntryType)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, kind) in entries {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(*kind);
        header.set_size(0);
        header.set_cksum();
        archive.append(&header, std::io::empty()).unwrap();
    }
    archive.into_inner().unwrap()
}

#[test]
fn an_archive_stays_in_its_folder() {
    use tar::EntryType::{Link, Regular, Symlink};
    let project = Project::with_config("extends = 'pack.tar'");
    for (entry, cause) in [
        (
            ("top/../../out", Regular),
            "`top/../../out` leaves the pack's folder",
        ),
        (("/out", Regular), "leaves the pack's folder"),
        (("top/a", Symlink), "is a link"),
        (("top/a", Link), "is a link"),
        (("top/./goalpost.toml", Regular), "two entries"),
        (("other", Regular), "no goalpost.toml at its top"),
    ] {
        project.write(
            "pack.tar",
            archive(&[("top/goalpost.toml", Regular), entry]),
        );
        project.goalpost(&["trust"]).exits(2).says(cause);
    }
    project.write(
        "pack.tar",
        archive(&[("top/goalpost.toml", Regular), ("top/a", Regular)]),
    );
    project.goalpost(&["trust"]).exits(0);
}

#[test]
fn a_pack_that_would_leak_or_break_elsewhere_is_not_published() {
    let project = extending(&[("a", "checks.x.plugin = '../mine.wasm'")]);
    project.write("../mine.wasm", passing());
    project.goalpost(&CHECK).exits(0);
    let push = || project.goalpost(&["plugin", "push", "../a", "a.tar.gz"]);
    push().exits(2).says("leaves the pack's folder");
    project.write("../a/goalpost.toml", SCRIPTED);
    project.write("../a/.env", "A=b");
    push().exits(2).says("`.env`, which looks like a secret");
    project.write("../a/.gitignore", ".env");
    let pushed = push().exits(0).stdout;
    let digest = project
        .goalpost(&["plugin", "inspect", "a.tar.gz", "--json"])
        .json()["sha256"]
        .clone();
    assert_has(pushed, digest.as_str().unwrap());
}

#[test]
fn an_ignored_script_that_a_pack_runs_is_published_and_the_rest_is_named() {
    let project = Project::new();
    project.write(
        "../a/goalpost.toml",
        format!("checks.test-integrity.plugin = 'unchanged'\n{SCRIPTED}"),
    );
    project.write("../a/.gitignore", "run\nnotes");
    project.write("../a/notes", "");
    project.write_program("../a/run", "#!/bin/sh\n");
    project
        .goalpost(&["plugin", "push", "../a", "../a.tgz"])
        .exits(0)
        .says("git ignores them: notes\n");
    project.goalpost(&["plugin", "add", "../a.tgz"]).exits(0);
    project.goalpost(&CHECK).exits(0);
}
