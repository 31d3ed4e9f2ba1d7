//! Holds what `--allow-tests` lets change or go in this goal.

use std::collections::HashMap;

use goalpost_sdk::{Inputs, PathGlobs, Result, Revision};

use crate::name_globs::NameGlobs;
use crate::results::Test;

/// Each glob is tried both as a path and as a test's name.
pub struct Allowed {
    pub names: NameGlobs,
    paths: PathGlobs,
    /// Maps each function that the changed files at those paths had at the baseline to its modules.
    /// Cargo and Go do not say which file a test is in.
    functions: HashMap<String, Vec<String>>,
}

impl Allowed {
    pub fn read(inputs: &dyn Inputs) -> Result<Self> {
        let globs: Vec<String> = inputs
            .allowed_tests()
            .iter()
            .map(|glob| glob.trim_start_matches("./").to_owned())
            .collect();
        let with_members = |glob: &String| {
            let module = glob.trim_end_matches(".py").trim_end_matches('/');
            [glob.clone(), format!("{module}::*")]
        };
        let names: Vec<_> = globs.iter().flat_map(with_members).collect();
        // A test's name need not be a valid glob of paths.
        let is_path_glob =
            |glob: &String| PathGlobs::try_from(vec!["**".to_owned(), glob.clone()]).is_ok();
        let paths: Vec<_> = globs.into_iter().filter(is_path_glob).collect();
        let paths = PathGlobs::try_from(paths).unwrap_or_default();

        let mut functions: HashMap<_, Vec<_>> = HashMap::new();
        if !paths.is_empty() {
            let reruns = inputs.reruns();
            for change in reruns
                .changes()
                .iter()
                .filter(|change| paths.matches(&change.path))
            {
                let text = reruns.text(Revision::Baseline, &change.path);
                for name in function_names(&text.unwrap_or_default()) {
                    functions
                        .entry(name)
                        .or_default()
                        .push(module_of(&change.path));
                }
            }
        }
        Ok(Self {
            names: names.try_into()?,
            paths,
            functions,
        })
    }

    pub fn has_path(&self, path: &str) -> bool {
        self.paths.matches(path)
    }

    pub fn has_test(&self, test: &Test) -> bool {
        let function = test.leaf().split('/').next().unwrap_or_default();
        let is_in = |module: &String| {
            let mut words = [&test.suite, &test.name]
                .into_iter()
                .flat_map(|text| text.split(['/', ':', '.', ' ', '(', ')']));
            module.is_empty() || words.any(|word| word == module)
        };
        let modules = self.functions.get(function);
        self.names.matches(test) || modules.is_some_and(|modules| modules.iter().any(is_in))
    }
}

/// Returns the name of a Go file's package or a Rust file's module. It is empty at the top level.
fn module_of(path: &str) -> String {
    let mut parts = path.rsplit('/');
    let rust_module = parts.next().and_then(|name| name.strip_suffix(".rs"));
    let folder = parts.next().filter(|folder| *folder != "src");
    let own = rust_module.filter(|name| !matches!(*name, "lib" | "main" | "mod" | "tests"));
    own.or(folder).unwrap_or_default().to_owned()
}

/// Returns the names of the functions in Rust or Go source.
fn function_names(text: &str) -> impl Iterator<Item = String> {
    text.lines().filter_map(|line| {
        let (_, rest) = line.split_once("fn ").or(line.split_once("func "))?;
        Some(rest.split('(').next()?.to_owned())
    })
}
