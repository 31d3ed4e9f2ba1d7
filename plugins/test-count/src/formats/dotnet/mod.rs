//! The XML reports of .NET.

mod nunit;
mod trx;
mod xunit;

use super::{
    Format,
    xml::{self, Element},
};
use crate::{
    results::{Kind, Outcome, Test},
    trace,
};

pub const TRX: Format = Format {
    name: "TRX",
    opens: |line| xml::starts(line, "<TestRun"),
    closes: |line| line.contains("</TestRun>"),
    read: |source, results| xml::each_document(source, "<TestRun", results, trx::read),
    how: "For `dotnet test`, add `--logger trx --results-directory $GOALPOST_OUT`.",
};

pub const NUNIT_2: Format = Format {
    name: "NUnit 2",
    opens: |line| xml::starts(line, "<test-results"),
    closes: |line| line.contains("</test-results>"),
    read: |source, results| xml::each_document(source, "<test-results", results, nunit::read),
    how: "For NUnit 2, add `-xml=$GOALPOST_OUT/nunit.xml`.",
};

pub const NUNIT_3: Format = Format {
    name: "NUnit 3",
    opens: |line| xml::starts(line, "<test-run"),
    closes: |line| line.contains("</test-run>"),
    read: |source, results| xml::each_document(source, "<test-run", results, nunit::read),
    how: "For NUnit, add `--result=$GOALPOST_OUT/nunit.xml`.",
};

pub const XUNIT: Format = Format {
    name: "xUnit.net",
    opens: |line| {
        xml::starts(line, "<assemblies")
            || (xml::starts(line, "<assembly") && line.contains(" run-date="))
    },
    closes: |line| line.contains("</assembl"),
    // The root is `assemblies`, or in version 1 a lone `assembly`.
    read: |source, results| xml::each_document(source, "<assembl", results, xunit::read),
    how: "For xUnit.net, add `-xml $GOALPOST_OUT/xunit.xml`.",
};

/// `name` may start with its class. `why` holds a message and a stack trace.
fn test(class: &str, name: &str, outcome: Outcome, why: Option<&Element>) -> Test {
    let method = name
        .strip_prefix(class)
        .and_then(|rest| rest.strip_prefix('.'));
    let mut test = Test::new(class, method.unwrap_or(name), outcome);
    class.clone_into(&mut test.suite);
    if name.starts_with("[Test ") && name.contains(" Cleanup Failure") {
        test.kind = Kind::StandIn;
    }
    match why {
        Some(why) if outcome != Outcome::Passed => test.explained(trace::stack(&why.texts(), "")),
        _ => test,
    }
}
