//! Test results, whatever format they came in.

use std::collections::HashMap;

use goalpost_sdk::{Finding, text::excerpt};

use crate::pairing::stable_name;

const MESSAGE_CHARS: usize = 800;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Outcome {
    #[default]
    Passed,
    Skipped,
    Failed,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Case,
    /// A test with subtests. It may be renamed or split, because its subtests are tracked
    /// themselves.
    Parent,
    /// A failure that the runner counts as a test, such as of a clean-up or of tape's plan. It
    /// disappears once it is fixed.
    FailureOnly,
}

#[derive(Clone, Default)]
pub struct Test {
    /// The position among the tests of its run, which tells it from others of the same name.
    pub id: usize,
    /// The file, binary or suite that ran the test. It is used only to tell apart tests with the
    /// same name.
    pub suite: String,
    /// The folder of the file that `name` starts with. It may be absolute, so it is kept out of the
    /// name.
    pub folder: String,
    /// The full name, with its module or class. It is empty if the runner only counted the test.
    pub name: String,
    /// The offset in `name` of the test's own name, which stays the same if the test moves to
    /// another file.
    pub leaf_start: usize,
    pub kind: Kind,
    pub outcome: Outcome,
    /// The runner never reached the test, because one of its fixtures failed.
    pub failed_to_set_up: bool,
    /// Why it failed or was skipped.
    pub message: String,
    pub location: Option<SourceLocation>,
}

#[derive(Clone)]
pub struct SourceLocation {
    pub path: String,
    pub line: Option<usize>,
}

impl SourceLocation {
    /// Parses `path:line`, and ignores anything after another colon.
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split(':');
        let path = parts
            .next()
            .filter(|path| path.contains('.') && !path.contains(' '))?;
        let line = parts.next()?.parse().ok()?;
        Some(Self {
            path: path.to_owned(),
            line: Some(line),
        })
    }

    pub fn attach_to(&self, finding: Finding) -> Finding {
        let finding = finding.at(&self.path);
        match self.line {
            Some(line) => finding.line(line),
            None => finding,
        }
    }
}

impl Test {
    /// Makes a test named `SCOPE::LEAF`. If one of the two is empty, the name is the other.
    pub fn new(scope: &str, leaf: &str, outcome: Outcome) -> Self {
        Self {
            name: leaf.to_owned(),
            outcome,
            ..Self::default()
        }
        .within(scope)
    }

    pub fn within(mut self, scope: &str) -> Self {
        if self.name.is_empty() {
            scope.clone_into(&mut self.name);
        } else if !scope.is_empty() {
            self.name = [scope, "::", &self.name].concat();
            self.leaf_start += scope.len() + "::".len();
        }
        self
    }

    pub fn in_file(mut self, path: &str) -> Self {
        let (folder, file) = path.split_at(path.rfind(['/', '\\']).map_or(0, |at| at + 1));
        self.folder = folder.replace('\\', "/");
        path.clone_into(&mut self.suite);
        self.within(file)
    }

    pub fn with_explanation(
        mut self,
        (message, location): (String, Option<SourceLocation>),
    ) -> Self {
        self.message = message;
        self.location = location.or(self.location);
        self
    }

    /// Returns the part of the name that is the module, class or group.
    pub fn scope(&self) -> &str {
        &self.name[..self.leaf_start]
    }

    pub fn leaf(&self) -> &str {
        &self.name[self.leaf_start..]
    }

    /// Returns the name of the function or the title that defines the test, without parameters.
    pub fn definition(&self) -> &str {
        let leaf = self.leaf();
        let is_go_subtest = leaf.starts_with("Test");
        let starts_parameters = |mark| mark == '[' || (mark == '/' && is_go_subtest);
        leaf.split(starts_parameters).next().unwrap_or(leaf)
    }

    /// Returns a name that stays the same when a parameter, such as a UUID, changes between runs.
    pub fn stable_label(&self) -> String {
        [self.scope(), self.definition()].concat()
    }

    pub fn is_unnamed(&self) -> bool {
        self.name.is_empty()
    }

    pub fn label(&self) -> &str {
        if self.is_unnamed() {
            "a test"
        } else {
            &self.name
        }
    }

    /// Makes a finding at the test's location that reads "NAME `what`: MESSAGE".
    pub fn finding(&self, what: &str) -> Finding {
        let finding = Finding::new(match excerpt(&self.message, MESSAGE_CHARS).as_str() {
            "" => format!("{} {what}", self.label()),
            message => format!("{} {what}: {message}", self.label()),
        });
        match &self.location {
            Some(location) => location.attach_to(finding),
            None => finding,
        }
    }
}

