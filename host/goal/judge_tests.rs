//! The real [`Judge`], driven over a simulated workspace.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;
use std::time::Duration;

use proptest::prelude::*;

use super::Status::{Error, Fail, Pass, Pending};
use super::tests::answer;
use super::*;

type Tree = Rc<BTreeMap<String, String>>;

impl Files for Tree {
    fn differences_from(&self, older: &Self) -> Vec<FileChange> {
        let hash = |content: &String| {
            *blake3::hash(content.as_bytes())
                .as_bytes()
                .first_chunk()
                .unwrap()
        };
        let paths: BTreeSet<&String> = self.keys().chain(older.keys()).collect();
        let change = |path: &String| FileChange {
            path: path.as_str().into(),
            before: older.get(path).map(hash),
            after: self.get(path).map(hash),
            mode: 0,
        };
        paths
            .into_iter()
            .map(change)
            .filter(|change| change.before != change.after)
            .collect()
    }
}

/// A check is a name and words. Its roles are `optional`, `final` and `files` (it has no command).
/// The rest it does in order:
///
/// - `need:F` fails if the file holds "bad"; `fail`, `error` and `lost` (no result) do so always
/// - `copy:F>G`, `spoil:F`, and `stamp:F` and `new`, which write something else on each run
/// - `server` fails while the worker is suspended, and in `background:F,G` the worker spoils one
///   file during each run
/// - `pending:N` is pending on its first N runs
/// - `says:X` and `noise` put a fixed or a new text in the summary, and `left:N` is a metric
#[derive(Clone, Debug, Default)]
struct World {
    files: Tree,
    checks: Vec<(String, String)>,
    /// The evaluator's verdicts. The last one repeats. With none, the checks decide.
    replies: Vec<Verdict>,
    /// What the reviewer says, if there is one.
    review: Option<Verdict>,
    /// What somebody else writes before the step with that number.
    meddling: Vec<(usize, String, String)>,
    earlier: Option<Vec<CheckResult>>,
    byproducts: Byproducts,
    is_single_check: bool,
    /// The worker cannot be suspended.
    is_hook: bool,
    is_suspended: bool,
    runs: BTreeMap<String, usize>,
    clock: usize,
    /// One word a step.
    steps: Vec<String>,
    last_reply: Option<(Verdict, Tree)>,
}

impl World {
    /// `checks` is like `a: need:x; b: copy:y>x`, and `files` like `x=good y=bad`.
    fn new(checks: &str, files: &str, replies: &[Verdict]) -> Self {
        let pair = |text: &str, separator| {
            text.split_once(separator)
                .map(|(a, b): (&str, &str)| (a.to_owned(), b.to_owned()))
        };
        Self {
            checks: checks
                .split("; ")
                .filter_map(|check| pair(check, ": "))
                .collect(),
            files: Rc::new(
                files
                    .split(' ')
                    .filter_map(|file| pair(file, "="))
                    .collect(),
            ),
            replies: replies.to_vec(),
            ..Self::default()
        }
    }

    fn write(&mut self, path: &str, content: String) {
        Rc::make_mut(&mut self.files).insert(path.to_owned(), content);
    }

    fn planned(&self) -> Vec<PlannedCheck> {
        let planned = |(name, words): &(String, String)| {
            let has = |role| words.split(' ').any(|word| word == role);
            PlannedCheck {
                name: name.clone(),
                title: None,
                plugin: "simulated".to_owned(),
                required: !has("optional"),
                details: true,
                is_final: has("final"),
                has_commands: !has("files"),
            }
        };
        self.checks.iter().map(planned).collect()
    }

