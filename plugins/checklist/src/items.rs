//! The task list items of one Markdown file.

use std::{collections::BTreeSet, ops::Range};

use goalpost_sdk::text::LineCounter;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use serde::{Deserialize, Serialize};

use crate::near_miss::{self, Likeness};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
pub enum State {
    Done,
    Open,
    /// Meant as an item, but Markdown does not read it as one. It counts as open, whatever its box holds.
    NearMiss,
    /// Like an item, but it may well be an example or other text. It is named, and not counted.
    Doubtful,
}

#[derive(Deserialize, Serialize)]
pub struct Item {
    /// Its first paragraph, without markup.
    pub text: String,
    pub line: usize,
    pub state: State,
}

impl Item {
    pub fn is_done(&self) -> bool {
        self.state == State::Done
    }
}

/// What the Markdown parser makes of a file.
#[derive(Default)]
struct Layout {
    /// Where the box of each well-formed item starts.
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
    let (mut items, starts) = near_misses(&markdown, &Layout::of(&markdown));

    let mut events = parser(&markdown).into_offset_iter();
    let mut lines = LineCounter::new(&markdown);
    while let Some((event, span)) = events.next() {
        if let Event::TaskListMarker(done) = event {
            // To the parser, a near miss on the next line is more of this item's paragraph.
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

/// The lines that look like items and are none, and the offsets at which they start.
fn near_misses(markdown: &str, layout: &Layout) -> (Vec<Item>, BTreeSet<usize>) {
    let mut found = Vec::new();
    let mut start = 0;
    for (index, line) in markdown.split('\n').enumerate() {
        let is_item = layout
            .boxes
            .range(start..start + line.len())
            .next()
            .is_some();
        if let Some(miss) = near_miss::find(line).filter(|_| !is_item) {
            let at = start + miss.offset;
            let likeness = match miss.likeness {
                _ if contains(&layout.examples, at) => None,
                _ if contains(&layout.unclosed, at) => Some(Likeness::Faint),
                likeness if contains(&layout.indented, at) => Some(likeness.min(Likeness::InAList)),
                likeness => Some(likeness),
            };
            found.extend(likeness.map(|likeness| (start, index + 1, miss.text, likeness)));
        }
        start += line.len() + 1;
    }

    let is_task_list = !layout.boxes.is_empty()
        || found
            .iter()
            .any(|(.., likeness)| *likeness == Likeness::Clear);
    let least_counted = if is_task_list {
        Likeness::InAList
    } else {
        Likeness::Clear
    };
    let item = |&(_, line, text, likeness): &(usize, usize, &str, Likeness)| {
        let state = if likeness >= least_counted {
            State::NearMiss
        } else {
            State::Doubtful
        };
        // As the text of a proper item, it has the words that it will have once it is mended.
        let mended = format!("- [ ] {text}");
        let events = parser(&mended).skip_while(|event| !matches!(event, Event::TaskListMarker(_)));
        Item {
            text: first_paragraph(events.skip(1)),
            line,
            state,
        }
    };
    (
        found.iter().map(item).collect(),
        found.iter().map(|(start, ..)| *start).collect(),
    )
}

/// `spans` are in order, and do not overlap.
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
                Event::TaskListMarker(_) => drop(layout.boxes.insert(span.start)),
                Event::Code(_) | Event::InlineHtml(_) => layout.examples.push(span),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => layout.indented.push(span),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                    layout.add_fenced(markdown, span)
                }
                Event::Start(Tag::HtmlBlock) => layout.add_html(markdown, span),
                _ => {}
            }
        }
        layout
    }

    fn add_fenced(&mut self, markdown: &str, span: Range<usize>) {
        let block = markdown[span.clone()].trim_end();
        let is_closed = block.ends_with("```") || block.ends_with("~~~");
        if is_closed {
            &mut self.examples
        } else {
            &mut self.unclosed
        }
        .push(span);
    }

    /// Items in other HTML, such as `<details>` with no blank line after it, are near misses.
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
