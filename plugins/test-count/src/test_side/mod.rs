//! Picks out the changes that belong to the tests and not to the code: tests, helpers, fixtures,
//! snapshots, the runner's config, and tests inside source files.

mod edits;
mod paths;
mod regions;
mod tokens;

use std::collections::HashSet;
use std::ops::Range;

use goalpost_sdk::{Change, ChangeKind, Hunk, Reruns, Revision, Undo};

pub use self::edits::Edits;
use self::edits::Line;
use crate::Options;
use crate::allowed::Allowed;

#[derive(Default)]
pub struct TestSide {
    /// Taking these back gives the original tests on the new code.
    pub undo: Vec<Undo>,
    /// Every changed file that has a part in the tests.
    pub paths: Vec<String>,
    pub edits: Edits,
    /// These edits cannot be undone, because code changed in the same hunk or moved with them.
    pub entangled: Edits,
    pub changes_runner: bool,
    pub only_adds_files: bool,
}

/// One side of a changed file.
struct Side<'a> {
    lines: Vec<&'a str>,
    is_test: Vec<bool>,
    comment: &'static str,
}

impl Side<'_> {
    fn test_lines(&self, range: Range<usize>) -> impl Iterator<Item = Line> {
        let lines = self
            .lines
            .iter()
            .zip(&self.is_test)
            .take(range.end)
            .skip(range.start);
        lines
            .filter(|(_, is_test)| **is_test)
            .map(|(text, _)| Line {
                text: (*text).to_owned(),
                comment: self.comment,
            })
    }

    fn all(&self) -> Range<usize> {
        0..self.lines.len()
    }

    fn has_tests(&self, range: &Range<usize>) -> bool {
        self.is_test
            .get(range.clone())
            .is_some_and(|marks| marks.contains(&true))
    }

    /// Blank lines, comments and lone brackets in a manifest go with whatever is around them.
    fn has_code(&self, range: &Range<usize>, is_manifest: bool) -> bool {
        let is_code = |index: usize| {
            let text = self.lines[index].trim();
            let is_neutral = text.is_empty()
                || text.starts_with(self.comment)
                || (is_manifest && !text.contains(char::is_alphanumeric));
            !self.is_test[index] && !is_neutral
        };
        range
            .clone()
            .filter(|index| *index < self.lines.len())
            .any(is_code)
    }
}

impl TestSide {
    /// `test_names` has the names of the tests that the runner reported.
    pub fn find(
        reruns: &dyn Reruns,
        options: &Options,
        allowed: &Allowed,
        test_names: &HashSet<&str>,
    ) -> Self {
        let mut side = Self {
            only_adds_files: true,
            ..Self::default()
        };
        for change in reruns.changes() {
            let path = &change.path;
            if allowed.has_path(path) || options.source_files.matches(path) {
                continue;
            }
            let is_whole = options.test_files.matches(path) || paths::is_test_file(path);
            if is_whole || regions::may_have_tests(path) {
                side.add(reruns, &change, is_whole, test_names);
            }
        }
        side
    }

    fn add(
        &mut self,
        reruns: &dyn Reruns,
        change: &Change,
        is_whole: bool,
        test_names: &HashSet<&str>,
    ) {
        let path = change.path.as_str();
        let texts = [Revision::Baseline, Revision::Current]
            .map(|at| reruns.text(at, path).unwrap_or_default());
        let [before, now] = [&texts[0], &texts[1]].map(|text| {
            let lines: Vec<&str> = text.lines().collect();
            Side {
                is_test: if is_whole {
                    vec![true; lines.len()]
                } else {
                    regions::find(path, &lines, test_names)
                },
                comment: comment_start(path),
                lines,
            }
        });
        if !is_whole && !before.has_tests(&before.all()) && !now.has_tests(&now.all()) {
            return;
        }
        let mut hunks = reruns.hunks(path);
        let can_undo_hunks = !hunks.is_empty();
        if !can_undo_hunks && texts[0] != texts[1] {
            hunks.push(Hunk {
                baseline: before.all(),
                current: now.all(),
            });
        }

        let is_manifest = !is_whole && regions::is_manifest(path);
        let mut chosen = Vec::new();
        let mut is_touched = is_whole;
        for (position, Hunk { baseline, current }) in hunks.iter().enumerate() {
            if !before.has_tests(baseline) && !now.has_tests(current) {
                continue;
            }
            is_touched = true;
            let has_code =
                before.has_code(baseline, is_manifest) || now.has_code(current, is_manifest);
            // A setting next to a changed test script is harmless to undo with it.
            let can_undo = is_whole
                || (can_undo_hunks && (!has_code || (is_manifest && before.has_tests(baseline))));
            if can_undo {
                chosen.push(position);
            } else {
                self.entangled
                    .removed
                    .extend(before.test_lines(baseline.clone()));
            }
            self.edits
                .removed
                .extend(before.test_lines(baseline.clone()));
            self.edits.added.extend(now.test_lines(current.clone()));
            self.entangled.added.extend(now.test_lines(current.clone()));
        }
        if !is_touched {
            return;
        }
        self.edits.before.extend(before.test_lines(before.all()));
        self.edits.now.extend(now.test_lines(now.all()));
        self.paths.push(path.to_owned());
        self.changes_runner |= is_manifest || paths::is_runner_config(path);
        self.only_adds_files &= change.kind == ChangeKind::Added;
        if is_whole {
            self.undo.push(Undo::file(path));
        } else if !chosen.is_empty() {
            self.undo.push(Undo::hunks(path, chosen));
        }
    }
}

fn comment_start(path: &str) -> &'static str {
    match paths::extension(path) {
        "py" | "rb" | "sh" | "ex" | "toml" | "ini" | "cfg" => "#",
        _ if paths::is_code(path) => "//",
        // A data file has no comments, and no line starts with a line break.
        _ => "\n",
    }
}
