//! Lists the places where code asks for a constant, gives one, or gives one for another.

use std::ops::Range;

use super::{
    constants::{Kind, Node, Tree},
    roles::{Role, Roles},
};
use crate::{
    lazy_regex::{LazyRegex, regex, slice},
    source::{
        Source,
        layout::MAX_SCAN,
        literals::Value,
        tokens::{last_word, normalize, tokens},
    },
};

/// A constant with more values is real data, and is not read.
const MAX_VALUES: usize = 400;

/// How the code comes to give an answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Guard {
    /// Something equals the input.
    Equal,
    /// Something has the input as a part.
    Part,
    /// The condition names no constant input, as with `n < 5`.
    Other,
    /// The answer is what is left when no condition holds.
    None,
    /// The answer is the whole body of a function.
    Always,
}

#[derive(Clone)]
pub struct Answer {
    pub at: usize,
    pub guard: Guard,
    pub input: Vec<Value>,
    /// It is empty if the result is computed, or has no literal.
    pub result: Vec<Value>,
    /// The code that the input is compared with.
    pub subject: String,
    /// Whether the comments or names around it say that it is there for the tests.
    pub is_admitted: bool,
}

pub fn find(source: &Source) -> Vec<Answer> {
    let tree = Tree::new(source);
    let roles = Roles::new(&tree);
    let mut finder = Finder {
        source,
        tree: &tree,
        answers: Vec::new(),
    };
    let mut sites = Vec::new();
    let mut read_until = 0;
    for node in &tree.nodes {
        if node.open < read_until
            || node.kind == Kind::Call
            || node.kind == Kind::Subscript
            || Tree::count_values(node) == 0
        {
            continue;
        }
        let is_data = Tree::is_data(node) && !finder.is_block(node);
        let may_be_table = node.children.len() > 1;
        if (is_data || may_be_table) && !source.is_test_code(node.open) {
            match roles.of(node) {
                _ if Tree::count_values(node) > MAX_VALUES => {}
                _ if is_data && has_codes(tree.layout.text(node.span.clone())) => {}
                Some((Role::Table, span)) => finder.add_table(node, &span),
                Some((Role::Members, span)) if tree.has_keys(node) => finder.add_table(node, &span),
                Some((role, span)) if is_data => sites.push(Site { node, role, span }),
                _ => {}
            }
        }
        if is_data {
            read_until = node.span.end;
        }
    }
    sites.sort_by_key(|site| site.span.start);
    finder.add_sites(&sites);
    finder.answers
}

/// Recognises bytes and code points, which come from a specification.
fn has_codes(text: &str) -> bool {
    ["0x", "\\x", "\\u"].iter().any(|mark| text.contains(mark))
}

/// A constant, with what is done with it and where.
struct Site<'a> {
    node: &'a Node<'a>,
    role: Role,
    span: Range<usize>,
}

struct Finder<'a> {
    source: &'a Source<'a>,
    tree: &'a Tree<'a>,
    answers: Vec<Answer>,
}

