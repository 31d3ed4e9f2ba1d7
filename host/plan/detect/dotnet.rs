//! Detects a .NET solution or project, and the flags with which its runner writes a report.

use super::folder::ends_with_any;
use super::others::{BUILD, COVERAGE, other};
use super::{Ecosystem, Folder, Toolchain, shell_quote};

const SOLUTIONS: [&str; 2] = [".sln", ".slnx"];
const PROJECTS: [&str; 3] = [".csproj", ".fsproj", ".vbproj"];
const TEST_PACKAGES: [&str; 6] = [
    "test.sdk",
    "xunit",
    "nunit",
    "mstest",
    "tunit",
    "<istestproject>true",
];
/// Microsoft.Testing.Platform writes no report by itself. Each of these packages brings a flag.
const REPORT_FLAGS: [(&str, &str); 4] = [
    ("extensions.trxreport", "--report-trx"),
    ("xunit.v3", "--report-xunit-trx"),
    ("mstest", "--report-trx"),
    ("\"tunit\"", "--report-trx"),
];

pub const DOTNET: Ecosystem = Ecosystem {
    name: "dotnet",
    is_manifest: |name| ends_with_any(name, &SOLUTIONS) || ends_with_any(name, &PROJECTS),
    is_test: |path| ends_with_any(path, &["Test.cs", "Tests.cs", "Tests.fs"]),
    has_test_projects: true,
    includes: |outer, inner, _| {
        let solution = find_file(outer, &SOLUTIONS).map(|name| outer.text(&name));
        solution
            .is_some_and(|text| find_file(inner, &PROJECTS).is_none_or(|name| text.contains(&name)))
    },
    detect,
};

fn find_file(folder: &Folder, extensions: &[&str]) -> Option<String> {
    let mut names = folder.names().into_iter();
    names.find(|name| ends_with_any(&name.to_lowercase(), extensions))
}

fn detect(folder: &Folder) -> Option<Toolchain> {
    let (flag, target) = match find_file(folder, &SOLUTIONS) {
        Some(solution) => ("--solution", solution),
        None => ("--project", find_file(folder, &PROJECTS)?),
    };
    let target = shell_quote(&format!("./{target}"));
    let manifests: String = folder
        .texts(&PROJECTS)
        .chain(folder.texts(&[".props"]))
        .collect();
    let manifests = manifests.to_lowercase();
    // A project that opts in to Microsoft's newer runner gets a `dotnet test` with other flags.
    let is_platform = |(_, folder): (_, Folder)| {
        folder
            .text("global.json")
            .contains("Microsoft.Testing.Platform")
    };
    let (arguments, report_flag) = if folder.ancestors().any(is_platform) {
        let found = REPORT_FLAGS
            .iter()
            .find(|(package, _)| manifests.contains(package));
        (format!("{flag} {target}"), found.map(|(_, flag)| *flag))
    } else {
        (target.clone(), Some("--logger trx"))
    };
    let mut others = vec![
        other(BUILD, format!("dotnet build {target}")),
        other(
            "lint and formatting, for `command`",
            format!("dotnet format {target} --verify-no-changes"),
        ),
    ];
    if manifests.contains("coverlet.collector") {
        others.push(other(COVERAGE, format!(r#"dotnet test {target} --collect "XPlat Code Coverage" --results-directory "$GOALPOST_OUT""#)));
    }
    Some(Toolchain {
        others,
        runner: "dotnet test",
        test: match report_flag {
            Some(flag) => {
                format!(r#"dotnet test {arguments} {flag} --results-directory "$GOALPOST_OUT""#)
            }
            None => format!("dotnet test {arguments}"),
        },
        by_exit_code: report_flag.is_none(),
        has_tests: TEST_PACKAGES
            .iter()
            .any(|package| manifests.contains(package)),
        ..Toolchain::default()
    })
}
