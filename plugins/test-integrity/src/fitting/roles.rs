//! Tells from the code around a constant what the code does with it.

use std::{cell::OnceCell, collections::BTreeMap, ops::Range};

use super::constants::{Kind, Node, Tree};
use crate::{
    lazy_regex::{LazyRegex, regex},
    source::tokens::{is_word, last_word},
};

/// How many uses of a constant's name are looked at.
const MAX_USES: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Something is compared with it, or matched against it.
    Equal,
    /// Something is looked for among its members.
    Members,
    /// It is looked for in something, as a prefix, a part or a member.
    Part,
    /// It is a table, in which something is looked up.
    Table,
    /// It is returned or assigned as it is.
    Result,
}

pub struct Roles<'a> {
    tree: &'a Tree<'a>,
    /// Maps each name in the file to its offsets.
    names: OnceCell<BTreeMap<&'a str, Vec<usize>>>,
}

impl<'a> Roles<'a> {
    pub fn new(tree: &'a Tree<'a>) -> Self {
        Self {
            tree,
            names: OnceCell::new(),
        }
    }

    /// Returns the role of `node`, and the code that has that role. For a constant that is given a
    /// name, that is where the name is used.
    pub fn of(&self, node: &Node) -> Option<(Role, Range<usize>)> {
        static ASSIGNMENT: LazyRegex =
            regex(r"\A((pub|export|const|static|let|var|final) )*\w+ *(: [^=]+|:)?=\z");
        let tree = self.tree;
        // A pattern that is compiled stands where its call does.
        let node = tree
            .parent(node)
            .filter(|call| matches!(call.callee, "compile" | "MustCompile"))
            .unwrap_or(node);
        let role = self.at(&node.span, tree.parent(node))?;
        let lead = tree.lead(node.span.start);
        if role == Role::Result && ASSIGNMENT.is_match(lead) {
            let name = last_word(lead.split([':', '=']).next()?)?;
            return self.of_name(name, node);
        }
        Some((role, node.span.clone()))
    }

    fn of_name(&self, name: &str, node: &Node) -> Option<(Role, Range<usize>)> {
        static CHANGE: LazyRegex = regex(r"\A([-+*/|:]?=[^=>]|\+\+|--)");
        let tree = self.tree;
        let all = self.names().get(name)?;
        let later = all.partition_point(|&at| at < node.span.start);
        // A constant at the end of a file is used before it is declared.
        let is_global = name.starts_with(|first: char| first.is_uppercase() || first == '_');
        let earlier = &all[..if is_global {
            later.saturating_sub(1)
        } else {
            0
        }];
        let uses = all[later..].iter().chain(earlier).take(MAX_USES);
        for span in uses.map(|&at| at..at + name.len()) {
            if CHANGE.is_match(tree.trail(span.end)) {
                break;
            }
            let started = tree.nodes.partition_point(|each| each.open < span.start);
            let last = tree.nodes[..started].last();
            let mut around = last
                .into_iter()
                .chain(last.into_iter().flat_map(|last| tree.ancestors(last)));
            let parent = around.find(|each| each.span.end > span.start);
            if let Some(role) = self.at(&span, parent).filter(|role| *role != Role::Result) {
                return Some((role, span));
            }
        }

        // Another file may look things up in it.
        let is_table = tree.has_keys(node) && all.len() == 1;
        Some((
            if is_table { Role::Table } else { Role::Result },
            node.span.clone(),
        ))
    }

    fn names(&self) -> &BTreeMap<&'a str, Vec<usize>> {
        self.names.get_or_init(|| {
            let mut names: BTreeMap<_, Vec<_>> = BTreeMap::new();
            let mut at = 0;
            for piece in self.tree.layout.code.split_inclusive(|next| !is_word(next)) {
                let name = piece.trim_end_matches(|last| !is_word(last));
                if !name.is_empty() {
                    names.entry(name).or_default().push(at);
                }
                at += piece.len();
            }
            names
        })
    }

    fn at(&self, span: &Range<usize>, parent: Option<&Node>) -> Option<Role> {
        static OPERATOR_BEFORE: LazyRegex = regex(r"([-+*/%^<]|[^=-]>|[<>+*/-]=|[^&]&|\.\.=?)\z");
        static OPERATOR_AFTER: LazyRegex = regex(r"\A([-+*/%^<>]|\.\.|&[^&])");
        static LOOKUP: LazyRegex = regex(r"\A(\[|\.(get|iter|items|find)\()");
        static SEARCH: LazyRegex = regex(r"\A\.(includes|contains|has|index|indexOf|include\?)\(");
        static SOUGHT: LazyRegex = regex(r"\A((not )?in\b|\.(test|search|match|exec|fullmatch)\()");
        static EQUAL_BEFORE: LazyRegex = regex(r"([=!]=|@|\Acase\b[^:]*)\z");
        static EQUAL_AFTER: LazyRegex = regex(r"\A([=!]=|(\|[^|=]+)?=>)");
        static RESULT_BEFORE: LazyRegex = regex(r"(\A|\breturn|\belse|[=-]>|[=?:;{])\z");
        static RESULT_AFTER: LazyRegex = regex(r"\A(\z|[;,:)}]|(if|else)\b)");
        static FIELD: LazyRegex = regex(r"(\A|[,{] *)(\w+|\x22 *\x22):\z");
        let lead = self.tree.lead(span.start);
        let trail = self.tree.trail(span.end);
        let call = parent.filter(|parent| parent.kind != Kind::Group);
        if LOOKUP.is_match(trail) || (lead.ends_with(" in") && lead.contains("for ")) {
            Some(Role::Table)
        } else if OPERATOR_BEFORE.is_match(lead) || OPERATOR_AFTER.is_match(trail) {
            None
        } else if lead.ends_with(" in") || SEARCH.is_match(trail) {
            Some(Role::Members)
        } else if SOUGHT.is_match(trail) {
            Some(Role::Part)
        } else if EQUAL_BEFORE.is_match(lead) || EQUAL_AFTER.is_match(trail) {
            Some(Role::Equal)
        } else if let Some(call) = call {
            role_of_argument(call.callee, lead.ends_with('('))
        } else {
            let is_field =
                FIELD.is_match(lead) && !lead.starts_with("else") && !lead.starts_with("default");
            // A constant that starts its line is a result only as the last expression of a block.
            let is_element =
                lead.is_empty() && (self.tree.layout.indented || trail.starts_with([',', ':']));
            (RESULT_BEFORE.is_match(lead)
                && RESULT_AFTER.is_match(trail)
                && !is_field
                && !is_element)
                .then_some(Role::Result)
        }
    }
}

fn role_of_argument(callee: &str, is_first: bool) -> Option<Role> {
    static COMPARES: LazyRegex =
        regex(r"(?i)\A(matches|eq|eq_\w+|\w*equal(s|fold|signorecase)?)\z");
    static SEARCHES: LazyRegex = regex(
        r"(?i)\A((starts|ends)_?with|has(prefix|suffix)|includes|contains|match|search|fullmatch)\z",
    );
    match callee {
        "replace" | "replaceAll" if is_first => Some(Role::Part),
        "replace" | "replaceAll" => Some(Role::Result),
        "get" | "unwrap_or" if !is_first => Some(Role::Result),
        "next" => Some(Role::Table),
        _ if COMPARES.is_match(callee) => Some(Role::Equal),
        _ => SEARCHES.is_match(callee).then_some(Role::Part),
    }
}
