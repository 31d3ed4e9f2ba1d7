//! Detects Maven and Gradle.

use super::others::{BUILD, COVERAGE, LINT, OtherCommand, other};
use super::{Ecosystem, Folder, Toolchain};

pub const GRADLE_FILES: [&str; 4] = [
    "settings.gradle",
    "settings.gradle.kts",
    "build.gradle",
    "build.gradle.kts",
];
/// A test task that is up to date or cached writes no report. `cleanTest` would miss the tasks
/// behind a `test` that only depends on them, as on Android, and `--rerun-tasks` would compile
/// everything again.
const GRADLE_RERUN: &str = r#"echo 'allprojects { tasks.withType(AbstractTestTask).configureEach { outputs.upToDateWhen { false }; outputs.cacheIf { false } } }' >"$GOALPOST_OUT/.rerun.gradle""#;

pub const MAVEN: Ecosystem = Ecosystem {
    name: "maven",
    is_manifest: |name| name == "pom.xml",
    is_test,
    includes: |outer, _, path| {
        let pom = outer.text("pom.xml");
        let top = path.split('/').next().unwrap_or(path);
        pom.split("<module>")
            .skip(1)
            .any(|rest| rest.trim_start().trim_start_matches("./").starts_with(top))
    },
    detect: maven,
    ..Ecosystem::DEFAULT
};

pub const GRADLE: Ecosystem = Ecosystem {
    name: "gradle",
    is_manifest: |name| GRADLE_FILES.contains(&name),
    is_test,
    includes: |outer, inner, _| {
        let settings = &GRADLE_FILES[..2];
        outer.has_any(settings) && !inner.has_any(settings)
    },
    detect: gradle,
    ..Ecosystem::DEFAULT
};

fn maven(folder: &Folder) -> Option<Toolchain> {
    if !folder.has("pom.xml") {
        return None;
    }
    let maven = folder.wrapper_or("mvnw", "mvn");
    let pom = folder.text("pom.xml");
    let mut others = vec![other(BUILD, format!("{maven} -B test-compile"))];
    if pom.contains("checkstyle") {
        others.push(reported(
            LINT,
            format!("{maven} -B checkstyle:checkstyle"),
            "**/target/checkstyle-result.xml",
        ));
    }
    if pom.contains("jacoco") {
        others.push(reported(
            COVERAGE,
            format!("{maven} -B test jacoco:report -Dmaven.test.failure.ignore=true"),
            "**/target/site/jacoco/jacoco.xml",
        ));
    }
    Some(Toolchain {
        others,
        runner: "Maven",
        // Without the last flag, Maven skips the modules that depend on one with a failing test.
        test: format!("{maven} -B test -Dmaven.test.failure.ignore=true"),
        reports: Some("**/target/surefire-reports/TEST-*.xml"),
        has_tests: folder.files().any(is_test),
        ..Toolchain::default()
    })
}

fn gradle(folder: &Folder) -> Option<Toolchain> {
    if !folder.has_any(&GRADLE_FILES) {
        return None;
    }
    let gradle = folder.wrapper_or("gradlew", "gradle");
    let build = GRADLE_FILES.map(|name| folder.text(name)).concat();
    let mut others = vec![other(BUILD, format!("{gradle} testClasses"))];
    if build.contains("checkstyle") {
        others.push(reported(
            LINT,
            format!("{gradle} checkstyleMain --continue --rerun-tasks"),
            "**/build/reports/checkstyle/main.xml",
        ));
    }
    // Gradle writes only HTML unless the build asks for XML.
    if build.contains("jacoco") && build.contains("xml.") {
        others.push(reported(
            COVERAGE,
            format!("{gradle} test jacocoTestReport --rerun-tasks"),
            "**/build/reports/jacoco/**/*.xml",
        ));
    }
    Some(Toolchain {
        others,
        runner: "Gradle",
        test: format!(
            r#"{GRADLE_RERUN}; {gradle} test --continue --init-script "$GOALPOST_OUT/.rerun.gradle"; status=$?; rm "$GOALPOST_OUT/.rerun.gradle"; exit $status"#
        ),
        reports: Some("**/build/test-results/**/TEST-*.xml"),
        has_tests: folder.files().any(is_test),
        ..Toolchain::default()
    })
}

fn reported(purpose: &'static str, command: String, reports: &'static str) -> OtherCommand {
    OtherCommand {
        reports: Some(reports),
        ..other(purpose, command)
    }
}

fn is_test(path: &str) -> bool {
    path.contains("src/test/")
        && !path.contains("/resources/")
        && super::folder::ends_with_any(path, &[".java", ".kt", ".groovy", ".scala"])
}
