//! pytest, or unittest where a project has no pytest, in the project's own environment.

use super::{Folder, Toolchain};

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

/// Python tells stale bytecode by the second and the size, so a quick edit of the same length would go unseen.
const NO_BYTECODE: &str = "PYTHONDONTWRITEBYTECODE=1";

fn is_test(path: &str) -> bool {
    let stem = path
        .rsplit('/')
        .next()
        .and_then(|name| name.strip_suffix(".py"));
    stem.is_some_and(|stem| stem.starts_with("test_") || stem.ends_with("_test"))
}

pub fn detect(folder: &Folder) -> Option<Toolchain> {
    let manifests = MANIFESTS.map(|name| folder.text(name)).concat();
    let names_pytest = manifests.contains("pytest")
        || folder.has_any(&[
            "pytest.ini",
            "pytest.toml",
            "conftest.py",
            "tests/conftest.py",
        ]);
    let test_folder = ["tests", "test"].into_iter().find(|name| {
        folder.has(name) && folder.inside(name).files().any(|(path, _)| is_test(&path))
    });
    let in_usual_place = test_folder.is_some() || folder.names().any(is_test);
    if !(in_usual_place || names_pytest || folder.has_any(&MANIFESTS)) {
        return None;
    }
    let has_tests = in_usual_place || folder.files().any(|(path, _)| is_test(&path));
    if !(has_tests || names_pytest) {
        return None;
    }

    let manager = LOCK_FILES
        .iter()
        .find(|(lock, _)| folder.has(lock))
        .map(|(_, tool)| format!("{tool} run "));
    let venv = [".venv", "venv", "env"]
        .into_iter()
        .find(|name| folder.has(&format!("{name}/pyvenv.cfg")));
    let python = match (&manager, venv) {
        (Some(manager), _) => format!("{manager}python"),
        (None, Some(venv)) => format!("{venv}/bin/python"),
        (None, None) => "python3".to_owned(),
    };
    let in_venv = |tool: &str| {
        venv.map(|venv| format!("{venv}/bin/{tool}"))
            .filter(|path| folder.has(path))
    };
    let home_of = |program: &str| Some(which::which(program).ok()?.parent()?.to_owned());
    let has_pytest = if venv.is_some() {
        in_venv("pytest").is_some()
    } else {
        manager.is_none() && home_of("pytest").is_some()
    };

    let test = if !names_pytest
        && !has_pytest
        && folder.mentions(&[".py"], &["unittest.TestCase", "(TestCase)"])
    {
        let start = test_folder.filter(|name| !folder.has(&format!("{name}/__init__.py")));
        format!(
            "{python} -m unittest discover -v{}",
            start.map(|name| format!(" -s {name}")).unwrap_or_default()
        )
    } else {
        // `-m` also finds the modules in the project's root, but not a pytest that pipx installed.
        let stands_alone =
            python == "python3" && has_pytest && home_of("pytest") != home_of("python3");
        let pytest = if stands_alone {
            "PYTHONPATH=\"$PWD${PYTHONPATH:+:$PYTHONPATH}\" pytest".to_owned()
        } else {
            format!("{python} -m pytest")
        };
        format!(
            "{pytest} --continue-on-collection-errors --maxfail=0 --junitxml=\"$GOALPOST_OUT/junit.xml\""
        )
    };
    let ruff = manager
        .map(|manager| manager + "ruff")
        .or_else(|| in_venv("ruff"))
        .unwrap_or_else(|| "ruff".to_owned());
    let uses_ruff = manifests.contains("ruff") || folder.has_any(&["ruff.toml", ".ruff.toml"]);
    let lint = uses_ruff.then(|| format!("{ruff} check --no-fix --output-format=sarif"));
    Some(Toolchain {
        name: "python",
        test: format!("{NO_BYTECODE} {test}"),
        has_tests,
        lint,
        reports: None,
    })
}
