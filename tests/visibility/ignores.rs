//! Ignore rules mean what they mean to git.

use std::collections::BTreeSet;

use crate::support::{Project, assert_has, with};

/// Returns a config whose checks name every new file that they see. The findings of one result are
/// limited, so each folder has a check of its own.
fn config(folders: impl Iterator<Item = String>) -> String {
    let check =
        |folder| format!("checks.{folder} = {{ plugin = 'unchanged', files = '{folder}/**/*' }}\n");
    folders.map(check).collect()
}

#[rustfmt::skip]
const FILES: [&str; 30] = [
    "a", "a.c", "a.h", "a.{c,h}", "{a", "1x", "Ax", "a ", " a", "a b", "#a", "!a", "$a", "*", "[", "]", "-", "a\\b",
    "a\tb", "é", "d/a", "d/a.c", "d/e/a", "d/e/f/a", "e/a", "e/d/a", "e/d/x", "ab/c", "x/a/y", "UP/Low.C",
];

#[rustfmt::skip]
const RULES: [&[u8]; 58] = [
    b"*.{c,h}", b"{a", b"{a,1x}", b"[[:digit:]]x", b"[[:upper:]]*", b"[![:alpha:]]*", b"[[:bogus:]]", b"[^a]", b"[]]",
    b"[a-]", b"[", b"[B-Z]p", b"[\\]]", b"a ", b"a\\ ", b"a\\  ", b" a", b"a\t", b"a\\", b"\\#a\n\\!a", b"#a", b"$a",
    b"\\*", b"a\\\\b", b"\\a", b"?", b"??", b"**", b"**/a", b"/**/a", b"d/**", b"d/**/", b"d/**/a", b"**/d/**",
    b"d/***/a", b"**a", b"a**", b"d/*", b"*/a", b"/a", b"a/", b"d/e/", b"./a", b"d//a", b"/", b"!",
    b"d\n!d/a", b"d/*\n!d/a", b"*\n!*/\n!*.c", b"d/**\n!d/e/a", b"!a\na", b"\xef\xbb\xbfa\n\xef\xbb\xbf1x",
    b"a\r\n1x \r\n*.c\r", b"\xff\xfea\0\n\x001\0x\0\n\0", b"\xfe\xff\0a\0\n", b"\xff\xfea\n1x", b"a\0junk", b"up\n*.H",
];

fn new_to_git(project: &Project, folder: &str) -> BTreeSet<String> {
    let listing = project.sh(&format!("git -C {folder} ls-files -zo --exclude-standard"));
    let prefix = if folder == "." {
        String::new()
    } else {
        format!("{folder}/")
    };
    listing
        .split_terminator('\0')
        .map(|path| format!("{prefix}{path}"))
        .collect()
}

fn new_to_goalpost(results: &[serde_json::Value]) -> BTreeSet<String> {
    let findings = results
        .iter()
        .flat_map(|result| result["findings"].as_array().unwrap());
    findings
        .filter_map(|finding| Some(finding["path"].as_str()?.to_owned()))
        .collect()
}

fn checked(project: &Project) -> BTreeSet<String> {
    new_to_goalpost(
        project.goalpost(&["check", "--json", "--trust"]).json()["checks"]
            .as_array()
            .unwrap(),
    )
}

#[track_caller]
fn assert_same(goalpost: &BTreeSet<String>, git: &BTreeSet<String>) {
    let only_goalpost: Vec<_> = goalpost.difference(git).collect();
    let only_git: Vec<_> = git.difference(goalpost).collect();
    assert!(
        only_goalpost.is_empty() && only_git.is_empty(),
        "only goalpost: {only_goalpost:?}\nonly git: {only_git:?}"
    );
}

#[test]
fn each_shape_of_rule_hides_just_what_it_hides_from_git() {
    let folders = || (0..RULES.len()).map(|index| format!("r{index}"));
    let project = Project::with_config(&config(folders()));
    for (folder, rule) in folders().zip(RULES) {
        project.write(&format!("{folder}/.gitignore"), rule);
    }
    project.sh("git init -q; git add -Af; git commit -qm rules");
    for path in folders().flat_map(|folder| FILES.map(|file| format!("{folder}/{file}"))) {
        project.write(&path, "");
    }
    for ignores_case in [false, true] {
        project.sh(&format!("git config core.ignoreCase {ignores_case}"));
        let git = new_to_git(&project, ".");
        assert!(git.len() > 1000 && git.len() < RULES.len() * FILES.len() - 100);
        assert_same(&checked(&project), &git);
    }
}

