//! Runs a check natively, on inputs held in memory.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::{
    Blob, Change, ChangeKind, Check, Context, Fact, File, Hunk, Inputs, Output, Report, ReportFile,
    Reruns, Result, Revision, Scan, Undo, check::scan_encoded, options,
};

type Scanner = Box<dyn Fn(&str, &[u8]) -> Result<Option<String>>>;

/// A workspace in which every file is granted.
#[derive(Default)]
pub struct Memory {
    baseline: Snapshot,
    current: Snapshot,
    scanner: Option<Scanner>,
    globs: Vec<String>,
    allowed_tests: Vec<String>,
    /// The outputs that are still to be given to reruns.
    rerun_outputs: RefCell<VecDeque<Output>>,
    undone: RefCell<Vec<Vec<Undo>>>,
    offered: RefCell<Option<Vec<String>>>,
}

#[derive(Default)]
struct Snapshot {
    files: Vec<File>,
    contents: BTreeMap<String, Vec<u8>>,
    outputs: Option<Vec<Output>>,
}

impl Snapshot {
    fn add_file(&mut self, path: &str, content: &[u8]) {
        self.contents.insert(path.to_owned(), content.to_vec());
        let describe = |(path, content): (&String, &Vec<u8>)| File {
            path: path.clone(),
            size: content.len() as u64,
        };
        self.files = self.contents.iter().map(describe).collect();
    }

    fn add_output(&mut self, output: Output) {
        let outputs = self.outputs.get_or_insert_default();
        outputs.push(output);
        outputs.sort_by(|a, b| a.name.cmp(&b.name));
    }
}

impl Memory {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file as it is now.
    pub fn file(mut self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.current.add_file(path, content.as_ref());
        self
    }

    /// Adds a file as it was when the goal was set.
    pub fn baseline_file(mut self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.baseline.add_file(path, content.as_ref());
        self
    }

    pub fn output(mut self, output: Output) -> Self {
        self.current.add_output(output);
        self
    }

    pub fn baseline_output(mut self, output: Output) -> Self {
        self.baseline.add_output(output);
        self
    }

    /// Adds the output of the next rerun. A rerun for which none is left fails.
    pub fn rerun_output(self, output: Output) -> Self {
        self.rerun_outputs.borrow_mut().push_back(output);
        self
    }

    /// Adds a glob to the check's `files`. Every file stays granted.
    pub fn glob(mut self, glob: &str) -> Self {
        self.globs.push(glob.to_owned());
        self
    }

    /// Adds a glob of `--allow-tests`.
    pub fn allow_tests(mut self, glob: &str) -> Self {
        self.allowed_tests.push(glob.to_owned());
        self
    }

    /// Returns what each rerun so far has undone.
    pub fn undone(&self) -> Vec<Vec<Undo>> {
        self.undone.borrow().clone()
    }

    /// Returns the subjects that the check has offered for approval, if it has offered any.
    pub fn offered(&self) -> Option<Vec<String>> {
        self.offered.borrow().clone()
    }

    /// Validates `options`, which are JSON, and runs the check.
    pub fn check<C: Check>(&self, options: &str) -> Result<Report> {
        C::check(&options::parse::<C>(options)?, self)
    }

    /// Does the same as [`Memory::check`], for a check that asks for facts.
    pub fn scan_and_check<S: Scan>(mut self, options: &str) -> Result<Report> {
        let parsed = options::parse::<S>(options)?;
        let scan = scan_encoded::<S> as fn(&_, &str, &[u8]) -> _;
        self.scanner = Some(Box::new(move |path, content| scan(&parsed, path, content)));
        self.check::<S>(options)
    }

    fn snapshot(&self, at: Revision) -> &Snapshot {
        match at {
            Revision::Baseline => &self.baseline,
            Revision::Current => &self.current,
        }
    }
}

impl Inputs for Memory {
    fn files(&self, at: Revision) -> &[File] {
        &self.snapshot(at).files
    }

    fn read(&self, at: Revision, path: &str) -> Option<Vec<u8>> {
        self.snapshot(at).contents.get(path).cloned()
    }

