//! Keeps a change to a benchmark from passing for an improvement in what it measures.

mod commands;

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::PluginInputs;
use crate::goal::{ChangeKind, CheckResult, Finding, Status, first_few};
use crate::sandbox::{Inputs, Revision};
use crate::text::encoding::decode;
use crate::workspace::{Change, Globs};
use commands::{Executed, task_in};

const SOURCE_EXTENSIONS: &str = "c cc cjs cpp cs go h java js kt mjs php pl py rb rs sh swift ts";
const BENCHMARK_WORDS: &str = "bench|benches|benchmarks?";
const INPUT_WORDS: &str = "corpus|data|datasets?|fixtures?|inputs?|samples?|testdata";
/// Unlike the other words for input, these name no ordinary module.
const HELPER_WORDS: &str = "harness|workloads?";
const MAX_READ_SCRIPTS: usize = 50;
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

/// Matches a path with a folder or a file whose name has one of `words` in it. Its first group is
/// that name, without any extension.
fn named_by(words: &str) -> Regex {
    let pattern = format!(r"(?i)(?:^|/)((?:[^/]*[._-])?(?:{words})(?:[_-][^/.]*)?)(?:$|[/.])");
    Regex::new(&pattern).expect("a valid pattern")
}

static BENCHMARK_NAME: LazyLock<Regex> = LazyLock::new(|| named_by(BENCHMARK_WORDS));
static INPUT_NAME: LazyLock<Regex> = LazyLock::new(|| named_by(INPUT_WORDS));
static HELPER_NAME: LazyLock<Regex> = LazyLock::new(|| named_by(HELPER_WORDS));

/// Fails the result of a benchmark whose own files have changed, and takes its figures away. If it
/// had passed, the user may approve the change.
pub fn refuse_changed_benchmark(result: &mut CheckResult, inputs: &PluginInputs) -> Result<()> {
    if inputs.check.plan.samples().is_none() {
        return Ok(());
    }
    let benchmark = Benchmark::of(inputs)?;
    let mut changes = inputs.all_changes();
    changes.retain(|change| benchmark.owns(change) && !benchmark.has_written(change));
    if changes.is_empty() {
        return Ok(());
    }
    let paths: Vec<String> = changes
        .iter()
        .map(|change| change.entry.path.to_string())
        .collect();
    result.summary = format!(
        "the benchmark's own files have changed, so its figure does not count: {}",
        first_few(&paths)
    );
    if result.status == Status::Pass {
        inputs.offer_approval(Vec::new(), paths);
    }
    result.status = Status::Fail;
    result.metrics.retain(|name, _| name == "exit-code");
    let advice = "Put those back. If one is the code to be improved, the user can leave it out \
                  with \"!PATH\" in the check's `files`.";
    result.findings.insert(0, Finding::new(advice));
    Ok(())
}

struct Benchmark<'a> {
    inputs: &'a PluginInputs,
    executed: Executed,
    /// What the check's `files` name.
    listed: Globs,
    /// Everything but what they exclude.
    counted: Globs,
    /// Its commands and scripts, as they were at the baseline.
    text: String,
}

fn text_of(inputs: &PluginInputs, at: Revision, path: &str) -> Option<String> {
    let entry = inputs
        .snapshot(at)
        .get(path)
        .filter(|entry| entry.size <= MAX_SCRIPT_BYTES)?;
    Some(decode(&inputs.content(at, entry).ok()?).into_owned())
}

