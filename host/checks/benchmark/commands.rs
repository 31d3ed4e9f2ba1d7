//! Works out from a shell command which files of the project it executes. One that it only reads,
//! as in `wc -c app.js`, is what it measures.

use std::path::Path;

/// The first word after one of these that is no option names the script that it runs.
const INTERPRETERS: &str =
    "bash bun dash deno node perl php pypy python ruby run sh ts-node tsx zsh";
const PACKAGE_FILE: &str = "package.json";

#[derive(Default)]
pub struct Executed {
    /// The commands, with those of the tasks that they run.
    pub commands: Vec<String>,
    pub scripts: Vec<String>,
    /// Each is a file of tasks, such as `Makefile`, and the name of one.
    pub tasks: Vec<(&'static str, String)>,
}

impl Executed {
    /// `read` gives the text of a file.
    pub fn by(mut waiting: Vec<String>, read: impl Fn(&str) -> Option<String>) -> Self {
        let mut executed = Self::default();
        while let Some(command) = waiting.pop() {
            let known_tasks = executed.tasks.len();
            let mut folder = String::new();
            for words in command
                .split([';', '&', '|', '(', ')', '\n'])
                .filter_map(shlex::split)
            {
                match &words[..] {
                    [cd, path] if cd == "cd" => {
                        folder = format!(
                            "{folder}{}/",
                            path.trim_start_matches("./").trim_end_matches('/')
                        );
                    }
                    _ => executed.add(&words, &folder),
                }
            }
            let new_tasks = executed.tasks[known_tasks..].iter();
            waiting.extend(new_tasks.filter_map(|(file, name)| task_in(file, &read(file)?, name)));
            executed.commands.push(command);
        }
        executed
    }

    /// `folder` is where the words are run. It is empty, or ends with `/`.
    fn add(&mut self, words: &[String], folder: &str) {
        let mut is_executed = true;
        let mut task_file = None;
        for (index, word) in words.iter().enumerate() {
            if word.starts_with('-') || word.contains('=') {
                continue;
            }
            let word = word.trim_start_matches('@');
            if is_executed && index > 0 && words[index - 1] == "-m" {
                let module = format!("{folder}{}", word.replace('.', "/"));
                self.scripts
                    .extend([format!("{module}.py"), format!("{module}/__main__.py")]);
            } else if is_executed {
                let path = word.trim_start_matches("$PWD/").trim_start_matches("./");
                self.scripts.push(format!("{folder}{path}"));
            }
            let task = task_file.map(|file| (file, word.to_owned()));
            self.tasks
                .extend(task.filter(|task| !self.tasks.contains(task)));
            let program = Path::new(word)
                .file_name()
                .unwrap_or_default()
                .to_string_lossy();
            let program = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
            is_executed = INTERPRETERS.split(' ').any(|known| known == program);
            task_file = match program {
                "bun" | "npm" | "pnpm" | "yarn" => Some(PACKAGE_FILE),
                "make" => Some("Makefile"),
                "just" => Some("justfile"),
                _ => task_file,
            };
        }
    }
}

/// The commands of the task `name`, in the `text` of a `file` of tasks.
pub fn task_in(file: &str, text: &str, name: &str) -> Option<String> {
    if file == PACKAGE_FILE {
        let package: serde_json::Value = serde_json::from_str(text).ok()?;
        let script = |prefix| package["scripts"][format!("{prefix}{name}")].as_str();
        let scripts: Vec<&str> = ["pre", "", "post"].into_iter().filter_map(script).collect();
        return Some(scripts.join("\n"));
    }
    // A target may stand in several rules, and the last recipe wins, so all of them count.
    let mut is_in_rule = false;
    let is_recipe = |line: &&str| {
        let is_indented = line.trim().is_empty() || line.starts_with([' ', '\t']);
        if !is_indented {
            is_in_rule = line.split([':', ' ']).next() == Some(name);
        }
        is_in_rule && !line.trim().is_empty()
    };
    Some(
        text.lines()
            .filter(is_recipe)
            .collect::<Vec<_>>()
            .join("\n"),
    )
}
