//! `apply`.

use super::{committed, met_in_worktree};
use crate::support::{Project, with};

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n";

#[test]
fn the_goals_changes_are_merged_with_the_users_with_or_without_git() {
    for has_git in [true, false] {
        let project = Project::new();
        project.write("both", LINES);
        project.sh("mkdir folder; touch gone folder/file tool private; chmod 600 private");
        if has_git {
            project.commit();
        }
        let script = r"sed -i s/1/one/ both; rm -r gone folder; printf '\0' > folder; chmod +x tool; ln -s both link; echo x > private";
        met_in_worktree(&project, script);
        project.sh("sed -i s/8/eight/ both; echo mine > tool; touch notes");
        project
            .goalpost(&["apply"])
            .exits(0)
            .says("These have your edits too");
        assert_eq!(project.read("link"), "one\n2\n3\n4\n5\n6\n7\neight\n");
        let tree = project.tree("");
        let summary: Vec<_> = tree
            .iter()
            .map(|(path, (mode, _))| format!("{} {:o}", path.display(), mode & 0o707))
            .collect();
        assert_eq!(
            summary,
            [
                "both 604",
                "done 604",
                "folder 604",
                "link 707",
                "notes 604",
                "private 600",
                "tool 705"
            ]
        );
        assert_eq!(project.read("tool"), "mine\n");
        project
            .goalpost(&["apply"])
            .exits(0)
            .says("no change that is not here already");
        assert_eq!(project.tree(""), tree);
    }
}

#[test]
fn a_conflict_changes_nothing() {
    for (goal, user, said) in [
        (
            "sed -i s/1/one/ a",
            "sed -i s/1/uno/ a",
            "in the same lines",
        ),
        ("rm a", "echo 9 >> a", "was removed by the goal"),
        ("echo 9 >> a", "rm a", "the other side lacks it"),
        ("echo 1 > new", "echo 2 > new", "added on both sides"),
        (r"printf '\0' >> a", "sed -i s/1/uno/ a", "is not text"),
        ("mkdir d; touch d/x", "ln -s .. d", "d is in the way of d/x"),
        ("touch d", "mkdir d; touch d/x", "d/x is in the way of d"),
    ] {
        let project = committed(&[("a", LINES)]);
        met_in_worktree(&project, &format!("touch A; {goal}"));
        project.sh(user);
        let before = project.tree("");
        project.goalpost(&["apply"]).exits(1).says(said);
        assert_eq!(project.tree(""), before);
    }
}

#[test]
fn a_branch_gets_the_goals_changes_and_none_of_the_users() {
    let project = committed(&[
        ("api/goalpost.toml", ""),
        ("api/a", LINES),
        ("api/gone", ""),
        ("api/tool", ""),
    ]);
    project.sh("sed -i s/8/eight/ api/a; touch api/notes; git add api/notes");
    let script = "sed -i s/1/one/ a; rm gone; chmod +x tool; touch done";
    project
        .run(script, &with(&["--worktree", "-C", "api"]))
        .ends("met", 1);
    let before = (project.tree(""), project.sh("git status --short --branch"));
    project
        .goalpost(&["-C", "api", "apply", "--branch", "main"])
        .exits(2)
        .says("exists already");
    project
        .goalpost(&["-C", "api", "apply", "--branch", "a b"])
        .exits(2)
        .says("cannot be the name");
    project
        .goalpost(&["-C", "api", "apply", "--branch", "fix"])
        .exits(0);
    assert_eq!(
        (project.tree(""), project.sh("git status --short --branch")),
        before
    );
    let shown =
        project.sh("git show --format=%s --name-status --no-renames fix; git show fix:api/a");
    assert_eq!(
        shown,
        format!(
            "the work is done\n\nM\tapi/a\nA\tapi/done\nD\tapi/gone\nM\tapi/tool\none{}",
            &LINES[1..]
        )
    );
}

#[test]
fn more_work_can_be_applied_on_top_of_what_was() {
    let project = committed(&[("a", "0\n")]);
    project
        .run(
            "echo 1 > a; touch scratch",
            &with(&["--worktree", "--max-turns", "1"]),
        )
        .ends("limit", 1);
    project
        .goalpost(&["apply"])
        .exits(0)
        .says("The goal is not met");
    project
        .goalpost(&[
            "resume",
            "--json",
            "--worker",
            "cmd:echo 2 > a; rm scratch; touch done",
        ])
        .ends("met", 1);
    project.goalpost(&["prune", "--yes"]).says("Deleted 0");
    project.goalpost(&["apply"]).exits(0);
    assert_eq!(
        project.sh("cat a; git status --short"),
        "2\n M a\n?? done\n"
    );
    project.goalpost(&["prune", "--yes"]).says("Deleted 1");
}

#[test]
fn a_branch_gets_no_new_secret_or_ignored_file_and_line_ends_are_no_conflict() {
    let project = committed(&[
        (".gitattributes", "*.bat text eol=crlf\n"),
        ("x.bat", "1\r\n"),
    ]);
    met_in_worktree(
        &project,
        "rm x.bat; touch .env.test built; echo built > .gitignore",
    );
    project
        .goalpost(&["apply", "--branch", "fix"])
        .exits(0)
        .says(".env.test, built");
    assert_eq!(
        project.sh("git ls-tree --name-only fix"),
        ".gitattributes\n.gitignore\ndone\n"
    );
}

#[test]
fn nothing_that_the_goal_needs_stays_behind_or_is_pruned() {
    let project = committed(&[(".gitignore", "lib/\n")]);
    project.sh("mkdir empty");
    let id = met_in_worktree(
        &project,
        "rm .gitignore; mkdir lib; echo 1 > lib/new; ls empty && ln -s $PWD/lib/new link; pwd > $HOME/copy",
    );
    project.goalpost(&["apply"]).exits(0);
    project.sh("touch $(cat $HOME/copy)/later");
    project
        .goalpost(&["prune", &id])
        .exits(2)
        .says("only its worktree has the changes");
    project.goalpost(&["prune", "--yes"]).says("Deleted 0");
    project.goalpost(&["apply"]).exits(0).says("Applied 1 file");
    project.goalpost(&["prune", "--yes"]).says("Deleted 1");
    assert_eq!(project.read("link"), "1\n");
}

#[test]
fn what_a_check_wrote_stays_in_the_worktree() {
    let project = committed(&[("a", "")]);
    let flags = [
        "--worktree",
        "--evaluator",
        "none",
        "--check",
        "ls > report; test -f done",
    ];
    project.run("touch done", &flags).ends("met", 1);
    project
        .goalpost(&["apply"])
        .exits(0)
        .says("by a check: report");
    assert_eq!(project.sh("git status --short"), "?? done\n");
}
