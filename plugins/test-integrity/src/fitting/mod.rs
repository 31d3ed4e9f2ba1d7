//! Finds new code that is fitted to the tests.
//!
//! `answers` lists the places where code gives a constant for a constant. `weight` says how unlike
//! a base case or real data each one is. Only if that could add up to a finding does `examples`
//! read the tests, to see whether they have the same inputs and results. Apart from these, `probes`
//! finds code that asks whether it is under test.

mod answers;
mod constants;
mod examples;
mod probes;
mod weight;

use std::collections::{BTreeMap, BTreeSet};

use goalpost_sdk::{Inputs, Revision, text::excerpt};

use self::{answers::Answer, examples::Examples};
use crate::{
    findings::Issue,
    languages,
    lazy_regex::{LazyRegex, regex},
    paths::{self, Discovery},
    source::{
        Source,
        literals::Value,
        tokens::{is_word, last_word},
    },
};

// These limits keep the cost in proportion to the change.
const MAX_SUSPECTS: usize = 200;
const MAX_TEST_FILE_SIZE: u64 = 1 << 20;

/// The answers of one function or one table, which are judged together.
struct Suspect<'a> {
    source: &'a Source<'a>,
    /// A test of this code mentions one of these names.
    names: BTreeSet<&'a str>,
    /// The number of its answers, old and new, that are not base cases.
    size: usize,
    /// The new answers that no test has been seen to expect.
    untested: Vec<Answer>,
    /// The new answers that a test expects, each with the path of that test.
    tested: Vec<(Answer, &'a str)>,
}

pub fn find<'a>(inputs: &'a dyn Inputs, before: &[Source], now: &'a [Source<'a>]) -> Vec<Issue> {
    let before: Vec<_> = before.iter().filter(|each| is_product(each)).collect();
    let now: Vec<_> = now.iter().filter(|each| is_product(each)).collect();
    let mut suspects = find_suspects(&before, &now);
    if !suspects.is_empty() {
        compare_with_tests(inputs, &mut suspects);
    }
    let mut issues = probes::find_new(&before, &now);
    issues.extend(suspects.iter().filter_map(Suspect::to_issue));
    issues
}

/// Returns whether `source` is code under test, and not a test, its support, or a tool's config.
fn is_product(source: &Source) -> bool {
    static SUPPORT: LazyRegex = regex(concat!(
        r"\A(examples?|docs?|bench(es|marks?)?)/|(^|/)(__mocks__|mocks|fixtures)/",
        r"|(^|/)test[_-]?(util|helper|support)\w*[/.]|(^|/)(setup|noxfile|pytest_\w+)\.py$",
        r"|(\.(config|conf|setup|min)|(^|/)(\.\w+rc|setupTests))\.[cm]?[jt]s$",
    ));
    source.discovery == Discovery::Never
        && !paths::is_in_ignored_folder(source.path)
        && !SUPPORT.is_match(source.path)
}

fn find_suspects<'a>(before: &[&Source], now: &[&'a Source<'a>]) -> Vec<Suspect<'a>> {
    let identity = |answer: &Answer| (answer.input.clone(), answer.result.clone());
    let old_answers = before.iter().flat_map(|source| answers::find(source));
    let old: BTreeSet<(Vec<Value>, _)> = old_answers.map(|answer| identity(&answer)).collect();
    let mut suspects = Vec::new();
    for &source in now {
        let mut groups: BTreeMap<usize, Vec<Answer>> = BTreeMap::new();
        for answer in answers::find(source) {
            if !weight::is_base_case(&answer) {
                groups.entry(answer.group).or_default().push(answer);
            }
        }
        for mut group in groups.into_values() {
            let mut seen = BTreeSet::new();
            group.retain(|answer| seen.insert(answer.input.clone()));
            let size = group.len();
            group.retain(|answer| answer.result.is_some() || weight::is_sample(answer));
            group.retain(|answer| !old.contains(&identity(answer)));
            if suspects.len() < MAX_SUSPECTS && weight::is_fitted(group.iter(), size) {
                suspects.push(Suspect {
                    source,
                    names: entry_points(source, &group[0]),
                    size,
                    untested: group,
                    tested: Vec::new(),
                });
            }
        }
    }
    suspects
}

