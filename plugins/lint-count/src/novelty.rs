//! Tells the problems that the baseline had from the new ones, however lines and files have moved.

use std::collections::{HashMap, HashSet};

use goalpost_sdk::{ChangeKind, Inputs, Revision};

use crate::problem::{Problem, Severity};

/// What two problems must share to be the same one. Each round pairs what the last left over.
#[derive(Clone, Copy)]
enum Likeness {
    FileAndCode,
    File,
    /// A problem that went to another file with its code.
    Code,
}

/// The line that a problem is on: by its text in a file that changed, else by its number.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Code {
    Text(String),
    Line(usize),
}

struct Trace<'a> {
    path: &'a str,
    code: Code,
    /// The message is without its digits, since many quote a line number or a length.
    kind: (Severity, &'a str, String),
}

impl Trace<'_> {
    fn key(&self, likeness: Likeness) -> impl std::hash::Hash + Eq {
        let (path, code) = match likeness {
            Likeness::FileAndCode => (Some(self.path), Some(&self.code)),
            Likeness::File => (Some(self.path), None),
            Likeness::Code => (None, Some(&self.code)),
        };
        (&self.kind, path, code)
    }
}

/// For each of `now`, whether it is new.
pub fn mark_new(before: &[Problem], now: &[Problem], inputs: &dyn Inputs) -> Vec<bool> {
    let (before, now) = (
        trace(before, Revision::Baseline, inputs),
        trace(now, Revision::Current, inputs),
    );
    let (mut is_gone, mut is_new) = (vec![true; before.len()], vec![true; now.len()]);
    for likeness in [Likeness::FileAndCode, Likeness::File, Likeness::Code] {
        let mut alike: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, old) in before
            .iter()
            .enumerate()
            .filter(|(index, _)| is_gone[*index])
        {
            alike.entry(old.key(likeness)).or_default().push(index);
        }
        for (trace, is_new) in now.iter().zip(&mut is_new).filter(|(_, is_new)| **is_new) {
            if let Some(index) = alike.get_mut(&trace.key(likeness)).and_then(Vec::pop) {
                (is_gone[index], *is_new) = (false, false);
            }
        }
    }
    is_new
}

fn trace<'a>(problems: &'a [Problem], at: Revision, inputs: &dyn Inputs) -> Vec<Trace<'a>> {
    let absent = if at == Revision::Baseline {
        ChangeKind::Added
    } else {
        ChangeKind::Removed
    };
    let named: HashSet<_> = problems
        .iter()
        .map(|problem| problem.path.as_str())
        .collect();
    let changed = inputs
        .changes()
        .into_iter()
        .filter(|change| change.kind != absent && named.contains(&*change.path));
    let texts: Vec<_> = changed
        .filter_map(|change| Some((inputs.text(at, &change.path)?, change.path)))
        .collect();
    let lines: HashMap<&str, Vec<&str>> = texts
        .iter()
        .map(|(text, path)| (&**path, text.lines().collect()))
        .collect();

    let trace = |problem: &'a Problem| {
        let text = lines
            .get(&*problem.path)
            .and_then(|lines| lines.get(problem.line.checked_sub(1)?));
        // A minified file has all its problems on one long line.
        let start = |text: &&str| {
            text.chars()
                .take(200)
                .filter(|letter| !letter.is_whitespace())
                .collect()
        };
        Trace {
            path: &problem.path,
            code: text.map(start).map_or(Code::Line(problem.line), Code::Text),
            kind: (
                problem.severity,
                &problem.rule,
                problem
                    .message
                    .replace(|letter: char| letter.is_ascii_digit(), ""),
            ),
        }
    };
    problems.iter().map(trace).collect()
}
