//! Finds the goal that a command is about: this workspace's, one in a worktree of it, or by its ID
//! one of any workspace.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Result, bail};

use super::{App, Location};
use crate::goal::{GoalState, Outcome};
use crate::hint::hinted;
use crate::store::{GoalDir, State, is_id};

/// Fewer characters could be a word that only happens to end an ID.
const MIN_ID_SUFFIX: usize = 4;

/// Which goal a command means when it is given no ID.
#[derive(Clone, Copy, PartialEq)]
pub enum Preference {
    /// An active one, or else the latest.
    Active,
    /// One that has stopped short, or else the latest.
    Stopped,
}

pub struct FoundGoal {
    /// The workspace that the goal is in.
    pub app: App,
    /// This is `None` if the workspace's own latest goal is meant, and the user named none.
    pub id: Option<String>,
}

pub struct ListedGoal {
    /// The checkout that it belongs to. An older goalpost did not record that.
    pub workspace: Option<PathBuf>,
    pub goal: GoalState,
}

/// The latest goal of this workspace, or of one of its worktrees.
struct Candidate {
    location: Location,
    folder: GoalDir,
    outcome: Option<Outcome>,
    last_event: Option<SystemTime>,
}

impl App {
    pub(super) fn at(&self, location: Location) -> Self {
        Self::new(location, self.console)
    }

    /// This workspace, and then each of its worktrees.
    pub(super) fn nearby(&self) -> Vec<Location> {
        let Location { root, state, .. } = &self.location;
        let copies = state.worktrees().of(root).into_iter();
        let copies = copies.map(|worktree| self.location.moved_to(worktree.root));
        std::iter::once(self.location.clone())
            .chain(copies)
            .collect()
    }

    fn everywhere(&self) -> Vec<Location> {
        let roots = self
            .location
            .state
            .all()
            .into_iter()
            .filter_map(|state| state.recorded_root());
        roots.map(|root| self.location.moved_to(root)).collect()
    }

    /// The goals whose IDs `fit`, from near by if there are any, and else from any workspace.
    fn search(&self, fits: impl Fn(&str) -> bool) -> Result<Vec<(Location, GoalDir)>> {
        let among = |locations: Vec<Location>| {
            let mut found = Vec::new();
            for location in locations {
                let goals = location
                    .state
                    .goals()?
                    .into_iter()
                    .filter(|goal| fits(&goal.id));
                found.extend(goals.map(|goal| (location.clone(), goal)));
            }
            anyhow::Ok(found)
        };
        let found = among(self.nearby())?;
        if found.is_empty() {
            among(self.everywhere())
        } else {
            Ok(found)
        }
    }

    /// The goal whose ID starts or ends with `part`.
    pub(super) fn named_goal(&self, part: &str) -> Result<(Self, GoalDir)> {
        let mut found =
            self.search(|id| !part.is_empty() && (id.starts_with(part) || id.ends_with(part)))?;
        let hint =
            "`goalpost list` shows the IDs, and `goalpost list --all` those of every workspace";
        match found.len() {
            1 => Ok(found
                .pop()
                .map(|(location, goal)| (self.at(location), goal))
                .expect("there is one")),
            0 => Err(hinted(format!("this workspace has no goal `{part}`"), hint)),
            count => Err(hinted(format!("`{part}` fits {count} goals"), hint)),
        }
    }

    /// Removes the first of `words` and returns it, if it is a goal's ID or the end of one.
    pub fn take_id(&self, words: &mut Vec<String>) -> Result<Option<String>> {
        let Some(word) = words.first() else {
            return Ok(None);
        };
        let may_end_id =
            word.len() >= MIN_ID_SUFFIX && word.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
        let names_goal =
            is_id(word) || (may_end_id && !self.search(|id| id.ends_with(word))?.is_empty());
        Ok(names_goal.then(|| words.remove(0)))
    }

    pub fn find(&self, id: Option<&str>, preference: Preference) -> Result<FoundGoal> {
        if let Some(part) = id {
            let (app, goal) = self.named_goal(part)?;
            return Ok(FoundGoal {
                app,
                id: Some(goal.id),
            });
        }
        let is_preferred = |goal: &Candidate| match preference {
            Preference::Active => goal.outcome.is_none(),
            Preference::Stopped => goal.outcome.is_some_and(Outcome::is_unfinished),
        };
        let candidates = self.candidates(preference)?.into_iter();
        let Some(latest) = candidates.max_by_key(|goal| (is_preferred(goal), goal.last_event))
        else {
            return Ok(FoundGoal {
                app: self.at(self.location.clone()),
                id: None,
            });
        };
        let found = self.found(latest);
        match found
            .app
            .race_winner()
            .filter(|_| preference == Preference::Active)
        {
            Some(winner) => self.find(Some(&winner), preference),
            None => Ok(found),
        }
    }

