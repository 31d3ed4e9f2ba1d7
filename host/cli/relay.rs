//! Prints a goal's events from another thread, so that a reader who stops reading holds up no deadline.

use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

use super::account::Account;
use crate::goal::Record;

pub struct Relay {
    records: Option<Sender<Record>>,
    printer: Option<JoinHandle<()>>,
}

impl Relay {
    pub fn new(mut account: Account) -> Self {
        let (records, queue) = channel();
        let printer = std::thread::spawn(move || {
            for record in queue {
                account.show(&record);
            }
        });
        Self {
            records: Some(records),
            printer: Some(printer),
        }
    }

    pub fn send(&self, record: &Record) {
        if let Some(records) = &self.records {
            let _ = records.send(record.clone());
        }
    }
}

impl Drop for Relay {
    /// Waits until all of it has been read, or nobody can read it.
    fn drop(&mut self) {
        self.records = None;
        self.printer.take().map(JoinHandle::join);
    }
}
