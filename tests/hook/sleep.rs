//! The machine sleeps between two stops of an agent.

use jiff::{SignedDuration, Timestamp};
use regex::{Captures, Regex};

use super::armed;
use super::conversation::{Conversation, is_block};

#[test]
fn a_night_of_sleep_spends_no_time_and_a_night_awake_does() {
    let times = Regex::new(r"\d{4}-\d\d-\d\dT[\d:.]+Z").unwrap();
    for (has_slept, state) in [(true, "active"), (false, "limit")] {
        let project = armed(&[]);
        let chat = Conversation::new(&project, "claude", "one");
        chat.works("echo first", "output", "Not yet.");
        assert!(is_block(&chat.stop()));

        // Whatever was stamped with the time of day is made nine hours older.

        let older = |found: &Captures<'_>| {
            (found[0].parse::<Timestamp>().unwrap() - SignedDuration::from_hours(9)).to_string()
        };
        let clock = has_slept.then(|| project.journal().with_file_name("clock.json"));
        for file in clock.into_iter().chain([project.journal()]) {
            let text = std::fs::read_to_string(&file).unwrap();
            std::fs::write(file, times.replace_all(&text, older).as_bytes()).unwrap();
        }
        chat.works("echo second", "output", "Not yet.");
        chat.stop();
        assert_eq!(project.status()["state"], state);
    }
}