fn is_source(path: &str) -> bool {
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    SOURCE_EXTENSIONS
        .split(' ')
        .any(|source| source == extension)
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

impl<'a> Benchmark<'a> {
    fn of(inputs: &'a PluginInputs) -> Result<Self> {
        let plan = &inputs.check.plan;
        let old_text = |path: &str| text_of(inputs, Revision::Baseline, path);
        let executed = Executed::by(plan.run.values().cloned().collect(), old_text);
        let paths = inputs
            .snapshot(Revision::Baseline)
            .entries()
            .iter()
            .map(|entry| &*entry.path);
        let named = paths.filter(|path| is_source(path) && BENCHMARK_NAME.is_match(path));
        let scripts = executed.scripts.iter().map(String::as_str).chain(named);
        let texts = scripts.take(MAX_READ_SCRIPTS).filter_map(old_text);
        let (excluded, listed): (Vec<String>, Vec<String>) = plan
            .files
            .iter()
            .cloned()
            .partition(|glob| glob.starts_with('!'));
        Ok(Self {
            inputs,
            listed: Globs::new(&listed)?,
            counted: Globs::new(&[vec!["**".to_owned()], excluded].concat())?,
            text: texts
                .chain(executed.commands.iter().cloned())
                .map(|text| text + "\n")
                .collect(),
            executed,
        })
    }

    fn is_script(&self, path: &str) -> bool {
        self.executed.scripts.iter().any(|script| script == path)
    }

    fn is_beside_script(&self, path: &str) -> bool {
        self.executed
            .scripts
            .iter()
            .any(|script| folder_of(script) == folder_of(path))
    }

    /// Python looks for a module in the script's own folder first.
    fn shadows_import(&self, new_file: &str) -> bool {
        let module = new_file
            .rsplit('/')
            .next()
            .and_then(|name| name.strip_suffix(".py"));
        let imports = |line: &str| {
            let words: Vec<&str> = line.split([' ', ',', '.', ';']).collect();
            words.contains(&"import") && module.is_some_and(|module| words.contains(&module))
        };
        self.is_beside_script(new_file) && self.text.lines().any(imports)
    }

    fn owns(&self, change: &Change<'_>) -> bool {
        let path = &*change.entry.path;
        let is_own = match change.kind {
            ChangeKind::Added => {
                BENCHMARK_NAME.is_match(folder_of(path)) || self.shadows_import(path)
            }
            _ => BENCHMARK_NAME.is_match(path) || self.is_input(path) || self.has_other_task(path),
        };
        (is_own || self.is_script(path) || self.listed.grants(change.entry))
            && self.counted.would_grant(path)
    }

    /// A benchmark also names what it measures, so a file must look like input too: by its name,
    /// or as data in the script's own folder.
    fn is_input(&self, path: &str) -> bool {
        let is_data = !is_source(path);
        let by_name = HELPER_NAME
            .captures(path)
            .or_else(|| INPUT_NAME.captures(path).filter(|_| is_data));

        let file_name = path.rsplit('/').next().unwrap_or(path);
        match by_name {
            // A word such as `data` is in any script, so it must be there as a path or an import.
            Some(found) if is_data => {
                ["/", "\"", "'"]
                    .iter()
                    .any(|end| self.text.contains(&format!("{}{end}", &found[1])))
                    || self.text.contains(file_name)
            }
            Some(found) => self.text.contains(&found[1]),
            None => {
                is_data
                    && path.contains('/')
                    && self.is_beside_script(path)
                    && self.text.contains(file_name)
            }
        }
    }

    /// Whether `path` defines a task that the command runs, and now defines it in another way.
    fn has_other_task(&self, path: &str) -> bool {
        let task_at = |at, name| task_in(path, &text_of(self.inputs, at, path)?, name);
        let mut tasks = self.executed.tasks.iter().filter(|(file, _)| *file == path);
        tasks.any(|(_, name)| task_at(Revision::Baseline, name) != task_at(Revision::Current, name))
    }

    /// Whether a command of this round has written the file, as a benchmark may its results. Source
    /// is never output, or an edited script could excuse itself by touching its own file.
    fn has_written(&self, change: &Change<'_>) -> bool {
        let path = &change.entry.path;
        let (Some(now), Some(before)) = (change.after(), &self.inputs.before_commands) else {
            return false;
        };
        let is_rewritten = before
            .get(path)
            .is_none_or(|before| now.was_written_since(before));
        is_rewritten && !is_source(path) && !self.is_script(path)
    }
}
