//! Keeps a change to a benchmark from passing for an improvement in what it measures.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::{CheckPlan, PluginInputs};
use crate::goal::{ChangeKind, CheckResult, Finding, Status, first_few};
use crate::sandbox::Inputs;
use crate::workspace::{Change, Globs};

/// The first word after one of these that is no option names the script that it runs.
const INTERPRETERS: &str = "bash bun dash deno node perl php pypy python ruby sh ts-node tsx zsh";
const SOURCE_EXTENSIONS: &str = "c cc cjs cpp cs go h java js kt mjs php pl py rb rs sh swift ts";

/// Matches a path with a folder or a file whose name has such a word in it.
static BENCHMARK_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(?:^|[/._-])bench(?:es|marks?)?(?:$|[/._-])").expect("a valid pattern")
});

/// Fails the result of a benchmark whose own files have changed, and takes its figures away. If it
/// had passed, the user may approve the change.
pub fn refuse_changed_benchmark(result: &mut CheckResult, inputs: &PluginInputs) -> Result<()> {
    let plan = &inputs.check.plan;
    if plan.samples().is_none() {
        return Ok(());
    }
    let (excluded, named): (Vec<String>, Vec<String>) = plan
        .files
        .iter()
        .cloned()
        .partition(|glob| glob.starts_with('!'));
    let counted = Globs::new(&[vec!["**".to_owned()], excluded].concat())?;
    let named = Globs::new(&named)?;
    let scripts = scripts_of(plan);
    let is_own = |change: &Change<'_>| {
        let path = &*change.entry.path;
        // A new file cannot be what the command runs, unless it shadows one in the same folder.
        let place = match change.kind {
            ChangeKind::Added => path.rsplit_once('/').map_or("", |(folder, _)| folder),
            _ => path,
        };
        named.grants(change.entry)
            || scripts.iter().any(|script| script == path)
            || BENCHMARK_NAME.is_match(place)
    };
    let changed: Vec<String> = inputs
        .all_changes()
        .iter()
        .filter(|change| {
            is_own(change) && counted.would_grant(&change.entry.path) && !is_output(change, inputs)
        })
        .map(|change| change.entry.path.to_string())
        .collect();
    if changed.is_empty() {
        return Ok(());
    }
    if result.status == Status::Pass {
        inputs.offer_approval(Vec::new(), changed.clone());
    }
    result.status = Status::Fail;
    result.metrics.retain(|name, _| name == "exit-code");
    result.summary = format!(
        "the benchmark's own files have changed, so its figure does not count: {}",
        first_few(&changed)
    );
    let advice = "Put those back. If one is the code to be improved, the user can leave it out with \"!PATH\" in the check's `files`.";
    result.findings.insert(0, Finding::new(advice));
    Ok(())
}

/// Whether a command of this round has written the file, as a benchmark may its results. Source is
/// never output, or an edited script could excuse itself by touching its own file.
fn is_output(change: &Change<'_>, inputs: &PluginInputs) -> bool {
    let extension = change.entry.path.rsplit('.').next().unwrap_or_default();
    let is_source = SOURCE_EXTENSIONS
        .split(' ')
        .any(|source| source == extension)
        || scripts_of(&inputs.check.plan)
            .iter()
            .any(|script| *script == *change.entry.path);
    let before = inputs
        .before_commands
        .as_ref()
        .map(|files| files.get(&change.entry.path));
    !is_source
        && change
            .after()
            .zip(before)
            .is_some_and(|(now, before)| before.is_none_or(|before| now.was_written_since(before)))
}

/// The files that the check's commands execute. One that they only read, as in `wc -c app.js`, is
/// what they measure.
fn scripts_of(plan: &CheckPlan) -> Vec<String> {
    let commands = plan
        .run
        .values()
        .flat_map(|run| run.split([';', '&', '|', '(', ')', '\n']));
    let mut scripts = Vec::new();
    for words in commands.filter_map(shlex::split) {
        let mut is_executed = true;
        for word in words
            .iter()
            .filter(|word| !word.starts_with('-') && !word.contains('='))
        {
            if is_executed {
                scripts.push(
                    word.trim_start_matches("$PWD/")
                        .trim_start_matches("./")
                        .to_owned(),
                );
            }
            let program = Path::new(word)
                .file_name()
                .unwrap_or_default()
                .to_string_lossy();
            let program = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
            is_executed = INTERPRETERS.split(' ').any(|known| known == program) || program == "run";
            match program {
                "npm" | "pnpm" | "yarn" => scripts.push("package.json".to_owned()),
                "make" => scripts.push("Makefile".to_owned()),
                "just" => scripts.push("justfile".to_owned()),
                _ => {}
            }
        }
    }
    scripts
}
