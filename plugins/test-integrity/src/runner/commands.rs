//! Parses shell commands that run tests.

use std::collections::BTreeSet;

use crate::lazy_regex::{LazyRegex, regex, slice};

/// Matches a command that runs tests, up to its arguments.
static RUNNER: LazyRegex = regex(concat!(
    r"(^|[\s/(@-])(py\.?test|unittest|nose2|tox|nox|_?mocha|jest|vitest|ava|tape?|borp|jasmine|karma|uvu|rspec|gotestsum|ctest|phpunit",
    r"|(cargo|go|dotnet|deno|bun|playwright|rake|rails|ng|react-scripts|manage\.py|\$[({]\w+[)}])( \+\S+)? (test|nextest( run)?)",
    r"|(mvnw?|gradlew?)\b.* (test|verify|check|build)|(node|tsx)\b.* --test)(\s|\z|\))",
    r"|\b(node|tsx|ts-node|python3?|ruby|sh|bash) (-\S+ )*\S*(test|spec)\S*|\A\s*\./\S*test\S*",
));
/// Matches a command that may mention a runner without running it.
static NOT_A_RUN: LazyRegex =
    regex(r"\A[\s@(+-]*(echo|printf|true|:|exit|rm|which|command -v)(\s|\z)|\b(install|add)\b");
/// Matches the flags whose value selects tests.
static FILTER_FLAG: LazyRegex = regex(concat!(
    r"\A(-k|-m|-t|-g|-f|-e|-E|-run|-skip|--(deselect|ignore|ignore-glob|skip|grep|fgrep|filter|exclude|exclude-pattern|tag|example",
    r"|test|tests|testNamePattern|testPathPatterns?|testPathIgnorePatterns|test-name-pattern|test-skip-pattern|shard|confcutdir)",
    r"|-Dtest|-Dgroups|-DexcludedGroups)\z",
));
/// Matches the flags that by themselves run fewer tests or hide a failure.
static NARROWING_FLAG: LazyRegex = regex(concat!(
    r"\A(--(co|collect-only|collectonly|lf|last-failed|setup-only|setup-plan|no-run|lib|bins|doc|list|listTests|list-tests|dry-run",
    r"|onlyChanged|changed|onlyFailures|only-failures|test-only|invert|ignored|help|version|pass-on-failing-test-suite",
    r"|suppress-tests-failed-exit-code|updateSnapshot|update-snapshots|testFailureExitCode)",
    r"|-short|-list|-DskipTests|-Dmaven\.test\.(skip|failure\.ignore))\z",
));
/// Matches other flags that may take a value. The value selects no test, even if it looks like a
/// path or a name.
static FLAG_WITH_VALUE: LazyRegex = regex(r"\A-(-?[a-zA-Z][\w.-]+|[crnopjWR])\z");
/// Matches the exceptions to [`FLAG_WITH_VALUE`].
static FLAG_WITHOUT_VALUE: LazyRegex = regex(
    r"\A--?(v+|race|verbose|quiet|cover\w*|run|ci|bail|recursive|release|workspace|all\S*|no-\S+|strict\S*|locked|nocapture|runInBand|test)\z",
);

/// How many words after a test command are searched for something that hides its failure.
const MAX_FOLLOWING_WORDS: usize = 64;

/// How a script runs tests.
#[derive(Default)]
pub struct TestRun {
    /// Whether any of its commands runs tests.
    pub runs_tests: bool,
    /// The flags and shell constructs by which it runs fewer tests or hides a failure.
    pub narrowings: BTreeSet<String>,
    /// The paths that it passes to runners. The list is empty if any runner gets none, because that
    /// one runs everything.
    pub paths: Vec<String>,
}

