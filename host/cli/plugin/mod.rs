//! The `plugin` commands.

mod authoring;
mod inspect;
mod sources;

use anyhow::Result;

use crate::app::App;
use crate::flags::PluginCommand;
use crate::view::Output;

/// Returns the exit code.
pub fn run(app: &App, command: PluginCommand, output: &Output) -> Result<u8> {
    match command {
        PluginCommand::Test(flags) => {
            return match flags.record_request() {
                Some(request) => authoring::record(app, &request, output),
                None => authoring::test(app, &flags.into(), output),
            };
        }
        PluginCommand::New { path, lang } => authoring::new(&path, lang, output)?,
        PluginCommand::Build { project } => authoring::build(app, &project, output)?,
        PluginCommand::Inspect { source, markdown } => {
            inspect::inspect(app, &source, markdown, output)?;
        }
        PluginCommand::Add(flags) => sources::add(app, &flags.into(), output)?,
        PluginCommand::Remove { name } => sources::remove(app, &name, output)?,
        PluginCommand::List(policies) => sources::list(app, &policies.sources(), output)?,
        PluginCommand::Update(flags) => sources::update(app, flags, output)?,
        PluginCommand::Fetch(policies) => sources::fetch(app, &policies.sources(), output)?,
        PluginCommand::Sign { file, key } => sources::sign(app, &file, key, output)?,
        PluginCommand::Push { file, source } => sources::push(app, &file, &source, output)?,
    }
    Ok(0)
}
