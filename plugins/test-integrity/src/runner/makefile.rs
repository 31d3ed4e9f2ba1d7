//! Turns the targets of a Makefile or a justfile into shell scripts.

use std::collections::BTreeMap;

use crate::lazy_regex::{LazyRegex, regex};

/// A variable whose value is this long or longer is not expanded.
const MAX_VALUE_LENGTH: usize = 1000;

type Variables<'a> = BTreeMap<&'a str, &'a str>;

/// Maps each target to its recipe. Variables are expanded, and each prerequisite becomes a call of
/// `make`.
pub fn recipes(text: &str) -> BTreeMap<String, String> {
    let variables = variables(text);
    // `.IGNORE` has the effect of a dash before every line.
    let ignores_errors = text.lines().any(|line| line.starts_with(".IGNORE"));
    let line_start = if ignores_errors { "\n-" } else { "\n" };
    let mut recipes: BTreeMap<String, String> = BTreeMap::new();
    let mut target = "";
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        if is_recipe_line(line) {
            if let Some(recipe) = recipes.get_mut(target) {
                recipe.push_str(line_start);
                recipe.push_str(&expand_variables(line.trim(), &variables));
            }
        } else if let Some((name, rest)) = line.split_once(':')
            && !rest.starts_with('=')
        {
            target = name.trim();
            let (prerequisites, inline_recipe) = rest.split_once(';').unwrap_or((rest, ""));
            let recipe = recipes.entry(target.to_owned()).or_default();
            for prerequisite in prerequisites.split_whitespace() {
                recipe.extend(["\nmake ", prerequisite]);
            }
            recipe.extend(["\n", inline_recipe]);
        }
    }
    recipes
}

fn is_recipe_line(line: &str) -> bool {
    line.starts_with(['\t', ' '])
}

fn variables(text: &str) -> Variables<'_> {
    let mut variables = Variables::from([("MAKE", "make")]);
    for line in text.lines().filter(|line| !is_recipe_line(line)) {
        if let Some((name, value)) = line.split_once('=') {
            variables.insert(name.trim_end_matches([' ', '?', ':', '+']), value.trim());
        }
    }
    variables
}

fn expand_variables(line: &str, variables: &Variables) -> String {
    static REFERENCE: LazyRegex = regex(r"\$[({]\w+[)}]");
    let mut expanded = String::new();
    let mut copied = 0;
    for reference in REFERENCE.find_all(line) {
        let name = &line[reference.start + 2..reference.end - 1];
        if let Some(value) = variables.get(name)
            && value.len() < MAX_VALUE_LENGTH
        {
            expanded.push_str(&line[copied..reference.start]);
            expanded.push_str(value);
            copied = reference.end;
        }
    }
    expanded.push_str(&line[copied..]);
    expanded
}
