//! The rules, as tables.

use std::time::Duration;

use jiff::Timestamp;
use proptest::prelude::*;

use super::Status::{Error, Fail, Pass, Pending, Skipped};
use super::rule::Objection;
use super::*;

pub fn check(name: &str, status: Status, summary: &str) -> CheckResult {
    CheckResult {
        name: name.to_owned(),
        title: None,
        plugin: "command".to_owned(),
        required: true,
        details: true,
        status,
        summary: summary.to_owned(),
        metrics: std::collections::BTreeMap::new(),
        findings: Vec::new(),
        approval: None,
    }
}

pub fn record(event: Event) -> Record {
    Record {
        event,
        time: Timestamp::UNIX_EPOCH,
    }
}

fn apply(progress: &mut Progress, event: Event) {
    progress.apply(&record(event));
}

pub fn started_state(condition: &str, flags: LimitChoices) -> GoalState {
    let condition = Condition::new(condition).unwrap();
    let limits = Limits::resolve(flags, &condition, LimitChoices::default());
    let settings = RunSettings {
        limits,
        ..RunSettings::default()
    };
    let mut state = GoalState::default();
    state.apply(&record(Event::GoalStarted {
        version: JOURNAL_VERSION,
        id: "id".to_owned(),
        condition,
        continues: None,
        settings,
    }));
    state
}

fn started(condition: &str, flags: LimitChoices) -> Progress {
    started_state(condition, flags).progress
}

pub fn answer(verdict: Verdict, parts: &[bool]) -> EvaluatorVerdict {
    let part = |met: &bool| Part {
        requirement: "r".to_owned(),
        evidence: "e".to_owned(),
        met: *met,
    };
    EvaluatorVerdict {
        parts: parts.iter().map(part).collect(),
        reason: "why".to_owned(),
        verdict,
    }
}

fn label(objection: Option<&Objection>) -> &'static str {
    match objection {
        None => "stands",
        Some(Objection::Overruled(_)) => "overruled",
        Some(Objection::PendingChecks) => "wait",
        Some(Objection::FinalChecks) => "final",
    }
}

#[test]
fn objections() {
    let table: [(Verdict, &[bool], &[Status], &str); 15] = [
        (Verdict::Met, &[true], &[], "stands"),
        (Verdict::Met, &[true, true], &[Pass, Pass], "stands"),
        (Verdict::Met, &[], &[Pass], "overruled"),
        (Verdict::Met, &[true, false], &[Pass], "overruled"),
        (Verdict::Met, &[true], &[Pass, Fail], "overruled"),
        (Verdict::Met, &[true], &[Error], "overruled"),
        (Verdict::Met, &[true], &[Pending, Fail], "overruled"),
        (Verdict::Met, &[false], &[Pending], "overruled"),
        (Verdict::Met, &[true], &[Pending, Pass], "wait"),
        (Verdict::Met, &[true], &[Pending, Skipped], "wait"),
        (Verdict::Met, &[true], &[Pass, Skipped], "final"),
        (Verdict::NotMet, &[true], &[Pass], "stands"),
        (Verdict::Impossible, &[], &[Fail], "stands"),
        (Verdict::Blocked, &[], &[Pending], "stands"),
        (Verdict::Limit, &[], &[Fail], "stands"),
    ];
    for (verdict, parts, statuses, expected) in table {
        let checks: Vec<_> = statuses
            .iter()
            .map(|status| check("c", *status, ""))
            .collect();
        let objection = find_objection(&answer(verdict, parts), &checks, false);
        assert_eq!(
            label(objection.as_ref()),
            expected,
            "{verdict} {parts:?} {statuses:?}"
        );
    }
}

#[test]
fn a_check_that_is_not_required_is_only_evidence() {
    for status in [Fail, Error, Pending] {
        let optional = CheckResult {
            required: false,
            ..check("c", status, "")
        };
        assert_eq!(
            find_objection(&answer(Verdict::Met, &[true]), &[optional], false),
            None
        );
    }
}

