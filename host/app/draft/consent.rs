//! Asks the user about a draft: whether its commands may run, and whether it is to be used.

use std::fmt;

use anyhow::{Result, bail};

use super::Draft;
use crate::app::{App, Console, describe_grants};
use crate::goal::CheckResult;
use crate::plan::{Grant, Needs};
use crate::process::blocking;
use crate::text::terminal::{escaped, is_yes, printable, single_line};
use crate::workspace::Globs;

pub struct Consent<'a> {
    app: &'a App,
    /// The value of `--trust`.
    is_trusted: bool,
    /// What the user has answered, so that a corrected draft does not ask again.
    answers: Vec<(Grant, bool)>,
}

/// Why a check may not run.
pub enum Refusal {
    NotOnOffer(String),
    NotTrusted,
    Declined,
}

pub enum Choice {
    Accept,
    /// The user has made this of the draft's config.
    Edit(String),
    Drop,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotOnOffer(command) => write!(
                f,
                "`{command}` is not a command of this project, and needs a yes on a terminal, or --check"
            ),
            Self::NotTrusted => {
                f.write_str("it is not trusted yet. Run `goalpost trust`, or pass --trust")
            }
            Self::Declined => f.write_str("you did not allow it"),
        }
    }
}

impl<'a> Consent<'a> {
    pub fn new(app: &'a App, is_trusted: bool) -> Self {
        Self {
            app,
            is_trusted,
            answers: Vec::new(),
        }
    }

    /// Waits on another thread, so that Ctrl-C and `clear` still stop the goal.
    async fn at_console<T: Send + 'static>(
        &self,
        work: impl FnOnce(&dyn Console) -> T + Send + 'static,
    ) -> T {
        let console = self.app.console;
        blocking(move || work(console)).await
    }

    async fn ask(&self, question: &'static str) -> Result<Option<String>> {
        let answer = self.at_console(|console| console.ask(question)).await?;
        Ok(answer.map(|answer| answer.trim().to_lowercase()))
    }

    async fn confirm(&self, question: &'static str) -> Result<bool> {
        Ok(self.ask(question).await?.as_deref().is_some_and(is_yes))
    }

    /// Returns `None` if a check with these needs may run.
    pub async fn obtain(&mut self, needs: Needs) -> Result<Option<Refusal>> {
        let store = self.app.location.trust();
        let untrusted = if self.is_trusted {
            Vec::new()
        } else {
            store.untrusted(&needs.grants)?
        };
        if !self.app.console.has_person() {
            let other = needs
                .other_commands
                .into_iter()
                .next()
                .map(Refusal::NotOnOffer);
            return Ok(other.or((!untrusted.is_empty()).then_some(Refusal::NotTrusted)));
        }
        let others = needs
            .other_commands
            .into_iter()
            .map(Grant::of_drafted_command);
        let mut wanted: Vec<Grant> = untrusted.iter().cloned().chain(others).collect();
        if wanted
            .iter()
            .any(|grant| self.answers.contains(&(grant.clone(), false)))
        {
            return Ok(Some(Refusal::Declined));
        }
        wanted.retain(|grant| !self.answers.contains(&(grant.clone(), true)));
        if wanted.is_empty() {
            return Ok(None);
        }
        self.app.console.tell(&format!(
            "The draft asks to be trusted with:\n{}",
            describe_grants(&wanted)
        ));
        let is_allowed = self.confirm("Allow it? [y/N]").await?;
        self.answers
            .extend(wanted.into_iter().map(|grant| (grant, is_allowed)));
        if !is_allowed {
            return Ok(Some(Refusal::Declined));
        }
        // A command that a model made up is allowed for this goal alone.
        store.add(&untrusted)?;
        Ok(None)
    }

    /// `edited` is the user's last text, which is opened again so that a mistake loses none of it.
    pub async fn choose(
        &self,
        draft: &Draft,
        results: &[CheckResult],
        edited: Option<&str>,
    ) -> Result<Choice> {
        if !self.app.console.has_person() {
            return Ok(Choice::Accept);
        }
        self.app.console.tell(&printable(
            &self.app.location.mask(&describe(draft, results)),
        ));
        loop {
            match self
                .ask("Use these checks? [Y]es, [e]dit, [n]o:")
                .await?
                .as_deref()
            {
                Some("" | "y" | "yes") => return Ok(Choice::Accept),
                Some("n" | "no" | "d" | "drop") => return Ok(Choice::Drop),
                None => bail!("there was no answer, so no goal was set"),
                Some("e" | "edit") => {
                    let text = edited.map_or_else(|| draft.config() + "\n", str::to_owned);
                    match self.at_console(move |console| console.edit(&text)).await {
                        Ok(config) => return Ok(Choice::Edit(config)),
                        Err(error) => self.app.console.warn(&error),
                    }
                }
                Some(_) => {}
            }
        }
    }

    /// Puts `globs` in `draft` if the user says yes, and otherwise a note of how to allow them.
    pub async fn allow_tests(&self, mut globs: Vec<String>, draft: &mut Draft) -> Result<()> {
        globs.retain(|glob| Globs::new(std::slice::from_ref(glob)).is_ok());
        if globs.is_empty() {
            return Ok(());
        }
        let listed = globs.join(", ");
        if self.app.console.has_person() {
            self.app.console.tell(&format!(
                "The draft would let these tests change or go: {}",
                escaped(&listed)
            ));
            if self.confirm("Allow it? [y/N]").await? {
                draft.allowed_tests = globs;
                return Ok(());
            }
        }
        draft.notes.push(format!(
            "The draft's `allow_tests` is left out, as only you can let tests change or go: {listed}. \
             Pass --allow-tests, or approve the change when the goal asks."
        ));
        Ok(())
    }
}

fn describe(draft: &Draft, results: &[CheckResult]) -> String {
    let mut lines = vec!["The draft:".to_owned()];
    lines.extend(
        draft
            .requirements
            .iter()
            .map(|requirement| format!("  - {}", single_line(&requirement.to_string(), 700))),
    );
    for (check, table) in &draft.checks {
        let result = results.iter().find(|result| result.name == check.name);
        let now = result
            .map(|result| format!("{}: {}", result.status, single_line(&result.summary, 300)));
        lines.push(format!("\n{table}\n# Now: {}", now.unwrap_or_default()));
    }
    lines.extend(draft.objective.iter().map(|objective| {
        format!(
            "\nTurns that do not {} {objective} will be undone.",
            objective.direction
        )
    }));
    lines.extend(draft.notes.iter().map(|note| format!("\n{note}")));
    lines.join("\n") + "\n"
}
