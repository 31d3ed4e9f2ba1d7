//! What `--help` adds to the grammar: groups of commands, and examples.

use std::fmt::Write;

use clap::CommandFactory;
use clap::builder::styling::Styles;

use super::Cli;

const EXAMPLES: &str = include_str!("examples.txt");
/// A command that has subcommands shows no more of their examples than this.
const MAX_EXAMPLES: usize = 5;

const GROUPS: [(&str, &[&str]); 5] = [
    (
        "Main commands",
        &["run", "status", "resume", "approve", "check"],
    ),
    ("Steer a goal", &["say", "pause", "clear", "serve"]),
    (
        "Look at the work",
        &["log", "diff", "report", "restore", "apply", "list", "prune"],
    ),
    ("Other ways to work", &["set", "loop", "draft"]),
    (
        "Set up",
        &[
            "init",
            "trust",
            "doctor",
            "hook",
            "plugin",
            "completions",
            "man",
            "schema",
        ],
    ),
];

/// The grammar with all of its help. It is built only when help or an error is to be printed.
pub fn documented() -> clap::Command {
    let cli = with_examples(Cli::command(), "goalpost");
    let styles = Styles::default();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    // clap has no headings for subcommands, so their list is part of the template.
    let mut template = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for (heading, names) in GROUPS {
        let _ = writeln!(template, "\n{header}{heading}:{header:#}");
        for command in names.iter().filter_map(|name| cli.find_subcommand(name)) {
            let name = command.get_name();
            let about = command.get_about().unwrap_or_default();
            let _ = writeln!(template, "  {literal}{name:<11}{literal:#}  {about}");
        }
    }
    let _ = write!(
        template,
        "\n{header}Options:{header:#}\n{{options}}{{after-help}}"
    );
    cli.help_template(template)
}

fn with_examples(command: clap::Command, words: &str) -> clap::Command {
    let header = *Styles::default().get_header();
    let examples = examples_of(words).join("\n  ");
    command
        .after_help(format!("{header}Examples:{header:#}\n  {examples}"))
        .mut_subcommands(|subcommand| {
            let words = format!("{words} {}", subcommand.get_name());
            with_examples(subcommand, &words)
        })
}

/// `words` are those that run a command, as in `goalpost plugin`.
pub fn examples_of(words: &str) -> Vec<&'static str> {
    let starting_with = |words: &str| {
        let start = format!("{words} ");
        EXAMPLES
            .lines()
            .filter(move |line| format!("{line} ").starts_with(&start))
    };
    if words == "goalpost" {
        let (_, main_commands) = GROUPS[0];
        let first = |name| starting_with(&format!("goalpost {name}")).next();
        return main_commands.iter().filter_map(first).collect();
    }
    starting_with(words).take(MAX_EXAMPLES).collect()
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    fn assert_has_examples(parent: &clap::Command, words: &str) {
        for command in parent.get_subcommands().filter(|it| !it.is_hide_set()) {
            let words = format!("{words} {}", command.get_name());
            assert!(!examples_of(&words).is_empty(), "{words}");
            assert_has_examples(command, &words);
        }
    }

    #[test]
    fn every_command_is_in_one_group_and_has_an_example() {
        let cli = Cli::command();
        let shown = cli.get_subcommands().filter(|it| !it.is_hide_set());
        let mut names: Vec<&str> = shown.map(clap::Command::get_name).collect();
        let mut grouped = GROUPS.map(|(_, names)| names).concat();
        names.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(names, grouped);
        assert_has_examples(&cli, "goalpost");
    }

    #[test]
    fn every_example_parses() {
        for line in EXAMPLES.lines() {
            let command = line.split(['|', '<', '>']).next().unwrap();
            if let Err(error) = Cli::try_parse_from(shlex::split(command).unwrap()) {
                panic!("{line}: {error}");
            }
        }
    }
}
