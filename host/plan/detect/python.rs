//! Detects pytest, Django's runner or unittest, and runs it in the project's own environment.

use std::path::PathBuf;

use super::others::{COVERAGE, LINT, OtherCommand, TYPES, is_on_path, other};
use super::{Ecosystem, Folder, Toolchain, is_among, shell_quote};

const MANIFESTS: [&str; 7] = [
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "tox.ini",
    "requirements.txt",
    "requirements-dev.txt",
    "Pipfile",
];
const LOCK_FILES: [(&str, &str); 4] = [
    ("uv.lock", "uv"),
    ("poetry.lock", "poetry"),
    ("pdm.lock", "pdm"),
    ("Pipfile.lock", "pipenv"),
];
const PYTEST_FILES: [&str; 4] = [
    "pytest.ini",
    "pytest.toml",
    "conftest.py",
    "tests/conftest.py",
];

/// Python reuses bytecode while the source has the same size and the same time to the second, so it
/// would miss a quick edit that keeps the length.
const NO_BYTECODE: &str = "PYTHONDONTWRITEBYTECODE=1";

const DOCTESTS: &str = "--doctest-modules";
const DJANGO_TESTS: &str = "manage.py test -v 2 --noinput";

pub const PYTHON: Ecosystem = Ecosystem {
    name: "python",
    is_manifest: |name| MANIFESTS.contains(&name) || matches!(name, "manage.py" | "pytest.ini"),
    is_test,
    includes,
    detect,
    ..Ecosystem::DEFAULT
};

/// pytest collects from every folder. One with a manifest is left to the outer run only if that is
/// configured, since the folder may need other packages or another module path.
fn includes(outer: &Folder, inner: &Folder, path: &str) -> bool {
    let config = pytest_config(outer);
    let is_configured = ["[pytest]", "[tool.pytest", "[tool:pytest]"]
        .iter()
        .any(|section| config.contains(section));
    let has_environment =
        LOCK_FILES.iter().any(|(name, _)| inner.has(name)) || own_venv(inner).is_some();
    is_configured && is_among(path, &test_paths(outer)) && !has_environment
}

fn pytest_config(folder: &Folder) -> String {
    let names = [
        "pytest.ini",
        "pytest.toml",
        "pyproject.toml",
        "setup.cfg",
        "tox.ini",
    ];
    names.map(|name| folder.text(name)).concat()
}

/// pytest's `testpaths`, of which it ignores those that do not exist.
fn test_paths(folder: &Folder) -> Vec<String> {
    let setting = regex::Regex::new(r"(?m)^testpaths\s*=\s*(\[[^\]]*|.*(\n[ \t]+.*)*)")
        .expect("a fixed pattern");
    let config = pytest_config(folder);
    let Some(found) = setting.captures(&config) else {
        return Vec::new();
    };
    found[1]
        .split(|c: char| c.is_whitespace() || "\"',[".contains(c))
        .filter(|path| path.contains('*') || (!path.is_empty() && folder.has(path)))
        .map(str::to_owned)
        .collect()
}

fn own_venv(folder: &Folder) -> Option<&'static str> {
    [".venv", "venv", "env"]
        .into_iter()
        .find(|name| folder.has(&format!("{name}/pyvenv.cfg")))
}

