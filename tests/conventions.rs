//! Tests `--help`, the reference made from it, completions, the man page and the schema.

use crate::support::{Project, assert_has, assert_lacks, ensure_current};

/// Returns a section of the reference for `command_path` and for each of its subcommands. The
/// `common` lines, which the help of every command has, are left out.
fn sections(project: &Project, command_path: &[&str], common: &[String]) -> String {
    let help = project
        .goalpost(&[command_path, &["--help"]].concat())
        .exits(0)
        .stdout;
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let listed = |heading| {
        help.lines()
            .skip_while(move |line| *line != heading)
            .skip(1)
            .take_while(|line| !line.is_empty())
    };
    let own: Vec<_> = help
        .lines()
        .filter(|line| !common.contains(&words(line)))
        .collect();
    let own = own.join("\n").replace("Options:\n\n", "");
    let own = own.trim_end_matches("Options:").trim_end();
    let common = if command_path.is_empty() {
        &listed("Options:").map(words).collect::<Vec<_>>()
    } else {
        common
    };
    let is_group = |line: &&str| {
        line.ends_with(':')
            && !line.starts_with(' ')
            && !["Arguments:", "Options:", "Examples:"].contains(line)
    };
    // Below the top, other headings are groups of flags.
    let groups = help
        .lines()
        .filter(|line| *line == "Commands:" || (command_path.is_empty() && is_group(line)));
    let commands = groups
        .flat_map(listed)
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help");
    let below: String = commands
        .map(|name| sections(project, &[command_path, &[name]].concat(), common))
        .collect();
    format!(
        "\n## {}\n\n```text\n{own}\n```\n{below}",
        [&["goalpost"], command_path].concat().join(" ")
    )
}

#[test]
fn the_command_reference_is_current() {
    let head = "# Commands\n\nMade from `--help` by `UPDATE_DOCS=1 cargo test reference`. The first section's options go \
                with every command.\n";
    ensure_current(
        "docs/cli.md",
        &format!("{head}{}", sections(&Project::new(), &[], &[])),
    );
}

#[test]
fn completions_and_the_man_page_know_nested_commands() {
    let project = Project::new();
    for shell in ["bash", "zsh", "fish"] {
        project
            .goalpost(&["completions", shell])
            .exits(0)
            .says("inspect")
            .says("max-turns");
    }
    let page = project.goalpost(&["man"]).exits(0).stdout;
    assert_has(&page, ".SH \"GOALPOST PLUGIN PUSH\"");
    assert_lacks(&page, "choices");
    for part in [
        ".SH \"EXIT STATUS\"",
        ".SH FILES",
        "goalpost plugin remove licence",
    ] {
        assert_has(&page, part);
    }
}

#[test]
fn the_schema_names_the_keys_that_the_config_takes() {
    let schema = Project::new().goalpost(&["schema"]).exits(0).json();
    assert_eq!(schema["additionalProperties"], false);
    let keys = schema["properties"].as_object().unwrap();
    assert!(keys.contains_key("checks") && keys.contains_key("extends"));
    for key in keys.keys() {
        let refusal = Project::with_config(&format!("{key} = 1979-05-27"))
            .goalpost(&["check"])
            .exits(2)
            .stderr;
        assert_lacks(refusal, "unknown");
    }
    Project::with_config("other = 1979-05-27")
        .goalpost(&["check"])
        .exits(2)
        .says("unknown");
}

#[test]
fn with_json_an_error_is_json_too() {
    let project = Project::new();
    let refused = project.goalpost(&["resume", "--json"]).exits(2).json();
    assert_eq!(refused["type"], "error");
    assert_has(&refused["error"], "no goal to resume");
    assert_has(&refused["hint"], "goalpost run");
    let mistyped = project
        .goalpost(&["run", "--json", "--max-turn"])
        .exits(2)
        .json();
    assert_has(&mistyped["error"], "unexpected argument");
}