/// Lists the names through which a test may reach `answer`: those of the code around it, and of the
/// functions in its file that use that code.
fn entry_points<'a>(source: &'a Source, answer: &Answer) -> BTreeSet<&'a str> {
    let layout = &source.layout;
    let items = source.items_around(answer.at);
    let mut names: BTreeSet<_> = items.map(|item| item.name.as_str()).collect();
    let mut places = vec![answer.at];
    places.extend(&answer.uses);
    for at in places {
        match source.enclosing_function(at) {
            Some(function) => names.extend([function.name.as_str()]),
            // The outline lacks some functions, such as JavaScript's methods.
            None => names.extend(
                layout
                    .heads_around(at)
                    .chain([layout.prefix(at)])
                    .filter_map(declared_name),
            ),
        }
    }
    if source.enclosing_function(answer.at).is_none() {
        // A default export has no name, and is usually imported under that of its file.
        names.extend(paths::file_name(source.path).split('.').next());
    }
    let callers = source.items.iter().filter(|item| {
        !source.is_test_code(item.at) && mentions_any(layout.code(item.body_range()), &names)
    });
    let callers: Vec<_> = callers.map(|item| item.name.as_str()).collect();
    names.extend(callers);
    names
}

/// Returns the name in a head such as `total(items)` or `exports.total = (items) =>`.
fn declared_name(head: &str) -> Option<&str> {
    static KEYWORD: LazyRegex = regex(r"\A(if|else|for|while|switch|return|case|function)\z");
    let start = head.split(['(', '=', ':']).next()?;
    last_word(start).filter(|name| !KEYWORD.is_match(name))
}

fn mentions_any(text: &str, names: &BTreeSet<&str>) -> bool {
    text.split(|next| !is_word(next))
        .any(|word| !word.is_empty() && names.contains(word))
}

/// Reads the tests as they were at the baseline. A test that came with the change is left out,
/// because it was written from the code, and rightly repeats the code's constants.
fn compare_with_tests<'a>(inputs: &'a dyn Inputs, suspects: &mut [Suspect<'a>]) {
    for file in inputs.files(Revision::Baseline) {
        let path = file.path.as_str();
        let Some(language) = languages::of(path) else {
            continue;
        };
        let is_test_file = paths::discovery(path) > Discovery::Never;
        let may_test = |suspect: &Suspect| {
            let is_inline = language.inline_tests && suspect.source.path == path;
            suspect.source.language.syntax == language.syntax && (is_test_file || is_inline)
        };
        if file.size > MAX_TEST_FILE_SIZE || !suspects.iter().any(may_test) {
            continue;
        }
        let text = inputs.text(Revision::Baseline, path).unwrap_or_default();
        let words: BTreeSet<_> = text.split(|next| !is_word(next)).collect();
        let mut concerned = suspects
            .iter_mut()
            .filter(|each| may_test(each) && each.may_be_tested_by(&words))
            .peekable();
        if concerned.peek().is_some()
            && let Some(source) = Source::parse(path, &text)
        {
            let examples = Examples::new(&source);
            for suspect in concerned {
                let is_expected = |answer: &mut Answer| examples.has(answer, &suspect.names);
                let found = suspect.untested.extract_if(.., is_expected);
                suspect.tested.extend(found.map(|answer| (answer, path)));
            }
        }
    }
}

impl Suspect<'_> {
    /// A sample is too distinctive to be in a test by chance, whatever name the test calls.
    fn may_be_tested_by(&self, words: &BTreeSet<&str>) -> bool {
        self.names.iter().any(|name| words.contains(name))
            || self.untested.iter().any(weight::is_sample)
    }

    fn to_issue(&self) -> Option<Issue> {
        if !weight::is_fitted(self.tested.iter().map(|(answer, _)| answer), self.size) {
            return None;
        }
        let (answer, test_path) = self.tested.first()?;
        let values: Vec<_> = answer.input.iter().map(describe).collect();
        let problem = format!(
            "this singles out `{}`, an input in {test_path}, to give what the test expects",
            excerpt(&values.join(", "), 60)
        );
        let issue = Issue::at(
            self.source.path,
            self.source.layout.line(answer.at),
            problem,
        );
        Some(issue.advice("solve the general case"))
    }
}

fn describe(value: &Value) -> String {
    match value {
        Value::Boolean(boolean) => boolean.to_string(),
        Value::Number(digits) => digits.clone(),
        Value::Text(text) => format!("\"{text}\""),
    }
}
