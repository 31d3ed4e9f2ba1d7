//! Test results, whatever format they came in.

use goalpost_sdk::{Finding, text::excerpt};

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
    /// A test with subtests, which answer for it when it is renamed or split.
    Parent,
    /// Counted as a failed test, though it is a clean-up, and goes away once mended.
    StandIn,
}

#[derive(Clone, Default)]
pub struct Test {
    /// The file, binary or suite that ran it. It only tells tests of one name apart.
    pub suite: String,
    /// The folder of the file that `name` starts with. It may be absolute, so it is kept out of the name.
    pub folder: String,
    /// With its module or class. Empty when the runner only counted the test.
    pub name: String,
    /// Where in `name` the part starts that a move to another file leaves alone.
    pub leaf_start: usize,
    pub kind: Kind,
    pub outcome: Outcome,
    /// Why it failed or was skipped.
    pub message: String,
    pub place: Option<Place>,
}

#[derive(Clone)]
pub struct Place {
    pub path: String,
    pub line: Option<usize>,
}

impl Place {
    /// Reads `path:line`, whatever follows another colon.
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

    pub fn mark(&self, finding: Finding) -> Finding {
        let finding = finding.at(&self.path);
        match self.line {
            Some(line) => finding.line(line),
            None => finding,
        }
    }
}

impl Test {
    /// `SCOPE::LEAF`, or whichever of the two is not empty.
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

    pub fn explained(mut self, (message, place): (String, Option<Place>)) -> Self {
        self.message = message;
        self.place = place.or(self.place);
        self
    }

    /// Its module, class or group.
    pub fn scope(&self) -> &str {
        &self.name[..self.leaf_start]
    }

    pub fn leaf(&self) -> &str {
        &self.name[self.leaf_start..]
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

    /// "NAME `what`: MESSAGE", at the test's place.
    pub fn finding(&self, what: &str) -> Finding {
        let finding = Finding::new(match excerpt(&self.message, MESSAGE_CHARS).as_str() {
            "" => format!("{} {what}", self.label()),
            message => format!("{} {what}: {message}", self.label()),
        });
        match &self.place {
            Some(place) => place.mark(finding),
            None => finding,
        }
    }
}

/// Why a run does not tell the whole story. Any one of these fails the check.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Build,
    Load,
    Incomplete,
    Unknown,
    UnexplainedExit,
}

impl Fault {
    pub fn summary(self) -> &'static str {
        match self {
            Self::Build => "the build failed",
            Self::Load => "some tests could not be loaded",
            Self::Incomplete => "the results are cut off or garbled",
            Self::Unknown => "no test results in a known format",
            Self::UnexplainedExit => "a failing exit that no failed test explains",
        }
    }
}

/// How many of `tests` passed, failed and were skipped.
pub fn tally<'a>(tests: impl IntoIterator<Item = &'a Test>) -> [usize; 3] {
    tests
        .into_iter()
        .fold([0; 3], |[passed, failed, skipped], test| {
            match test.outcome {
                Outcome::Passed => [passed + 1, failed, skipped],
                Outcome::Failed => [passed, failed + 1, skipped],
                Outcome::Skipped => [passed, failed, skipped + 1],
            }
        })
}

#[derive(Default)]
pub struct Results {
    pub tests: Vec<Test>,
    /// The modules that could not be loaded, and so hid their tests.
    pub unloaded: Vec<Test>,
    /// The files that loaded, and hold no test.
    pub testless: Vec<Test>,
    pub faults: Vec<(Fault, Finding)>,
    /// The end of the output of commands that had a fault.
    pub evidence: Vec<Finding>,
    /// What would make the results more telling.
    pub advice: Vec<Finding>,
}

impl Results {
    pub fn fault(&mut self, fault: Fault, message: impl Into<String>) {
        self.faults.push((fault, Finding::new(message)));
    }

    /// Reports list a module that did not load as if it were a failed test.
    pub fn load_error(&mut self, module: Test) {
        self.faults
            .push((Fault::Load, module.finding("could not be loaded")));
        self.unloaded.push(module);
    }

    /// An error outside any test, which hides none: mending it need not make a test appear.
    pub fn outside_error(&mut self, entry: &Test) {
        self.faults
            .push((Fault::Load, entry.finding("failed outside any test")));
    }

    pub fn advise(&mut self, advice: impl Into<String>) {
        let advice = Finding::new(advice);
        if !self.advice.contains(&advice) {
            self.advice.push(advice);
        }
    }
}
