//! Assertions about text, about generated pages, and about what must soon become true.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(
            started.elapsed() < Duration::from_mins(2),
            "waited in vain for {what}"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn assert_has(text: impl std::fmt::Display, part: &str) {
    assert!(text.to_string().contains(part), "no {part:?} in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: impl std::fmt::Display, part: &str) {
    assert!(!text.to_string().contains(part), "{part:?} is in:\n{text}");
}

/// Asserts that a generated `page` of the checkout is `current`, or rewrites it under
/// `UPDATE_DOCS`.
#[track_caller]
pub fn ensure_current(page: &str, current: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(page);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, current).unwrap();
    } else {
        assert_eq!(
            fs::read_to_string(path).unwrap(),
            current,
            "run the tests with UPDATE_DOCS=1"
        );
    }
}
