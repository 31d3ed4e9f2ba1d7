//! `doctor`: tries each part of the set-up, and gives a fix for each problem.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, ensure};
use serde::Serialize;

use super::App;
use super::context::Context;
use crate::agents::{self, default_evaluator, default_worker, diagnose_worker};
use crate::checks::{MissingProgram, missing_program};
use crate::config::Choices;
use crate::engine::block_on;
use crate::evaluator::{Evaluator, EvaluatorSpec, Exam};
use crate::goal::counted;
use crate::hint::{hint_of, hinted};
use crate::notice;
use crate::plan::{ConfiguredChecks, Layers, Sources};
use crate::process::{ensure_confinable, program_output};

/// What is left open is chosen as `run` would choose it.
pub struct DoctorRequest {
    pub worker: Option<String>,
    pub evaluator: Option<String>,
    pub reviewer: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    /// Some goals would not work.
    Warning,
    Problem,
}

#[derive(Serialize)]
pub struct Diagnosis {
    pub topic: String,
    pub status: Health,
    pub detail: String,
    pub fix: Option<String>,
}

/// Passes each diagnosis on as soon as it is made, since trying a model takes a while.
struct Reporter<'a> {
    report: &'a mut dyn FnMut(Diagnosis),
}

impl Reporter<'_> {
    fn ok(&mut self, topic: &str, detail: String) {
        (self.report)(Diagnosis {
            topic: topic.to_owned(),
            status: Health::Ok,
            detail,
            fix: None,
        });
    }

    /// If `tried` is an error, that is a problem. `fix` is used if the error has no hint.
    fn require(&mut self, topic: &str, tried: Result<String>, fix: &str) {
        self.note(topic, tried, Health::Problem, fix);
    }

    /// As [`Self::require`], but an error is only a warning.
    fn recommend(&mut self, topic: &str, tried: Result<String>, fix: &str) {
        self.note(topic, tried, Health::Warning, fix);
    }

    fn note(&mut self, topic: &str, tried: Result<String>, if_bad: Health, fix: &str) {
        match tried {
            Ok(detail) => self.ok(topic, detail),
            Err(error) => (self.report)(Diagnosis {
                topic: topic.to_owned(),
                status: if_bad,
                detail: format!("{error:#}"),
                fix: Some(hint_of(&error).unwrap_or(fix).to_owned()),
            }),
        }
    }
}

impl DoctorRequest {
    pub(super) fn choices(self, context: &Context, retry_for: Duration) -> Choices {
        context.choices(Choices {
            worker: self.worker,
            evaluator: self.evaluator,
            reviewer: self.reviewer,
            retry_for: Some(retry_for),
            ..Choices::default()
        })
    }
}

impl App {
    pub fn diagnose(&self, request: DoctorRequest, report: &mut dyn FnMut(Diagnosis)) {
        let mut reporter = Reporter { report };
        let context = match self.context() {
            Ok(context) => context,
            Err(error) => {
                let fix = "correct it, and run `goalpost doctor` again";
                return reporter.require("your config", Err(error), fix);
            }
        };
        let file = &self.location.environment.config_file;
        let absent = if file.exists() {
            ""
        } else {
            " (not written, and not needed)"
        };
        reporter.ok("your config", format!("{}{absent}", file.display()));

        self.try_machine(context, &mut reporter);
        self.try_workspace(context, &mut reporter);
        // A service that is down is the diagnosis, so nothing is retried.
        let choices = request.choices(context, Duration::ZERO);
        let worker = choices
            .worker
            .clone()
            .map_or_else(default_worker, Ok)
            .and_then(|worker| {
                diagnose_worker(
                    &worker,
                    &choices,
                    &context.providers,
                    &self.location.environment,
                )
            });
        reporter.require(
            "worker",
            worker,
            "reinstall it, or choose another with --worker",
        );
        reporter.require(
            "evaluator",
            try_evaluator(context, &choices),
            "check its key, address and model, or choose another with GOALPOST_EVALUATOR",
        );
        if chosen_evaluator(context, &choices).is_ok() {
            reporter.require(
                "reviewer",
                describe_reviewer(context, &choices),
                "choose another with GOALPOST_REVIEWER",
            );
        }
        self.try_hooks(&mut reporter);
    }

    fn try_machine(&self, context: &Context, reporter: &mut Reporter<'_>) {
        let environment = &self.location.environment;
        reporter.require(
            "state",
            try_writing_in(&environment.state_folder),
            "make it writable, or set XDG_STATE_HOME",
        );
        reporter.recommend(
            "cache",
            try_writing_in(&environment.cache_folder),
            "make it writable, or set XDG_CACHE_HOME",
        );
        reporter.recommend(
            "git",
            program_output("git", &["--version"]),
            "install git; without it there is no --since, and its ignore rules are only half known",
        );
        let manifest = context
            .resolver
            .open_plugin("command")
            .and_then(|plugin| plugin.manifest());
        reporter.require(
            "plugin sandbox",
            manifest.map(|_| "a plugin loads and runs".to_owned()),
            "delete the cache folder, and try again",
        );
        let confined = "--auto can confine the builtin worker and the checks";
        reporter.recommend(
            "command sandbox",
            ensure_confinable().map(|()| confined.to_owned()),
            "use a worker that has its own unattended mode",
        );
    }

