//! `doctor`: tries each part of the set-up, and gives a fix for each problem.

mod fitness;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::json;

use super::terminal::{BAD, BOLD, GOOD, UNSURE, paint, print, print_json, wrapped};
use crate::agents::{default_evaluator, default_worker, diagnose_worker};
use crate::config::Choices;
use crate::engine::block_on;
use crate::evaluator::{Evaluator, Exam};
use crate::goal::counted;
use crate::hint::{hint_of, hinted};
use crate::hook::HookAgent;
use crate::plan::{Draft, Host, Layers, Location, Sources};
use crate::process::{ensure_confinable, program_output};
use crate::text::terminal::hanging;

#[derive(clap::Args)]
pub struct Doctor {
    /// Try the evaluator, or this one, on model-labelled cases, and count its wrong verdicts
    #[arg(long, value_name = "EVALUATOR", num_args = 0..=1, default_missing_value = "")]
    evaluator: Option<String>,
    /// Try this worker [default: the one that `run` would use]
    #[arg(long)]
    worker: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Health {
    Ok,
    /// Some goals would not work.
    Warning,
    Problem,
}

#[derive(Serialize)]
struct Finding {
    topic: String,
    status: Health,
    detail: String,
    fix: Option<String>,
}

/// Prints each finding as it is made, since trying a model takes a while.
struct Chart {
    findings: Vec<Finding>,
    json: bool,
}

impl Chart {
    /// `fix` is for an error that brings no hint of its own.
    fn note(&mut self, topic: &str, tried: Result<String>, if_bad: Health, fix: &str) {
        let (status, detail, fix) = match tried {
            Ok(detail) => (Health::Ok, detail, None),
            Err(error) => (
                if_bad,
                format!("{error:#}"),
                Some(hint_of(&error).unwrap_or(fix).to_owned()),
            ),
        };
        let mark = match status {
            Health::Ok => paint(GOOD, "ok     "),
            Health::Warning => paint(UNSURE, "warning"),
            Health::Problem => paint(BAD, "problem"),
        };
        if !self.json {
            let fix = fix
                .as_ref()
                .map(|fix| format!("\n{:10}{} {}", "", paint(BOLD, "fix:"), hanging(fix, 15)));
            print(&wrapped(&format!(
                "  {mark} {topic}: {}{}",
                hanging(&detail, 10),
                fix.unwrap_or_default()
            )));
        }
        self.findings.push(Finding {
            topic: topic.to_owned(),
            status,
            detail,
            fix,
        });
    }
}

/// Gives the exit code.
pub fn doctor(location: Location, args: Doctor, json: bool) -> Result<u8> {
    let flags = Choices {
        worker: args.worker,
        evaluator: args.evaluator.clone().filter(|name| !name.is_empty()),
        // A service that is down is the finding, and no reason to wait.
        retry_for: Some(if args.evaluator.is_some() {
            Duration::from_secs(20)
        } else {
            Duration::ZERO
        }),
        ..Choices::default()
    };
    if args.evaluator.is_some() {
        let host = Host::new(location)?;
        return fitness::examine(
            &evaluator(
                &host,
                &flags.or(host.user.choices(&host.location.environment)),
            )?,
            json,
        );
    }
    let (mut chart, file) = (
        Chart {
            findings: Vec::new(),
            json,
        },
        location.environment.config_file.clone(),
    );
    match Host::new(location) {
        Ok(host) => {
            chart.note(
                "your config",
                Ok(format!(
                    "{}{}",
                    file.display(),
                    if file.exists() {
                        ""
                    } else {
                        " (not written, and not needed)"
                    }
                )),
                Health::Problem,
                "",
            );
            try_all(
                &host,
                &flags.or(host.user.choices(&host.location.environment)),
                &mut chart,
            );
        }
        Err(error) => {
            chart.note(
                "your config",
                Err(error),
                Health::Problem,
                "correct it, and run `goalpost doctor` again",
            );
        }
    }
    let problems = chart
        .findings
        .iter()
        .filter(|finding| finding.status == Health::Problem)
        .count();
    if json {
        print_json(&json!({"healthy": problems == 0, "findings": chart.findings}))
    } else if problems == 0 {
        print("No problem was found. `goalpost doctor --evaluator` shows how well a model judges.")
    } else {
        print(&paint(
            BAD.bold(),
            format!("{} to mend.", counted(problems, "problem")),
        ))
    };
    Ok(u8::from(problems > 0))
}

fn try_all(host: &Host, choices: &Choices, chart: &mut Chart) {
    let environment = &host.location.environment;
    let writable = |folder: &std::path::Path| {
        tempfile::tempfile_in(folder)
            .map(|_| folder.display().to_string())
            .with_context(|| format!("cannot write in {}", folder.display()))
    };
    chart.note(
        "state",
        writable(&environment.state_folder),
        Health::Problem,
        "make it writable, or set XDG_STATE_HOME",
    );
    chart.note(
        "cache",
        writable(&environment.cache_folder),
        Health::Warning,
        "make it writable, or set XDG_CACHE_HOME",
    );
    chart.note(
        "git",
        program_output("git", &["--version"]),
        Health::Warning,
        "install git; without it there is no --since, and its ignore rules are only half known",
    );
    let described = host
        .open_plugin("command")
        .and_then(|plugin| plugin.manifest());
    chart.note(
        "plugin sandbox",
        described.map(|_| "a plugin loads and runs".to_owned()),
        Health::Problem,
        "delete the cache folder, and try again",
    );
    let confined = ensure_confinable()
        .map(|()| "--auto can confine the builtin worker and the checks".to_owned());
    chart.note(
        "command sandbox",
        confined,
        Health::Warning,
        "use a worker that has its own unattended mode",
    );
    try_workspace(host, chart);

    let worker = choices
        .worker
        .clone()
        .map_or_else(default_worker, Ok)
        .and_then(|worker| diagnose_worker(&worker, choices, &host.providers(), environment));
    chart.note(
        "worker",
        worker,
        Health::Problem,
        "reinstall it, or choose another with --worker",
    );
    let judge = evaluator(host, choices).and_then(|evaluator| {
        if evaluator.is_model() {
            let _task = crate::notice::begin("Asking the evaluator", false);
            // Its own hint is about resuming a goal.
            block_on(Exam::all()[0].put_to(&evaluator))
                .map_err(|error| anyhow::anyhow!("{error:#}"))?;
        }
        Ok(format!(
            "{}{}",
            evaluator.label(),
            if evaluator.is_model() {
                " gives a verdict"
            } else {
                ": the checks alone decide, so each goal needs one"
            }
        ))
    });
    chart.note(
        "evaluator",
        judge,
        Health::Problem,
        "check its key, address and model, or choose another with GOALPOST_EVALUATOR",
    );

    let hooked: Vec<HookAgent> = HookAgent::all()
        .iter()
        .copied()
        .filter(|agent| crate::agents::hook::is_installed(&host.location.root, *agent))
        .collect();
    if hooked.is_empty() {
        chart.note(
            "hooks",
            Ok("none is installed, and `run` needs none".to_owned()),
            Health::Warning,
            "",
        );
    }
    for agent in hooked {
        let obstacle =
            crate::agents::hook::obstacles(&host.location.root, &host.location.environment, agent)
                .into_iter()
                .map(|obstacle| hinted("it is installed, but may not run", obstacle))
                .next();
        let obstacle = crate::agents::hook::missing_program(
            &host.location.root,
            &host.location.environment,
            agent,
        )
        .or(obstacle);
        chart.note(
            &format!("hook of {agent}"),
            obstacle.map_or(Ok("installed".to_owned()), Err),
            Health::Warning,
            "",
        );
    }
}

fn try_workspace(host: &Host, chart: &mut Chart) {
    let survey = Sources::new(host, &host.location.root).and_then(|mut sources| {
        let layers = Layers::of_workspace(&mut sources, &[])?;
        Draft::survey(&mut sources, &layers)
    });
    let grants = match survey {
        Ok(survey) => survey,
        Err(error) => {
            return chart.note(
                "workspace",
                Err(error),
                Health::Problem,
                "correct goalpost.toml",
            );
        }
    };
    chart.note(
        "workspace",
        Ok(host.location.root.display().to_string()),
        Health::Problem,
        "",
    );
    let trusted = host.location.untrusted(&grants).and_then(|new| {
        ensure!(
            new.is_empty(),
            "{} not trusted yet",
            counted(new.len(), "check")
        );
        Ok("every check is trusted".to_owned())
    });
    chart.note(
        "trust",
        trusted,
        Health::Warning,
        "read goalpost.toml, and run `goalpost trust`",
    );
}

fn evaluator(host: &Host, choices: &Choices) -> Result<Evaluator> {
    let of_worker = || {
        default_evaluator(
            &choices
                .worker
                .clone()
                .or_else(|| default_worker().ok())
                .unwrap_or_default(),
            &host.providers(),
        )
    };
    Evaluator::new(
        &choices.evaluator.clone().map_or_else(of_worker, Ok)?,
        choices,
        &host.providers(),
        host.launcher(None),
    )
}
