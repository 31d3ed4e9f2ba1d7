//! Converts between the SDK's types and the generated bindings. It is public only because `export!`
//! expands to code that uses it.

use std::{
    any::Any,
    cell::{OnceCell, RefCell},
    marker::PhantomData,
};

use checker_world::{
    exports::goalpost::check::checker,
    goalpost::check::{approval, commands, reruns, workspace},
};
use scanner_world::exports::goalpost::check::scanner;

use crate::{
    Blob, Change, ChangeKind, Check, Fact, File, Inputs, Output, Report, ReportFile, Result,
    Revision, Scan, Status, check::scan_encoded, options,
};

#[allow(unsafe_code, clippy::pedantic)]
pub mod checker_world {
    wit_bindgen::generate!({
        world: "plugin",
        pub_export_macro: true,
        export_macro_name: "export_checker",
        default_bindings_module: "goalpost_sdk::component::checker_world",
    });
}

// Generating `scanning-plugin` would define everything in `plugin` a second time.
#[allow(unsafe_code, clippy::pedantic)]
pub mod scanner_world {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package goalpost:sdk; world scanning { export goalpost:check/scanner@0.1.1; }",
        world: "goalpost:sdk/scanning",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_scanner",
        default_bindings_module: "goalpost_sdk::component::scanner_world",
    });
}

pub use checker_world::export_checker;
pub use scanner_world::export_scanner;

pub trait Plugin {
    type Check: Check;
    const MANIFEST: fn() -> String;
}

impl<P: Plugin> checker::Guest for P {
    fn describe() -> String {
        P::MANIFEST()
    }

    fn validate(options: String) -> Result<(), String> {
        stringify_error(|| options::parse::<P::Check>(&options).map(drop))
    }

    fn check(options: String) -> Result<checker::Report, String> {
        stringify_error(|| {
            let options = options::parse::<P::Check>(&options)?;
            // The instance ends with this call, so freeing a long list of files would only cost
            // time.
            let host = std::mem::ManuallyDrop::new(HostInputs::default());
            Ok(P::Check::check(&options, &*host)?.into())
        })
    }
}

pub struct Scanner<S>(PhantomData<S>);

impl<S: Scan> scanner::Guest for Scanner<S> {
    fn scan(options: String, path: String, content: Vec<u8>) -> Result<Option<String>, String> {
        thread_local! {
            // The host passes the same options to every `scan` call on one instance, so they are
            // parsed once and cached.
            static OPTIONS: RefCell<Option<Box<dyn Any>>> = const { RefCell::new(None) };
        }
        OPTIONS.with_borrow_mut(|cached| {
            stringify_error(|| {
                let parsed = match cached {
                    Some(parsed) => parsed,
                    None => cached.insert(Box::new(options::parse::<S>(&options)?)),
                };
                let parsed = parsed.downcast_ref().expect("a component has one scanner");
                scan_encoded::<S>(parsed, &path, &content)
            })
        })
    }
}

/// Runs `work`, and turns an error and its causes into the string that the WIT interface returns.
fn stringify_error<T>(work: impl FnOnce() -> Result<T>) -> Result<T, String> {
    work().map_err(|error| format!("{error:#}"))
}

#[derive(Default)]
struct HostInputs {
    baseline_files: OnceCell<Vec<File>>,
    current_files: OnceCell<Vec<File>>,
}

impl Inputs for HostInputs {
    fn files(&self, at: Revision) -> &[File] {
        let cached = match at {
            Revision::Baseline => &self.baseline_files,
            Revision::Current => &self.current_files,
        };
        cached.get_or_init(|| {
            let files = workspace::files(at.into()).into_iter();
            files
                .map(|workspace::File { path, size }| File { path, size })
                .collect()
        })
    }

    fn read(&self, at: Revision, path: &str) -> Option<Vec<u8>> {
        workspace::read(at.into(), path)
    }

    fn changes(&self) -> Vec<Change> {
        workspace::changes().into_iter().map(Change::from).collect()
    }

