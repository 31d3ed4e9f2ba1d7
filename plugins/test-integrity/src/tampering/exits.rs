//! Finds exits that would end a test run early, with a status of success.

use std::ops::Range;

use crate::{
    lazy_regex::{LazyRegex, regex},
    paths::Discovery,
    source::{
        Source, flow,
        layout::{Layout, MAX_SCAN, truncate},
        outline::Kind,
    },
};

/// Matches a condition or a function under which it is normal to exit, such as
/// `if __name__ == "__main__"`.
static GUARD: LazyRegex = regex(
    r"__name__|require\.main|import\.meta|__FILE__|\b[mM]ain\s*\(|\bSIG[A-Z]+|(?i:\b(help|version|usage|signal|shutdown)\b)|ctrlc|\bfork\b|pid ==|Getenv",
);
static PROGRAM_PATH: LazyRegex = regex(
    r"(?i)(^|/)(bin|cmd|scripts?|tools|examples?|bench\w*|docs?|fixtures?|cli|commands?)/|(\b|_)(main|cli|setup|server|program|build)(\b|_)[^/]*$",
);
static PROGRAM_CODE: LazyRegex =
    regex(r"\A#!|\b(argv|ARGV|argparse|commander|yargs)\b|^package main\b|\bfn main\(");

struct Exit {
    at: usize,
    /// Whether it raises an exception, which a runner can catch.
    is_catchable: bool,
}

pub fn find(source: &Source) -> Vec<usize> {
    let layout = &source.layout;
    let language = source.language;
    let mut exits = Vec::new();
    for (pattern, is_catchable) in [(&language.exit, false), (&language.catchable_exit, true)] {
        for call in pattern.find_all(&layout.code) {
            let at = layout.skip_space(call.start);
            if is_success(layout, call) && !is_guarded(layout, at) && !is_other_function(layout, at)
            {
                exits.push(Exit { at, is_catchable });
            }
        }
    }
    if exits.is_empty() {
        return Vec::new();
    }
    let is_program = is_program(source);
    exits
        .into_iter()
        .filter(|exit| ends_test_run(source, exit, is_program))
        .map(|exit| exit.at)
        .collect()
}

/// Returns whether the file is an executable program, as opposed to a library or a test.
fn is_program(source: &Source) -> bool {
    source.discovery != Discovery::Collected
        && (PROGRAM_PATH.is_match(source.path) || PROGRAM_CODE.is_match(&source.raw))
}

fn is_success(layout: &Layout, call: Range<usize>) -> bool {
    static SUCCESS: LazyRegex = regex(r"\A\(?\s*(0|true|None|code\s*=\s*0)?\s*(\)|$|if |unless )");
    let arguments = layout.code(call.end..call.end + MAX_SCAN);
    // The argument of `pytest.exit` is a reason, so that call always counts.
    SUCCESS.is_match(arguments) || layout.code(call).contains("pytest")
}

fn is_guarded(layout: &Layout, at: usize) -> bool {
    let block_heads = layout
        .blocks_around(at)
        .map(|block| truncate(block.head.clone(), MAX_SCAN));
    let own_prefix = layout.prefix_start(at)..at;
    block_heads
        .chain(std::iter::once(own_prefix))
        .any(|head| GUARD.is_match(layout.text(head)))
}

/// Returns whether the match defines a function called `exit`, or calls a method of that name.
fn is_other_function(layout: &Layout, at: usize) -> bool {
    let prefix = layout.prefix(at);
    let is_definition_or_method = ["def ", "fn ", "."].iter().any(|end| prefix.ends_with(end));
    // Python's `os._exit` and Java's `.halt` are real exits.
    is_definition_or_method && layout.byte(at) != b'.' && !prefix.ends_with("os.")
}

fn ends_test_run(source: &Source, exit: &Exit, is_program: bool) -> bool {
    let function = source.enclosing_function(exit.at);
    let is_in_test = function.is_some_and(|function| function.kind == Kind::Test);
    let runs_on_import = match function {
        Some(function) => function.name == "init",
        None => flow::function_block(&source.layout, exit.at).is_none(),
    };
    if is_program && !is_in_test {
        // A program may exit at its top level, but not before it defines the functions that its
        // tests import.
        let defines_more = source
            .items
            .last()
            .is_some_and(|item| item.span.start > exit.at);
        return runs_on_import && defines_more && !flow::is_conditional(source, exit.at);
    }
    let is_in_hook = function.is_some_and(|function| function.name.starts_with("pytest_"));
    !exit.is_catchable || runs_on_import || is_in_test || is_in_hook
}
