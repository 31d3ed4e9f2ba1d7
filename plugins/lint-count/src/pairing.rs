//! Pairs the current problems with the baseline's, to tell which are new even if lines and files
//! have moved.

use std::collections::{HashMap, HashSet};

use goalpost_sdk::{ChangeKind, Inputs, Revision};

use crate::problem::{Problem, Severity};

/// What two problems must share to be paired. The variants are tried in order, each on the problems
/// that are still unpaired.
#[derive(Clone, Copy)]
enum MatchBy {
    FileAndCode,
    File,
    /// This pairs a problem that moved to another file along with its code.
    Code,
}

/// Identifies the line that a problem is on: by its text if the file changed, and otherwise by its
/// number.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Code {
    Text(String),
    Line(usize),
}

/// The parts of a problem that stay the same when it moves.
struct Fingerprint<'a> {
    path: &'a str,
    code: Code,
    /// The severity, the rule and the message. Digits are removed from the message, because many
    /// messages quote a line number or a length.
    kind: (Severity, &'a str, String),
}

impl Fingerprint<'_> {
    fn key(&self, match_by: MatchBy) -> impl std::hash::Hash + Eq {
        let (path, code) = match match_by {
            MatchBy::FileAndCode => (Some(self.path), Some(&self.code)),
            MatchBy::File => (Some(self.path), None),
            MatchBy::Code => (None, Some(&self.code)),
        };
        (&self.kind, path, code)
    }
}

/// Returns, for each problem in `now`, whether it is new.
pub fn mark_new(before: &[Problem], now: &[Problem], inputs: &dyn Inputs) -> Vec<bool> {
    let before = fingerprints(before, Revision::Baseline, inputs);
    let now = fingerprints(now, Revision::Current, inputs);
    let mut is_paired = vec![false; before.len()];
    let mut is_new = vec![true; now.len()];
    for match_by in [MatchBy::FileAndCode, MatchBy::File, MatchBy::Code] {
        let mut unpaired: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, old) in before.iter().enumerate() {
            if !is_paired[index] {
                unpaired.entry(old.key(match_by)).or_default().push(index);
            }
        }
        for (index, new) in now.iter().enumerate() {
            if !is_new[index] {
                continue;
            }
            let partner = unpaired.get_mut(&new.key(match_by)).and_then(Vec::pop);
            if let Some(old_index) = partner {
                is_paired[old_index] = true;
                is_new[index] = false;
            }
        }
    }
    is_new
}

fn fingerprints<'a>(
    problems: &'a [Problem],
    at: Revision,
    inputs: &dyn Inputs,
) -> Vec<Fingerprint<'a>> {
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

    let fingerprint = |problem: &'a Problem| {
        let text = lines
            .get(&*problem.path)
            .and_then(|lines| lines.get(problem.line.checked_sub(1)?));
        // Only the start of the line is kept, because a minified file has all its problems on one
        // long line.
        let start = |text: &&str| {
            text.chars()
                .take(200)
                .filter(|letter| !letter.is_whitespace())
                .collect()
        };
        Fingerprint {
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
    problems.iter().map(fingerprint).collect()
}