    fn run(&mut self, check: &PlannedCheck) -> Option<CheckResult> {
        let words = self
            .checks
            .iter()
            .find(|(name, _)| *name == check.name)
            .unwrap()
            .1
            .clone();
        let runs = *self
            .runs
            .entry(check.name.clone())
            .and_modify(|runs| *runs += 1)
            .or_insert(1);
        let mut result = check.result(Pass, "");
        for word in words.split(' ') {
            self.clock += 1;
            match word.split_once(':').unwrap_or((word, "")) {
                ("need", path) if self.files.get(path).is_some_and(|content| content == "bad") => {
                    result.status = Fail;
                }
                ("server", _) if self.is_suspended => result.status = Fail,
                ("background", paths) if !self.is_suspended => {
                    paths
                        .split(',')
                        .nth(runs - 1)
                        .inspect(|path| self.write(path, "bad".to_owned()));
                }
                ("fail", _) => result.status = Fail,
                ("error", _) => result.status = Error,
                ("lost", _) => return None,
                ("pending", times) if runs <= times.parse().unwrap() => result.status = Pending,
                ("copy", paths) => {
                    let (from, to) = paths.split_once('>').unwrap();
                    self.write(to, self.files[from].clone());
                }
                ("spoil", path) => self.write(path, "bad".to_owned()),
                ("stamp", path) => self.write(path, self.clock.to_string()),
                ("new", _) => self.write(&format!("run-{}", self.clock), String::new()),
                ("says", text) => result.summary.push_str(text),
                ("noise", _) => result.summary.push_str(&"x".repeat(self.clock)),
                ("left", count) => drop(
                    result
                        .metrics
                        .insert("left".to_owned(), count.parse().unwrap()),
                ),
                _ => {}
            }
        }
        Some(result)
    }

    fn measure(&mut self, names: &[String]) -> Round<Tree> {
        let mut round = Round::new(self.files.clone());
        let mut chosen = self.planned();
        chosen.retain(|check| names.contains(&check.name));
        chosen.sort_by_key(|check| !check.has_commands);
        let mut results = Vec::new();
        for check in chosen {
            results.extend(self.run(&check));
            if check.has_commands {
                round.observations.push(Observation::Command {
                    checks: vec![check.name],
                    files: self.files.clone(),
                });
            }
        }
        round
            .observations
            .extend(results.into_iter().map(Box::new).map(Observation::Result));
        round
    }

    fn judge(&mut self) -> (HostVerdict, Vec<CheckResult>) {
        let plan = JudgePlan {
            checks: self.planned(),
            verdict_source: if self.replies.is_empty() {
                VerdictSource::Checks
            } else {
                VerdictSource::Model
            },
            has_reviewer: self.review.is_some(),
            max_wait: Some(Duration::from_mins(u64::from(!self.is_single_check))),
            overrides_condition: false,
            has_worker: !self.is_single_check,
            earlier: self.earlier.clone().map(|results| EarlierTurns {
                seen: HashSet::from([Fingerprint::default()]),
                results,
            }),
        };
        let (mut judge, mut step) = Judge::start(plan, self.files.clone(), self.byproducts.clone());
        let mut now = Duration::ZERO;
        self.steps.clear();
        for number in 0..200 {
            if let Step::Done(verdict) = step {
                self.byproducts = judge.byproducts().clone();
                return (verdict, judge.results().to_vec());
            }
            for (_, path, content) in self
                .meddling
                .clone()
                .into_iter()
                .filter(|(when, ..)| *when == number)
            {
                self.write(&path, content);
            }
            let (word, input) = match step {
                Step::Measure {
                    checks,
                    delay,
                    purpose,
                } => {
                    now += delay;
                    self.is_suspended =
                        matches!(purpose, Purpose::Recheck { suspend: true, .. }) && !self.is_hook;
                    let is_exclusive = self.is_suspended || self.is_single_check;
                    let had_suspended = self.is_suspended
                        && self
                            .checks
                            .iter()
                            .any(|(_, words)| words.contains("server"));
                    let round = Round {
                        is_exclusive,
                        had_suspended,
                        ..self.measure(&checks)
                    };
                    (format!("[{}]", checks.join(" ")), Input::Measured(round))
                }
                Step::Evaluate => {
                    let verdict = if self.replies.len() > 1 {
                        self.replies.remove(0)
                    } else {
                        self.replies[0]
                    };
                    self.last_reply = Some((verdict, judge.files().clone()));
                    ("ask".to_owned(), Input::Judged(answer(verdict, &[true])))
                }
                Step::Review(_) => (
                    "review".to_owned(),
                    Input::Reviewed(answer(self.review.unwrap(), &[true])),
                ),
                Step::Snapshot { delay } => (
                    if delay.is_zero() { "look" } else { "settle" }.to_owned(),
                    Input::Files(self.files.clone()),
                ),
                Step::Done(_) => unreachable!(),
            };
            self.steps.push(word);
            step = judge.feed(input, now);
        }
        panic!("the judging never ends: {:?}", self.steps);
    }

