//! Extracts the message and the location of a failure from its stack trace.

use goalpost_sdk::text;

use crate::results::SourceLocation;

/// How many of the project's own stack frames are kept.
const MAX_FRAMES: usize = 3;
/// Text that shows a stack frame to be in a library or the runtime, and not in the project.
const LIBRARY_MARKERS: [&str; 17] = [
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

pub fn is_library_frame(frame: &str) -> bool {
    LIBRARY_MARKERS.iter().any(|mark| frame.contains(mark))
}

/// Parses pytest's report of a failure, or a plain traceback. Returns `None` for any other text.
pub fn parse_python(body: &str) -> Option<(String, Option<SourceLocation>)> {
    parse_pytest(body).or_else(|| parse_traceback(body))
}

fn parse_pytest(body: &str) -> Option<(String, Option<SourceLocation>)> {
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
    // The failing statement goes right after the first line, because a long message is cut at its
    // end.
    if let Some(statement) = body.lines().find_map(|line| line.strip_prefix("> ")) {
        message.insert(1, format!("> {}", statement.trim()));
    }
    let mut locations = body.lines().filter_map(SourceLocation::parse);
    Some((
        message.join("\n"),
        locations.find(|location| !location.path.starts_with(['/', '.'])),
    ))
}

fn parse_traceback(body: &str) -> Option<(String, Option<SourceLocation>)> {
    let (_, frames) = body.rsplit_once("Traceback (most recent call last):\n")?;
    let mut location = None;
    let mut statement = None;
    let mut lines = frames.lines().peekable();
    while let Some(line) = lines.next_if(|line| line.starts_with(' ')) {
        let frame = line
            .strip_prefix("  File \"")
            .and_then(|frame| frame.split_once("\", line "));
        if let Some((path, rest)) = frame
            && !is_library_frame(path)
            && !path.starts_with('<')
        {
            location = Some(SourceLocation {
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
    Some((message.join("\n"), location))
}

/// Returns whether `line` is blank, or only has the `^` and `~` that Python puts under an
/// expression.
fn is_underline(line: &str) -> bool {
    line.chars().all(|mark| matches!(mark, '^' | '~' | ' '))
}

/// Parses a message with `at ...` frames under it. The location is the first frame in `file`, or
/// else the first frame in the project.
pub fn parse(body: &str, file: &str) -> (String, Option<SourceLocation>) {
    let body = text::plain(body);
    let mut message = Vec::new();
    let mut frames = Vec::new();
    for line in body
        .lines()
        .map(str::trim_end)
        .filter(|line| !line.is_empty())
    {
        if !is_frame(line) {
            message.push(line);
        } else if !is_library_frame(line) {
            frames.push(line.trim_start());
        }
    }
    let locations: Vec<_> = frames.iter().map(|frame| frame_location(frame)).collect();
    let in_file = locations.iter().position(|location| {
        location
            .as_ref()
            .is_some_and(|location| location.path == file)
    });
    let chosen = in_file.or_else(|| locations.iter().position(Option::is_some));
    let location = match chosen {
        Some(index) => locations[index].clone(),
        None => message
            .iter()
            .find_map(|line| SourceLocation::parse(line.trim_start())),
    };
    let others = frames
        .iter()
        .enumerate()
        .filter(|(index, _)| Some(*index) != chosen);
    message.extend(others.map(|(_, frame)| *frame).take(MAX_FRAMES));
    (message.join("\n"), location)
}

fn is_frame(line: &str) -> bool {
    let text = line.trim_start();
    line.starts_with([' ', '\t']) && (text.starts_with("at ") || text.starts_with("❯ "))
}

/// Parses `at f() in PATH:line N`, `at f (PATH:N:M)`, `at f(PATH:N)` or `at PATH:N:M`.
fn frame_location(frame: &str) -> Option<SourceLocation> {
    if let Some((path, line)) = frame
        .rsplit_once(") in ")
        .and_then(|(_, location)| location.rsplit_once(":line "))
    {
        return Some(SourceLocation {
            path: path.to_owned(),
            line: leading_number(line),
        });
    }
    let location = match frame.strip_suffix(')') {
        Some(call) => call.split_once(" (").or_else(|| call.rsplit_once('('))?.1,
        None => frame.split_once(' ')?.1.trim_start_matches("async "),
    };
    parse_location(location)
}

/// Parses `PATH:LINE` or `PATH:LINE:COLUMN`. The path may have spaces, a drive letter or a scheme.
pub fn parse_location(text: &str) -> Option<SourceLocation> {
    let (rest, last) = text.trim_start_matches("file://").rsplit_once(':')?;
    let (path, line) = rest
        .rsplit_once(':')
        .filter(|(_, line)| line.parse::<usize>().is_ok())
        .unwrap_or((rest, last));
    Some(SourceLocation {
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
