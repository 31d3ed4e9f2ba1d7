//! Tests plugins that misbehave in ways that `sandbox.rs` omits, and correct ones on large inputs.

use crate::support::{Project, assert_has, component};

const CONFIG: &str = "checks.mine = { plugin = 'mine.wasm', files = 'src' }\nchecks.other = { plugin = 'command', run = 'true' }";

#[test]
fn a_plugin_that_only_keeps_the_host_busy_meets_its_limit_too() {
    let project = Project::with_config(CONFIG);
    project.write("src/a", "content");
    project.write(
        "mine.wasm",
        component::plugin("src/a", "(loop (call $read) (br 0))"),
    );
    project
        .goalpost(&["check", "--trust"])
        .exits(1)
        .says("ran out of time")
        .says("pass    other");
}

#[test]
fn a_plugin_that_floods_its_output_is_an_error() {
    let project = Project::with_config(CONFIG);
    project.write(
        "mine.wasm",
        component::plugin("", "(loop (call $print) (br 0))"),
    );
    project
        .goalpost(&["check", "--trust"])
        .exits(1)
        .says("printed more than 16 MiB")
        .says("pass    other");
}

#[test]
fn a_link_gives_only_its_targets_name() {
    let project = Project::with_config(CONFIG);
    project.write(
        "../outside/secret",
        "a secret that is far longer than the name of its file",
    );
    project.sh("mkdir src; ln -s ../../outside/secret src/link; ln -s ../../outside src/folder");
    // The answer to `read` is at 128: whether there is a file, where its bytes are, and how many.
    let length = "(call $read) (call $metric (f64.convert_i32_u (i32.load (i32.const 136))))";
    for (path, bytes) in [
        ("src/link", "../../outside/secret".len()),
        ("src/folder/secret", 0),
    ] {
        project.write("mine.wasm", component::plugin(path, length));
        assert_eq!(project.check(&[])["metrics"][""], bytes);
    }
}

#[test]
fn a_plugin_that_breaks_in_mid_goal_ends_it_and_is_never_met() {
    let project = Project::with_config(CONFIG);
    project.write(
        "mine.wasm",
        component::plugin(
            "src/a",
            "(call $read) (if (i32.load8_u (i32.const 128)) (then unreachable))",
        ),
    );
    let run = project
        .run(
            "mkdir -p src; touch done; echo $GOALPOST_TURN > src/a",
            &crate::support::DONE,
        )
        .ends("blocked", 3);
    assert_has(run.stdout, "same check error: mine");
}

#[test]
fn an_honest_plugin_on_a_large_input_meets_no_limit() {
    let project = Project::with_config(
        "checks.words = { plugin = 'file-tally', files = '*.txt', with = { pattern = 'o', min = 1 } }",
    );
    project.write("large.txt", "one two\n".repeat(12 << 20));
    assert_eq!(project.check(&[])["metrics"]["total"], 24 << 20);
}
