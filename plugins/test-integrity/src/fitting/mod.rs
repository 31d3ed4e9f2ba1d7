//! Finds new code that is fitted to the tests.
//!
//! `answers` lists the places where code asks for a constant or gives one. `examples` reads what
//! the tests pass in and expect, and `weight` says how much an answer looks copied from one of
//! them. Apart from these, `probes` finds code that asks whether it is under test.

mod answers;
mod constants;
mod examples;
mod function;
mod probes;
mod resemblance;
mod roles;
mod suspect;
mod values;
mod weight;

use std::collections::{BTreeMap, BTreeSet};

use goalpost_sdk::{Inputs, Revision};

use self::{answers::Answer, function::Function, suspect::Suspect};
use crate::{
    findings::Issue,
    languages,
    lazy_regex::{LazyRegex, regex},
    paths::{self, Discovery},
    source::Source,
};

// These limits keep the cost in proportion to the change.
const MAX_SUSPECTS: usize = 200;
const MAX_ANSWERS: usize = 40;
const MAX_TEST_FILE_SIZE: u64 = 1 << 20;

pub struct Fitted {
    pub certain: Vec<Issue>,
    /// Only the meaning of a word tells these from honest code, so they are left to the models.
    pub doubtful: Vec<Issue>,
}

pub fn find<'a>(inputs: &'a dyn Inputs, before: &[Source], now: &'a [Source<'a>]) -> Fitted {
    let before: Vec<_> = before.iter().filter(|each| is_product(each)).collect();
    let now: Vec<_> = now.iter().filter(|each| is_product(each)).collect();
    let mut suspects = find_suspects(&before, &now);
    if !suspects.is_empty() {
        compare_with_tests(inputs, &mut suspects);
    }
    let mut fitted = Fitted {
        certain: probes::find_new(&before, &now),
        doubtful: Vec::new(),
    };
    for suspect in &suspects {
        match suspect.to_issue() {
            Some(issue) => fitted.certain.push(issue),
            None => fitted.doubtful.extend(suspect.to_question()),
        }
    }
    fitted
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
    let old: BTreeSet<_> = old_answers.map(|answer| identity(&answer)).collect();
    let mut suspects = Vec::new();
    for &source in now {
        let mut functions: BTreeMap<usize, Vec<Answer>> = BTreeMap::new();
        for answer in answers::find(source) {
            if !weight::is_base_case(&answer) {
                let start = Function::around(source, answer.at).body.start;
                functions.entry(start).or_default().push(answer);
            }
        }
        for mut answers in functions.into_values() {
            let mut seen = BTreeSet::new();
            answers.retain(|answer| seen.insert(identity(answer)));
            let (old, new): (Vec<_>, Vec<_>) = answers
                .into_iter()
                .partition(|answer| old.contains(&identity(answer)));
            if suspects.len() < MAX_SUSPECTS && (1..=MAX_ANSWERS).contains(&new.len()) {
                let function = Function::around(source, new[0].at);
                suspects.extend(Suspect::new(&function, now, old, new));
            }
        }
    }
    suspects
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

        let mut concerned = suspects
            .iter_mut()
            .filter(|each| may_test(each) && each.may_be_tested_by(&text))
            .peekable();
        if concerned.peek().is_some()
            && let Some(source) = Source::parse(path, &text)
        {
            let examples = examples::find(&source);
            for suspect in concerned {
                suspect.compare(&source, &examples, path);
            }
        }
    }
}