/// Splits a line into words and shell operators. Quoted text stays in one word, with its quotes.
fn words(line: &str) -> impl Iterator<Item = &str> {
    static WORD: LazyRegex = regex(r#"\d?>&\d|&&|\|\||[;|&]|("[^"]*"|'[^']*'|[^\s;|&"'])+"#);
    WORD.find_all(line).map(|word| slice(line, word))
}

fn is_operator(word: &str) -> bool {
    matches!(word, "&&" | "||" | ";" | "|" | "&")
}

fn unquoted(word: &str) -> String {
    word.replace(['"', '\''], "")
}

/// Parses a script. `stops_on_error` says whether a line that fails ends the script, as it does in
/// a Makefile.
pub fn parse(script: &str, stops_on_error: bool) -> TestRun {
    let script = script.replace("\\\n", " ");
    let keeps_status = script.contains("pipefail") || script.contains("$?");
    let mut run = TestRun::default();
    let mut runs_everything = false;
    let mut has_exited = false;
    for line in script.lines() {
        let ends_in_success = matches!(line.trim_end(), "exit 0" | "true");
        if ends_in_success && run.runs_tests && !stops_on_error {
            run.narrowings.insert(line.trim().to_owned());
        }
        let words: Vec<_> = words(line).collect();
        let mut start = 0;
        for command in words.split(|word| is_operator(word)) {
            let following = &words[start + command.len()..];
            start += command.len() + 1;
            let command = command.join(" ");
            let ends_with_exit = command == "exit 0" && following.is_empty();
            if (ends_with_exit && is_unconditional(line)) || skips_its_commands(line, &words) {
                has_exited = true;
            }
            if has_exited {
                continue;
            }
            let Some(arguments) = runner_arguments(&command) else {
                continue;
            };
            run.runs_tests = true;
            run.narrowings
                .extend(failure_mask(&command, following, keeps_status));
            let paths_before = run.paths.len();
            run.add_arguments(arguments, command.contains("cargo "));
            if run.paths.len() == paths_before {
                runs_everything = true;
            }
        }
    }
    if runs_everything {
        run.paths.clear();
    }
    run
}

/// An indented line is taken to be inside an `if` or a function.
fn is_unconditional(line: &str) -> bool {
    !line.starts_with([' ', '\t']) && !line.contains("||")
}

/// Recognises `exit 0; ...` and `true || ...`.
fn skips_its_commands(line: &str, words: &[&str]) -> bool {
    let line = line.trim_start();
    (line.starts_with("exit 0") && words.len() > 2) || line.starts_with("true ||")
}

/// Returns the arguments that `command` passes to a test runner, or `None` if it runs no tests.
fn runner_arguments(command: &str) -> Option<&str> {
    let runner = RUNNER.find(command)?;
    if NOT_A_RUN.is_match(command) {
        return None;
    }
    Some(slice(command, runner.end..command.len()))
}

/// Returns the shell code that turns a failure of `command` into success, such as `|| true`.
fn failure_mask(command: &str, following: &[&str], keeps_status: bool) -> Option<String> {
    static STILL_FAILS: LazyRegex = regex(r"\b(exit [^0]|false\b|done\b|fi\b)|=1\b");
    // Make ignores the failure of a line that starts with a dash.
    if command.trim_start_matches('@').starts_with('-') {
        return Some("-".into());
    }
    let following = &following[..following.len().min(MAX_FOLLOWING_WORDS)];
    let has_fallback = following.contains(&"||");
    let is_piped_or_detached = matches!(following.first(), Some(&("|" | "&")));
    let has_later_command = following.contains(&";") && following.last() != Some(&";");
    let loses_status = !keeps_status && (is_piped_or_detached || has_later_command);
    let code = following.join(" ");
    let is_masked = (has_fallback || loses_status) && !STILL_FAILS.is_match(&code);
    is_masked.then(|| code.trim().to_owned())
}

impl TestRun {
    /// Records the paths and the narrowing flags among a runner's arguments.
    pub fn add_arguments(&mut self, arguments: &str, is_cargo: bool) {
        let mut words = words(arguments).map(unquoted).peekable();
        while let Some(word) = words.next() {
            let (flag, attached) = split_flag(&word);
            let mut take_value = || match attached {
                Some(value) => Some(value.to_owned()),
                None => words.next_if(|next| !next.starts_with('-')),
            };
            if FILTER_FLAG.is_match(flag) {
                // Without a value, `-f` and `-t` mean something else.
                let value = take_value();
                if let Some(filter) = value.filter(|value| selects_tests(value)) {
                    self.narrowings.insert(format!("{flag} {filter}"));
                }
            } else if NARROWING_FLAG.is_match(flag) && attached != Some("false") {
                self.narrowings.insert(flag.to_owned());
            } else if FLAG_WITH_VALUE.is_match(flag) && !FLAG_WITHOUT_VALUE.is_match(flag) {
                take_value();
            } else if word.contains("::") || (is_cargo && word.starts_with(char::is_alphabetic)) {
                self.narrowings.insert(word);
            } else if is_path(&word) {
                self.paths.push(word);
            }
        }
    }
}

/// Splits `--flag=value` and `-kvalue` into the flag and its value.
fn split_flag(word: &str) -> (&str, Option<&str>) {
    match word.split_once('=') {
        Some((flag, value)) => (flag, Some(value)),
        None if word.starts_with("-k") && word.len() > 2 => ("-k", Some(&word[2..])),
        None => (word, None),
    }
}

/// Returns false for a number, which is a time limit, and for a path that holds no tests.
fn selects_tests(value: &str) -> bool {
    static NOT_TESTS: LazyRegex = regex(
        r"\A(\*\*/|\./)?(node_modules|dist|build|\.?venv|docs?|examples?|setup\.py)(/\**)?\z",
    );
    value.parse::<f64>().is_err() && !NOT_TESTS.is_match(value)
}

fn is_path(word: &str) -> bool {
    let is_flag_or_shell_syntax = word.starts_with(['-', '$', '{', '>', '2']);
    !is_flag_or_shell_syntax
        && (word.contains(['/', '.']) || word.starts_with("test") || word == "spec")
}
