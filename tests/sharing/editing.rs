//! Tests that `plugin add` and `remove` keep the comments and the layout of a config.

use super::{passing, team};
use crate::support::servers::Scripted;
use crate::support::{Project, assert_has, assert_lacks};

const CONFIG: &str = "\
# Our checks.

extends = [
  '../base',  # the base
]

[plugins]
own   = 'unchanged'  # aligned

# The tests.
[checks.tests]
plugin = 'command'
run = 'true'
# timeout = '1m'
";

#[test]
fn comments_layout_and_line_ends_stay() {
    let source = Scripted::serving(passing()).url("mine.wasm");
    let saved: [fn(&str) -> String; 2] = [str::to_owned, |text| {
        format!("\u{feff}{}", text.replace('\n', "\r\n"))
    }];
    for saved in saved {
        let project = team();
        project.write("goalpost.toml", saved(CONFIG));
        project.write("../base/goalpost.toml", "");
        project.write("more/goalpost.toml", "version = '2'");
        project
            .goalpost(&[
                "plugin", "add", &source, "--files", "src", "--with", "max=1", "--with", "word=a b",
            ])
            .exits(0)
            .says("reads src");
        project
            .goalpost(&["plugin", "add", "more"])
            .exits(0)
            .says("version 2");
        let expected = CONFIG
            .replace("# the base\n", "# the base\n  \"./more\",\n")
            .replace("aligned\n", &format!("aligned\nmine = \"{source}\"\n"))
            + "\n[checks.mine]\nplugin = \"mine\"\nfiles = [\"src\"]\nwith = { max = 1, word = \"a b\" }\n";
        assert_eq!(project.read("goalpost.toml"), saved(&expected));
        project
            .goalpost(&["plugin", "list"])
            .exits(0)
            .says(&source)
            .says("pack    more 2");

        project
            .goalpost(&["plugin", "remove", "mine"])
            .exits(0)
            .says("the check mine");
        project.goalpost(&["plugin", "remove", "more"]).exits(0);
        assert_eq!(project.read("goalpost.toml"), saved(CONFIG));
        assert!(!project.path("goalpost.lock").exists());
    }
}

#[test]
fn adding_to_no_config_keeps_the_default_checks() {
    let project = Project::new();
    project.write("pack/goalpost.toml", "");
    project.goalpost(&["plugin", "add", "pack"]).exits(0);
    assert_has(
        project.read("goalpost.toml"),
        "runs them once.\n\nextends = [\"./pack\"]\n\n",
    );
    project
        .goalpost(&[
            "plugin", "add", "command", "--name", "a b", "--run", "echo 'x'",
        ])
        .exits(0);
    project
        .goalpost(&["check", "--trust"])
        .exits(0)
        .says("test-integrity")
        .says("a b");
    project
        .goalpost(&["plugin", "remove", "test-integrity"])
        .exits(0);
    assert_has(project.read("goalpost.toml"), "# No test runner was found.");
    assert_lacks(project.read("goalpost.toml"), "test-integrity");
}

#[test]
fn an_addition_that_would_break_the_config_changes_nothing() {
    let config = "checks = { mine = { plugin = 'unchanged' } }\n";
    let project = Project::with_config(config);
    project.write("mine.wasm", passing());
    project.write(
        "pack/goalpost.toml",
        config.replace("unchanged", "checklist"),
    );
    for (arguments, cause) in [
        (&["mine.wasm"][..], "--name"),
        (&["mine.wasm", "--name", "test-count"], "cannot be added as"),
        (&["pack"], "two checks are named"),
        (&["file-tally", "--with", "maks=1"], "did you mean"),
        (&["file-taly"], "did you mean `file-tally`"),
    ] {
        project
            .goalpost(&[&["plugin", "add"], arguments].concat())
            .exits(2)
            .says(cause);
        assert_eq!(project.read("goalpost.toml"), config);
    }
    project
        .goalpost(&["plugin", "add", "mine.wasm", "--name", "other"])
        .exits(0);
    project.goalpost(&["check", "other", "--trust"]).exits(0);
    project
        .goalpost(&["plugin", "remove", "othr"])
        .exits(2)
        .says("did you mean `other`");
}
