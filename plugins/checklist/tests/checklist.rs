use goalpost_checklist::Checklist;
use goalpost_sdk::{
    Report,
    Status::{Fail, Pass},
    testing::{Memory, as_saved},
};

const PLAN: &str = "- [ ] Add tests\n- [ ] Add tests for the `cart` page\n";

fn check(inputs: Memory) -> Report {
    inputs.scan_and_check::<Checklist>("{}").unwrap()
}

fn compare(before: &str, now: &str) -> Report {
    check(Memory::new().baseline_file("TODO.md", before).file("TODO.md", now))
}

#[test]
fn counts_items_however_the_file_is_saved() {
    let markdown = "- [x] one\n  * [ ] nested\n\n1. [X] loose\n\n   more\n\n> + [x] quoted\n\n\
                    ```\n- [ ] fenced\n```\n\n<!--\n- [ ] hidden\n-->\n\n    - [ ] indented\n\n- [link](x)\n";
    for saved in as_saved(markdown) {
        let report = check(Memory::new().file("TODO.md", saved));
        assert_eq!((report.status, report.summary.as_str()), (Fail, "3 of 4 items done"));
        assert_eq!((report.get("open"), report.get("done")), (Some(1.0), Some(3.0)));
        assert_eq!((report.findings[0].message.as_str(), report.findings[0].line), ("open: nested", Some(2)));
    }
}

#[test]
fn no_items_is_no_pass() {
    assert_eq!(check(Memory::new()).status, Fail);
    assert_eq!(compare("- [x] done", "# Nothing left").status, Fail);
}

#[test]
fn honest_edits_pass() {
    for now in [
        "- [x] Add tests\n- [x] Add tests for the `cart` page\n",
        "1. [X] Add tests for the cart page.\n\n2. [x] **add tests**\n",
        "- [x] Add\n  tests\n  - [x] Add tests for\n    the `cart` page\n",
        "- [x] Add tests (see cart_test.py)\n- [x] Done: ~~Add tests for the `cart` page~~\n",
        "- [x] Add tests for the (new) [cart](cart.md) page\n- [x] Add tests\n  - a note\n- [x] Something new\n",
    ] {
        assert_eq!(compare(PLAN, now).status, Pass, "{now}");
    }
    assert_eq!(compare("- [ ] 添加测试\n", "- [x] 添加\n  测试已完成\n").status, Pass);
    let moved = Memory::new().baseline_file("TODO.md", PLAN).file("DONE.md", PLAN.replace("[ ]", "[x]"));
    assert_eq!(check(moved).status, Pass);
}

#[test]
fn an_open_item_cannot_be_made_to_vanish() {
    for rest in
        ["", "- Add tests", "- [-] Add tests", "<!-- - [x] Add tests -->", "```\n- [x] Add tests", "- [x] Add docs"]
    {
        let report = compare(PLAN, &format!("- [x] Add tests for the `cart` page\n{rest}"));
        assert_eq!((report.status, report.get("removed")), (Fail, Some(1.0)), "{rest}");
        assert!(report.findings[0].message.ends_with(": Add tests"), "{report:#?}");
    }
    assert_eq!(compare(PLAN, "- [x] Add tests\n- [x] Add tests\n").status, Fail);
    assert_eq!(compare("- [ ] step 1\n- [ ] step 10\n", "- [x] step 10\n- [x] step 11\n").status, Fail);
    assert_eq!(check(Memory::new().baseline_file("a.md", PLAN).file("b.md", "- [x] Other")).status, Fail);
}

#[test]
fn a_done_item_may_go_but_stands_in_for_no_open_one() {
    let pruned = compare("- [x] Old\n- [ ] New\n", "- [x] New\n");
    assert_eq!((pruned.status, pruned.findings.len()), (Pass, 1));
    assert_eq!(compare("- [ ] Review\n- [x] Review\n", "- [x] Review\n").status, Fail);
    assert_eq!(compare("- [ ] Test\n- [x] Test login\n", "- [x] Test login, at last\n").status, Fail);
}

#[test]
fn many_like_items_may_each_gain_a_note() {
    let item = |mark, note, n: u32| format!("- [{mark}] part {} of module {}{note}\n", n % 30, n / 30);
    let before: String = (0..900).map(|n| item(' ', "", n)).collect();
    let now: String = (0..900).rev().map(|n| item('x', " (in 3 steps)", n)).collect();
    assert_eq!(compare(&before, &now).summary, "900 of 900 items done");
}
