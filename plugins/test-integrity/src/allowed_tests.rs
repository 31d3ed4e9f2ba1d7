//! Matches the globs of `--allow-tests`, each of which may name paths or tests.

use goalpost_sdk::PathGlobs;
use goalpost_sdk::text::dotted_test_name;
use wildmatch::WildMatch;

use crate::suite::Function;

#[derive(Default)]
pub struct AllowedTests {
    included: Vec<Glob>,
    excluded: Vec<Glob>,
}

struct Glob {
    /// It is `None` if the glob is only valid as a name.
    paths: Option<PathGlobs>,
    /// Each pattern starts with a dot, and so does each name that it is matched with.
    names: [WildMatch; 2],
}

impl AllowedTests {
    pub fn new(globs: &[String]) -> Self {
        let mut allowed = Self::default();
        for glob in globs {
            match glob.trim().strip_prefix('!') {
                Some(excluded) => allowed.excluded.push(Glob::new(excluded.trim())),
                None => allowed.included.push(Glob::new(glob.trim())),
            }
        }
        allowed
    }

    pub fn is_empty(&self) -> bool {
        self.included.is_empty()
    }

    pub fn matches_path(&self, path: &str) -> bool {
        self.decide(|glob| glob.matches_path(path))
    }

    pub fn matches(&self, test: &Function) -> bool {
        if self.is_empty() {
            return false;
        }
        let names = spellings(test);
        self.decide(|glob| {
            glob.matches_path(test.path) || names.iter().any(|name| glob.matches_name(name))
        })
    }

    fn decide(&self, matches: impl Fn(&Glob) -> bool) -> bool {
        self.included.iter().any(&matches) && !self.excluded.iter().any(&matches)
    }
}

impl Glob {
    fn new(source: &str) -> Self {
        // The source has no name for one case of a test, so `test_a[1]` stands for `test_a`.
        let name = match source.split_once('[') {
            Some((test, _)) if source.ends_with(']') && !test.contains(' ') => {
                dotted_test_name(test)
            }
            _ => dotted_test_name(source),
        };
        Self {
            paths: PathGlobs::try_from(vec![source.to_owned()]).ok(),
            // A glob may leave out the modules and classes that a name starts with.
            names: [format!(".{name}"), format!("*.{name}")].map(|glob| WildMatch::new(&glob)),
        }
    }

    fn matches_path(&self, path: &str) -> bool {
        self.paths.as_ref().is_some_and(|glob| glob.matches(path))
    }

    fn matches_name(&self, name: &str) -> bool {
        self.names.iter().any(|glob| glob.matches(name))
    }
}

/// Lists the ways in which runners print the name of `test`.
fn spellings(test: &Function) -> Vec<String> {
    if !test.is_test {
        return Vec::new();
    }
    let (module, extension) = test.path.rsplit_once('.').unwrap_or((test.path, ""));
    let titles = [&test.scope[..], &[test.name]].concat();
    let joined = titles.join(".");
    let mut names = vec![
        format!("{module}.{joined}"),
        format!("{}.{joined}", test.path),
        titles.join(" "),
    ];
    if extension == "go" {
        // Go prints a subtest with underscores, and it goes when the test around it does.
        names.push(joined.replace(' ', "_"));
        names.push(titles[0].to_owned());
    }
    names
        .iter()
        .map(|name| format!(".{}", dotted_test_name(name)))
        .collect()
}
