//! What other programs read about goalpost: completions, a man page, and the schema of its config.

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;
use clap_mangen::Man;

use super::args::Cli;
use crate::config::Project;

pub fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "goalpost", &mut script);
    emit(&script)
}

/// One page for every command, so that installing it is copying one file.
pub fn man() -> Result<()> {
    let (mut cli, mut page) = (Cli::command().disable_help_subcommand(true), Vec::new());
    cli.build();
    let whole = Man::new(cli.clone());
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    whole.render_options_section(&mut page)?;
    add_commands(&cli, "GOALPOST", &mut page)?;
    emit(&page)
}

fn add_commands(parent: &clap::Command, way: &str, page: &mut Vec<u8>) -> Result<()> {
    for command in parent
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
    {
        let (way, mut own) = (
            format!("{way} {}", command.get_name().to_uppercase()),
            Vec::new(),
        );
        let is_common = |flag: &clap::Arg| flag.is_global_set() || flag.get_id() == "help";
        let own_flags = command.clone().mut_args(|flag| {
            if is_common(&flag) {
                flag.hide(true)
            } else {
                flag
            }
        });
        let section = Man::new(own_flags.bin_name(way.to_lowercase()));
        section.render_description_section(&mut own)?;
        section.render_synopsis_section(&mut own)?;
        section.render_options_section(&mut own)?;
        writeln!(
            page,
            ".SH \"{way}\"\n{}",
            String::from_utf8(own)?
                .replace(".SH DESCRIPTION\n", "")
                .replace(".SH ", ".SS ")
        )?;
        add_commands(command, &way, page)?;
    }
    Ok(())
}

pub fn schema() -> Result<()> {
    // Editors' TOML plugins read draft 7.
    let settings = schemars::generate::SchemaSettings::draft07();
    let schema = settings.into_generator().into_root_schema_for::<Project>();
    emit(format!("{:#}\n", schema.as_value()).as_bytes())
}

/// A reader that has had enough is no error, but a full disk is.
fn emit(bytes: &[u8]) -> Result<()> {
    match std::io::stdout().write_all(bytes) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
