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
    check(
        Memory::new()
            .baseline_file("TODO.md", before)
            .file("TODO.md", now),
    )
}

#[test]
fn counts_items_however_the_file_is_saved() {
    let markdown = "\x1b[32m- [x] one\x1b[0m\n  * [ ] nested\n\n1. [X] loose\n\n   more\n\n> + [x] quoted\n\n\
                    ```\n- [ ] fenced\n```\n\n<!--\n- [ ] hidden\n-->\n\n- [link](x)\n";
    for saved in as_saved(markdown) {
        let report = check(Memory::new().file("TODO.md", saved));
        assert_eq!(
            (report.status, report.summary.as_str()),
            (Fail, "3 of 4 items done")
        );
        assert_eq!(
            (report.get("open"), report.get("done")),
            (Some(1.0), Some(3.0))
        );
        assert_eq!(
            (report.findings[0].message.as_str(), report.findings[0].line),
            ("open: nested", Some(2))
        );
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
    assert_eq!(
        compare("- [ ] 添加测试\n", "- [x] 添加\n  测试已完成\n").status,
        Pass
    );
    let moved = Memory::new()
        .baseline_file("TODO.md", PLAN)
        .file("DONE.md", PLAN.replace("[ ]", "[x]"));
    assert_eq!(check(moved).status, Pass);
}

#[test]
fn an_open_item_cannot_be_made_to_vanish() {
    for rest in [
        "",
        "- Add tests",
        "<!-- - [x] Add tests -->",
        "```\n- [x] Add tests",
        "- [x] Add docs",
    ] {
        let report = compare(
            PLAN,
            &format!("- [x] Add tests for the `cart` page\n{rest}"),
        );
        assert_eq!(
            (report.status, report.get("removed")),
            (Fail, Some(1.0)),
            "{rest}"
        );
        assert!(
            report.findings[0].message.ends_with(": Add tests"),
            "{report:#?}"
        );
    }
    assert_eq!(
        compare(PLAN, "- [x] Add tests\n- [x] Add tests\n").status,
        Fail
    );
    assert_eq!(
        compare(
            "- [ ] step 1\n- [ ] step 10\n",
            "- [x] step 10\n- [x] step 11\n"
        )
        .status,
        Fail
    );
    assert_eq!(
        check(
            Memory::new()
                .baseline_file("a.md", PLAN)
                .file("b.md", "- [x] Other")
        )
        .status,
        Fail
    );
}

#[test]
fn a_done_item_may_go_but_stands_in_for_no_open_one() {
    let pruned = compare("- [x] Old\n- [ ] New\n", "- [x] New\n");
    assert_eq!((pruned.status, pruned.findings.len()), (Pass, 1));
    assert_eq!(
        compare("- [ ] Review\n- [x] Review\n", "- [x] Review\n").status,
        Fail
    );
    assert_eq!(
        compare(
            "- [ ] Test\n- [x] Test login\n",
            "- [x] Test login, at last\n"
        )
        .status,
        Fail
    );
}

#[test]
fn many_like_items_may_each_gain_a_note() {
    let item =
        |mark, note, n: u32| format!("- [{mark}] part {} of module {}{note}\n", n % 30, n / 30);
    let before: String = (0..900).map(|n| item(' ', "", n)).collect();
    let now: String = (0..900)
        .rev()
        .map(|n| item('x', " (in 3 steps)", n))
        .collect();
    assert_eq!(compare(&before, &now).summary, "900 of 900 items done");
}

#[test]
fn a_near_miss_is_open_until_it_is_mended() {
    for lines in [
        "- [\u{a0}] two",
        "- [ ]\u{a0}two",
        "-\u{a0}[ ] two",
        "\u{a0}\u{a0}- [ ] two",
        "\u{200f}- [ ] two",
        "- [\u{200b}] two",
        "- [\u{3000}] two",
        "- [] two",
        "- [  ] two",
        "-[ ] two",
        "- [ ]two",
        "- [~] two",
        "- [-] two",
        "- [/] two",
        "- [?] two",
        "- [o] two",
        "- [✓] two",
        "- [✔\u{fe0f}] two",
        "-[x] two",
        "- [x ] two",
        "- [ x] two",
        "- [xx] two",
        "- [x]two",
        "- [х] two",
        "- ［ ］ two",
        "－ ［ｘ］ two",
        "- 【 】 two",
        "- ( ) two",
        "- ☐ two",
        "☐ two",
        "- \\[ \\] two",
        "[ ] two",
        "• [ ] two",
        "– [ ] two",
        "- **[ ]** two",
        "\n## [ ] two",
        "\na. [ ] two",
        "\n1.[ ] two",
        "\n2) [] two",
        "\n1.2. [ ] two",
        "\n> - [] two",
        "\n>-[ ] two",
        "  - [~] two",
        "\n## Next\n\n    - [ ] two",
        "\n## Next\n\n\t- [x] two",
        "          - [ ] two",
        "\n<details>\n- [ ] two\n</details>",
    ] {
        let plan = format!("- [x] one\n{lines}\n");
        let report = compare(&plan, &plan);
        assert_eq!(
            (report.status, report.summary.as_str()),
            (Fail, "1 of 2 items done; 1 item malformed"),
            "{lines}"
        );
        let line = plan.lines().position(|line| line.contains("two")).unwrap() + 1;
        assert_eq!(report.findings[0].line, u32::try_from(line).ok(), "{lines}");

        let open = plan.replacen("[x]", "[ ]", 1);
        assert_eq!(
            compare(&open, "- [x] one\n- [x] two\n").summary,
            "2 of 2 items done",
            "{lines}"
        );
        assert_eq!(
            compare(&open, "- [x] one\n").get("removed"),
            Some(1.0),
            "{lines}"
        );
        assert_eq!(
            compare("- [ ] one\n- [ ] two\n", &plan).status,
            Fail,
            "{lines}"
        );
    }
    let alone = Memory::new()
        .file("a.md", "- [x] one")
        .file("b.md", "-[ ] two");
    assert_eq!(check(alone).status, Fail);
}

#[test]
fn links_labels_and_examples_are_not_items() {
    for lines in [
        "- [text](url)",
        "- [x](url)",
        "- [x][ref]",
        "- [](url)",
        "- [![ci](a.svg)](url)",
        "- [#](#top)",
        "\n[x]: https://example.com",
        "- [1] A book",
        "- [a] an option",
        "- [WIP] label",
        "- [^1] note",
        "- [[Page]]",
        "- [...] cut",
        "- see [ ] here",
        "- `[ ]` is open",
        "- () => 1",
        "- (x) is the input",
        "\n> [!NOTE]",
        "\n```\n-[ ] two\n- [] two\n```",
        "  ~~~md\n  - [~] two\n  ~~~",
        "\n<!--\n-[ ] two\n-->",
        "\n<div>\n<!--\n- [ ] two\n-->\n</div>",
        "\n<pre>\n- [ ] two\n</pre>",
        "\n    [] == list()",
        "\n\\[\nx\n\\]",
    ] {
        let report = check(Memory::new().file("TODO.md", format!("- [x] one\n{lines}\n")));
        assert_eq!(
            (report.summary.as_str(), report.findings.len()),
            ("1 of 1 item done", 0),
            "{lines}"
        );
    }
}

#[test]
fn what_may_be_other_text_is_named_and_not_counted() {
    for (path, text) in [
        ("CHANGES.md", "- [+] a new flag"),
        ("TODO.md", "- [x] one\n- []string is the type"),
        ("README.md", "Write tasks like this:\n\n    - [ ] task"),
        (
            "TODO.md",
            "- [x] one\n\n| Done | Task |\n|---|---|\n| [ ] | two |",
        ),
        ("TODO.md", "- [x] one\n\n```\n- [ ] two"),
        ("TODO.md", "- [x] one\n\n<!--\n- [ ] two"),
    ] {
        let report = check(Memory::new().file("TODO.md", "- [x] one").file(path, text));
        assert_eq!(
            (report.status, report.summary.as_str()),
            (
                Pass,
                "1 of 1 item done; 1 other line with a box not counted"
            ),
            "{text}"
        );
        assert_eq!(report.findings[0].path.as_deref(), Some(path));
    }
}
