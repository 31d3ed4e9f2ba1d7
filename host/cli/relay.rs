//! Prints a goal's events from another thread. A write to a full pipe blocks, and that must not
//! keep the goal from meeting a deadline.

use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

use super::event_printer::EventPrinter;
use crate::goal::Record;

pub struct Relay {
    sender: Option<Sender<Record>>,
    thread: Option<JoinHandle<()>>,
}

impl Relay {
    pub fn new(mut printer: EventPrinter) -> Self {
        let (sender, records) = channel();
        let thread = std::thread::spawn(move || {
            for record in records {
                printer.show(&record);
            }
        });
        Self {
            sender: Some(sender),
            thread: Some(thread),
        }
    }

    pub fn send(&self, record: &Record) {
        if let Some(sender) = &self.sender {
            let _ = sender.send(record.clone());
        }
    }
}

impl Drop for Relay {
    /// Waits until every event has been read, or the pipe is closed.
    fn drop(&mut self) {
        drop(self.sender.take());
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
