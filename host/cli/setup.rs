//! `init`, `trust`, `hook install` and `hook uninstall`.

use anyhow::Result;
use serde_json::json;

use crate::app::{App, describe_grants};
use crate::flags::HookSetupCommand;
use crate::text::terminal::{printable, single_line};
use crate::view::Output;

pub fn init(app: &App, with_linter: bool, output: &Output) -> Result<()> {
    let written = app.init(with_linter)?;
    let path = written.path.to_string_lossy();
    output.show(&json!({"path": path, "config": written.text}), || {
        let mut lines = vec![written.text.clone(), format!("Wrote {path}.")];
        if written.has_unused_linter {
            lines.push("The linter is there as a comment: remove the `#`s to turn it on.".into());
        }
        lines.push("Approve it with `goalpost trust`, and try it with `goalpost check`.".into());
        printable(&lines.join("\n"))
    });
    Ok(())
}

pub fn trust(app: &App, revoke: bool, output: &Output) -> Result<()> {
    let root = single_line(&app.location().root.to_string_lossy(), 1000);
    let grants = if revoke {
        app.revoke_trust()?;
        Vec::new()
    } else {
        app.trust()?
    };
    output.show(
        &json!({"workspace": root, "trusted": grants}),
        || match &grants[..] {
            [] if revoke => format!("{root} is no longer trusted."),
            [] => format!("{root} asks for nothing that needs trust."),
            grants => {
                let lapses = "This lapses when a command, a plugin or a grant changes.";
                format!(
                    "Trusted {root} with:\n{}\n{lapses}",
                    describe_grants(grants)
                )
            }
        },
    );
    Ok(())
}

pub fn hook(app: &App, command: HookSetupCommand, output: &Output) -> Result<()> {
    let (agent, setup) = match command {
        HookSetupCommand::Install {
            agent,
            checks_only,
            timeout,
        } => (agent, app.install_hook(agent, checks_only, timeout)?),
        HookSetupCommand::Uninstall { agent } => (agent, app.uninstall_hook(agent)?),
    };
    let what_happened = match (command, setup.changed) {
        (HookSetupCommand::Install { .. }, true) => "Installed the hook in",
        (HookSetupCommand::Install { .. }, false) => "The hook is already in",
        (HookSetupCommand::Uninstall { .. }, true) => "Removed the hook from",
        (HookSetupCommand::Uninstall { .. }, false) => "There is no hook of goalpost's in",
    };
    let file = setup.file.to_string_lossy();
    let json = json!({
        "agent": agent.name(),
        "file": file,
        "changed": setup.changed,
        "notes": setup.notes,
    });
    output.show(&json, || {
        let mut lines = vec![single_line(&format!("{what_happened} {file}."), 2000)];
        lines.extend(setup.notes.iter().map(|note| single_line(note, 2000)));
        lines.join("\n")
    });
    Ok(())
}
