//! `init`: writes the config that a workspace without one runs on.

use std::io::Write;

use anyhow::Result;
use serde_json::json;

use super::terminal::{self, print, print_json};
use crate::config::Project;
use crate::hint::hinted;
use crate::plan::{Detected, Location};
use crate::text::terminal::printable;
use crate::text::terminal::short;
use crate::workspace::CONFIG_FILE;

pub fn init(location: &Location, lint: bool, json: bool) -> Result<()> {
    let path = location.root.join(CONFIG_FILE);
    if path.symlink_metadata().is_ok() || Project::source_in(&location.root)?.is_some() {
        return Err(hinted(
            format!("{} exists already", path.display()),
            "edit it, or move it away and run `goalpost init` again",
        ));
    }
    let detected = Detected::in_workspace(&location.root);
    let linters = short(&detected.linters().join("`, `"), 1000);
    let lint = lint
        || (!linters.is_empty()
            && terminal::confirm(&format!("Also allow no new problems from `{linters}`?"))?);
    let config = detected.config(lint);
    fs_err::File::create_new(&path)?.write_all(config.as_bytes())?;
    if json {
        print_json(&json!({"path": path.to_string_lossy(), "config": config}));
    } else {
        let offer = if lint || linters.is_empty() {
            ""
        } else {
            "The linter is there as a comment: remove the `#`s to turn it on.\n"
        };
        let next = "Approve it with `goalpost trust`, and try it with `goalpost check`.";
        print(&printable(&format!(
            "{config}\nWrote {}.\n{offer}{next}",
            path.display()
        )));
    }
    Ok(())
}
