//! Reads a `package.json`, with what the package gets from the workspace around it.

use serde_json::Value;

use super::Folder;

/// How a package manager runs the project's test script, and a program that the project installed.
pub struct PackageManager {
    name: &'static str,
    lock_files: &'static [&'static str],
    pub run_tests: &'static str,
    /// This goes between `run_tests` and the flags, to pass them on to the script.
    pub flag_separator: &'static str,
    pub run_tool: &'static str,
    pub run_script: &'static str,
}

const NPM: PackageManager = PackageManager {
    name: "npm",
    lock_files: &["package-lock.json"],
    run_tests: "npm test",
    flag_separator: " -- ",
    run_tool: "npx --no --",
    run_script: "npm run",
};

const MANAGERS: [PackageManager; 4] = [
    PackageManager {
        name: "pnpm",
        lock_files: &["pnpm-lock.yaml", "pnpm-workspace.yaml"],
        run_tests: "pnpm run test",
        flag_separator: " ",
        run_tool: "pnpm exec",
        run_script: "pnpm run",
    },
    PackageManager {
        name: "yarn",
        lock_files: &["yarn.lock"],
        run_tests: "yarn run test",
        flag_separator: " ",
        run_tool: "yarn run",
        run_script: "yarn run",
    },
    PackageManager {
        name: "bun",
        lock_files: &["bun.lock", "bun.lockb"],
        run_tests: "bun run test",
        flag_separator: " ",
        run_tool: "bun run",
        run_script: "bun run",
    },
    NPM,
];

pub struct Package<'a> {
    pub folder: &'a Folder,
    pub manifest: Value,
    pub manager: &'static PackageManager,
}

fn manifest_of(folder: &Folder) -> Option<Value> {
    serde_json::from_str(&folder.text("package.json")).ok()
}

fn manager_of(folder: &Folder) -> Option<&'static PackageManager> {
    let manifest = manifest_of(folder).unwrap_or_default();
    let declared = manifest["packageManager"].as_str().unwrap_or_default();
    let is_declared = |manager: &&PackageManager| declared.starts_with(manager.name);
    let manager = MANAGERS.iter().find(is_declared).or_else(|| {
        MANAGERS
            .iter()
            .find(|manager| folder.has_any(manager.lock_files))
    })?;
    // Packages that are installed already work without the tool that installed them.
    let is_usable = super::others::is_on_path(manager.name) || !folder.has("node_modules");
    Some(if is_usable { manager } else { &NPM })
}

impl<'a> Package<'a> {
    pub fn read(folder: &'a Folder) -> Option<Self> {
        Some(Self {
            folder,
            manifest: manifest_of(folder)?,
            manager: folder
                .ancestors()
                .find_map(|(_, folder)| manager_of(&folder))
                .unwrap_or(&NPM),
        })
    }

    pub fn script(&self, name: &str) -> &str {
        self.manifest["scripts"][name].as_str().unwrap_or_default()
    }

    pub fn depends_on(&self, package: &str) -> bool {
        ["devDependencies", "dependencies"]
            .iter()
            .any(|table| self.manifest[table].get(package).is_some())
    }

    pub fn installed_major_version(&self, package: &str) -> Option<u32> {
        let installed = |(_, folder): (_, Folder)| {
            manifest_of(&folder.subfolder(&format!("node_modules/{package}")))
        };
        let manifest = self.folder.ancestors().find_map(installed)?;
        manifest["version"]
            .as_str()?
            .split('.')
            .next()?
            .parse()
            .ok()
    }

    /// Returns a command that runs `script` without the package manager, and still finds the
    /// programs that the project has installed.
    pub fn run_directly(&self, script: &str) -> String {
        let packages = self
            .folder
            .ancestors()
            .filter(|(_, folder)| folder.has("package.json"));
        let folders: Vec<_> = packages
            .map(|(way_up, _)| format!("$PWD/{way_up}node_modules/.bin"))
            .collect();
        format!(r#"PATH="{}:$PATH"; {script}"#, folders.join(":"))
    }
}