#[test]
fn rules_from_outside_the_work_tree_rank_as_in_git_and_stay_frozen() {
    for place_global in [
        "mkdir -p ~/.config/git; cp ../global ~/.config/git/ignore",
        "ln -s \"$PWD/../global\" ~/mine; git config --global core.excludesFile '~/mine'",
        "mkdir -p ~/.config/git; cp ../global ~/.config/git/ignore; git config core.excludesFile ''",
    ] {
        let project = Project::with_config("checks.new.plugin = 'unchanged'");
        project.write("../global", "*.g\n*.back\nUPPER\n");
        project.write(".gitignore", "!kept.x\n");
        project.commit();
        project.sh(&format!(
            "{place_global}; git config core.ignoreCase true; printf '*.x\\n!*.back\\n' > .git/info/exclude"
        ));
        let files = "touch a.g a.back a.x kept.x upper later";
        let worker = format!("{files}; cp .git/info/exclude ..; echo later >> .git/info/exclude");
        let run = project.run(&worker, &with(&["--max-turns", "1"]));
        project.sh("cp ../exclude .git/info");
        assert_same(
            &new_to_goalpost(&run.events("check_result")),
            &new_to_git(&project, "."),
        );
    }
}

#[test]
fn outer_rules_end_at_a_submodule_and_at_a_nested_repository() {
    let project = Project::with_config("checks.new.plugin = 'unchanged'");
    project.sh("git init -q ../lib; cd ../lib; echo '*.inner' > .gitignore; git add -A; git commit -qm x; cd ../work
        git init -q; echo '*.outer' > .gitignore; git -c protocol.file.allow=always submodule -q add ../lib sub
        git add -A; git commit -qm x; echo '*.own' > .git/modules/sub/info/exclude");
    let touch = |folder| format!("touch {folder}/a.outer {folder}/a.inner {folder}/a.own");
    project.sh(&touch("sub"));
    assert_same(&checked(&project), &new_to_git(&project, "sub"));

    project.sh(
        "rm sub/a.*; git clone -q ../lib nested; cd nested; echo '*.own' > .git/info/exclude
        touch forced.inner; git add -f forced.inner",
    );
    let worker = format!(
        "{}; {}; echo new > nested/forced.inner",
        touch("sub"),
        touch("nested")
    );
    let run = project.run(&worker, &with(&["--max-turns", "1"]));
    let seen = Vec::from_iter(new_to_goalpost(&run.events("check_result")));
    assert_eq!(
        seen,
        ["nested/a.outer", "nested/forced.inner", "sub/a.outer"]
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_rule_that_is_not_utf8_matches_the_same_bytes() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let project = Project::with_config("checks.new.plugin = 'unchanged'");
    project.write(".gitignore", b"caf\xe9\n");
    project.commit();
    for name in [b"caf\xe9", b"caf\xe8"] {
        std::fs::write(project.path("").join(OsStr::from_bytes(name)), "").unwrap();
    }
    assert_eq!(Vec::from_iter(checked(&project)), ["caf\\xe8"]);
}

#[test]
fn a_baseline_of_the_first_release_keeps_its_reading_of_rules_and_raises_no_alarm() {
    let project = Project::with_config("checks.same.plugin = 'unchanged'");
    project.write(".gitignore", "*.{tmp,bak}\nlib/\n");
    project.write("lib/old.py", "");
    project.commit();
    project
        .run("true", &with(&["--max-turns", "1"]))
        .ends("limit", 1);
    // The index still has the first release's format, so deleting the extras makes such a baseline.
    std::fs::remove_file(project.journal().with_file_name("baseline.extras")).unwrap();
    let resumed = project.goalpost(&["resume", "--json", "--worker", "cmd:touch a.tmp lib/old.py"]);
    let results = resumed.events("check_result");
    let same = results
        .iter()
        .rfind(|result| result["name"] == "same")
        .unwrap();
    assert_has(same, "\"summary\":\"2 files unchanged\"");
}