/// A reason why the results of a run may be incomplete. Any one of these fails the check.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum RunError {
    Build,
    Load,
    Incomplete,
    UnknownFormat,
    UnexplainedExit,
}

impl RunError {
    pub fn summary(self) -> &'static str {
        match self {
            Self::Build => "the build failed",
            Self::Load => "some tests could not be loaded",
            Self::Incomplete => "the results are cut off or garbled",
            Self::UnknownFormat => "no test results in a known format",
            Self::UnexplainedExit => "a failing exit that no failed test explains",
        }
    }
}

/// How many tests had each outcome.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl Counts {
    pub fn of<'a>(tests: impl IntoIterator<Item = &'a Test>) -> Self {
        let mut counts = Self::default();
        for test in tests {
            match test.outcome {
                Outcome::Passed => counts.passed += 1,
                Outcome::Failed => counts.failed += 1,
                Outcome::Skipped => counts.skipped += 1,
            }
        }
        counts
    }
}

#[derive(Default)]
pub struct Results {
    /// Each test stands for a whole command.
    pub by_exit_code: bool,
    pub tests: Vec<Test>,
    /// The modules that could not be loaded, whose tests are therefore unknown.
    pub load_failures: Vec<Test>,
    /// The files that loaded, and hold no test.
    pub files_without_tests: Vec<Test>,
    pub run_errors: Vec<(RunError, Finding)>,
    /// These were taken out of `run_errors`, because the baseline had them too.
    pub old_errors: Vec<Finding>,
    /// The end of the output of each command that had an error.
    pub output_tails: Vec<Finding>,
    /// Suggestions for getting more complete results from the runner.
    pub advice: Vec<Finding>,
}

fn load_error(module: &Test) -> Finding {
    module.finding("could not be loaded")
}

impl Results {
    pub fn add_error(&mut self, error: RunError, message: impl Into<String>) {
        self.run_errors.push((error, Finding::new(message)));
    }

    /// Records a module that did not load. Reports list one as a failed test, but it must not count
    /// as a test.
    pub fn add_load_error(&mut self, module: Test) {
        self.run_errors.push((RunError::Load, load_error(&module)));
        self.load_failures.push(module);
    }

    /// Records an error outside any test, such as in a teardown. Unlike a load error it hides no
    /// tests, so none has to appear once it is fixed.
    pub fn add_error_outside_tests(&mut self, entry: &Test) {
        self.run_errors
            .push((RunError::Load, entry.finding("failed outside any test")));
    }

    pub fn had_error(&self, kind: RunError) -> bool {
        self.run_errors.iter().any(|(error, _)| *error == kind)
    }

    pub fn failed_to_load(&self, module: &Test) -> bool {
        let is_same =
            |failure: &Test| failure.name == module.name && failure.folder == module.folder;
        self.load_failures.iter().any(is_same)
    }

    /// Moves to `old_errors` each error of building, loading or a hook that `earlier` had too.
    pub fn excuse_errors_of(&mut self, earlier: &Self) {
        let findings = earlier.run_errors.iter().map(|(_, finding)| finding);
        // They are counted, because some runners give every such error the same words.
        let mut known: HashMap<String, usize> = HashMap::new();
        for finding in findings.chain(&earlier.old_errors) {
            *known.entry(stable_name(&finding.message)).or_default() += 1;
        }
        // A module may fail to load for another reason than before, and is an old failure still.
        for module in self
            .load_failures
            .iter()
            .filter(|module| earlier.failed_to_load(module))
        {
            known.insert(stable_name(&load_error(module).message), usize::MAX);
        }
        let is_old = |(kind, finding): &mut (RunError, Finding)| match known
            .get_mut(&stable_name(&finding.message))
        {
            Some(left @ 1..) if matches!(kind, RunError::Build | RunError::Load) => {
                *left -= 1;
                true
            }
            _ => false,
        };
        let old = self.run_errors.extract_if(.., is_old);
        self.old_errors.extend(old.map(|(_, finding)| finding));
    }

    pub fn advise(&mut self, advice: impl Into<String>) {
        let advice = Finding::new(advice);
        if !self.advice.contains(&advice) {
            self.advice.push(advice);
        }
    }
}
