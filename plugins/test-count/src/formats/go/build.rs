//! Reads the Go compiler's errors. They come in events, or before Go 1.24 as plain text.

use goalpost_sdk::Finding;

use crate::results::SourceLocation;

#[derive(Default)]
pub struct Build {
    package: String,
    pub errors: Vec<Finding>,
    /// The packages that the errors show to have tests. A package that does not build may have
    /// none.
    pub tested: Vec<String>,
}

impl Build {
    pub fn read(&mut self, line: &str) {
        if let Some(heading) = line.strip_prefix("# ") {
            let (package, variant) = heading.split_once(' ').unwrap_or((heading, ""));
            package.clone_into(&mut self.package);
            let test_binary = variant
                .strip_prefix('[')
                .and_then(|name| name.strip_suffix(".test]"));
            if let Some(name) = test_binary {
                self.tested.push(name.to_owned());
            }
        } else if line.contains(".go:")
            && let Some(location) = SourceLocation::parse(line)
        {
            if location.path.ends_with("_test.go") {
                self.tested.push(self.package.clone());
            }
            let message = line.split_once(": ").map_or(line, |(_, message)| message);
            self.errors.push(location.attach_to(Finding::new(message)));
        } else if line.starts_with('\t')
            && let Some(error) = self.errors.last_mut()
        {
            error.message.extend(["\n", line]);
        } else if !self.package.is_empty() && !line.starts_with("FAIL") {
            self.errors.push(Finding::new(line));
        }
    }
}
