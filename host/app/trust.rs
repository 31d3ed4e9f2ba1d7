//! `trust`, and the question that `run` and `check` ask when a workspace lacks it.

use anyhow::Result;

use super::App;
use crate::hint::hinted;
use crate::plan::{ConfiguredChecks, Grant, Layers, Manifest, Offer, Sources};
use crate::text::terminal::escaped;

const COMMAND_WARNING: &str = "Commands run code that the worker writes, with your rights. They are \
    not sandboxed, except that their writes are confined under --auto with the builtin or codex \
    worker.";
const SHOWN_DIGEST_LENGTH: usize = 16;

impl App {
    /// Trusts all that the config asks for now and that a draft may use, and nothing else. Returns
    /// what that is.
    pub fn trust(&self) -> Result<Vec<Grant>> {
        let mut sources = Sources::new(&self.context()?.resolver)?;
        let layers = Layers::of_workspace(&mut sources, &[])?;
        let mut grants = ConfiguredChecks::resolve_all(&mut sources, &layers)?;
        grants.extend(Offer::grants(&mut sources, &layers, &grants));
        grants.extend(self.setup_command()?.map(Grant::of_setup));
        sources.save()?;
        self.location.trust().replace(&grants)?;
        Ok(grants)
    }

    pub fn revoke_trust(&self) -> Result<()> {
        self.location.trust().replace(&[])
    }

    /// `is_approved` is `--trust`, which holds for this invocation only. A person's yes is stored.
    pub(super) fn ensure_trusted(&self, grants: &[Grant], is_approved: bool) -> Result<()> {
        if is_approved {
            return Ok(());
        }
        let store = self.location.trust();
        let untrusted = store.untrusted(grants)?;
        if untrusted.is_empty() {
            return Ok(());
        }
        let described = describe_grants(&untrusted);
        if !self.console.has_person() {
            return Err(hinted(
                format!("this workspace is not trusted with:\n{described}"),
                "approve it with `goalpost trust`, or pass --trust for this once",
            ));
        }
        self.console.tell(&format!(
            "This workspace asks to be trusted with:\n{described}"
        ));
        if !self.console.confirm("Trust it?")? {
            return Err(hinted("this workspace is not trusted", "nothing was run"));
        }
        store.add(&untrusted)
    }
}

/// Shows every character of each command, so that what the user approves is what will run.
pub fn describe_grants(grants: &[Grant]) -> String {
    let drafted_heading = format!("  {}", Grant::DRAFTED);
    let mut lines = Vec::new();
    for grant in grants {
        let origin = match &grant.sha256 {
            Some(digest) => format!("sha256:{}", &digest[..SHOWN_DIGEST_LENGTH]),
            None => "bundled".to_owned(),
        };
        if grant.plugin == Grant::SETUP {
            lines.push(format!("  {}", Grant::SETUP));
        } else if grant.plugin != Grant::DRAFTED {
            lines.push(format!("  {} ({origin})", escaped(&grant.plugin)));
        } else if !lines.contains(&drafted_heading) {
            lines.push(drafted_heading.clone());
        }
        for command in &grant.runs {
            lines.push(format!("    runs  {}", escaped(command)));
        }
        if let Some(pack) = &grant.pack {
            let source = escaped(&pack.source);
            let digest = &pack.sha256[..SHOWN_DIGEST_LENGTH];
            lines.push(format!(
                "    with the scripts of {source} (sha256:{digest})"
            ));
        }
        if !grant.reads.is_empty() {
            lines.push(format!("    reads {}", escaped(&grant.reads.join(", "))));
        }
        if grant.reruns {
            lines.push(format!("    {}", Manifest::RERUNS_GRANT));
        }
    }
    if grants.iter().any(|grant| !grant.runs.is_empty()) {
        lines.push(COMMAND_WARNING.to_owned());
    }
    lines.join("\n")
}
