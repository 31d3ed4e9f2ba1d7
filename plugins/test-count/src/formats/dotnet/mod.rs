//! Reads the XML reports of .NET: TRX, `NUnit` and xUnit.net.

mod nunit;
mod tree;
mod trx;
mod xunit;

use goalpost_sdk::xml;

use self::tree::Element;
use super::{Format, OnStderr, Source};
use crate::{
    results::{Kind, Outcome, Results, Test},
    stack_trace,
};

pub const TRX: Format = Format {
    name: "TRX",
    is_start: |line| starts_with_tag(line, "<TestRun"),
    is_end: |line| line.contains("</TestRun>"),
    read: |source, results| read_documents(source, "<TestRun", results, trx::read),
    advice: "For `dotnet test`, add `--logger trx --results-directory $GOALPOST_OUT`.",
    extension: Some("trx"),
    on_stderr: OnStderr::Ignore,
};

pub const NUNIT_2: Format = Format {
    name: "NUnit 2",
    is_start: |line| starts_with_tag(line, "<test-results"),
    is_end: |line| line.contains("</test-results>"),
    read: |source, results| read_documents(source, "<test-results", results, nunit::read),
    advice: "For NUnit 2, add `-xml=$GOALPOST_OUT/nunit.xml`.",
    extension: None,
    on_stderr: OnStderr::Ignore,
};

pub const NUNIT_3: Format = Format {
    name: "NUnit 3",
    is_start: |line| starts_with_tag(line, "<test-run"),
    is_end: |line| line.contains("</test-run>"),
    read: |source, results| read_documents(source, "<test-run", results, nunit::read),
    advice: "For NUnit, add `--result=$GOALPOST_OUT/nunit.xml`.",
    ..NUNIT_2
};

/// Unity, and `NUnit`'s own adapter, can write the results of one assembly with no run around them.
pub const NUNIT_3_SUITE: Format = Format {
    name: "NUnit 3 suite",
    is_start: |line| starts_with_tag(line, "<test-suite"),
    is_end: |line| line.contains("</test-suite>"),
    read: |source, results| read_documents(source, "<test-suite", results, nunit::read),
    ..NUNIT_3
};

pub const XUNIT: Format = Format {
    name: "xUnit.net",
    is_start: |line| {
        starts_with_tag(line, "<assemblies")
            || (starts_with_tag(line, "<assembly") && line.contains(" run-date="))
    },
    is_end: |line| line.contains("</assembl"),
    // The root is `assemblies`, or in version 1 a single `assembly`, so only their common prefix is
    // searched for.
    read: |source, results| read_documents(source, "<assembl", results, xunit::read),
    advice: "For xUnit.net, add `-xml $GOALPOST_OUT/xunit.xml`.",
    extension: None,
    on_stderr: OnStderr::Ignore,
};

/// Returns whether `line` starts with `opening`, such as `<TestRun`, after any XML declaration and
/// comment.
fn starts_with_tag(line: &str, opening: &str) -> bool {
    let mut rest = line.trim_start();
    for (start, end) in [("<?", "?>"), ("<!--", "-->")] {
        if rest.starts_with(start) {
            rest = rest
                .split_once(end)
                .map_or("", |(_, rest)| rest.trim_start());
        }
    }
    rest.strip_prefix(opening)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t', '>']))
}

/// Passes `read` the tree of each document that starts with `opening`.
fn read_documents(
    source: &Source,
    opening: &str,
    results: &mut Results,
    read: fn(&Element, &mut Results),
) {
    let outcome = xml::for_each_document(source.content, opening, |reader| {
        let root = Element::read(reader)?;
        read(&root, results);
        Ok(())
    });
    if let Err(error) = outcome {
        source.report_incomplete(results, error);
    }
}

/// Builds a test. `name` may start with its class, and `details` is the element that holds a
/// message and a stack trace.
fn test(class: &str, name: &str, outcome: Outcome, details: Option<&Element>) -> Test {
    let method = name
        .strip_prefix(class)
        .and_then(|rest| rest.strip_prefix('.'));
    let mut test = Test::new(class, method.unwrap_or(name), outcome);
    class.clone_into(&mut test.suite);
    if name.starts_with("[Test ") && name.contains(" Cleanup Failure") {
        test.kind = Kind::FailureOnly;
    }
    match details {
        Some(details) if outcome != Outcome::Passed => {
            test.with_explanation(stack_trace::parse(&details.texts(), ""))
        }
        _ => test,
    }
}