    /// For a command that acts on a running goal. With no ID, that may be every racer of a race.
    pub fn find_to_steer(&self, id: Option<&str>) -> Result<Vec<FoundGoal>> {
        let mut active = Vec::new();
        if id.is_none() {
            active = self.candidates(Preference::Active)?;
            active.retain(|goal| goal.outcome.is_none());
        }
        let race = |goal: &Candidate| goal.location.worktree.as_ref()?.race.clone();
        if active.len() > 1
            && active
                .iter()
                .any(|goal| race(goal).is_none() || race(goal) != race(&active[0]))
        {
            let ids: Vec<&str> = active.iter().map(|goal| goal.folder.id.as_str()).collect();
            return Err(hinted(
                format!("{} goals are active in worktrees", ids.len()),
                format!("name one by its ID: {}", ids.join(", ")),
            ));
        }
        if !active.is_empty() {
            return Ok(active.into_iter().map(|goal| self.found(goal)).collect());
        }
        let is_own_active = id.is_none() && self.has_active_goal()?;
        let found = self.find(
            id,
            if is_own_active {
                Preference::Active
            } else {
                Preference::Stopped
            },
        )?;
        found.ensure_latest()?;
        Ok(vec![found])
    }

    fn has_active_goal(&self) -> Result<bool> {
        let is_running = self.location.state.owner()?.is_some();
        Ok(is_running
            || self
                .current_goal()
                .ok()
                .flatten()
                .is_some_and(|goal| goal.progress.awaits_hook()))
    }

    /// It is empty if there is nothing to choose from, because the workspace has no worktree, or
    /// its own goal is the preferred one.
    fn candidates(&self, preference: Preference) -> Result<Vec<Candidate>> {
        let nearby = self.nearby();
        if nearby.len() == 1 || (preference == Preference::Active && self.has_active_goal()?) {
            return Ok(Vec::new());
        }
        let candidate = |location: Location| {
            let folder = location.state.current().ok()??;
            Some(Candidate {
                outcome: location.state.observe(&folder).ok()?.progress.outcome(),
                last_event: folder
                    .journal()
                    .metadata()
                    .and_then(|file| file.modified())
                    .ok(),
                location,
                folder,
            })
        };
        Ok(nearby.into_iter().filter_map(candidate).collect())
    }

    fn found(
        &self,
        Candidate {
            location, folder, ..
        }: Candidate,
    ) -> FoundGoal {
        FoundGoal {
            id: (location.root != self.location.root).then_some(folder.id),
            app: self.at(location),
        }
    }

    /// The goal with this whole ID, in this workspace or one of its worktrees and nowhere else.
    pub fn nearby_goal(&self, id: &str) -> Result<(Self, GoalDir)> {
        for location in self.nearby() {
            if let Some(goal) = location
                .state
                .goals()?
                .into_iter()
                .find(|goal| goal.id == id)
            {
                return Ok((self.at(location), goal));
            }
        }
        bail!("this workspace has no goal `{id}`")
    }

    /// The latest goal of this workspace, and of each of its worktrees.
    pub fn latest_goals(&self) -> Vec<(Self, GoalState)> {
        let latest = |location| {
            let app = self.at(location);
            let goal = app.current_goal().ok()??;
            Some((app, goal))
        };
        self.nearby().into_iter().filter_map(latest).collect()
    }

    /// The goals of this workspace and its worktrees, or with `all` of every one. The newest comes
    /// first, and no workspace gives more than `limit`.
    pub fn list(&self, all: bool, limit: usize) -> Result<Vec<ListedGoal>> {
        let with_root = |location: Location| (Some(location.root), location.state);
        let places: Vec<(Option<PathBuf>, State)> = if all {
            let states = self.location.state.all().into_iter();
            states.map(|state| (state.recorded_root(), state)).collect()
        } else {
            self.nearby().into_iter().map(with_root).collect()
        };
        let mut listed = Vec::new();
        for (root, state) in places {
            let workspace = root.map(|root| self.location.moved_to(root).checkout().to_owned());
            let goals = self.goals_in(&state, limit)?.into_iter();
            listed.extend(goals.map(|goal| ListedGoal {
                workspace: workspace.clone(),
                goal,
            }));
        }
        listed.sort_by_key(|it| Reverse(it.goal.display.started));
        Ok(listed)
    }
}

impl FoundGoal {
    /// Fails if a later goal has taken this one's place, since only that one can be steered.
    pub fn ensure_latest(&self) -> Result<()> {
        let latest = self.app.location.state.current()?.map(|goal| goal.id);
        match &self.id {
            Some(id) if self.id != latest => Err(hinted(
                format!("goal {id} has ended, and another has been set since"),
                format!("`goalpost resume {id}` takes it up again"),
            )),
            _ => Ok(()),
        }
    }
}
