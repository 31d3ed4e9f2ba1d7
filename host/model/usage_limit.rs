//! Recognises that a subscription's usage limit is reached, and reads when it resets.
//!
//! Agents tell of it in a sentence for people, which may be all that goalpost gets.

use jiff::civil::{Date, Time};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp, ToSpan, ZonedDateTime};
use regex::{Captures, Regex};

const LIMIT_PATTERN: &str = r"(hit|reached) your [\w -]{0,30}limit|usage[ _]limit[ _]reached|limit reached.*resets|exhausted your (capacity|daily quota)|out of (extra )?usage|quota will reset";
const SECONDS_PATTERN: &str = r#"(?:resets_at"?\s*:\s*|limit reached\|)(\d{10})\b"#;
const DELAY_PATTERN: &str =
    r"(?:resets?|again) (?:after|in) ((?:[\d.]+ ?(?:days?|hours?|minutes?|seconds?|[dhms]),? ?)+)";
const CLOCK_PATTERN: &str = r"(?x)(?:resets?|again)\s(?:at\s|on\s)?
    (?:(?<weekday>mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s)?
    (?:(?<month>[a-z]{3})[a-z]*\s(?<day>\d\d?)[a-z]{0,2},?\s(?:(?<year>\d{4}),?\s)?(?:at\s)?)?
    (?<hour>\d\d?)(?::(?<minute>\d\d))?\s?(?<half>[ap]m)
    (?:\s\((?<zone>[\w/+-]+)\)|\s(?:gmt|utc)(?<offset>[+-]\d\d?)?(?::(?<offset_minutes>\d\d))?(?<utc>))?";
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
/// A time of day that passed this recently means today. It is rounded, and clocks differ.
const JUST_PASSED: SignedDuration = SignedDuration::from_mins(10);
/// A date with no year lies within this many days.
const MAX_DAYS_AHEAD: usize = 366;

pub(super) fn regex(pattern: &str) -> Regex {
    Regex::new(&format!("(?i){pattern}")).expect("the patterns are fixed")
}

pub(super) fn is_reached(text: &str) -> bool {
    let found = regex(LIMIT_PATTERN).find(text);
    found.is_some_and(|found| !found.as_str().to_lowercase().contains("rate limit"))
}

/// A time of day with no zone is taken in that of `now`, as the agent runs on the same machine.
pub(super) fn reset_time(text: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    if let Some(found) = regex(SECONDS_PATTERN).captures(text) {
        return Timestamp::from_second(found[1].parse().ok()?).ok();
    }
    if let Some(found) = regex(DELAY_PATTERN).captures(text) {
        let delay = humantime::parse_duration(&found[1].to_lowercase().replace(',', "")).ok()?;
        return now.timestamp().checked_add(delay).ok();
    }
    next_occurrence(&regex(CLOCK_PATTERN).captures(text)?, now)
}

fn next_occurrence(found: &Captures<'_>, now: &ZonedDateTime) -> Option<Timestamp> {
    let word = |name| found.name(name).map(|part| part.as_str().to_lowercase());
    let number = |name| found.name(name)?.as_str().parse::<i8>().ok();
    let afternoon = if word("half")? == "pm" { 12 } else { 0 };
    let time = Time::new(
        number("hour")? % 12 + afternoon,
        number("minute").unwrap_or(0),
        0,
        0,
    )
    .ok()?;
    let fits = |date: &Date| {
        let weekday = WEEKDAYS[usize::from(date.weekday().to_monday_zero_offset().unsigned_abs())];
        let month = date.strftime("%b").to_string().to_lowercase();
        word("weekday").is_none_or(|named| named == weekday)
            && word("month").is_none_or(|named| named == month)
            && number("day").is_none_or(|day| day == date.day())
            && word("year").is_none_or(|year| year == date.year().to_string())
    };
    let zone = zone_of(found).unwrap_or_else(|| now.time_zone().clone());
    let earliest = now.timestamp() - JUST_PASSED;
    let days = earliest
        .to_zoned_datetime(zone.clone())
        .date()
        .series(1.day());
    days.take(MAX_DAYS_AHEAD)
        .filter(fits)
        .filter_map(|date| zone.to_timestamp(date.to_datetime(time)).ok())
        .find(|time| *time >= earliest)
}

fn zone_of(found: &Captures<'_>) -> Option<TimeZone> {
    if let Some(name) = found.name("zone") {
        return TimeZone::get(name.as_str()).ok();
    }
    found.name("utc")?;
    let number = |name| {
        found
            .name(name)
            .and_then(|part| part.as_str().parse::<i32>().ok())
    };
    let hours = number("offset").unwrap_or(0);
    let minutes = number("offset_minutes").unwrap_or(0) * hours.signum();
    let offset = Offset::from_seconds(hours * 3600 + minutes * 60).ok()?;
    Some(offset.to_time_zone())
}

#[test]
fn each_agents_sentence_gives_its_reset_time() {
    let now: ZonedDateTime = "2027-01-04T14:00:00+01:00[+01:00]".parse().unwrap();
    let cases = [
        (
            "You've hit your session limit · resets 3:45pm",
            "01-04 14:45",
        ),
        (
            "You've hit your Opus limit · resets 1am (UTC)",
            "01-05 01:00",
        ),
        (
            "You've hit your weekly limit · resets Mon 12:00am",
            "01-10 23:00",
        ),
        (
            "You've hit your weekly limit · resets Jan 9, 10am (UTC)",
            "01-09 10:00",
        ),
        ("5-hour limit reached ∙ resets 1:55pm", "01-04 12:55"),
        ("Claude AI usage limit reached|1799074800", "01-04 15:00"),
        (
            "You’ve hit your usage limit. Try again at 10:15 PM.",
            "01-04 21:15",
        ),
        (
            "You’ve hit your usage limit. Try again at Feb 2nd, 2027 12:05 PM.",
            "02-02 11:05",
        ),
        (
            "You've hit your usage limit. Try again in 1 day 2 hours 3 minutes.",
            "01-05 15:03",
        ),
        (
            r#"{"type":"usage_limit_reached","resets_at":1799074800}"#,
            "01-04 15:00",
        ),
        (
            "You have exhausted your capacity on this model. Your quota will reset after 8h44m7s.",
            "01-04 21:44",
        ),
        (
            "Usage limit reached for Pro. Access resets at 10:57 PM GMT-3.",
            "01-05 01:57",
        ),
        ("You have exhausted your daily quota on this model.", ""),
    ];
    for (text, expected) in cases {
        assert!(is_reached(text), "{text}");
        let time = reset_time(text, &now).map(|time| time.strftime("%m-%d %H:%M").to_string());
        assert_eq!(time.unwrap_or_default(), expected, "{text}");
    }
    assert!(!is_reached("You have hit your rate limit."));
}
