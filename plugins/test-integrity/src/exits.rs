//! Finds exits that would end a test run early, and in success.

use std::ops::Range;

use crate::{
    languages::Reach,
    rx::{Rx, rx},
    source::{Source, flow, layout::REACH, outline::Kind},
};

static GUARD: Rx = rx(
    r"__name__|require\.main|import\.meta|__FILE__|\b[mM]ain\s*\(|\bSIG[A-Z]+|(?i:\b(help|version|usage|signal|shutdown)\b)|ctrlc|\bfork\b|pid ==|Getenv",
);
static PROGRAM_PATH: Rx = rx(
    r"(?i)(^|/)(bin|cmd|scripts?|tools|examples?|bench\w*|docs?|fixtures?|cli|commands?)/|(\b|_)(main|cli|setup|server|program|build)(\b|_)[^/]*$",
);
static PROGRAM_CODE: Rx =
    rx(r"\A#!|\b(argv|ARGV|argparse|commander|yargs)\b|^package main\b|\bfn main\(");

pub fn find(source: &Source) -> Vec<usize> {
    let Source {
        layout, language, ..
    } = source;
    let hard = language.exit.all(&layout.code).map(|found| (found, true));
    let exits: Vec<_> = hard
        .chain(
            language
                .soft_exit
                .all(&layout.code)
                .map(|found| (found, false)),
        )
        .collect();
    let is_program = !exits.is_empty()
        && source.reach != Reach::Collected
        && (PROGRAM_PATH.is_match(source.path) || PROGRAM_CODE.is_match(source.raw));
    let early = exits
        .into_iter()
        .filter(|(found, is_hard)| is_early(source, found, *is_hard, is_program));
    early
        .map(|(found, _)| layout.skip_space(found.start))
        .collect()
}

fn is_early(source: &Source, found: &Range<usize>, is_hard: bool, is_program: bool) -> bool {
    static SUCCESS: Rx = rx(r"\A\(?\s*(0|true|None|code\s*=\s*0)?\s*(\)|$|if |unless )");
    let layout = &source.layout;
    let at = layout.skip_space(found.start);
    let is_success = SUCCESS.is_match(layout.code(found.end..found.end + REACH))
        || layout.code(found.clone()).contains("pytest");
    let heads = layout
        .around(at)
        .map(|block| block.head.start..block.head.end.min(block.head.start + REACH));
    let line = at - layout.lead(at).len()..at;
    let is_guarded = heads
        .chain([line])
        .any(|head| GUARD.is_match(layout.text(head)));
    let is_named = ["def ", "fn ", "."]
        .iter()
        .any(|before| layout.lead(at).ends_with(before))
        && layout.byte(at) != b'.'
        && !layout.lead(at).ends_with("os.");
    if !is_success || is_guarded || is_named {
        return false;
    }
    let holder = source
        .items_around(at)
        .find(|item| item.kind != Kind::Group);
    let is_at_import = holder.map_or_else(
        || flow::function(layout, at).is_none(),
        |item| item.name == "init",
    );
    if is_program && !holder.is_some_and(|item| item.kind == Kind::Test) {
        // A program may end so, but not before the functions that its tests import.
        let defines_more = source.items.last().is_some_and(|item| item.span.start > at);
        return is_at_import && defines_more && !flow::is_conditional(source, at);
    }
    is_hard
        || is_at_import
        || holder.is_some_and(|item| item.kind == Kind::Test || item.name.starts_with("pytest_"))
}
