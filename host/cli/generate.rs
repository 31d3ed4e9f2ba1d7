//! What other programs read about goalpost: completions, a man page, and the schema of its config.

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use crate::config::Project;
use crate::flags::{Cli, examples_of};

pub fn print_completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "goalpost", &mut script);
    emit(&script)
}

/// All commands are on one page, so that installing it is copying one file.
pub fn print_man_page() -> Result<()> {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    let mut page = Vec::new();
    let whole = Man::new(cli.clone());
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    whole.render_options_section(&mut page)?;
    add_examples("goalpost", "SH", &mut page)?;
    add_subcommands(&cli, "goalpost", &mut page)?;
    page.extend(include_bytes!("man_sections.roff"));
    emit(&page)
}

/// `parent_name` is the words that run `parent`, as in `goalpost plugin`.
fn add_subcommands(parent: &clap::Command, parent_name: &str, page: &mut Vec<u8>) -> Result<()> {
    for command in parent
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
    {
        let name = format!("{parent_name} {}", command.get_name());
        let hide_if_common = |flag: clap::Arg| {
            if flag.is_global_set() || flag.get_id() == "help" {
                flag.hide(true)
            } else {
                flag
            }
        };
        let man = Man::new(command.clone().mut_args(hide_if_common).bin_name(&name));
        let mut sections = Vec::new();
        man.render_description_section(&mut sections)?;
        man.render_synopsis_section(&mut sections)?;
        man.render_options_section(&mut sections)?;

        // clap_mangen writes only top-level sections, so they are nested under the command's own.
        writeln!(page, ".SH \"{}\"", name.to_uppercase())?;
        for line in String::from_utf8(sections)?.lines() {
            match line.strip_prefix(".SH ") {
                Some("DESCRIPTION") => {}
                Some(title) => writeln!(page, ".SS {title}")?,
                None => writeln!(page, "{line}")?,
            }
        }
        writeln!(page)?;
        add_examples(&name, "SS", page)?;
        add_subcommands(command, &name, page)?;
    }
    Ok(())
}

/// `heading` is the roff request for a section or a subsection.
fn add_examples(name: &str, heading: &str, page: &mut Vec<u8>) -> Result<()> {
    let mut examples = Roff::new();
    examples.control(heading, ["EXAMPLES"]).control("nf", []);
    for example in examples_of(name) {
        examples.text([roman(example)]);
    }
    Ok(examples.control("fi", []).to_writer(page)?)
}

pub fn print_schema() -> Result<()> {
    // The TOML plugins of editors read draft 7.
    let settings = schemars::generate::SchemaSettings::draft07();
    let schema = settings.into_generator().into_root_schema_for::<Project>();
    emit(format!("{:#}\n", schema.as_value()).as_bytes())
}

/// A closed pipe is not an error, but a full disk is.
fn emit(bytes: &[u8]) -> Result<()> {
    match std::io::stdout().write_all(bytes) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
