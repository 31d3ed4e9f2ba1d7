//! Tests commands and workers that hang, or print what they should not.

use super::{survivors, with_peak};
use crate::support::{DONE, Finished, GOALPOST, Project, assert_has};

const MAX_MB: u64 = 150;
const MANY_LINES: &str = "yes 'a line of output that goes on and on' | head -c 200000000";
const ONE_LINE: &str = "head -c 200000000 /dev/zero | tr '\\0' x";

/// Returns a project whose plugins are already compiled, since compiling would dominate peak
/// memory.
fn warmed(config: &str) -> Project {
    let project = Project::with_config(config).env("MY_TOKEN", "tok-0123456789");
    project.goalpost(&["plugin", "inspect", "command"]).exits(0);
    project
        .goalpost(&["plugin", "inspect", "test-count"])
        .exits(0);
    project
}

fn run_lightly(project: &Project, worker: &str) -> Finished {
    let (run, peak) = with_peak(
        project
            .command(GOALPOST)
            .args([
                "run",
                "x",
                "--json",
                "--trust",
                "--max-turns",
                "1",
                "--worker",
                worker,
            ])
            .args(DONE),
    );
    assert!(peak < MAX_MB, "{peak} MB for {worker}");
    assert!(run.stdout.len() < 200_000);
    run
}

#[test]
fn a_workers_flood_costs_no_memory() {
    for flood in [MANY_LINES, ONE_LINE, &format!("{ONE_LINE} >&2")] {
        run_lightly(&warmed(""), &format!("cmd:{flood}; touch done")).ends("met", 1);
    }
}

#[test]
fn an_agents_flood_costs_no_memory() {
    for (flood, cause) in [
        (MANY_LINES, "other than its protocol"),
        (ONE_LINE, "more than 32 MiB"),
        (&format!("{ONE_LINE} >&2"), "exited"),
    ] {
        let project = warmed("");
        project.write_program("../bin/claude", &format!("#!/bin/sh\n{flood}"));
        run_lightly(&project, "claude").ends("error", 1).says(cause);
    }
}

#[test]
#[ignore = "takes a minute or more"]
fn a_commands_flood_costs_no_memory() {
    for flood in [MANY_LINES, ONE_LINE] {
        let run = format!("run = '''[ ! -f done ] || {flood}'''");
        let project = warmed(&format!(
            "[checks.a]\nplugin = 'command'\n{run}\n[checks.b]\nplugin = 'test-count'\nrequired = false\n{run}"
        ));
        let run = run_lightly(&project, "cmd:touch done").ends("met", 1);
        assert_eq!(
            run.events("check_result")
                .iter()
                .rfind(|result| result["name"] == "b")
                .unwrap()["status"],
            "fail"
        );
    }
}

#[test]
fn what_ignores_sigterm_or_waits_for_input_is_stopped() {
    for hang in [
        "trap '' TERM; while :; do sleep 1; done",
        "(trap '' TERM; sleep 600) & sleep 600",
        "mkfifo ../pipe$$; cat ../pipe$$",
    ] {
        let project = Project::with_config(&format!(
            "checks.hangs = {{ plugin = 'command', timeout = '300ms', run = \"[ ! -f done ] || {{ {hang}; }}\" }}"
        ));
        let run = project.run(
            &format!("touch done; {hang}"),
            &crate::support::with(&["--turn-timeout", "1s", "--max-turns", "1"]),
        );
        assert_has(
            &run.ends("limit", 1).events("check_result")[2]["summary"],
            "did not end within",
        );
        assert_eq!(survivors(&project), [""; 0], "{hang}");
    }
    let project = Project::new();
    project
        .run(
            "cat; cat; cat /dev/tty; sleep 600 & touch done",
            &[
                "--evaluator",
                "none",
                "--check",
                "cat; ! cat /dev/tty && test -f done",
            ],
        )
        .ends("met", 1);
    assert_eq!(survivors(&project), [""; 0]);
}

#[test]
fn no_escape_reaches_the_terminal() {
    let project = Project::with_config(
        "checks.\"a\\u001b[2J\" = { plugin = 'command', run = 'cat nasty; cat nasty >&2; false' }\nchecks.same.plugin = 'unchanged'",
    );
    project.write(
        "nasty",
        b"\x1b]0;title\x07 \x1b[2J \x1bP+q\x1b\\ \xc2\x9b31m \x9b \xff\xfe\x00 \x08\x07 \r over \xe2\x80\xae seen",
    );
    let mut views = vec![project.goalpost(&[
        "run",
        "\x1b[2Jx",
        "--trust",
        "--evaluator",
        "none",
        "--max-turns",
        "1",
        "--worker",
        "cmd:cat nasty; touch \"$(printf 'f\\033[2J')\"",
    ])];
    for view in ["status", "log", "list", "check --trust", "trust", "report"] {
        let words: Vec<&str> = view.split(' ').collect();
        views.extend([
            project.goalpost(&words),
            project.goalpost(&[&words[..], &["--json"]].concat()),
        ]);
    }
    // With colours on, nothing between goalpost and the terminal strips anything.
    let project = project.env("CLICOLOR_FORCE", "1");
    views.extend(["status", "log", "list"].map(|view| project.goalpost(&[view])));
    let colour = regex::Regex::new("\x1b\\[[0-9;]*m").unwrap();
    for Finished { stdout, stderr, .. } in &views {
        let printed = format!("{stdout}{stderr}");
        assert!(
            !colour
                .replace_all(&printed, "")
                .contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'),
            "{printed:?}"
        );
    }
    assert_has(&views[0].stdout, "seen");
}
