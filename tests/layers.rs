//! Holds the host's source to the layers that `docs/architecture.md` describes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

/// A module may import from its own row and from the rows below it.
const LAYERS: &[&[&str]] = &[
    &["main", "dispatch"],
    FRONT_DOORS,
    &["flags", "view"],
    &["app"],
    &["engine"],
    &[
        "plan",
        "checks",
        "evaluator",
        "reviewer",
        "agents",
        "authoring",
    ],
    &[
        "config",
        "registry",
        "sandbox",
        "workspace",
        "model",
        "process",
        "store",
        "secrets",
        "text",
    ],
    &["goal"],
    &["hint", "notice", "generated"],
];
const FRONT_DOORS: &[&str] = &["cli", "web", "hook"];

/// For each folder or file directly under `host/`, the others that it imports.
type Imports = BTreeMap<String, BTreeSet<String>>;

struct SourceFile {
    /// It starts at `host/`.
    path: String,
    /// The text without comments.
    code: String,
}

impl SourceFile {
    fn new(path: &str, text: &str) -> Self {
        let lines: Vec<&str> = text
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"))
            .collect();
        Self {
            path: path.to_owned(),
            code: lines.join("\n"),
        }
    }

    fn module(&self) -> &str {
        self.path.split(['/', '.']).next().unwrap()
    }

    /// A path can leave a module through `crate::`, or through enough `super::`s.
    fn imports(&self) -> BTreeSet<String> {
        let depth = self.path.trim_end_matches("/mod.rs").split('/').count();
        // In a file's inline tests, `super` is the file itself.
        let outside_tests = self.code.split("mod tests {").next().unwrap();
        let mut names = first_segments(r"\bcrate::", &self.code);
        names.extend(first_segments(
            &format!(r"\b(?:super::){{{depth}}}"),
            outside_tests,
        ));
        names.remove(self.module());
        names
    }
}

/// The first name of each path that follows `prefix`, also inside a `{...}` list.
fn first_segments(prefix: &str, code: &str) -> BTreeSet<String> {
    let paths = Regex::new(&format!(r"{prefix}(?:(\w+)|\{{([^;]*))")).unwrap();
    let inner_list = Regex::new(r"\{[^{}]*\}").unwrap();
    let mut names = BTreeSet::new();
    for found in paths.captures_iter(code) {
        let list = found.get(1).or(found.get(2)).unwrap().as_str();
        for path in inner_list.replace_all(list, "").split(',') {
            let name = path.trim().split([':', '}', ' ']).next().unwrap();
            names.extend((!name.is_empty()).then(|| name.to_owned()));
        }
    }
    names
}

fn host_files() -> Vec<SourceFile> {
    let host = Path::new(env!("CARGO_MANIFEST_DIR")).join("host");
    let mut files = Vec::new();
    for entry in ignore::WalkBuilder::new(&host)
        .standard_filters(false)
        .build()
    {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            let name = path.strip_prefix(&host).unwrap().to_str().unwrap();
            files.push(SourceFile::new(
                name,
                &std::fs::read_to_string(&path).unwrap(),
            ));
        }
    }
    assert!(files.len() > 100, "the host's source was not found");
    files
}

fn reaches(imports: &Imports, from: &str, to: &str) -> bool {
    let mut seen = BTreeSet::new();
    let mut pending = vec![from];
    while let Some(module) = pending.pop() {
        if seen.insert(module) {
            pending.extend(
                imports
                    .get(module)
                    .into_iter()
                    .flatten()
                    .map(String::as_str),
            );
        }
    }
    seen.contains(to)
}

fn violations(files: &[SourceFile]) -> Vec<String> {
    let mut imports = Imports::new();
    for file in files {
        imports
            .entry(file.module().to_owned())
            .or_default()
            .extend(file.imports());
    }
    let layer_of = |module: &str| LAYERS.iter().position(|layer| layer.contains(&module));

    let mut found = Vec::new();
    for SourceFile { path, .. } in files
        .iter()
        .filter(|file| layer_of(file.module()).is_none())
    {
        found.push(format!("{path} is in no layer"));
    }
    for file in files {
        let module = file.module();
        for import in file.imports() {
            let fault = if layer_of(&import) < layer_of(module) {
                "is above it"
            } else if FRONT_DOORS.contains(&module) && FRONT_DOORS.contains(&import.as_str()) {
                "is another front door"
            } else if layer_of(&import) == layer_of(module) && reaches(&imports, &import, module) {
                "imports it back"
            } else {
                continue;
            };
            found.push(format!("{} imports {import}, which {fault}", file.path));
        }
    }
    found
}

/// The paths of the `files` whose code matches `pattern`.
fn matching<'a>(files: impl Iterator<Item = &'a SourceFile>, pattern: &str) -> Vec<&'a str> {
    let pattern = Regex::new(pattern).unwrap();
    files
        .filter(|file| pattern.is_match(&file.code))
        .map(|file| file.path.as_str())
        .collect()
}

#[test]
fn imports_only_go_down_and_form_no_cycle() {
    assert_eq!(violations(&host_files()), [""; 0]);
}

#[test]
fn each_way_to_break_the_layers_is_noticed() {
    let files = [
        (
            "goal/judge.rs",
            "// crate::cli\nuse crate::{hint, store::{a, b}};",
        ),
        ("engine/mod.rs", "use super::app::App;"),
        ("engine/goal.rs", "use super::Recorder;"),
        ("web/page.rs", "fn draw() { super::super::cli::print() }"),
        ("plan/mod.rs", "use crate::checks::Check;"),
        ("checks/mod.rs", "use crate::agents::Worker;"),
        ("agents/mod.rs", "use crate::plan::Plan;"),
        ("utils.rs", ""),
    ];
    let files = files.map(|(path, text)| SourceFile::new(path, text));
    let expected = [
        "utils.rs is in no layer",
        "goal/judge.rs imports store, which is above it",
        "engine/mod.rs imports app, which is above it",
        "web/page.rs imports cli, which is another front door",
        "plan/mod.rs imports checks, which imports it back",
        "checks/mod.rs imports agents, which imports it back",
        "agents/mod.rs imports plan, which imports it back",
    ];
    assert_eq!(violations(&files), expected);
}

#[test]
fn the_rules_do_no_io_and_read_no_clock() {
    let files = host_files();
    let rules = files.iter().filter(|file| file.module() == "goal");
    let io = r"\b(fs|fs_err|io|env|net|process|thread|tokio|tracing)::|::now\(\)|println!";
    assert_eq!(matching(rules, io), [""; 0]);
}

#[test]
fn only_the_agents_folder_has_an_agents_name_as_a_value() {
    let files = host_files();
    let others = files.iter().filter(|file| file.module() != "agents");
    let name = r#""(claude|codex|gemini|opencode)"|::(Claude|Codex|Gemini)\b"#;
    assert_eq!(matching(others, name), [""; 0]);
}

#[test]
fn the_code_map_has_every_module_and_names_no_missing_file() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    for module in LAYERS.concat() {
        let is_named = ["/", ".rs"]
            .iter()
            .any(|end| page.contains(&format!("`{module}{end}`")));
        assert!(is_named, "the code map lacks {module}");
    }
    for found in Regex::new(r"`([a-z_/-]+\.(?:rs|md|sh))`")
        .unwrap()
        .captures_iter(&page)
    {
        let path = &found[1];
        let exists = root.join("host").join(path).exists() || root.join(path).exists();
        assert!(exists, "the code map names {path}, which does not exist");
    }
}