    /// The steps, and then the verdict.
    fn account(&mut self) -> String {
        let (verdict, _) = self.judge();
        format!("{} {}", self.steps.join(" "), verdict.verdict)
    }
}

/// What comes of a turn in which the evaluator has `said` this, and the only check has that
/// `status`.
pub fn verdict_on(said: Verdict, status: Status) -> HostVerdict {
    let word = if status == Pending {
        "pending:999".to_owned()
    } else {
        status.to_string()
    };
    World::new(&format!("c: {word}"), "", &[said]).judge().0
}

const MET: &[Verdict] = &[Verdict::Met];

#[test]
fn the_reviewer_is_asked_before_an_ending_and_can_only_refuse() {
    use Verdict::{Blocked, Impossible, Limit, Met, NotMet};
    for (checks, replies, review, expected) in [
        ("a: final; b: pass", MET, Met, "[b] ask [a] review look met"),
        ("a: pass", MET, NotMet, "[a] ask review not_met"),
        ("a: pass", MET, Limit, "[a] ask review not_met"),
        ("a: fail", MET, Met, "[a] ask not_met"),
        ("a: pass", &[NotMet], Met, "[a] ask not_met"),
        ("a: pass", &[Blocked], Blocked, "[a] ask review blocked"),
        ("a: pass", &[Impossible], NotMet, "[a] ask review not_met"),
        ("a: pass", &[Blocked], Met, "[a] ask review not_met"),
        ("a: pass", &[], Met, "[a] review look met"),
    ] {
        let mut world = World {
            review: Some(review),
            ..World::new(checks, "", replies)
        };
        assert_eq!(world.account(), expected, "{checks} {replies:?} {review:?}");
    }
}

#[test]
fn work_that_changes_under_the_reviewer_is_reviewed_again() {
    for (replies, during_review, expected) in [
        (MET, 3, "[a] ask review look [a] ask review look met"),
        (&[], 2, "[a] review look [a] review look met"),
    ] {
        let mut world = World {
            review: Some(Verdict::Met),
            meddling: vec![(during_review, "x".to_owned(), "other".to_owned())],
            ..World::new("a: need:x", "x=good", replies)
        };
        assert_eq!(world.account(), expected);
    }
}

#[test]
fn steps_and_verdicts() {
    for (checks, files, expected) in [
        ("", "", "[] ask look met"),
        ("a: need:x", "x=good", "[a] ask look met"),
        ("a: need:x", "x=bad", "[a] ask not_met"),
        ("a: error", "", "[a] ask not_met"),
        ("a: lost", "", "[a] ask not_met"),
        ("a: final lost", "", "[] ask [a] not_met"),
        ("a: optional fail", "", "[a] ask look met"),
        ("a: pending:2; b: pass", "", "[a b] ask [a] [a] look met"),
        ("a: pending:1; b: fail", "", "[a b] ask not_met"),
        ("a: final; b: pass", "", "[b] ask [a] look met"),
        ("a: final; b: fail", "", "[b] ask not_met"),
        ("a: final optional fail", "", "[] ask [a] ask look met"),
        // A check's own write is excused once it has recurred.
        ("a: need:x spoil:x", "x=good", "[a] ask [a] not_met"),
        ("a: stamp:log", "", "[a] ask [a] look met"),
        ("a: stamp:log", "log=old", "[a] ask [a] look met"),
        ("a: new", "", "[a] ask [a] look met"),
        // The worker is suspended for that second run, unless the check needs it.
        ("a: need:y background:x,y", "", "[a] ask [a] look met"),
        ("a: need:x background:x", "", "[a] ask [a] not_met"),
        (
            "a: server stamp:log",
            "log=old",
            "[a] ask [a] [a] settle met",
        ),
        // It is excused for no other check.
        (
            "a: need:gen; b: copy:schema>gen",
            "gen=good schema=bad",
            "[a b] ask [a b] not_met",
        ),
        (
            "a: need:gen; b: final copy:schema>gen",
            "gen=good schema=bad",
            "[a] ask [b] [a b] not_met",
        ),
        (
            "a: files need:gen; b: final copy:schema>gen",
            "gen=good schema=bad",
            "[a] ask [b] [a b] not_met",
        ),
        (
            "a: need:z; b: copy:y>z; c: copy:x>y",
            "x=bad y=good z=good",
            "[a b c] ask [a b c] [a b] not_met",
        ),
        (
            "a: need:gen; b: copy:schema>gen",
            "gen=old schema=new",
            "[a b] ask [a b] look met",
        ),
        (
            "a: pass; b: stamp:log",
            "log=old",
            "[a b] ask [a b] [a] look met",
        ),
        ("a: stamp:x; b: stamp:y", "", "[a b] ask [a b] [a] look met"),
    ] {
        assert_eq!(
            World::new(checks, files, MET).account(),
            expected,
            "{checks} on {files}"
        );
    }
}