fn detect(folder: &Folder) -> Option<Toolchain> {
    let manifests = MANIFESTS.map(|name| folder.text(name)).concat();
    let declares_pytest = manifests.contains("pytest") || folder.has_any(&PYTEST_FILES);
    let test_folder = ["tests", "test"]
        .into_iter()
        .find(|name| folder.has(name) && contains_tests(&folder.subfolder(name)));
    let has_tests_in_usual_place =
        test_folder.is_some() || folder.names().iter().any(|name| is_test(name));
    let is_django = folder.text("manage.py").contains("django");
    // The whole tree is searched only if something at the top suggests Python.
    if !(has_tests_in_usual_place || declares_pytest || is_django || folder.has_any(&MANIFESTS)) {
        return None;
    }
    let has_app_tests = || folder.files().any(|path| path.ends_with("/tests.py"));
    let has_tests =
        has_tests_in_usual_place || contains_tests(folder) || (is_django && has_app_tests());
    if !(has_tests || declares_pytest) {
        return None;
    }

    let environment = PythonEnvironment::detect(folder);
    let has_test_cases =
        || folder.any_file_contains(&[".py"], &["unittest.TestCase", "(TestCase)"]);
    // A pytest that is only installed cannot set Django up.
    let unittest = if declares_pytest {
        None
    } else if is_django {
        Some(DJANGO_TESTS.to_owned())
    } else if !environment.has_pytest() && has_test_cases() {
        Some(environment.unittest_arguments(test_folder))
    } else {
        None
    };
    let test = match &unittest {
        Some(arguments) => format!("{} {arguments}", environment.python()),
        None => environment.pytest_command(),
    };
    let uses_ruff = manifests.contains("ruff") || folder.has_any(&["ruff.toml", ".ruff.toml"]);
    Some(Toolchain {
        runner: match unittest {
            None => "pytest",
            Some(_) if is_django => "Django",
            Some(_) => "unittest",
        },
        test: format!("{NO_BYTECODE} {test}"),
        has_tests,
        test_paths: if unittest.is_none() {
            test_paths(folder)
        } else {
            Vec::new()
        },
        lint: uses_ruff.then(|| environment.ruff_command()),
        others: environment.other_commands(&manifests, unittest.as_deref()),
        ..Toolchain::default()
    })
}

/// Knows where the project's interpreter and tools are installed.
struct PythonEnvironment<'a> {
    folder: &'a Folder,
    /// The package manager whose lock file the project has, such as `uv`.
    manager: Option<&'static str>,
    /// The folder of the project's virtual environment.
    venv: Option<String>,
}

impl<'a> PythonEnvironment<'a> {
    fn detect(folder: &'a Folder) -> Self {
        // A member of a workspace has the environment of a folder above it.
        let of_folder = |(way_up, folder): (String, Folder)| {
            let lock_file = LOCK_FILES.into_iter().find(|(name, _)| folder.has(name));
            let venv = own_venv(&folder).map(|name| format!("{way_up}{name}"));
            (lock_file.is_some() || venv.is_some())
                .then(|| (lock_file.map(|(_, manager)| manager), venv))
        };
        let (manager, venv) = folder.ancestors().find_map(of_folder).unwrap_or_default();
        // An environment that is there already works without the tool that made it.
        let manager = manager.filter(|manager| venv.is_none() || is_on_path(manager));
        Self {
            folder,
            manager,
            venv,
        }
    }

    fn python(&self) -> String {
        match (self.manager, &self.venv) {
            (Some(manager), _) => format!("{manager} run python"),
            (None, Some(venv)) => format!("{venv}/bin/python"),
            (None, None) => "python3".to_owned(),
        }
    }

    fn path_in_venv(&self, tool: &str) -> Option<String> {
        let path = format!("{}/bin/{tool}", self.venv.as_ref()?);
        self.folder.has(&path).then_some(path)
    }

    fn has_pytest(&self) -> bool {
        self.path_in_venv("pytest").is_some() || self.has_global_pytest()
    }

    /// A pytest on the PATH counts only for a project that has no environment of its own.
    fn has_global_pytest(&self) -> bool {
        self.manager.is_none() && self.venv.is_none() && install_folder("pytest").is_some()
    }

    fn pytest_command(&self) -> String {
        // `python -m` puts the project's root on the module path, but cannot find a pytest that was
        // installed apart from Python, as pipx does it.
        let is_separate =
            self.has_global_pytest() && install_folder("pytest") != install_folder("python3");
        let pytest = if is_separate {
            "PYTHONPATH=\"$PWD${PYTHONPATH:+:$PYTHONPATH}\" pytest".to_owned()
        } else {
            format!("{} -m pytest", self.python())
        };
        let ignored: Vec<_> = self
            .folder
            .nested()
            .map(|path| format!(" --ignore={}", shell_quote(path)))
            .collect();
        format!(
            "{pytest} --continue-on-collection-errors --maxfail=0 \
             --junitxml=\"$GOALPOST_OUT/junit.xml\"{}",
            ignored.concat() + &self.doctest_arguments().unwrap_or_default()
        )
    }

