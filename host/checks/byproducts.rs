//! Stores with a goal which files its checks' commands have written.

use anyhow::Result;

use crate::goal::Byproducts;
use crate::store::{self, Document, GoalDir};

const FILE: &str = "byproducts.json";

impl Document for Byproducts {
    const VERSION: u32 = 1;
}

pub fn load_byproducts(goal: &GoalDir) -> Result<Byproducts> {
    Ok(store::load(&goal.file(FILE))?.unwrap_or_default())
}

pub fn save_byproducts(goal: &GoalDir, byproducts: &Byproducts) -> Result<()> {
    store::save(&goal.file(FILE), byproducts)
}