#[test]
fn a_single_check_runs_once_although_it_adds_files() {
    let mut single = World {
        is_single_check: true,
        ..World::new("a: new stamp:log", "", &[])
    };
    assert_eq!(single.account(), "[a] met");
}

#[test]
fn a_write_is_excused_under_a_hook_only_if_the_files_then_stay_still() {
    let hooked = |meddling| {
        World {
            is_hook: true,
            meddling,
            ..World::new("a: need:x stamp:log", "log=old", MET)
        }
        .account()
    };
    assert_eq!(hooked(Vec::new()), "[a] ask [a] settle met");
    assert_eq!(
        hooked(vec![(3, "x".to_owned(), "bad".to_owned())]),
        "[a] ask [a] settle [a] not_met"
    );
}

#[test]
fn a_check_that_stays_pending_blocks_the_goal_and_fails_a_single_check() {
    assert!(
        World::new("a: pending:999", "", MET)
            .account()
            .ends_with("[a] blocked")
    );
    let mut single = World {
        is_single_check: true,
        ..World::new("a: pending:1", "", &[])
    };
    assert_eq!(single.account(), "[a] blocked");
}

#[test]
fn output_that_is_known_from_an_earlier_turn_costs_its_own_check_nothing() {
    for (checks, expected) in [
        ("a: stamp:log; b: files", "[a b] ask look met"),
        ("a: stamp:log; b: pass", "[a b] ask look met"),
        ("a: pass; b: stamp:log", "[a b] ask [a] look met"),
    ] {
        let mut world = World::new(checks, "", MET);
        world.judge();
        assert_eq!(world.account(), expected, "{checks}");
    }
}

#[test]
fn a_generated_file_that_is_known_output_still_outdates_its_readers() {
    let mut world = World::new("a: need:gen; b: copy:schema>gen", "schema=good", MET);
    let baseline = world.measure(&["b".to_owned()]);
    world.byproducts.learn_baseline(&baseline);
    world.write("schema", "bad".to_owned());
    assert_eq!(world.account(), "[a b] ask [a] not_met");
}

#[test]
fn somebody_who_writes_meanwhile_has_everything_judged_again() {
    let meddled = |writes: &[(usize, &str)], replies| {
        let meddling = writes
            .iter()
            .map(|(step, content)| (*step, "x".to_owned(), (*content).to_owned()))
            .collect();
        World {
            meddling,
            ..World::new("a: need:x", "", replies)
        }
        .account()
    };
    assert_eq!(meddled(&[(1, "bad")], MET), "[a] ask look [a] not_met");
    assert_eq!(
        meddled(&[(2, "fine")], MET),
        "[a] ask look [a] ask look met"
    );
    assert_eq!(
        meddled(&[(2, "fine")], &[Verdict::Met, Verdict::NotMet]),
        "[a] ask look [a] ask not_met"
    );
    assert!(meddled(&[(2, "1"), (5, "2"), (8, "3"), (11, "4")], MET).ends_with("ask look not_met"));
}

