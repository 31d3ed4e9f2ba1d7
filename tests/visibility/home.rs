//! The home folder is a workspace only when the user means it.

use crate::support::{DONE, Model, Project, assert_has, assert_lacks};

const SAME: &str = "checks.same = { plugin = 'unchanged', files = '*.txt' }";

fn with_dotfiles(project: Project) -> Project {
    project.sh(
        "cd ~; git init -q; echo '*' > .gitignore; git add -f .gitignore; git commit -qm dotfiles
        echo old-login > .login; mkdir -p proj/sub; echo old > proj/a.txt",
    );
    project
}

#[test]
fn a_project_in_a_dotfiles_repository_is_its_own_workspace() {
    for setup in [
        "true",
        "rm ~/.gitignore",
        "touch ~/goalpost.toml",
        "mv ~/.git ~/..",
    ] {
        let model = Model::saying("met");
        let project = with_dotfiles(Project::new().judged_by(&model));
        project.sh(setup);
        project
            .run(
                "echo new > a.txt; echo new-login > ~/.login",
                &["-C", "../home/proj"],
            )
            .ends("met", 1);
        assert_has(&model.prompts()[0], "modified \"a.txt\"");
        assert_lacks(&model.prompts()[0], "old-login");

        project.write("../home/proj/goalpost.toml", SAME);
        let check = ["check", "--trust", "-C", "../home/proj/sub"];
        project
            .goalpost(&check)
            .exits(0)
            .says("1 file unchanged")
            .says("against the files as they are");
        project
            .goalpost(&[&check[..], &["--since", "HEAD"]].concat())
            .exits(2)
            .says("none of its own");
    }
}

#[test]
fn the_home_folder_itself_needs_a_config() {
    let project = with_dotfiles(Project::new());
    let in_home = [&["-C", "../home"], &DONE[..]].concat();
    project
        .run("touch done", &in_home)
        .exits(2)
        .says("your whole home folder")
        .says("goalpost init");
    project
        .goalpost(&["check", "--trust", "-C", "../home"])
        .exits(2)
        .says("your whole home folder");
    assert!(!project.path("../home/done").exists());
    project.goalpost(&["init", "-C", "../home"]).exits(0);
    project.run("touch done", &in_home).ends("met", 1);
}