    fn changes(&self) -> Vec<Change> {
        let (before, now) = (&self.baseline.contents, &self.current.contents);
        let paths: BTreeSet<_> = before.keys().chain(now.keys()).collect();
        let change = |path: &String| {
            let kind = match (before.get(path), now.get(path)) {
                (old, new) if old == new => return None,
                (None, _) => ChangeKind::Added,
                (_, None) => ChangeKind::Removed,
                _ => ChangeKind::Modified,
            };
            Some(Change {
                path: path.clone(),
                kind,
            })
        };
        paths.into_iter().filter_map(change).collect()
    }

    fn outputs(&self, at: Revision) -> Option<Vec<Output>> {
        self.snapshot(at).outputs.clone()
    }

    fn globs(&self) -> Vec<String> {
        self.globs.clone()
    }

    fn reruns(&self) -> &dyn Reruns {
        self
    }

    fn allowed_tests(&self) -> Vec<String> {
        self.allowed_tests.clone()
    }

    fn offer_approval(&self, subjects: &[String], _paths: &[String]) {
        self.offered.replace(Some(subjects.to_vec()));
    }

    fn encoded_facts(&self, at: Revision) -> Result<Vec<Fact<String>>> {
        let scan = self
            .scanner
            .as_ref()
            .context("a check that asks for facts needs `scan_and_check`")?;
        let mut facts = Vec::new();
        for (path, content) in &self.snapshot(at).contents {
            if let Some(value) = scan(path, content)? {
                facts.push(Fact {
                    path: path.clone(),
                    value,
                });
            }
        }
        Ok(facts)
    }
}

impl Reruns for Memory {
    fn changes(&self) -> Vec<Change> {
        Inputs::changes(self)
    }

    fn read(&self, at: Revision, path: &str) -> Option<Vec<u8>> {
        Inputs::read(self, at, path)
    }

    /// The host's diff may cut a change at other lines than this does.
    fn hunks(&self, path: &str) -> Vec<Hunk> {
        let (Some(before), Some(now)) = (
            self.baseline.contents.get(path),
            self.current.contents.get(path),
        ) else {
            return Vec::new();
        };
        let lines = |bytes: &'_ [u8]| -> Vec<Vec<u8>> {
            bytes
                .split_inclusive(|byte| *byte == b'\n')
                .map(Vec::from)
                .collect()
        };
        let operations =
            similar::capture_diff_slices(similar::Algorithm::Patience, &lines(before), &lines(now));
        let changed = operations
            .into_iter()
            .filter(|operation| operation.tag() != similar::DiffTag::Equal);
        changed
            .map(|operation| Hunk {
                baseline: operation.old_range(),
                current: operation.new_range(),
            })
            .collect()
    }

    fn run(&self, undone: &[Undo]) -> Result<Vec<Output>> {
        self.undone.borrow_mut().push(undone.to_vec());
        let output = self.rerun_outputs.borrow_mut().pop_front();
        Ok(vec![
            output.context("the test has no output for this rerun")?,
        ])
    }
}

/// Builds the output of a command, for a test.
impl Output {
    pub fn exited(exit_code: i32) -> Self {
        Self {
            name: String::new(),
            exit_code,
            stdout: Blob::from(""),
            stderr: Blob::from(""),
            reports: Vec::new(),
        }
    }

    pub fn named(mut self, name: &str) -> Self {
        name.clone_into(&mut self.name);
        self
    }

    pub fn with_stdout(mut self, content: impl AsRef<[u8]>) -> Self {
        self.stdout = Blob::from(&content);
        self
    }

    pub fn with_stderr(mut self, content: impl AsRef<[u8]>) -> Self {
        self.stderr = Blob::from(&content);
        self
    }

    pub fn with_report(mut self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.reports.push(ReportFile {
            path: path.to_owned(),
            content: Blob::from(&content),
        });
        self
    }
}

/// Encodes `text` in each way that editors and shells save it: plain, with CRLF, in both UTF-16
/// byte orders, and with a UTF-8 byte order mark.
pub fn as_saved(text: &str) -> [Vec<u8>; 5] {
    let crlf = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{crlf}");
    [
        text.into(),
        crlf.into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
    ]
}