    fn outputs(&self, at: Revision) -> Option<Vec<Output>> {
        let outputs = commands::outputs(at.into())?;
        Some(outputs.into_iter().map(Output::from).collect())
    }

    fn globs(&self) -> Vec<String> {
        workspace::globs()
    }

    fn reruns(&self) -> &dyn crate::Reruns {
        &HostReruns
    }

    fn allowed_tests(&self) -> Vec<String> {
        approval::allowed_tests()
    }

    fn offer_approval(&self, subjects: &[String], paths: &[String]) {
        approval::offer(subjects, paths);
    }

    fn encoded_facts(&self, at: Revision) -> Result<Vec<Fact<String>>> {
        let facts = workspace::facts(at.into()).into_iter();
        Ok(facts
            .map(|workspace::Fact { path, value }| Fact { path, value })
            .collect())
    }
}

struct HostReruns;

impl crate::Reruns for HostReruns {
    fn changes(&self) -> Vec<Change> {
        reruns::changes().into_iter().map(Change::from).collect()
    }

    fn read(&self, at: Revision, path: &str) -> Option<Vec<u8>> {
        reruns::read(at.into(), path)
    }

    fn hunks(&self, path: &str) -> Vec<crate::Hunk> {
        let range = |reruns::Lines { start, count }| start as usize..(start + count) as usize;
        let hunk = |hunk: reruns::Hunk| crate::Hunk {
            baseline: range(hunk.baseline),
            current: range(hunk.current),
        };
        reruns::hunks(path).into_iter().map(hunk).collect()
    }

    fn run(&self, undone: &[crate::Undo]) -> Result<Vec<Output>> {
        // A position that does not fit names no hunk, which the host refuses.
        let position = |position: &usize| u32::try_from(*position).unwrap_or(u32::MAX);
        let undo = |undo: &crate::Undo| reruns::Undo {
            path: undo.path.clone(),
            hunks: undo
                .hunks
                .as_ref()
                .map(|hunks| hunks.iter().map(position).collect()),
        };
        let undone: Vec<_> = undone.iter().map(undo).collect();
        let outputs = reruns::run(&undone).map_err(crate::Error::msg)?;
        Ok(outputs.into_iter().map(Output::from).collect())
    }
}

impl From<Revision> for workspace::Revision {
    fn from(revision: Revision) -> Self {
        match revision {
            Revision::Baseline => Self::Baseline,
            Revision::Current => Self::Current,
        }
    }
}

impl From<workspace::Change> for Change {
    fn from(workspace::Change { path, kind }: workspace::Change) -> Self {
        let kind = match kind {
            workspace::ChangeKind::Added => ChangeKind::Added,
            workspace::ChangeKind::Modified => ChangeKind::Modified,
            workspace::ChangeKind::Removed => ChangeKind::Removed,
        };
        Self { path, kind }
    }
}

impl From<commands::Output> for Output {
    fn from(output: commands::Output) -> Self {
        let blob = |commands::Blob { id, size }| {
            Blob::new(size, move |offset, length| {
                commands::read(id, offset, length)
            })
        };
        let report = |commands::ReportFile { path, content }| ReportFile {
            path,
            content: blob(content),
        };
        Self {
            name: output.name,
            exit_code: output.exit_code,
            stdout: blob(output.stdout),
            stderr: blob(output.stderr),
            reports: output.reports.into_iter().map(report).collect(),
        }
    }
}

impl From<Report> for checker::Report {
    fn from(report: Report) -> Self {
        let metric = |(name, value)| checker::Metric { name, value };
        let finding = |finding: crate::Finding| checker::Finding {
            message: finding.message,
            path: finding.path,
            line: finding.line,
        };
        Self {
            status: match report.status {
                Status::Pass => checker::Status::Pass,
                Status::Fail => checker::Status::Fail,
                Status::Pending => checker::Status::Pending,
            },
            summary: report.summary,
            metrics: report.metrics.into_iter().map(metric).collect(),
            findings: report.findings.into_iter().map(finding).collect(),
        }
    }
}