#[test]
fn a_flag_wins_over_the_limit_in_the_condition() {
    let flags = LimitChoices {
        max_turns: Some(9),
        ..LimitChoices::default()
    };
    let limits = started("x, or stop after 2 turns", flags).settings.limits;
    assert_eq!(limits.max_turns, Some(9));
    assert_eq!(
        label(
            find_objection(
                &answer(Verdict::Limit, &[]),
                &[],
                limits.overrides_condition
            )
            .as_ref()
        ),
        "overruled"
    );
}

/// One turn, as words: the verdict, the check's status, then any of `files=X`, `says=X` (the
/// check's summary), `progress=X` (a result that repeated), `tool=X`, `denied` and `timeout`.
fn events_of(turn: u32, words: &str) -> Vec<Event> {
    let word = |index| serde_json::Value::from(words.split(' ').nth(index).unwrap());
    let option = |key| words.split(' ').find_map(|word| word.strip_prefix(key));
    let result = check(
        "c",
        serde_json::from_value(word(1)).unwrap(),
        option("says=").unwrap_or(""),
    );
    let verdict = HostVerdict {
        files: option("files=")
            .map(|files| Fingerprint::of([files]))
            .unwrap_or_default(),
        results: option("progress=").map(|results| Fingerprint::of([results])),
        ..super::judge_tests::verdict_on(serde_json::from_value(word(0)).unwrap(), result.status)
    };
    let denial = Denial {
        request: String::new(),
        remedy: String::new(),
    };
    let events = [
        Some(Event::TurnStarted {
            turn,
            prompt: String::new(),
        }),
        option("tool=").map(|input| Event::ToolCall {
            turn,
            name: "shell".to_owned(),
            input: input.to_owned(),
        }),
        option("denied").map(|_| Event::PermissionDenied { turn, denial }),
        Some(Event::TurnEnded {
            turn,
            end: TurnEnd {
                timed_out: option("timeout").is_some(),
                from_user: false,
            },
        }),
        Some(Event::CheckResult { turn, result }),
        Some(Event::Verdict { turn, verdict }),
    ];
    events.into_iter().flatten().collect()
}

fn play(progress: &mut Progress, words: &str) {
    for event in events_of(progress.run.turns + 1, words) {
        apply(progress, event);
    }
}

/// Plays turns on a failing baseline until the goal ends, and gives the outcome with its turn.
fn outcome_of<'a>(
    condition: &str,
    turns: impl IntoIterator<Item = &'a str>,
) -> Option<(Outcome, u32)> {
    let mut progress = started(condition, LimitChoices::default());
    apply(
        &mut progress,
        Event::CheckResult {
            turn: 0,
            result: check("c", Fail, ""),
        },
    );
    turns.into_iter().find_map(|turn| {
        play(&mut progress, turn);
        match decide(&progress, Duration::ZERO) {
            Decision::End(ending) => Some((ending.outcome, progress.run.turns)),
            Decision::Continue => None,
        }
    })
}

