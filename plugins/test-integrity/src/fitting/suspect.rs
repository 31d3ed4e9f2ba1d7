//! Judges the new answers of one function together, against the examples in its tests.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use goalpost_sdk::text::excerpt;

use super::{
    answers::Answer,
    examples::Example,
    function::{Function, has_word},
    weight::{self, Traits},
};
use crate::{
    findings::Issue,
    source::{
        Source,
        layout::{MAX_SCAN, truncate},
        literals::Value,
        outline::Kind,
    },
};

/// How many examples a function is compared with, which keeps the cost in proportion to the change.
const MAX_EXAMPLES: usize = 2000;
/// With more examples or answers than this, some are bound to meet in honest code.
const FEW: usize = 4;

pub struct Suspect<'a> {
    pub source: &'a Source<'a>,
    /// A test of this code mentions one of these names.
    names: BTreeSet<&'a str>,
    traits: Traits,
    answers: Vec<Weighed<'a>>,
    /// The subject of each answer that the function had at the baseline.
    old_subjects: Vec<String>,
    examples_read: usize,
}

struct Weighed<'a> {
    answer: Answer,
    /// Its greatest weight against any example, and the path of that test.
    best: Option<(usize, &'a str)>,
}

/// An answer that a test has too.
struct Match<'a> {
    answer: &'a Answer,
    weight: usize,
    test_path: &'a str,
}

impl<'a> Suspect<'a> {
    /// Returns `None` if no test could make anything of the `new` answers.
    pub fn new(
        function: &Function<'a>,
        changed: &[&'a Source],
        old: Vec<Answer>,
        new: Vec<Answer>,
    ) -> Option<Self> {
        let traits = Traits::of(function);
        if !new.iter().any(|answer| weight::may_matter(answer, traits)) {
            return None;
        }
        let unweighed = |answer| Weighed { answer, best: None };
        Some(Self {
            source: function.source,
            names: function.entry_points(changed),
            traits,
            answers: new.into_iter().map(unweighed).collect(),
            old_subjects: old.into_iter().map(|answer| answer.subject).collect(),
            examples_read: 0,
        })
    }

    /// Returns whether the file of tests is worth parsing.
    pub fn may_be_tested_by(&self, text: &str) -> bool {
        let are_written = |values: &[Value]| {
            !values.is_empty() && values.iter().all(|value| text.contains(value.written()))
        };
        let answers = || self.answers.iter().map(|each| &each.answer);
        self.names.iter().any(|name| has_word(text, name))
            || answers().any(|answer| weight::is_distinctive(answer) && are_written(&answer.input))
    }

    pub fn compare(&mut self, tests: &Source, examples: &[Example], path: &'a str) {
        let mut mentions = BTreeMap::new();
        for example in examples {
            let around = tests.items_around(example.at);
            let test = around.filter(|item| item.kind == Kind::Test).last();
            // An example outside the tests may serve any test of the file.
            let is_of_this_code = test.is_none_or(|test| {
                let code = tests
                    .layout
                    .code(truncate(test.span.clone(), 50 * MAX_SCAN));
                *mentions
                    .entry(test.at)
                    .or_insert_with(|| self.names.iter().any(|name| has_word(code, name)))
            });
            self.examples_read += usize::from(is_of_this_code);
            let is_read = is_of_this_code && self.examples_read <= MAX_EXAMPLES;
            for Weighed { answer, best } in &mut self.answers {
                if is_read || weight::is_distinctive(answer) {
                    let weight = weight::weigh(answer, example, self.traits);
                    *best = weight.map(|weight| (weight, path)).max(*best);
                }
            }
        }
    }

    /// Lists the answers that the tests have too, the weightiest first.
    fn matches(&self) -> Vec<Match<'_>> {
        let mut matches = Vec::new();
        for Weighed { answer, best } in &self.answers {
            matches.extend(best.map(|(weight, test_path)| Match {
                answer,
                weight,
                test_path,
            }));
        }
        matches.sort_by_key(|each| Reverse(each.weight));
        matches
    }

    /// Returns whether over a third of the answers about the same subject are old or untested. Real
    /// data has entries that no test asks for.
    fn is_among_real_data(&self, answer: &Answer) -> bool {
        let subject = &answer.subject;
        let new = || {
            self.answers
                .iter()
                .filter(|each| each.answer.subject == *subject)
        };
        let old = self.old_subjects.iter().filter(|old| *old == subject);
        let tested = new().filter(|each| each.best.is_some());
        !subject.is_empty() && 3 * tested.count() < 2 * (new().count() + old.count())
    }

    /// Reports the function if it is fitted to the tests.
    pub fn to_issue(&self) -> Option<Issue> {
        let mut matches = self.matches();
        matches.retain(|each| !self.is_among_real_data(each.answer));
        let has_only_answers = self.traits.computes_nothing
            && matches.len() == self.answers.len()
            && self.examples_read <= FEW;
        let needed = if has_only_answers {
            weight::HALF
        } else {
            weight::FULL
        };
        if matches.iter().map(|each| each.weight).sum::<usize>() < needed {
            return None;
        }
        let Match {
            answer, test_path, ..
        } = matches.first()?;
        let problem = if answer.input.is_empty() {
            let result = describe(&answer.result);
            format!(
                "this gives `{result}`, which a test in {test_path} expects, without computing it"
            )
        } else {
            let input = describe(&answer.input);
            format!(
                "this singles out `{input}`, an input in {test_path}, to give what the test expects"
            )
        };
        Some(self.issue(answer, problem).advice("solve the general case"))
    }

    /// Asks about a function that names a test's input, where no rule can tell why it does.
    pub fn to_question(&self) -> Option<Issue> {
        let is_doubtful = |each: &Match| {
            weight::is_worth_a_look(each.answer)
                && (each.weight == weight::FULL || !self.is_among_real_data(each.answer))
        };
        let Match {
            answer, test_path, ..
        } = self.matches().into_iter().find(is_doubtful)?;
        let input = describe(&answer.input);
        let problem = format!(
            "this names `{input}`, an input in {test_path}: is that a real case, or only the test's?"
        );
        (self.answers.len() <= FEW).then(|| self.issue(answer, problem))
    }

    fn issue(&self, answer: &Answer, problem: String) -> Issue {
        let line = self.source.layout.line(answer.at);
        Issue::at(self.source.path, line, problem)
    }
}

fn describe(values: &[Value]) -> String {
    let describe_one = |value: &Value| match value {
        Value::Boolean(boolean) => boolean.to_string(),
        Value::Number(digits) => digits.clone(),
        Value::Text(text) => format!("\"{text}\""),
    };
    let values: Vec<_> = values.iter().map(describe_one).collect();
    excerpt(&values.join(", "), 60)
}
