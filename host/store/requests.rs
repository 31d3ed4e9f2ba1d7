//! Keeps each request to the evaluator or the reviewer, with its reply, for `log --requests`.

use std::fmt;
use std::io::{BufRead, BufReader, Write};

use anyhow::Result;
use fs_err::os::unix::fs::OpenOptionsExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{GoalDir, if_present};
use crate::hint::hinted;

const FILE: &str = "requests.jsonl";
const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Evaluation,
    Draft,
    Review,
}

impl fmt::Display for Purpose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Exchange {
    version: u32,
    pub time: Timestamp,
    pub purpose: Purpose,
    pub model: String,
    /// It is empty in the later steps of a conversation.
    pub system: String,
    /// In a conversation, this has only what was added since the last reply.
    pub request: String,
    /// The model's text and its calls of tools, or the error that came in their place.
    pub reply: String,
    pub tokens: u64,
}

impl Exchange {
    pub fn new(purpose: Purpose, model: &str, system: &str, request: String) -> Self {
        Self {
            version: VERSION,
            time: Timestamp::now(),
            purpose,
            model: model.to_owned(),
            system: system.to_owned(),
            request,
            reply: String::new(),
            tokens: 0,
        }
    }
}

impl GoalDir {
    /// The caller has masked `exchange`.
    pub fn keep_exchange(&self, exchange: &Exchange) -> Result<()> {
        let mut file = fs_err::OpenOptions::new()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(self.file(FILE))?;
        // The line break comes first, so that a line which a crash has torn spoils no other.
        Ok(file.write_all(format!("\n{}", serde_json::to_string(exchange)?).as_bytes())?)
    }

    /// Passes each exchange to `show`, oldest first, until that returns false.
    pub fn read_exchanges(&self, mut show: impl FnMut(Exchange) -> bool) -> Result<()> {
        let Some(file) = if_present(fs_err::File::open(self.file(FILE)))? else {
            return Ok(());
        };
        for line in BufReader::new(file).split(b'\n') {
            let Ok(exchange) = serde_json::from_slice::<Exchange>(&line?) else {
                continue;
            };
            if exchange.version > VERSION {
                return Err(hinted(
                    "a newer goalpost kept these requests",
                    "upgrade goalpost",
                ));
            }
            if !show(exchange) {
                break;
            }
        }
        Ok(())
    }
}