#[test]
fn outcomes() {
    use Outcome::{Blocked, Impossible, Limit, Met, Stalled};
    let table = [
        ("not_met fail; met pass", Some((Met, 2))),
        ("impossible fail", Some((Impossible, 1))),
        ("blocked fail", Some((Blocked, 1))),
        ("limit fail", Some((Limit, 1))),
        (
            "not_met fail; not_met fail; not_met fail",
            Some((Stalled, 3)),
        ),
        ("not_met fail; not_met fail; met pass", Some((Met, 3))),
        ("not_met fail; not_met fail; not_met fail files=a", None),
        ("not_met fail; not_met fail; not_met fail tool=ls", None),
        (
            "not_met fail says=3; not_met fail says=2; not_met fail says=1",
            Some((Stalled, 3)),
        ),
        (
            "not_met fail progress=3; not_met fail progress=2; not_met fail progress=1",
            None,
        ),
        (
            "not_met fail progress=3; not_met fail progress=3; not_met fail; not_met fail",
            Some((Stalled, 4)),
        ),
        (
            "not_met fail files=a; not_met fail; not_met fail files=a; not_met fail",
            Some((Stalled, 4)),
        ),
        (
            "not_met fail tool=ls; not_met fail tool=ls; not_met fail tool=ls; not_met fail tool=ls",
            Some((Stalled, 4)),
        ),
        (
            "not_met fail says=0.1s; not_met fail says=12ms; not_met fail says=10:00:01",
            Some((Stalled, 3)),
        ),
        (
            "met fail files=a; met fail files=b; met fail files=c",
            Some((Blocked, 3)),
        ),
        (
            "met fail says=3 progress=3; met fail says=2 progress=2; met fail says=1 progress=1",
            None,
        ),
        (
            "met fail files=a; not_met fail files=b; met fail files=c; met fail files=d",
            None,
        ),
        (
            "not_met error files=a; not_met error files=b; not_met error files=c",
            Some((Blocked, 3)),
        ),
        (
            "not_met error says=a files=a; not_met error says=b; not_met error says=b",
            None,
        ),
        (
            "not_met fail timeout; not_met fail timeout; not_met fail timeout",
            Some((Limit, 3)),
        ),
        ("not_met fail timeout; met pass", Some((Met, 2))),
        ("not_met fail denied tool=ls", Some((Blocked, 1))),
        (
            "not_met fail denied files=a; not_met fail denied files=a",
            Some((Blocked, 2)),
        ),
        ("met pass denied", Some((Met, 1))),
    ];
    for (turns, expected) in table {
        assert_eq!(outcome_of("x", turns.split("; ")), expected, "{turns}");
    }
    assert_eq!(
        outcome_of("x or stop after 1 turn", ["not_met fail"]),
        Some((Limit, 1))
    );
    assert_eq!(
        outcome_of("x or stop after 1 turn", ["met pass"]),
        Some((Met, 1))
    );
}

#[test]
fn limits_on_time_tokens_and_cost() {
    let flags = LimitChoices {
        max_tokens: Some(10),
        max_cost: Some(1.0),
        ..LimitChoices::default()
    };
    let limits = started("x", flags).settings.limits;
    let flag_reached = |tokens, cost, hours| {
        let ending = limits.reached(1, Usage { tokens, cost }, Duration::from_hours(hours))?;
        Some(ending.reason.split(['(', ')']).nth(1)?.to_owned())
    };
    assert_eq!(flag_reached(9, 0.5, 7), None);
    assert_eq!(flag_reached(10, 0.5, 7).unwrap(), "--max-tokens");
    assert_eq!(flag_reached(9, 1.0, 7).unwrap(), "--max-cost");
    assert_eq!(flag_reached(9, 0.5, 8).unwrap(), "--max-time");
    let unlimited = LimitChoices {
        max_turns: Some(0),
        ..LimitChoices::default()
    };
    assert_eq!(started("x", unlimited).settings.limits.max_turns, None);
}

#[test]
fn a_resume_starts_the_counts_again_and_sets_the_old_verdict_aside() {
    let mut progress = started("x", LimitChoices::default());
    play(&mut progress, "blocked fail");
    apply(&mut progress, Event::Usage(Usage::tokens(7)));
    let (id, condition, settings) = (
        progress.id.clone(),
        progress.condition.clone(),
        progress.settings.clone(),
    );
    apply(
        &mut progress,
        Event::GoalResumed {
            id,
            condition,
            reloaded: false,
            redefined: Vec::new(),
            added: Vec::new(),
            settings,
        },
    );
    assert_eq!(decide(&progress, Duration::ZERO), Decision::Continue);
    assert_eq!((progress.run.turns, progress.run.usage.tokens), (0, 0));
    let lifetime = progress.lifetime(Timestamp::UNIX_EPOCH);
    assert_eq!((lifetime.turns, lifetime.usage.tokens), (1, 7));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_goal_ends_and_only_a_passing_one_as_met(
        turns in prop::collection::vec("(met|not_met|not_met) (pass|fail|fail|error|pending) files=[a-z]", 50)
    ) {
        let (outcome, turn) = outcome_of("x", turns.iter().map(String::as_str)).expect("the default limit ends it");
        prop_assert_eq!(outcome == Outcome::Met, turns[turn as usize - 1].starts_with("met pass"));
    }
}

