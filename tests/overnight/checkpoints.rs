//! `diff` and `restore`.

use std::os::unix::fs::PermissionsExt;

use proptest::prelude::*;

use super::{committed, id_of};
use crate::support::{DONE, Project, Tree, assert_has, assert_lacks, with};

const PATHS: [&str; 8] = [
    "a", "a/b", "a/b/c", "d.txt", "e f/g", "ü \"q\"", "t\tab", "h/.x",
];
const CONTENTS: [&str; 8] = [
    "",
    r"one\n",
    r"one\ntwo\n",
    r"one\ntwo",
    r"\357\273\277one\r\ntwo\r\n",
    r"one\rtwo\n",
    r"\000\001\377",
    r"caf\351\n1\n2\n3\n4\n5\n6\n7\n8\none\n",
];

/// A line of shell that does something to one path, whatever was there.
fn edit() -> impl Strategy<Value = String> {
    let action = prop_oneof![
        4 => prop::sample::select(&CONTENTS[..]).prop_map(|text| format!(r#"fresh; printf '{text}' > "$p""#)),
        2 => Just(r#"plain && echo more >> "$p""#.to_owned()),
        2 => prop::sample::select(&["600", "644", "700", "755", "664"][..]).prop_map(|mode| format!(r#"plain && chmod {mode} "$p""#)),
        1 => prop::sample::select(&["d.txt", "nowhere", "../outside"][..]).prop_map(|target| format!(r#"fresh; ln -s {target} "$p""#)),
        2 => Just("fresh".to_owned()),
    ];
    (prop::sample::select(&PATHS[..]), action)
        .prop_map(|(path, action)| format!("p='{path}'; {action}"))
}

fn script(edits: &[String]) -> String {
    let helpers = r#"folder() { [ "$1" = . ] && return; folder "$(dirname "$1")"; [ -d "$1" ] && [ ! -h "$1" ] || { rm -f "$1"; mkdir "$1"; }; }
fresh() { folder "$(dirname "$p")"; rm -rf "$p"; }
plain() { folder "$(dirname "$p")"; [ -f "$p" ] && [ ! -h "$p" ]; }"#;
    format!("{helpers}\n{}\ntrue\n", edits.join("\n"))
}

/// git keeps only the executable bit of a mode.
fn as_git_sees_it(mut tree: Tree) -> Tree {
    for (mode, _) in tree.values_mut() {
        *mode &= !0o677;
    }
    tree
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, max_shrink_iters: 20, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn restoring_any_turn_gives_exactly_its_files_and_each_patch_applies(
        turns in prop::collection::vec(prop::collection::vec(edit(), 0..8), 4),
        order in Just(vec![0, 1, 2, 3]).prop_shuffle(),
        has_git: bool,
    ) {
        let project = Project::new().with_programs("find");
        project.write("../outside/keep", "not the goal's");
        project.write("README", "");
        for (turn, edits) in turns.iter().enumerate() {
            project.write(&format!("../turn{turn}.sh"), script(edits));
        }
        project.sh("sh ../turn0.sh; cp -a . ../after0");
        if has_git {
            project.commit();
        }
        let worker = "sh ../turn$GOALPOST_TURN.sh; cp -a . ../after$GOALPOST_TURN";
        project.run(worker, &with(&["--max-turns", "3"])).ends("limit", 3);
        for turn in 1..=3 {
            let before = turn - 1;
            project.sh(&format!(
                "goalpost diff --turn {turn} > ../patch; rm -rf ../try; cp -a ../after{before} ../try; cd ../try; \
                 find . -type d -empty -not -path './.git/*' -delete; git apply --allow-empty ../patch"
            ));
            prop_assert_eq!(as_git_sees_it(project.tree("../try")), as_git_sees_it(project.tree(&format!("../after{turn}"))));
        }
        for turn in order {
            project.goalpost(&["restore", "--turn", &turn.to_string()]).exits(0);
            prop_assert_eq!(project.tree(""), project.tree(&format!("../after{turn}")));
        }
        prop_assert_eq!(project.tree("../outside").len(), 1);
    }
}

#[test]
fn a_change_of_mode_that_git_cannot_name_leaves_the_patch_whole() {
    let project = committed(&[("a", "start\n")]);
    project
        .run("chmod 600 a; echo new > b", &with(&["--max-turns", "1"]))
        .ends("limit", 1);
    project.sh("goalpost diff > ../patch; rm b; git apply ../patch");
    assert_eq!(project.read("b"), "new\n");
}

#[test]
fn a_restore_saves_the_users_edits_and_can_be_undone_after_another() {
    let project = committed(&[("a", "start\n")]);
    project
        .run("echo $GOALPOST_TURN > a", &with(&["--max-turns", "2"]))
        .ends("limit", 2);
    project.write("a", "mine\n");
    project.write("new/notes", "mine too");
    let mine = project.tree("");
    let git = project.files_under(".git");
    let undo = project
        .goalpost(&["restore", "--turn", "1", "--json"])
        .exits(0)
        .json()["undo"]
        .clone();
    assert_eq!(project.read("a"), "1\n");
    assert!(!project.path("new").exists());
    project
        .goalpost(&["restore", "--turn", "0"])
        .exits(0)
        .says("To undo this");
    project.sh(undo.as_str().unwrap());
    assert_eq!(project.tree(""), mine);
    assert_eq!(project.files_under(".git"), git);
    project
        .goalpost(&["restore", "--turn", "3"])
        .exits(2)
        .says("has finished 2 turns");
    project
        .goalpost(&["restore", "--turn", "0", "--", "b"])
        .exits(2)
        .says("no file at `b`");
    project
        .goalpost(&["restore"])
        .exits(2)
        .says("--saved 3 is from after turn 2");
}

#[test]
fn a_restore_leaves_ignored_and_secret_files_and_refuses_while_the_goal_runs() {
    let project = committed(&[(".gitignore", "cache/\n")]);
    project.write("cache/old", "1");
    let script =
        "echo 2 > cache/old; touch cache/new a; echo KEY=1 > .env; touch ../working; sleep 60";
    let running = project.start(script, &DONE);
    project.wait_for("../working");
    project
        .goalpost(&["restore", "--turn", "0"])
        .exits(2)
        .says("is active");
    project.goalpost(&["pause"]).exits(0);
    running.finish().ends("paused", 1);
    project.sh("echo data/ >> .git/info/exclude; mkdir data; touch data/set");
    project
        .goalpost(&["restore", "--turn", "0"])
        .exits(1)
        .says(".env may hold a secret")
        .says("ignores them: data/set");
    let left: Vec<_> = project
        .tree("")
        .into_keys()
        .map(|path| path.display().to_string())
        .collect();
    assert_eq!(
        left,
        [".env", ".gitignore", "cache/new", "cache/old", "data/set"]
    );
    assert_eq!(project.read("cache/old"), "2\n");
    project.goalpost(&["restore", "--turn", "1"]).exits(0);
    assert!(project.path("a").exists());
    let diff = project
        .goalpost(&["diff"])
        .says("Left out: .env may hold a secret");
    assert_lacks(diff.stdout, "KEY");
}

#[test]
fn turns_are_numbered_across_runs_and_edits_between_runs_belong_to_none() {
    let project = Project::new();
    project
        .run("echo step >> steps", &with(&["--max-turns", "1"]))
        .ends("limit", 1);
    project.write("mine", "between runs\n");
    project.goalpost(&["resume"]).exits(3).says("turn 2");
    let stat = project
        .goalpost(&["diff", "--turn", "2", "--stat"])
        .exits(0)
        .stdout;
    assert_eq!(stat, "       +1 -0  steps\n       +1 -0  1 file in all\n");
    project.goalpost(&["restore", "--turn", "1"]).exits(0);
    assert_eq!(project.read("steps"), "step\n");
}

#[test]
fn a_patch_from_a_folder_of_a_repository_applies_there() {
    let project = committed(&[("api/goalpost.toml", ""), ("api/a", "old\n")]);
    project
        .run("echo new > a; touch done", &with(&["-C", "api"]))
        .ends("met", 1);
    project.sh("cd api; goalpost diff | git apply -R");
    assert_eq!(project.sh("git status --short"), "");
}

#[test]
fn a_checkpoint_costs_only_what_changed_is_private_and_goes_with_its_goal() {
    let project = Project::new();
    project.write("large", "0123456789".repeat(100_000));
    let script = "echo $GOALPOST_TURN > small; [ $GOALPOST_TURN = 1 ] && cp large copy; true";
    let run = project
        .run(script, &with(&["--max-turns", "3"]))
        .ends("limit", 3);
    let folder = project.journal().with_file_name("checkpoints");
    let size = |number: &str| folder.join(number).metadata().unwrap().len();
    assert!(size("1") < 1_001_000 && size("2") + size("3") < 1000);
    assert_eq!(
        folder.join("1").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    std::fs::write(folder.join("2"), "torn").unwrap();
    assert_has(
        project.goalpost(&["diff"]).exits(2).stderr,
        "checkpoints/2 is damaged",
    );
    project.goalpost(&["prune", &id_of(&run)]).exits(0);
    assert!(!folder.exists());
}
