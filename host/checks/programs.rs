//! Tells which program a shell command needs and cannot find, without running it.

use std::path::{Path, PathBuf};

use crate::generated::has_cache_name;

/// These lead up to a command, without being it.
const PREFIXES: &str = "! { } command do done elif else env esac exec fi if then time until while";
const BUILTINS: &str = ": [ alias break case continue echo eval exit export false for printf pwd read \
    return set shift test trap true type ulimit umask unset wait";
const SHELLS: [&str; 4] = ["bash", "dash", "sh", "zsh"];

#[derive(Debug, PartialEq)]
pub enum MissingProgram {
    /// A tool or a dependency, which has to be installed.
    NotInstalled(String),
    /// A script of the project, which the worker may be going to write.
    NotWritten(String),
}

/// Returns the first missing program of `script`, when it is run in `root`. It gives up at whatever
/// only a shell could work out, such as a changed PATH.
pub fn missing_program(root: &Path, script: &str) -> Option<MissingProgram> {
    let mut folder = PathBuf::new();
    for command in simple_commands(script) {
        let words = shlex::split(command)?;
        let is_one_of = |names: &str, word: &str| names.split(' ').any(|name| name == word);
        if words.iter().any(|word| word.starts_with("PATH=")) {
            return None;
        }
        let mut words = words
            .iter()
            .skip_while(|word| word.contains('=') || is_one_of(PREFIXES, word));
        let (Some(program), argument) = (words.next(), words.next()) else {
            continue;
        };
        if program.contains(['$', '`', '~', '<', '>'])
            || program.starts_with('-')
            || is_one_of(". source case", program)
        {
            return None;
        }
        let script_name = argument.filter(|word| *word != "run").or(words.next());
        let script =
            argument.filter(|word| SHELLS.contains(&&**program) && !word.starts_with(['-', '$']));
        if program == "cd" {
            folder.push(argument.filter(|path| !path.contains(['$', '~']))?);
        } else if let Some(script) = script.filter(|path| !root.join(&folder).join(path).exists()) {
            return Some(classify(script));
        } else if is_one_of("npm pnpm yarn", program)
            && let Some(runner) = uninstalled_runner(&root.join(&folder), script_name)
        {
            return Some(MissingProgram::NotInstalled(runner));
        } else if !is_one_of(BUILTINS, program)
            && which::which_in(program, std::env::var_os("PATH"), root.join(&folder)).is_err()
        {
            return Some(if program.contains('/') {
                classify(program)
            } else {
                MissingProgram::NotInstalled(program.clone())
            });
        }
    }
    None
}

/// The program that a script of the `package.json` in `folder` starts with, if no package provides it.
fn uninstalled_runner(folder: &Path, script_name: Option<&String>) -> Option<String> {
    let manifest: serde_json::Value =
        serde_json::from_slice(&std::fs::read(folder.join("package.json")).ok()?).ok()?;
    let program = manifest["scripts"][script_name?]
        .as_str()?
        .split_whitespace()
        .find(|word| !word.contains('='))?;
    let is_provided = |folder: &Path| {
        folder.join("node_modules/.bin").join(program).exists() || folder.join(".pnp.cjs").exists()
    };
    let is_dependency = ["dependencies", "devDependencies"]
        .iter()
        .any(|table| manifest[table].get(program).is_some());
    (is_dependency && !folder.ancestors().any(is_provided) && which::which(program).is_err())
        .then(|| program.to_owned())
}

fn classify(path: &str) -> MissingProgram {
    let is_installed = |folder: &Path| has_cache_name(folder) || folder.ends_with("vendor");
    if Path::new(path).is_absolute() || Path::new(path).ancestors().any(is_installed) {
        MissingProgram::NotInstalled(path.to_owned())
    } else {
        MissingProgram::NotWritten(path.to_owned())
    }
}

/// Splits at the operators that are outside quotes.
fn simple_commands(script: &str) -> impl Iterator<Item = &str> {
    let mut quote = None;
    let mut previous = ' ';
    script.split(move |c: char| {
        let before = std::mem::replace(&mut previous, c);
        match quote {
            _ if before == '\\' => {}
            Some(open) if c == open => quote = None,
            Some(_) => {}
            None if c == '"' || c == '\'' => quote = Some(c),
            None => return ";|()\n".contains(c) || (c == '&' && before != '>'),
        }
        false
    })
}

#[test]
fn a_missing_tool_is_told_from_a_script_that_is_yet_to_be_written() {
    use MissingProgram::{NotInstalled, NotWritten};
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir(root.path().join("api")).unwrap();
    std::fs::write(root.path().join("api/there.sh"), "").unwrap();
    let manifest =
        r#"{"scripts": {"test": "A=1 no-such-runner"}, "dependencies": {"no-such-runner": "1"}}"#;
    std::fs::write(root.path().join("api/package.json"), manifest).unwrap();
    for (script, missing) in [
        (
            "A=1 no-such-tool -x",
            Some(NotInstalled("no-such-tool".into())),
        ),
        (
            "cd api && .venv/bin/python -m x",
            Some(NotInstalled(".venv/bin/python".into())),
        ),
        ("echo 'a; b' 2>&1 | ./new", Some(NotWritten("./new".into()))),
        (
            "/bin/sh -c x; if true; then ./new; fi",
            Some(NotWritten("./new".into())),
        ),
        (
            "cd api && CI=true npm run test",
            Some(NotInstalled("no-such-runner".into())),
        ),
        ("sh new.sh", Some(NotWritten("new.sh".into()))),
        ("PATH=bin:$PATH; own-tool", None),
        (". ./env && own-tool", None),
        ("$RUNNER x", None),
    ] {
        assert_eq!(missing_program(root.path(), script), missing, "{script}");
    }
}