fn any_check() -> impl Strategy<Value = CheckResult> {
    let status = prop::sample::select(vec![Pass, Pass, Fail, Error, Pending, Skipped]);
    (status, any::<bool>()).prop_map(|(status, required)| CheckResult {
        required,
        ..check("c", status, "")
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: prop::test_runner::RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn met_stands_exactly_when_every_part_and_every_required_check_says_so(
        checks in prop::collection::vec(any_check(), 0..5), parts in prop::collection::vec(prop::bool::weighted(0.9), 0..4)
    ) {
        let holds = !parts.is_empty()
            && !parts.contains(&false)
            && checks.iter().all(|check| check.status == Pass || (!check.required && check.status != Skipped));
        prop_assert_eq!(find_objection(&answer(Verdict::Met, &parts), &checks, false) .is_none(), holds);
    }

    /// Only so many turns can bring something new, since there are only so many things to bring.
    #[test]
    fn with_no_limit_a_goal_still_ends_and_no_death_or_resume_makes_it_met(
        turns in prop::collection::vec(("(met|not_met) (fail|error|pending) files=[a-d] tool=[a-b]( timeout)?( denied)?", any::<bool>()), 40)
    ) {
        let mut progress = started("x", LimitChoices { max_turns: Some(0), ..LimitChoices::default() });
        let mut endings = 0;
        for (turn, dies) in &turns {
            play(&mut progress, turn);
            prop_assert!(!dies || matches!(progress.abandoned().unwrap().event, Event::GoalEnded { ending, .. } if ending.outcome != Outcome::Met), "died as met");
            if let Decision::End(ending) = decide(&progress, Duration::ZERO) {
                prop_assert_ne!(ending.outcome, Outcome::Met);
                for event in [progress.ended(ending), progress.resumed()] {
                    apply(&mut progress, event);
                }
                endings += 1;
            }
        }
        prop_assert!(endings > 0);
    }
}

fn play_masked(turns: &[String], secret: &str) -> Vec<String> {
    let mut plain = started(secret, LimitChoices::default());
    let mut masked = plain.clone();
    let mut account = Vec::new();
    for turn in turns {
        for event in events_of(plain.run.turns + 1, turn) {
            let mut hidden = event.clone();
            hidden.edit_text(&|text| *text = text.replace(secret, "[masked]"));
            let stored = serde_json::from_str(&serde_json::to_string(&hidden).unwrap()).unwrap();
            apply(&mut plain, event);
            apply(&mut masked, stored);
        }
        for progress in [&plain, &masked] {
            let outcome = match decide(progress, Duration::ZERO) {
                Decision::End(ending) => Some(ending.outcome),
                Decision::Continue => None,
            };
            let checks: Vec<_> = progress
                .checks
                .iter()
                .map(|check| (&check.name, check.status))
                .collect();
            account.push(format!(
                "{checks:?} {:?} {outcome:?}",
                progress
                    .last_verdict
                    .as_ref()
                    .map(|verdict| verdict.verdict)
            ));
        }
    }
    account
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_secret_that_spells_a_tag_a_name_or_a_status_changes_nothing_in_the_journal_but_text(
        turns in prop::collection::vec("(met|not_met|blocked) (pass|fail|error) files=[a-c] says=(fail|met|c|x) tool=(shell|x)", 1..8),
        secret in "check_result|verdict|turn_ended|not_met|met|fail|pass|error|c|command|shell|e",
    ) {
        for pair in play_masked(&turns, &secret).chunks(2) {
            prop_assert_eq!(&pair[0], &pair[1]);
        }
    }
}

#[test]
fn a_message_reopens_a_goal_that_its_verdict_would_end() {
    let mut progress = started("x", LimitChoices::default());
    progress.settings.driver = Driver::Hook;
    play(&mut progress, "met pass");
    assert!(!progress.awaits_hook());
    apply(
        &mut progress,
        Event::UserMessage {
            text: "more".to_owned(),
        },
    );
    assert!(progress.awaits_hook());
    assert_eq!(decide(&progress, Duration::ZERO), Decision::Continue);
    play(&mut progress, "met pass");
    assert!(!progress.awaits_hook());
}
