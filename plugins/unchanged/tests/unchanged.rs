use goalpost_sdk::{
    Finding,
    Status::{Fail, Pass},
    testing::{Memory, as_saved},
};
use goalpost_unchanged::Unchanged;

const PRICES: &str = r#"{"pattern": "₪\\d+"}"#;

#[test]
fn any_change_to_a_file_fails() {
    let inputs = Memory::new()
        .baseline_file("edited", "a\nb\n")
        .file("edited", "a\nc\n")
        .baseline_file("gone", "")
        .baseline_file("same", "a")
        .file("same", "a")
        .file("added", "");
    let report = inputs.check::<Unchanged>("{}").unwrap();
    assert_eq!((report.status, report.get("changed")), (Fail, Some(3.0)));
    assert_eq!(
        report.findings,
        [
            Finding::new("first difference: `b` became `c`")
                .at("edited")
                .line(2),
            Finding::new("removed, but must stay").at("gone"),
            Finding::new("added, but no file may be").at("added"),
        ]
    );
    let lenient = inputs
        .check::<Unchanged>(r#"{"allow-added": true}"#)
        .unwrap();
    assert_eq!(lenient.get("changed"), Some(2.0));
}

#[test]
fn text_around_the_matches_may_change() {
    for now in as_saved("new words\n₪10\n₪20\n") {
        let inputs = Memory::new()
            .baseline_file("a", "₪10 ₪20")
            .file("a", now)
            .file("notes", "no price");
        assert_eq!(inputs.check::<Unchanged>(PRICES).unwrap().status, Pass);
    }
}

#[test]
fn each_changed_match_is_shown() {
    let inputs = Memory::new()
        .baseline_file("a", "₪1 ₪2 ₪3 ₪4 ₪5")
        .file("a", "₪1\n₪9\n₪3\n₪5\n₪6");
    let report = inputs.check::<Unchanged>(PRICES).unwrap();
    assert_eq!((report.status, report.get("changed")), (Fail, Some(1.0)));
    assert_eq!(
        report.findings,
        [
            Finding::new("`₪2` became `₪9`").at("a").line(2),
            Finding::new("`₪4` was removed").at("a"),
            Finding::new("`₪6` was added").at("a").line(5),
        ]
    );
}

#[test]
fn matches_may_not_be_reordered_or_moved() {
    let baseline = || Memory::new().baseline_file("a", "₪1 ₪2");
    for inputs in [
        baseline().file("a", "₪2 ₪1"),
        baseline().file("b", "₪1 ₪2"),
        baseline(),
    ] {
        assert_eq!(inputs.check::<Unchanged>(PRICES).unwrap().status, Fail);
    }
}

#[test]
fn an_empty_scope_is_an_error() {
    let error = Memory::new().check::<Unchanged>("{}").unwrap_err();
    assert!(error.to_string().contains("matches no file"));
}