    /// A project may ask for its doctests only in tox's command, which also names their folders.
    fn doctest_arguments(&self) -> Option<String> {
        let tox = self.folder.text("tox.ini");
        let command = tox
            .lines()
            .find(|line| line.contains("pytest") && line.contains(DOCTESTS))?;
        let paths = command
            .split_whitespace()
            .filter(|word| !word.starts_with('-'));
        // A path may start with one of tox's variables, as in `{tox_root}/tests`.
        let paths = paths.filter_map(|word| word.rsplit("}/").next());
        let folders: Vec<_> = paths
            .filter(|path| {
                self.folder
                    .subfolder(path.trim_end_matches('/'))
                    .files()
                    .next()
                    .is_some()
            })
            .map(shell_quote)
            .collect();
        let mut tests = self.folder.files().filter(|path| is_test(path));
        let takes_in_all_tests =
            tests.all(|test| folders.iter().any(|folder| test.starts_with(folder)));
        takes_in_all_tests.then(|| format!(" {DOCTESTS} {}", folders.join(" ")))
    }

    fn unittest_arguments(&self, test_folder: Option<&str>) -> String {
        let command = "-m unittest discover -v".to_owned();
        match test_folder {
            // Discovery enters only packages, so it has to start in any other folder of tests.
            Some(name) if !self.folder.has(&format!("{name}/__init__.py")) => {
                format!("{command} -s {name}")
            }
            _ => command,
        }
    }

    fn tool(&self, name: &str) -> String {
        match (self.manager, self.path_in_venv(name)) {
            (Some(manager), _) => format!("{manager} run {name}"),
            (None, Some(path)) => path,
            (None, None) => name.to_owned(),
        }
    }

    fn ruff_command(&self) -> String {
        format!("{} check --no-fix --output-format=sarif", self.tool("ruff"))
    }

    /// `unittest` has Python's arguments for that runner, or for Django's, if the project uses it.
    fn other_commands(&self, manifests: &str, unittest: Option<&str>) -> Vec<OtherCommand> {
        let has = |tool: &&str| match self.manager {
            Some(_) => manifests.contains(tool) || self.path_in_venv(tool).is_some(),
            None => self.path_in_venv(tool).is_some() || is_on_path(tool),
        };
        // With no path, mypy wants the config to name some, and `.` takes in scripts and build
        // output.
        let mypy_target = match () {
            () if manifests.contains("\nfiles =")
                || self.folder.text("mypy.ini").contains("files") =>
            {
                ""
            }
            () if self.folder.has("src") => " src",
            () => " .",
        };
        let command_of = |tool| match tool {
            "ruff" => other(LINT, self.ruff_command()),
            "flake8" => other(
                LINT,
                format!("{} --extend-exclude=.venv,venv,env", self.tool(tool)),
            ),
            "mypy" => other(TYPES, format!("{}{mypy_target}", self.tool(tool))),
            "pyright" => other(TYPES, self.tool(tool)),
            _ => other(COVERAGE, self.coverage_command(unittest)),
        };
        ["ruff", "flake8", "mypy", "pyright", "coverage"]
            .into_iter()
            .filter(has)
            .map(command_of)
            .collect()
    }

    fn coverage_command(&self, unittest: Option<&str>) -> String {
        let coverage = self.tool("coverage");
        let tests = unittest.unwrap_or(r#"-m pytest --junitxml="$GOALPOST_OUT/junit.xml""#);
        let source = if self.folder.has("src") { "src" } else { "." };
        format!(
            "export {NO_BYTECODE} COVERAGE_FILE=\"$GOALPOST_OUT/data\"; {coverage} run --source={source} {tests}; \
             {coverage} xml -q --fail-under=0 -o \"$GOALPOST_OUT/coverage.xml\""
        )
    }
}

/// Returns the folder on the PATH that holds `program`.
fn install_folder(program: &str) -> Option<PathBuf> {
    Some(which::which(program).ok()?.parent()?.to_owned())
}

fn contains_tests(folder: &Folder) -> bool {
    folder.files().any(is_test)
}

fn is_test(path: &str) -> bool {
    super::folder::file_name(path)
        .strip_suffix(".py")
        .is_some_and(|stem| stem.starts_with("test_") || stem.ends_with("_test"))
}
