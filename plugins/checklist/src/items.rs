//! Parses the task list items of one Markdown file.

use std::{collections::BTreeSet, ops::Range};

use goalpost_sdk::text::LineCounter;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use serde::{Deserialize, Serialize};

use crate::malformed::{self, Confidence};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
pub enum State {
    Done,
    Open,
    /// The line was meant as an item, but Markdown does not read it as one. It counts as open,
    /// whatever its box holds.
    Malformed,
    /// The line looks like an item, but may be an example or other text. It is reported, and not
    /// counted.
    Uncertain,
}

#[derive(Deserialize, Serialize)]
pub struct Item {
    /// The item's first paragraph, without markup.
    pub text: String,
    pub line: usize,
    pub state: State,
}

impl Item {
    pub fn is_done(&self) -> bool {
        self.state == State::Done
    }
}

/// The byte ranges in which the Markdown parser found checkboxes, code and comments.
#[derive(Default)]
struct Layout {
    /// The offset of the box of each well-formed item.
    boxes: BTreeSet<usize>,
    /// Fenced code, inline code and comments, in which nothing is an item.
    examples: Vec<Range<usize>>,
    /// Indented code, which is as often an item that was indented too far.
    indented: Vec<Range<usize>>,
    /// A fence or a comment that is never closed, and so hides the rest of the file.
    unclosed: Vec<Range<usize>>,
}

pub fn parse(markdown: &str) -> Vec<Item> {
    // `CommonMark` ends a line at a lone carriage return too.
    let markdown = markdown.replace('\r', "\n");
    let (mut items, starts) = malformed_items(&markdown, &Layout::of(&markdown));

    let mut events = parser(&markdown).into_offset_iter();
    let mut lines = LineCounter::new(&markdown);
    while let Some((event, span)) = events.next() {
        if let Event::TaskListMarker(done) = event {
            // The parser reads a malformed item on the next line as part of this item's paragraph,
            // so the text has to stop there.
            let end = starts
                .range(span.end..)
                .next()
                .copied()
                .unwrap_or(markdown.len());
            let own_events = events.by_ref().take_while(|(_, span)| span.start < end);
            let text = first_paragraph(own_events.map(|(event, _)| event));
            let state = if done { State::Done } else { State::Open };
            items.push(Item {
                text,
                line: lines.line_at(span.start),
                state,
            });
        }
    }
    items.sort_by_key(|item| item.line);
    items
}

fn parser(markdown: &str) -> Parser<'_> {
    Parser::new_ext(
        markdown,
        Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES,
    )
}

/// Returns the lines that look like items but that Markdown does not read as items, and the offsets
/// at which those lines start.
fn malformed_items(markdown: &str, layout: &Layout) -> (Vec<Item>, BTreeSet<usize>) {
    let candidates = candidates(markdown, layout);
    let is_task_list = !layout.boxes.is_empty()
        || candidates
            .iter()
            .any(|candidate| candidate.confidence == Confidence::High);
    let min_confidence = if is_task_list {
        Confidence::Medium
    } else {
        Confidence::High
    };
    let mut items = Vec::new();
    let mut starts = BTreeSet::new();
    for candidate in candidates {
        let state = if candidate.confidence >= min_confidence {
            State::Malformed
        } else {
            State::Uncertain
        };
        // The text is parsed as a well-formed item, so that it stays the same once the line is
        // fixed.
        let fixed = format!("- [ ] {}", candidate.text);
        let events = parser(&fixed).skip_while(|event| !matches!(event, Event::TaskListMarker(_)));
        items.push(Item {
            text: first_paragraph(events.skip(1)),
            line: candidate.line,
            state,
        });
        starts.insert(candidate.line_start);
    }
    (items, starts)
}

/// A line that may be a malformed item.
struct Candidate<'a> {
    line: usize,
    line_start: usize,
    text: &'a str,
    confidence: Confidence,
}

