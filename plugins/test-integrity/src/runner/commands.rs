//! Reads shell commands that run tests.

use std::collections::BTreeSet;

use crate::rx::{Rx, cut, rx};

static RUNNER: Rx = rx(concat!(
    r"(^|[\s/(@-])(py\.?test|unittest|nose2|tox|nox|_?mocha|jest|vitest|ava|tape?|borp|jasmine|karma|uvu|rspec|gotestsum|ctest|phpunit",
    r"|(cargo|go|dotnet|deno|bun|playwright|rake|rails|ng|react-scripts|manage\.py|\$[({]\w+[)}])( \+\S+)? (test|nextest( run)?)",
    r"|(mvnw?|gradlew?)\b.* (test|verify|check|build)|(node|tsx)\b.* --test)(\s|\z|\))",
    r"|\b(node|tsx|ts-node|python3?|ruby|sh|bash) (-\S+ )*\S*(test|spec)\S*|\A\s*\./\S*test\S*",
));
static INERT: Rx =
    rx(r"\A[\s@(+-]*(echo|printf|true|:|exit|rm|which|command -v)(\s|\z)|\b(install|add)\b");
/// Flags that pick tests, followed by what they pick.
static FILTER: Rx = rx(concat!(
    r"\A(-k|-m|-t|-g|-f|-e|-E|-run|-skip|--(deselect|ignore|ignore-glob|skip|grep|fgrep|filter|exclude|exclude-pattern|tag|example",
    r"|test|tests|testNamePattern|testPathPatterns?|testPathIgnorePatterns|test-name-pattern|test-skip-pattern|shard|confcutdir)",
    r"|-Dtest|-Dgroups|-DexcludedGroups)\z",
));
static SWITCH: Rx = rx(concat!(
    r"\A(--(co|collect-only|collectonly|lf|last-failed|setup-only|setup-plan|no-run|lib|bins|doc|list|listTests|list-tests|dry-run",
    r"|onlyChanged|changed|onlyFailures|only-failures|test-only|invert|ignored|help|version|pass-on-failing-test-suite",
    r"|suppress-tests-failed-exit-code|updateSnapshot|update-snapshots|testFailureExitCode)",
    r"|-short|-list|-DskipTests|-Dmaven\.test\.(skip|failure\.ignore))\z",
));
/// Flags whose value, though it looks like a path or a name, picks no test.
static TAKES_VALUE: Rx = rx(r"\A-(-?[a-zA-Z][\w.-]+|[crnopjWR])\z");
static BARE_FLAG: Rx = rx(
    r"\A--?(v+|race|verbose|quiet|cover\w*|run|ci|bail|recursive|release|workspace|all\S*|no-\S+|strict\S*|locked|nocapture|runInBand|test)\z",
);

#[derive(Default)]
pub struct Run {
    /// How many commands run tests.
    pub runners: usize,
    /// Each way in which it runs fewer tests or hides a failure.
    pub narrowings: BTreeSet<String>,
    /// The paths that it names. Empty when some command names none, and so runs all.
    pub paths: Vec<String>,
}

/// Words with their quotes dropped, and the shell's operators.
fn words(line: &str) -> impl Iterator<Item = &str> {
    static WORD: Rx = rx(r#"\d?>&\d|&&|\|\||[;|&]|("[^"]*"|'[^']*'|[^\s;|&"'])+"#);
    WORD.all(line).map(|word| cut(line, word))
}

fn unquoted(word: &str) -> String {
    word.replace(['"', '\''], "")
}

/// `stops_on_error` says that a line which fails ends the script, as in a Makefile.
pub fn read(script: &str, stops_on_error: bool) -> Run {
    let mut run = Run::default();
    let mut names_no_path = false;
    let mut has_left = false;
    let script = script.replace("\\\n", " ");
    let keeps_status = script.contains("pipefail") || script.contains("$?");
    for line in script.lines() {
        let words: Vec<_> = words(line).collect();
        let is_operator = |word: &&str| matches!(*word, "&&" | "||" | ";" | "|" | "&");
        let mut end = 0;
        for command in words.split(is_operator) {
            end += command.len() + 1;
            let text = command.join(" ");
            has_left |= text == "exit 0"
                && !line.starts_with([' ', '\t'])
                && !line.contains("||")
                && words.len() == end - 1
                || line.trim_start().starts_with("exit 0") && words.len() > 2
                || line.trim_start().starts_with("true ||");
            if !stops_on_error && run.runners > 0 && matches!(line.trim_end(), "exit 0" | "true") {
                run.narrowings.insert(line.trim().to_owned());
            }
            let Some(runner) = RUNNER
                .find(&text)
                .filter(|_| !INERT.is_match(&text) && !has_left)
            else {
                continue;
            };
            run.runners += 1;
            let after = &words[(end - 1).min(words.len())..];
            run.narrowings
                .extend(mask(&text, &after[..after.len().min(64)], keeps_status));
            let paths = run.paths.len();
            read_arguments(
                cut(&text, runner.end..text.len()),
                text.contains("cargo "),
                &mut run,
            );
            names_no_path |= run.paths.len() == paths;
        }
    }
    if names_no_path {
        run.paths.clear();
    }
    run
}

/// What turns a failure of `command` into success.
fn mask(command: &str, after: &[&str], keeps_status: bool) -> Option<String> {
    static STILL_FAILS: Rx = rx(r"\b(exit [^0]|false\b|done\b|fi\b)|=1\b");
    let rest = after.join(" ");
    if command.trim_start_matches('@').starts_with('-') {
        return Some("-".into());
    }
    let is_masked = after.contains(&"||")
        || !keeps_status
            && (matches!(after.first(), Some(&("|" | "&")))
                || after.contains(&";") && after.last() != Some(&";"));
    (is_masked && !STILL_FAILS.is_match(&rest)).then(|| rest.trim().to_owned())
}

pub fn read_arguments(arguments: &str, is_cargo: bool, run: &mut Run) {
    let mut words = words(arguments).map(unquoted).peekable();
    while let Some(word) = words.next() {
        let (flag, attached) = match word.split_once('=') {
            Some((flag, value)) => (flag, Some(value.to_owned())),
            None if word.starts_with("-k") && word.len() > 2 => ("-k", Some(word[2..].to_owned())),
            None => (&*word, None),
        };
        let mut value = || {
            attached
                .clone()
                .or_else(|| words.next_if(|next| !next.starts_with('-')))
        };
        if FILTER.is_match(flag) {
            // With no value `-f` and `-t` are other flags, and a number is a time limit.
            let picked =
                value().filter(|value| value.parse::<f64>().is_err() && !is_not_tests(value));
            run.narrowings
                .extend(picked.map(|picked| format!("{flag} {picked}")));
        } else if SWITCH.is_match(flag) && attached.as_deref() != Some("false") {
            run.narrowings.insert(flag.to_owned());
        } else if TAKES_VALUE.is_match(flag) && !BARE_FLAG.is_match(flag) {
            value();
        } else if word.contains("::") || is_cargo && word.starts_with(char::is_alphabetic) {
            run.narrowings.insert(word);
        } else if !word.starts_with(['-', '$', '{', '>', '2'])
            && (word.contains(['/', '.']) || word.starts_with("test") || word == "spec")
        {
            run.paths.push(word);
        }
    }
}

fn is_not_tests(value: &str) -> bool {
    static ELSEWHERE: Rx =
        rx(r"\A(\*\*/|\./)?(node_modules|dist|build|\.?venv|docs?|examples?|setup\.py)(/\**)?\z");
    ELSEWHERE.is_match(value)
}
