//! Cuts a failure's text down to its message and its place.

use goalpost_sdk::text;

use crate::results::Place;

/// How many of the project's own stack frames are kept.
const FRAMES: usize = 3;
const FOREIGN: [&str; 17] = [
    "node_modules",
    "node:",
    "(internal/",
    "<anonymous>)",
    "(index ",
    "site-packages",
    "/lib/python",
    "/gems/",
    "/lib/ruby/",
    "at System.",
    "at Xunit.",
    "at NUnit.",
    "at java.",
    "at jdk.",
    "at org.junit.",
    "at org.gradle.",
    "at org.apache.maven.",
];

pub fn is_foreign(frame: &str) -> bool {
    FOREIGN.iter().any(|mark| frame.contains(mark))
}

/// Reads pytest's account of a failure, or a plain traceback. `None` for any other text.
pub fn python(body: &str) -> Option<(String, Option<Place>)> {
    pytest(body).or_else(|| traceback(body))
}

fn pytest(body: &str) -> Option<(String, Option<Place>)> {
    let errors = body
        .lines()
        .filter_map(|line| line.strip_prefix("E  "))
        .map(str::trim);
    let is_noise = |line: &str| {
        line.starts_with("? ")
            || line.contains("use -v")
            || line.contains("use '-v")
            || line.starts_with("Use -v")
            || is_underline(line)
    };
    let mut message: Vec<_> = errors
        .filter(|line| !is_noise(line))
        .map(str::to_owned)
        .collect();
    if message.is_empty() {
        return None;
    }
    // A long diff is cut at its end, so the statement goes before it.
    if let Some(statement) = body.lines().find_map(|line| line.strip_prefix("> ")) {
        message.insert(1, format!("> {}", statement.trim()));
    }
    let mut places = body.lines().filter_map(Place::parse);
    Some((
        message.join("\n"),
        places.find(|place| !place.path.starts_with(['/', '.'])),
    ))
}

fn traceback(body: &str) -> Option<(String, Option<Place>)> {
    let (_, frames) = body.rsplit_once("Traceback (most recent call last):\n")?;
    let (mut place, mut statement) = (None, None);
    let mut lines = frames.lines().peekable();
    while let Some(line) = lines.next_if(|line| line.starts_with(' ')) {
        let frame = line
            .strip_prefix("  File \"")
            .and_then(|frame| frame.split_once("\", line "));
        if let Some((path, rest)) =
            frame.filter(|(path, _)| !is_foreign(path) && !path.starts_with('<'))
        {
            place = Some(Place {
                path: path.to_owned(),
                line: leading_number(rest),
            });
            statement = lines.next_if(|line| line.starts_with("    "));
        }
    }
    let errors = lines.filter(|line| !line.starts_with("? ") && !is_underline(line));
    let mut message: Vec<_> = errors.map(str::to_owned).collect();
    if let Some(statement) = statement {
        message.insert(message.len().min(1), format!("> {}", statement.trim()));
    }
    Some((message.join("\n"), place))
}

/// True of a blank line too.
fn is_underline(line: &str) -> bool {
    line.chars().all(|mark| matches!(mark, '^' | '~' | ' '))
}

/// Reads a message with `at ...` frames under it. The place is the first frame in `file`, or else
/// the first in the project.
pub fn stack(body: &str, file: &str) -> (String, Option<Place>) {
    let body = text::plain(body);
    let (mut message, mut frames) = (Vec::new(), Vec::new());
    for line in body
        .lines()
        .map(str::trim_end)
        .filter(|line| !line.is_empty())
    {
        if !(line.starts_with([' ', '\t'])
            && line.trim_start().starts_with(['a', '❯'])
            && is_frame(line.trim_start()))
        {
            message.push(line);
        } else if !is_foreign(line) {
            frames.push(line.trim_start());
        }
    }
    let places: Vec<_> = frames.iter().map(|frame| frame_place(frame)).collect();
    let in_file = places
        .iter()
        .position(|place| place.as_ref().is_some_and(|place| place.path == file));
    let chosen = in_file.or_else(|| places.iter().position(Option::is_some));
    let place = match chosen {
        Some(index) => places[index].clone(),
        None => message
            .iter()
            .find_map(|line| Place::parse(line.trim_start())),
    };
    let others = frames
        .iter()
        .enumerate()
        .filter(|(index, _)| Some(*index) != chosen);
    message.extend(others.map(|(_, frame)| *frame).take(FRAMES));
    (message.join("\n"), place)
}

fn is_frame(line: &str) -> bool {
    line.starts_with("at ") || line.starts_with("❯ ")
}

/// `at f() in PATH:line N`, `at f (PATH:N:M)`, `at f(PATH:N)` or `at PATH:N:M`.
fn frame_place(frame: &str) -> Option<Place> {
    if let Some((path, line)) = frame
        .rsplit_once(") in ")
        .and_then(|(_, place)| place.rsplit_once(":line "))
    {
        return Some(Place {
            path: path.to_owned(),
            line: leading_number(line),
        });
    }
    let place = match frame.strip_suffix(')') {
        Some(call) => call.split_once(" (").or_else(|| call.rsplit_once('('))?.1,
        None => frame.split_once(' ')?.1.trim_start_matches("async "),
    };
    place_of(place)
}

/// `PATH:LINE` or `PATH:LINE:COLUMN`, where the path may have spaces, a drive or a scheme.
pub fn place_of(text: &str) -> Option<Place> {
    let (rest, last) = text.trim_start_matches("file://").rsplit_once(':')?;
    let (path, line) = rest
        .rsplit_once(':')
        .filter(|(_, line)| line.parse::<usize>().is_ok())
        .unwrap_or((rest, last));
    Some(Place {
        path: path.to_owned(),
        line: Some(line.parse().ok()?),
    })
}

fn leading_number(text: &str) -> Option<usize> {
    text.split(|mark: char| !mark.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}