    fn try_workspace(&self, context: &Context, reporter: &mut Reporter<'_>) {
        let grants = Sources::new(&context.resolver).and_then(|mut sources| {
            let layers = Layers::of_workspace(&mut sources, &[])?;
            let grants = ConfiguredChecks::resolve_all(&mut sources, &layers)?;
            Ok((grants, layers))
        });
        let (grants, layers) = match grants {
            Ok(found) => found,
            Err(error) => {
                return reporter.require("workspace", Err(error), "correct goalpost.toml");
            }
        };
        reporter.ok("workspace", self.location.root.display().to_string());
        self.try_programs(&layers, reporter);
        let trusted = self
            .location
            .trust()
            .untrusted(&grants)
            .and_then(|untrusted| {
                let checks = counted(untrusted.len(), "check");
                ensure!(untrusted.is_empty(), "{checks} not trusted yet");
                Ok("every check is trusted".to_owned())
            });
        reporter.recommend(
            "trust",
            trusted,
            "read goalpost.toml, and run `goalpost trust`",
        );
    }

    /// It runs nothing, because the workspace may not be trusted yet.
    fn try_programs(&self, layers: &Layers, reporter: &mut Reporter<'_>) {
        for layer in &layers.all {
            let of_goals = layer.config.goals.values().flat_map(|goal| &goal.checks);
            for (name, check) in layer.config.checks.iter().chain(of_goals) {
                let missing = |script: &String| missing_program(&self.location.root, script);
                let topic = format!("check {name}");
                // `run` goes on without some of the default checks.
                let health =
                    if check.required == Some(false) || layer.tested_folders.tested.len() > 1 {
                        Health::Warning
                    } else {
                        Health::Problem
                    };
                match check.run.values().find_map(missing) {
                    Some(MissingProgram::NotInstalled(program)) => {
                        let fix =
                            format!("install it, or leave the check out with `--waive {name}`");
                        reporter.note(
                            &topic,
                            Err(anyhow!("`{program}` is not installed")),
                            health,
                            &fix,
                        );
                    }
                    Some(MissingProgram::NotWritten(script)) => reporter.recommend(
                        &topic,
                        Err(anyhow!("`{script}` is missing, or cannot be executed")),
                        "correct the path or the mode, unless the worker is to write it",
                    ),
                    None => {}
                }
            }
            if let Some(untested) = layer.tested_folders.describe_untested() {
                reporter.recommend(
                    "tests",
                    Err(anyhow!(untested)),
                    "`goalpost init` writes a config to start from",
                );
            }
        }
    }

    fn try_hooks(&self, reporter: &mut Reporter<'_>) {
        let root = &self.location.root;
        let environment = &self.location.environment;
        let hooked = self.agents_with_hook();
        if hooked.is_empty() {
            reporter.ok(
                "hooks",
                "none is installed, and `run` needs none".to_owned(),
            );
        }
        for agent in hooked {
            let fault = agents::hook::missing_program(root, environment, agent).or_else(|| {
                let obstacles = agents::hook::obstacles(root, environment, agent);
                Some(hinted(
                    "it is installed, but may not run",
                    obstacles.first()?,
                ))
            });
            let tried = fault.map_or(Ok("installed".to_owned()), Err);
            reporter.recommend(&format!("hook of {agent}"), tried, "");
        }
    }
}

fn try_writing_in(folder: &Path) -> Result<String> {
    let shown = folder.display().to_string();
    tempfile::tempfile_in(folder).with_context(|| format!("cannot write in {shown}"))?;
    Ok(shown)
}

fn try_evaluator(context: &Context, choices: &Choices) -> Result<String> {
    let evaluator = chosen_evaluator(context, choices)?;
    let label = evaluator.label();
    let Some(model) = evaluator.model() else {
        return Ok(format!(
            "{label}: the checks alone decide, so each goal needs one"
        ));
    };
    let _task = notice::begin("Asking the evaluator", false);
    // The error's own hint is dropped, because it is about resuming a goal.
    block_on(Exam::all()[0].ask(model)).map_err(|error| anyhow!("{error:#}"))?;
    Ok(format!("{label} gives a verdict"))
}

/// Unlike `run`, this finds an evaluator even if no worker is installed.
pub(super) fn chosen_evaluator(context: &Context, choices: &Choices) -> Result<Evaluator> {
    let choices = context.judging_choices(choices.clone())?;
    let name = choices
        .evaluator
        .clone()
        .map_or_else(|| default_evaluator("", &context.providers), Ok)?;
    context.evaluator(&EvaluatorSpec::parse(&name), &choices)
}

/// It sends no request, since a reviewer's costs more. `doctor --reviewer` does.
fn describe_reviewer(context: &Context, choices: &Choices) -> Result<String> {
    Ok(
        match context.reviewer(&context.judging_choices(choices.clone())?)? {
            Some(reviewer) => format!(
                "{}, which `goalpost doctor --reviewer` tries",
                reviewer.label()
            ),
            None => "none: no checks are drafted, and no work is reviewed".to_owned(),
        },
    )
}
