//! What the checks compare against: the baseline's files, and what their commands printed then.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{CheckPlan, Checks, Round, commands, grants, has_commands};
use crate::process::blocking;
use crate::sandbox::Output;
use crate::store::{self, Document, GoalDir, Pack, Span};
use crate::workspace::Baseline;

const INDEX_FILE: &str = "outputs.json";
const PACK_FILE: &str = "outputs.pack";

pub struct Basis {
    pub files: Baseline,
    /// By the check's name, so that one whose command is corrected still knows which tests there were.
    pub(super) outputs: BTreeMap<String, Vec<Output>>,
}

#[derive(Serialize, Deserialize)]
struct Stored(BTreeMap<String, Vec<Output<Span>>>);

impl Document for Stored {
    const VERSION: u32 = 1;
}

/// Where the baseline of a single `check` comes from. Its commands have no baseline.
pub enum Origin {
    /// From `Workspace::find_commit`.
    Commit(String),
    AsTheyAre,
}

impl Basis {
    pub fn load(goal: &GoalDir) -> Result<Self> {
        let Stored(stored) = store::load(&goal.file(INDEX_FILE))?
            .with_context(|| format!("the baseline of goal {} is missing", goal.id))?;
        let pack = Pack::open(&goal.file(PACK_FILE))?;
        let open = |output: &Output<Span>| output.try_map(|span| anyhow::Ok(pack.blob(*span)));
        let outputs =
            stored.into_iter().map(|(name, outputs)| Ok((name, outputs.iter().map(open).collect::<Result<_>>()?)));
        Ok(Self { files: Baseline::load(goal)?, outputs: outputs.collect::<Result<_>>()? })
    }

    fn keep_outputs(&self, goal: &GoalDir) -> Result<()> {
        let mut pack = Pack::create(&goal.file(PACK_FILE))?;
        let mut stored = BTreeMap::new();
        for (name, outputs) in &self.outputs {
            let copies = outputs.iter().map(|output| output.try_map(|blob| pack.copy(blob).map(|copy| copy.span())));
            stored.insert(name.clone(), copies.collect::<Result<_, _>>()?);
        }
        pack.sync()?;
        store::save(&goal.file(INDEX_FILE), &Stored(stored))
    }

    pub(super) fn outputs(&self, plan: &CheckPlan) -> Option<&[Output]> {
        if plan.run.is_empty() { Some(&[]) } else { self.outputs.get(&plan.name).map(Vec::as_slice) }
    }
}

impl Checks {
    async fn files_of(&self, origin: Origin, goal: Option<GoalDir>) -> Result<Baseline> {
        let checks = self.clone();
        blocking(move || {
            let (workspace, grants) = (&checks.workspace, grants(&checks.all));
            match (origin, goal) {
                (Origin::Commit(commit), goal) => Baseline::at_commit(workspace, &grants, &commit, goal.as_ref()),
                (Origin::AsTheyAre, Some(goal)) => Baseline::capture(workspace, &grants, &goal),
                (Origin::AsTheyAre, None) => Baseline::glance(workspace, &grants),
            }
        })
        .await
    }

    /// The basis of a single `check`, which keeps nothing.
    pub async fn passing_basis(&self, origin: Origin) -> Result<Arc<Basis>> {
        Ok(Arc::new(Basis { files: self.files_of(origin, None).await?, outputs: BTreeMap::new() }))
    }

    /// Takes a new goal's baseline, keeps it in `goal`, and runs every check once.
    pub async fn take_baseline(&self, since: Option<String>, goal: &GoalDir) -> Result<(Arc<Basis>, Round)> {
        let (basis, round) = if let Some(revision) = since {
            let files =
                self.files_of(Origin::Commit(self.workspace.find_commit(&revision)?), Some(goal.clone())).await?;
            let basis = Arc::new(Basis { files, outputs: BTreeMap::new() });
            let round = self.round(&basis, |_| true).await?;
            (basis, round)
        } else {
            let before =
                if has_commands(&self.all) { Some(self.files_of(Origin::AsTheyAre, None).await?) } else { None };
            // The files are taken as the commands leave them, so that what those write is not a change.
            let executions = commands::run(self, &self.all).await;
            let files = self.files_of(Origin::AsTheyAre, Some(goal.clone())).await?;
            let outputs = self
                .all
                .iter()
                .filter(|check| !check.plan.run.is_empty())
                .filter_map(|check| Some((check.plan.name.clone(), executions.of(&check.plan).ok()?)))
                .collect();
            let taken = Arc::clone(files.files());
            let before = before.map_or_else(|| Arc::clone(&taken), |before| Arc::clone(before.files()));
            let basis = Arc::new(Basis { files, outputs });
            let (results, after) = self.call_plugins(&self.all, &basis, &executions, taken).await?;
            (basis, Round { results, before, after })
        };
        basis.keep_outputs(goal)?;
        Ok((basis, round))
    }
}
