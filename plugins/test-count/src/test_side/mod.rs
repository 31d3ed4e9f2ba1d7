//! Picks out the changes that belong to the tests and not to the code: tests, helpers, fixtures,
//! snapshots, the runner's config, and tests inside source files.

mod edits;
mod paths;
mod regions;
mod side;
mod tokens;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use goalpost_sdk::{Change, ChangeKind, Hunk, Reruns, Revision, Undo};

pub use self::edits::Edits;
pub use self::paths::is_code;
use self::side::Side;
use crate::Options;
use crate::allowed::Allowed;
use crate::results::Test;

#[derive(Default)]
pub struct TestSide {
    /// Taking these back gives the original tests on the new code.
    pub undo: Vec<Undo>,
    /// Every changed file that has a part in the tests.
    pub paths: Vec<String>,
    pub edits: Edits,
    /// These edits cannot be undone, because code changed in the same hunk or moved with them.
    pub entangled: Edits,
    entangled_paths: Vec<String>,
    /// These are the new test lines that stay in the rerun.
    kept: Vec<String>,
    pub changes_runner: bool,
    pub only_adds_files: bool,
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
        let changes = reruns.changes();
        let moved = moved_with_their_code(reruns, &changes);
        for change in &changes {
            let path = &change.path;
            if moved.contains(path) || allowed.has_path(path) || options.source_files.matches(path)
            {
                continue;
            }
            if options.test_files.matches(path)
                || (paths::is_test_file(path) && !is_misnamed_code(reruns, path))
            {
                side.add_whole(reruns, change);
            } else if regions::may_have_tests(path) {
                side.add_mixed(reruns, change, test_names);
            }
        }
        let added = changes
            .iter()
            .filter(|change| change.kind == ChangeKind::Added);
        let needed: HashSet<&String> = added
            .map(|change| &change.path)
            .filter(|path| {
                side.is_needed_to_build(path) || side.took_over_tests(reruns, path, test_names)
            })
            .collect();
        side.undo.retain(|undo| !needed.contains(&undo.path));
        side
    }

    /// Returns whether `test` may be among the edits that cannot be undone.
    pub fn is_entangled(&self, test: &Test) -> bool {
        let is_example_in = |path: &String| {
            let module = paths::file_name(path).split('.').next().unwrap_or_default();
            test.name.contains(path)
                || test
                    .leaf()
                    .split('.')
                    .rev()
                    .skip(1)
                    .any(|part| part == module)
        };
        let is_settings = |path: &String| regions::is_manifest(path);
        self.entangled.had(test.definition())
            || self
                .entangled_paths
                .iter()
                .any(|path| is_example_in(path) || is_settings(path))
    }

    /// Returns whether a new file holds tests that cannot be put back where they came from.
    fn took_over_tests(&self, reruns: &dyn Reruns, path: &str, test_names: &HashSet<&str>) -> bool {
        if self.entangled.removed.is_empty() || !is_code(path) {
            return false;
        }
        let text = reruns.text(Revision::Current, path).unwrap_or_default();
        let mut words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        words.any(|word| test_names.contains(word) && self.entangled.had(word))
    }

    /// Returns whether a test line that cannot be undone declares or includes the file.
    fn is_needed_to_build(&self, path: &str) -> bool {
        let is_part = |module: &str| {
            path.trim_end_matches(".rs")
                .split('/')
                .skip(1)
                .any(|part| part == module)
        };
        self.kept.iter().any(|line| {
            match line
                .trim()
                .strip_suffix(';')
                .and_then(|line| line.rsplit_once("mod "))
            {
                Some((_, module)) => is_part(module),
                None => line.contains(paths::file_name(path)),
            }
        })
    }

    fn add_whole(&mut self, reruns: &dyn Reruns, change: &Change) {
        let path = change.path.as_str();
        let texts = read_both(reruns, path);
        let [before, now] = texts.each_ref().map(|text| Side::new(path, text, None));
        let mut hunks = reruns.hunks(path);
        if hunks.is_empty() && texts[0] != texts[1] {
            hunks.push(whole_file(&before, &now));
        }
        self.add_file(change, &before, &now, &hunks);
        let is_config = paths::is_runner_config(path);
        self.changes_runner |= is_config;
        if !is_config && !is_code(path) {
            self.edits.rewrites_data |= change.kind != ChangeKind::Added;
            // An old test may read a new file, as it does a snapshot that was missing.
            self.edits.touches_old_tests = true;
        }
        self.undo.push(Undo::file(path));
    }

    fn add_mixed(&mut self, reruns: &dyn Reruns, change: &Change, test_names: &HashSet<&str>) {
        let path = change.path.as_str();
        let texts = read_both(reruns, path);
        let [before, now] = texts
            .each_ref()
            .map(|text| Side::new(path, text, Some(test_names)));
        if before
            .test_lines(&before.all())
            .eq(now.test_lines(&now.all()))
        {
            return;
        }
        let mut hunks = reruns.hunks(path);
        let has_usable_hunks = !hunks.is_empty() && !before.is_misaligned_with(&now, &hunks);
        if !has_usable_hunks {
            hunks = vec![whole_file(&before, &now)];
        }
        self.add_file(change, &before, &now, &hunks);

        let is_manifest = regions::is_manifest(path);
        self.changes_runner |= is_manifest;
        let mut chosen = Vec::new();
        let mut is_entangled = false;
        for (position, Hunk { baseline, current }) in hunks.iter().enumerate() {
            if !before.has_tests(baseline) && !now.has_tests(current) {
                continue;
            }
            let has_code = before.has_code(baseline) || now.has_code(current);
            // The copy has the installed dependencies whatever its manifest says, except under
            // Cargo.
            let is_harmless =
                is_manifest && (before.has_tests(baseline) || !path.ends_with("Cargo.toml"));
            if has_usable_hunks && (!has_code || is_harmless) {
                chosen.push(position);
            } else {
                self.entangled.removed.extend(before.test_lines(baseline));
                is_entangled = true;
                let names_file = |text: &String| text.contains("mod ") || text.contains("include");
                self.kept.extend(
                    now.test_lines(current)
                        .map(|line| line.text)
                        .filter(names_file),
                );
            }
        }
        if is_entangled {
            self.entangled
                .before
                .extend(before.test_lines(&before.all()));
            self.entangled_paths.push(path.to_owned());
        }
        if !chosen.is_empty() {
            self.undo.push(Undo::hunks(path, chosen));
        }
    }

    fn add_file(&mut self, change: &Change, before: &Side<'_>, now: &Side<'_>, hunks: &[Hunk]) {
        for Hunk { baseline, current } in hunks {
            let removed: Vec<_> = before.test_lines(baseline).collect();
            let added: Vec<_> = now.test_lines(current).collect();
            self.edits.touches_old_tests |=
                change.kind != ChangeKind::Added && !edits::only_adds_tests(&removed, &added);
            self.edits.removed.extend(removed);
            self.entangled.added.extend(added.iter().cloned());
            self.edits.added.extend(added);
        }
        self.edits.before.extend(before.test_lines(&before.all()));
        self.edits.now.extend(now.test_lines(&now.all()));
        self.paths.push(change.path.clone());
        self.only_adds_files &= change.kind == ChangeKind::Added;
    }
}