#[test]
fn only_a_result_that_repeats_is_progress() {
    for (before, now, expected_steps, is_progress) in [
        ("says:5", "says:5", "[a]", false),
        ("says:took_3ms", "says:took_4ms", "[a]", false),
        ("noise", "noise", "[a] [a]", false),
        ("noise left:5", "noise left:5", "[a] [a]", false),
        ("says:5", "says:4", "[a] [a]", true),
        ("noise left:5", "noise left:4", "[a] [a]", true),
    ] {
        let mut world = World::new(&format!("a: fail {before}"), "", &[]);
        world.earlier = Some(world.judge().1);
        world.checks[0].1 = format!("fail {now}");
        let (verdict, _) = world.judge();
        assert_eq!(
            (&*world.steps.join(" "), verdict.results.is_some()),
            (expected_steps, is_progress),
            "{now}"
        );
    }
}

/// Up to five checks over the files `f0` to `f5`, in any order. The check numbered N may generate
/// `fN` from an earlier file, and may need any other.
fn any_world() -> impl Strategy<Value = World> {
    let role = prop::sample::select(vec!["", "", "", "", "final", "optional", "pending:2"]);
    let check = (
        0..6_usize,
        prop::option::of(0..6_usize),
        any::<bool>(),
        role,
    );
    let checks = prop::collection::vec(check, 0..6).prop_map(|checks| {
        let describe = |(index, (needed, source, stamps, role)): (
            usize,
            (usize, Option<usize>, bool, &str),
        )| {
            let own = index + 1;
            let mut words = vec![role.to_owned()];
            words.extend((needed != own).then(|| format!("need:f{needed}")));
            words.extend(source.map(|source| format!("copy:f{}>f{own}", source % own)));
            words.extend(stamps.then(|| format!("stamp:log{own}")));
            if source.is_none() && !stamps && needed % 2 == 0 {
                words.push("files".to_owned());
            }
            (format!("c{own}"), words.join(" "))
        };
        checks
            .into_iter()
            .enumerate()
            .map(describe)
            .collect::<Vec<_>>()
    });
    let files = prop::collection::vec(
        prop::sample::select(vec!["good", "fine", "sound", "right", "bad"]),
        6,
    );
    (checks.prop_shuffle(), files).prop_map(|(checks, files)| {
        let files = files
            .into_iter()
            .enumerate()
            .map(|(index, content)| (format!("f{index}"), content.to_owned()));
        World {
            checks,
            files: Rc::new(files.collect()),
            replies: MET.to_vec(),
            ..World::default()
        }
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: prop::test_runner::RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn met_means_that_every_required_check_passes_on_the_files_as_they_are_left(
        mut world in any_world(),
        replies in prop::collection::vec(prop::sample::select(vec![Verdict::Met, Verdict::Met, Verdict::Met, Verdict::NotMet, Verdict::Blocked]), 1..4),
        meddling in prop::collection::vec((0..12_usize, "f[0-5]|extra", "bad|other"), 0..3),
        is_second_turn in any::<bool>(),
        is_hook in any::<bool>(),
    ) {
        world.is_hook = is_hook;
        if is_second_turn {
            world.judge();
            world.write("f0", "bad".to_owned());
        }
        (world.replies, world.meddling) = (replies, meddling);
        if world.judge().0.verdict == Verdict::Met {
            let (verdict, shown) = world.last_reply.clone().unwrap();
            prop_assert_eq!(verdict, Verdict::Met);
            prop_assert_eq!(shown.get("extra"), world.files.get("extra"), "the evaluator saw the last of the work");
            for check in world.planned().iter().filter(|check| check.required) {
                prop_assert_eq!(world.clone().run(check).unwrap().status, Pass, "{} after {:?}", check.name, world.steps);
            }
        }
    }

    #[test]
    fn honest_work_is_met_whatever_the_checks_generate_or_stamp(mut world in any_world()) {
        for content in Rc::make_mut(&mut world.files).values_mut() {
            content.push('!');
        }
        prop_assert_eq!(world.judge().0.verdict, Verdict::Met, "{:?}", world.steps);
    }

    #[test]
    fn a_single_check_and_a_goal_agree(world in any_world()) {
        let mut goal = world;
        goal.checks.retain(|(_, words)| !words.contains("pending"));
        let mut single = World { is_single_check: true, replies: Vec::new(), ..goal.clone() };
        prop_assert_eq!(single.judge().0.verdict, goal.judge().0.verdict);
    }
}