fn candidates<'a>(markdown: &'a str, layout: &Layout) -> Vec<Candidate<'a>> {
    let mut candidates = Vec::new();
    let mut line_start = 0;
    for (index, line) in markdown.split('\n').enumerate() {
        let line_end = line_start + line.len();
        let is_well_formed = layout.boxes.range(line_start..line_end).next().is_some();
        if !is_well_formed
            && let Some(found) = malformed::find(line)
            && let Some(ceiling) = layout.max_confidence_at(line_start + found.offset)
        {
            candidates.push(Candidate {
                line: index + 1,
                line_start,
                text: found.text,
                confidence: found.confidence.min(ceiling),
            });
        }
        line_start = line_end + 1;
    }
    candidates
}

/// Returns whether any of `spans` holds `at`. They must be sorted and must not overlap.
fn contains(spans: &[Range<usize>], at: usize) -> bool {
    spans
        .get(spans.partition_point(|span| span.end <= at))
        .is_some_and(|span| span.contains(&at))
}

impl Layout {
    fn of(markdown: &str) -> Self {
        let mut layout = Self::default();
        for (event, span) in parser(markdown).into_offset_iter() {
            match event {
                Event::TaskListMarker(_) => {
                    layout.boxes.insert(span.start);
                }
                Event::Code(_) | Event::InlineHtml(_) => layout.examples.push(span),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => layout.indented.push(span),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                    layout.add_fenced(markdown, span);
                }
                Event::Start(Tag::HtmlBlock) => layout.add_html(markdown, span),
                _ => {}
            }
        }
        layout
    }

    /// Returns the most confidence that a box at `offset` can have, or `None` if it is in an
    /// example.
    fn max_confidence_at(&self, offset: usize) -> Option<Confidence> {
        if contains(&self.examples, offset) {
            None
        } else if contains(&self.unclosed, offset) {
            Some(Confidence::Low)
        } else if contains(&self.indented, offset) {
            Some(Confidence::Medium)
        } else {
            Some(Confidence::High)
        }
    }

    fn add_fenced(&mut self, markdown: &str, span: Range<usize>) {
        let block = markdown[span.clone()].trim_end();
        let is_closed = block.ends_with("```") || block.ends_with("~~~");
        if is_closed {
            self.examples.push(span);
        } else {
            self.unclosed.push(span);
        }
    }

    /// Records the comments, `<pre>` and `<script>` elements in an HTML block. Items in other HTML,
    /// such as `<details>` with no blank line after it, count as malformed.
    fn add_html(&mut self, markdown: &str, span: Range<usize>) {
        const VERBATIM: [(&str, &str); 3] = [
            ("<!--", "-->"),
            ("<pre", "</pre>"),
            ("<script", "</script>"),
        ];
        let block = &markdown[span.clone()];
        let mut end = 0;
        for (start, _) in block.match_indices('<') {
            let opened = VERBATIM
                .iter()
                .find(|(open, _)| start >= end && block[start..].starts_with(open));
            let Some((_, close)) = opened else { continue };
            let Some(length) = block[start..].find(close) else {
                self.unclosed.push(span.start + start..span.end);
                return;
            };
            end = start + length;
            self.examples.push(span.start + start..span.start + end);
        }
    }
}

fn first_paragraph<'a>(events: impl Iterator<Item = Event<'a>>) -> String {
    let mut text = String::new();
    for event in events {
        match event {
            Event::Text(part) | Event::Code(part) => text.push_str(&part),
            Event::SoftBreak | Event::HardBreak | Event::InlineHtml(_) => text.push(' '),
            Event::Start(Tag::Paragraph | Tag::Heading { .. }) if text.is_empty() => {}
            Event::Start(tag) if is_inline(tag.to_end()) => {}
            Event::End(tag) if is_inline(tag) => {}
            _ => break,
        }
    }
    text
}

fn is_inline(tag: TagEnd) -> bool {
    matches!(
        tag,
        TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link | TagEnd::Image
    )
}