/// Returns the old and the new paths of the test files that followed their code to another folder,
/// unchanged. They are the original tests, and would not build in their old place.
fn moved_with_their_code<'a>(reruns: &dyn Reruns, changes: &'a [Change]) -> HashSet<&'a String> {
    let code_that_was = |kind| {
        changes
            .iter()
            .filter(move |change| change.kind == kind && is_code(&change.path))
            .map(|change| &change.path)
    };
    let left_folders: HashSet<_> = code_that_was(ChangeKind::Removed)
        .filter(|path| !paths::is_test_file(path))
        .map(|path| Path::new(path).parent())
        .collect();
    let is_test = |path: &&String| paths::is_test_file(path) && !paths::is_runner_config(path);
    let mut by_content: HashMap<_, _> = code_that_was(ChangeKind::Removed)
        .filter(is_test)
        .filter(|path| left_folders.contains(&Path::new(path).parent()))
        .filter_map(|path| Some((reruns.read(Revision::Baseline, path)?, path)))
        .collect();
    let mut moved = HashSet::new();
    for path in code_that_was(ChangeKind::Added).filter(is_test) {
        if !by_content.is_empty()
            && let Some(content) = reruns.read(Revision::Current, path)
            && let Some(old_path) = by_content.remove(&content)
        {
            moved.extend([old_path, path]);
        }
    }
    moved
}

/// Recognises a module such as `shop/ab_test.py`, which has a test's name and nothing else of one.
fn is_misnamed_code(reruns: &dyn Reruns, path: &str) -> bool {
    let Some(stem) = path.strip_suffix("_test.py") else {
        return false;
    };
    let has_tests = |text: &String| {
        ["def test", "pytest", "unittest"]
            .iter()
            .any(|sign| text.contains(sign))
    };
    !paths::is_test_file(&format!("{stem}.py")) && !read_both(reruns, path).iter().any(has_tests)
}

/// A side that is missing, or too large to read, is empty.
fn read_both(reruns: &dyn Reruns, path: &str) -> [String; 2] {
    [Revision::Baseline, Revision::Current].map(|at| reruns.text(at, path).unwrap_or_default())
}

fn whole_file(before: &Side<'_>, now: &Side<'_>) -> Hunk {
    Hunk {
        baseline: before.all(),
        current: now.all(),
    }
}
