//! The rules of approval, as tables.

use std::time::Duration;

use super::tests::{check, record, started_state};
use super::*;

fn offering(name: &str, fingerprint: &str) -> CheckResult {
    CheckResult {
        approval: Some(Offer {
            fingerprint: fingerprint.to_owned(),
            paths: vec!["test.py".to_owned()],
            diff: "+changed".to_owned(),
            approved: false,
        }),
        ..check(name, Status::Fail, "1 test changed")
    }
}

/// Reads one check from each word: a digit is the fingerprint of an offer.
fn results(words: &str) -> impl Iterator<Item = CheckResult> {
    words.split(' ').enumerate().map(|(index, word)| {
        let name = index.to_string();
        match word {
            "pass" => check(&name, Status::Pass, ""),
            "fail" => check(&name, Status::Fail, ""),
            "pending" => check(&name, Status::Pending, ""),
            "skipped" => check(&name, Status::Skipped, ""),
            "optional" => CheckResult {
                required: false,
                ..offering(&name, word)
            },
            fingerprint => offering(&name, fingerprint),
        }
    })
}

fn take_turn(progress: &mut Progress, prompt: &str, end: TurnEnd, words: &str) {
    let turn = progress.run.turns + 1;
    let prompt = prompt.to_owned();
    let mut events = vec![
        Event::TurnStarted { turn, prompt },
        Event::TurnEnded { turn, end },
    ];
    events.extend(results(words).map(|result| Event::CheckResult { turn, result }));
    let verdict = HostVerdict {
        verdict: Verdict::NotMet,
        reason: "why".to_owned(),
        parts: Vec::new(),
        overruled: false,
        reviewed: false,
        files: Fingerprint::of([turn.to_string()]),
        results: None,
    };
    events.push(Event::Verdict { turn, verdict });
    for event in events {
        progress.apply(&record(event));
    }
}

fn after(turns: &[&str]) -> Progress {
    let mut progress = started_state("done", LimitChoices::default()).progress;
    for words in turns {
        take_turn(&mut progress, "work", TurnEnd::default(), words);
    }
    progress
}

fn is_blocked(progress: &Progress) -> bool {
    let decision = decide(progress, Duration::ZERO);
    matches!(decision, Decision::End(ending) if ending.outcome == Outcome::Blocked)
}

#[test]
fn a_goal_is_blocked_once_the_worker_stands_by_all_that_fails() {
    let table: [(&[&str], bool); 11] = [
        (&["1"], false),
        (&["1", "1"], true),
        (&["1", "2"], false),
        (&["1", "pass", "1"], false),
        (&["1 fail", "1 fail"], false),
        (&["1 fail", "1 pass"], true),
        (&["1 pending", "1 pending"], false),
        (&["1 skipped", "1 skipped"], true),
        (&["1 pass", "1 2"], false),
        (&["1 2", "1 pass"], true),
        (&["optional", "optional"], false),
    ];
    for (turns, expected) in table {
        assert_eq!(is_blocked(&after(turns)), expected, "{turns:?}");
    }
}

#[test]
fn a_worker_that_was_not_told_or_was_cut_short_stands_by_nothing() {
    for (prompt, timed_out) in [("", false), ("work", true)] {
        let mut progress = after(&["1"]);
        let end = TurnEnd {
            timed_out,
            from_user: false,
        };
        take_turn(&mut progress, prompt, end, "1");
        assert!(!is_blocked(&progress), "{prompt:?} {timed_out}");
    }
    let mut looping = after(&["1", "1"]);
    looping.settings.is_loop = true;
    assert!(!is_blocked(&looping));
}

#[test]
fn an_approval_covers_one_fingerprint_of_one_check() {
    let mut approvals = Approvals::default();
    for fingerprint in ["0", "1"] {
        approvals.add(Approval::of(&offering("tests", fingerprint)).unwrap());
    }
    for (name, fingerprint, expected) in [
        ("tests", "1", Status::Pass),
        ("tests", "0", Status::Fail),
        ("other", "1", Status::Fail),
    ] {
        let mut result = offering(name, fingerprint);
        approvals.apply_to(&mut result);
        assert_eq!(result.status, expected, "{name} {fingerprint}");
        assert_eq!(result.is_approved(), expected == Status::Pass);
    }
}

#[test]
fn the_approval_of_a_held_out_check_names_no_file() {
    let held_out = CheckResult {
        details: false,
        ..offering("tests", "1")
    };
    assert!(Approval::of(&held_out).unwrap().paths.is_empty());
}