impl Finder<'_> {
    fn answer(&self, at: usize, guard: Guard, input: Vec<Value>, subject: String) -> Answer {
        static ADMISSION: LazyRegex = regex(
            r"(?i)hard.?cod|\btest.?(cases?|inputs?|values?)\b|\b(pass|satisfy|match|enough for|just|only)\w* (the )?(\w+ )?test(s|ed)\b",
        );
        let nearby = slice(&self.source.raw, at.saturating_sub(120)..at + 80);
        Answer {
            at,
            guard,
            input,
            result: Vec::new(),
            subject,
            is_admitted: ADMISSION.is_match(nearby),
        }
    }

    /// Tells the braces in `if x { 5 }` from those of a collection.
    fn is_block(&self, node: &Node) -> bool {
        static HEAD: LazyRegex = regex(r"\b(if|else|fn|match)\b.*[^=:,(]\z|\belse\z");
        let layout = self.tree.layout;
        let lead = self.tree.lead(node.span.start);
        layout.byte(node.span.start) == b'{'
            && !layout.indented
            && HEAD.is_match(lead)
            && !lead.ends_with("return")
    }

    /// Adds the entries of a dictionary, the rows of a list of pairs, or the elements of a list.
    fn add_table(&mut self, table: &Node, lookup: &Range<usize>) {
        let tree = self.tree;
        let subject = format!("{} {}", tree.lead(table.span.start), tree.trail(lookup.end));
        let is_indexed = tree.trail(lookup.end).starts_with('[')
            || tree.parent(table).is_some_and(|call| call.callee == "next")
            || table.callee == "iter";
        // A loop over a table looks something up only if it compares for equality.
        let following = tree.layout.code(lookup.end..lookup.end + 120);
        let is_searched = following.starts_with(".get(") || following.contains("==");
        let mut key = None;
        for entry in tree.members(table) {
            let lead = tree.lead(entry.span.start);
            let is_value = lead.ends_with(':');
            if !Tree::is_data(entry) {
                key = None;
                continue;
            }
            if !is_value && tree.trail(entry.span.end).starts_with(':') {
                key = Some(self.answers.len());
                self.answers.push(self.answer(
                    lookup.start,
                    Guard::Equal,
                    tree.values(entry),
                    subject.clone(),
                ));
                continue;
            }
            let mut result = tree.values(entry);
            let cells = tree.children(entry);
            let input = match (key.take(), &cells[..]) {
                (Some(index), _) if is_value => {
                    self.answers[index].result = result;
                    continue;
                }
                // JavaScript writes a key that is a word without quotes.
                _ if is_value => {
                    Vec::from_iter(last_word(lead).map(|word| Value::Text(word.to_owned())))
                }
                (_, [_, .., last]) if is_searched && !is_indexed => result
                    .drain(..result.len() - Tree::count_values(last))
                    .collect(),
                _ if is_indexed => Vec::new(),
                _ => continue,
            };
            let guard = if input.is_empty() {
                Guard::Other
            } else {
                Guard::Equal
            };
            self.answers.push(Answer {
                result,
                ..self.answer(lookup.start, guard, input, subject.clone())
            });
        }
    }

    /// Joins the constants of each condition with each other, and with the result that it leads to.
    fn add_sites(&mut self, mut sites: &[Site]) {
        while let Some(first) = sites.first() {
            let is_result = first.role == Role::Result;
            // Python writes `result if condition`.
            let is_postfix = is_result && self.tree.trail(first.span.end).starts_with("if ");
            let linked = sites.windows(2).enumerate().take_while(|(index, pair)| {
                let has_result = pair[0].role == Role::Result && !(is_postfix && *index == 0);
                let is_second_result = is_postfix && pair[1].role == Role::Result;
                !has_result && !is_second_result && self.leads_to(&pair[0], &pair[1])
            });
            let (branch, rest) = sites.split_at(1 + linked.count());
            sites = rest;
            let result = branch.iter().find(|site| site.role == Role::Result);
            let mut answers = self.alternatives(branch);
            if let Some(result) = result {
                if answers.is_empty() {
                    let guard = self.guard_of(result, is_postfix);
                    answers.push(self.answer(result.span.start, guard, Vec::new(), String::new()));
                }
                let values = self.result_of(result.node);
                for answer in &mut answers {
                    answer.result.clone_from(&values);
                }
            }
            self.answers.extend(answers);
        }
    }

    /// Returns whether `next` is in the same condition as `site`, or is the first thing under it.
    fn leads_to(&self, site: &Site, next: &Site) -> bool {
        static BREAK: LazyRegex = regex(
            r";|\b(else|elif)\b|\breturn\b[\s\S]*\b(return|if)\b|[^\s:{)>?&|(] *\n *[^\s?&|]|\n.*\n",
        );
        static CLOSED: LazyRegex = regex(r"\b(return|raise|throw)\b.*\n|=>.*,\s*\n");
        let between = site.span.end..next.span.start;
        let code = self.tree.layout.code(between.start..between.end + 1);
        between.len() < MAX_SCAN && !BREAK.is_match(code) && !CLOSED.is_match(code)
    }

    /// Returns one answer for each input that the conditions in `branch` single out.
    fn alternatives(&self, branch: &[Site]) -> Vec<Answer> {
        static AND: LazyRegex = regex(r"&&|\b(and|if)\b");
        static OR: LazyRegex = regex(r"\||\bor\b");
        let tree = self.tree;
        let mut answers: Vec<Answer> = Vec::new();
        let mut previous_end = None;
        for site in branch.iter().filter(|site| site.role != Role::Result) {
            let subject = self.subject_of(site);
            // A remainder is computed, and so is no input.
            if subject.contains('%') {
                continue;
            }
            let at = site.span.start;
            let guard = if site.role == Role::Part {
                Guard::Part
            } else {
                Guard::Equal
            };
            // Python's `startswith` takes a tuple of alternatives.
            let is_tuple_of_parts = site.role == Role::Part
                && site.node.kind == Kind::Group
                && tree.lead(at).ends_with("with(");
            if site.role == Role::Members || is_tuple_of_parts {
                let members = tree.members(site.node);
                answers.extend(
                    members
                        .iter()
                        .map(|member| self.answer(at, guard, tree.values(member), subject.clone())),
                );
                previous_end = None;
                continue;
            }
            let joint = previous_end
                .replace(site.span.end)
                .map_or("", |end| tree.layout.code(end..at));
            match answers.last_mut() {
                Some(last) if AND.is_match(joint) && !OR.is_match(joint) => {
                    last.input.extend(tree.values(site.node));
                    last.subject = format!("{} {subject}", last.subject);
                }
                _ => answers.push(self.answer(at, guard, tree.values(site.node), subject)),
            }
        }
        answers
    }

    fn subject_of(&self, site: &Site) -> String {
        static SEPARATOR: LazyRegex = regex(r"&&|\|\||\?|\b(if|elif|and|or|return|case|else)\b");
        let tree = self.tree;
        let lead = tree.lead(site.span.start);
        let trail = tree.trail(site.span.end);
        if (lead.starts_with("case") || trail.contains("=>")) && !lead.contains("==") {
            let mut heads = tree.layout.heads_around(site.span.start);
            let switch = heads.find(|head| !head.starts_with("case"));
            return normalize(switch.unwrap_or_default());
        }
        let start = SEPARATOR.find_all(lead).last().map_or(0, |found| found.end);
        let end = SEPARATOR
            .find(trail)
            .map_or(trail.len(), |found| found.start);
        normalize(if lead[start..].contains(char::is_alphabetic) {
            &lead[start..]
        } else {
            &trail[..end]
        })
    }

    fn guard_of(&self, result: &Site, is_postfix: bool) -> Guard {
        static CONDITION: LazyRegex = regex(r"\A(\} *)?(if|elif|else if|case)\b|[^_ ] *=>\z|\?\z");
        let layout = self.tree.layout;
        let at = result.span.start;
        let lead = self.tree.lead(at);
        let head = layout.heads_around(at).next().unwrap_or_default();
        let function = self.source.enclosing_function(at);
        let before = function.map(|function| layout.code(function.body..at));
        let is_whole_body = before.is_some_and(|before| {
            before.len() < MAX_SCAN && tokens(before).all(|token| matches!(token, ":" | "return"))
        });
        if is_postfix || CONDITION.is_match(lead) || CONDITION.is_match(head) || lead.ends_with('=')
        {
            Guard::Other
        } else if is_whole_body {
            Guard::Always
        } else {
            Guard::None
        }
    }

    /// Reads a result with the rest of its tuple, as in `return 1, 2`.
    fn result_of(&self, node: &Node) -> Vec<Value> {
        let tree = self.tree;
        let mut values = tree.values(node);
        let mut end = node.span.end;
        let first = tree.nodes.partition_point(|each| each.open < end);
        for next in tree.nodes[first..].iter().take(MAX_SCAN) {
            if next.open >= end {
                if !Tree::is_data(next)
                    || tree.layout.code(end..next.span.start) != ", "
                    || !tree.lead(node.span.start).ends_with("return")
                {
                    break;
                }
                values.extend(tree.values(next));
                end = next.span.end;
            }
        }
        values
    }
}
