//! Prints from another thread. A write to a full pipe blocks, and that must not keep a goal from
//! meeting a deadline or hearing a signal.

use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

pub struct Relay<T> {
    sender: Option<Sender<T>>,
    thread: Option<JoinHandle<()>>,
}

impl<T: Send + 'static> Relay<T> {
    pub fn new(print: impl FnMut(T) + Send + 'static) -> Self {
        let (sender, items) = channel();
        let thread = std::thread::spawn(move || items.into_iter().for_each(print));
        Self {
            sender: Some(sender),
            thread: Some(thread),
        }
    }

    pub fn send(&self, item: T) {
        if let Some(sender) = &self.sender {
            let _ = sender.send(item);
        }
    }
}

impl<T> Drop for Relay<T> {
    /// Waits until every item has been printed, or the pipe is closed.
    fn drop(&mut self) {
        drop(self.sender.take());
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
