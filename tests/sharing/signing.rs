//! Tests signing with SSH keys, and the rules that require a signature.

use super::{CHECK, passing, team};
use crate::support::Project;
use crate::support::servers::Scripted;

/// Returns a project that has a new key of this `kind` in `~/.ssh`.
pub fn signer(kind: &str) -> Project {
    let project = team().with_programs("ssh-keygen");
    project.sh(&format!(
        "mkdir ~/.ssh; ssh-keygen -q -t {kind} -N '' -C '' -f ~/.ssh/id_{kind}"
    ));
    project
}

pub fn require_signatures_of(signer: &Project, project: &Project) {
    project.write(
        "../machine.toml",
        "allowed-signers = 'signers'\nrequire-signatures = true",
    );
    project.write(
        "../signers",
        format!(
            "\u{feff}\r\nplatform {}\r\n",
            signer.sh("cat ~/.ssh/*.pub").trim()
        ),
    );
}

fn signed_by(signer: &Project) -> Vec<u8> {
    signer.write("mine.wasm", passing());
    for _ in 0..2 {
        signer.goalpost(&["plugin", "sign", "mine.wasm"]).exits(0);
    }
    std::fs::read(signer.path("mine.wasm")).unwrap()
}

#[test]
#[ignore = "needs ssh-keygen"]
fn only_the_signed_bytes_of_a_known_signer_load() {
    for kind in ["ed25519", "ecdsa", "rsa"] {
        let platform = signer(kind);
        let project = signer("ed25519");
        let signed = signed_by(&platform);
        let by_stranger = signed_by(&project);
        require_signatures_of(&platform, &project);
        project.write("goalpost.toml", "checks.mine.plugin = 'mine.wasm'");
        let mut changed = signed.clone();
        changed[passing().len() - 1] ^= 1;
        for (bytes, cause) in [
            (passing(), "it is not signed"),
            (by_stranger, "its signer is unknown"),
            (changed, "changed since it was signed"),
            (
                [&signed[..], b"\0\x02\x01x"].concat(),
                "changed since it was signed",
            ),
        ] {
            project.write("mine.wasm", bytes);
            project.goalpost(&CHECK).exits(2).says(cause);
        }
        project.write("mine.wasm", &signed);
        project.goalpost(&CHECK).exits(0);
        project
            .goalpost(&["plugin", "inspect", "mine.wasm"])
            .exits(0)
            .says("(platform)");
        let line = project.read("../signers");
        project.write(
            "../signers",
            line.replace("platform", "commits namespaces=\"git\"")
                + line.trim_start_matches('\u{feff}'),
        );
        project.goalpost(&CHECK).exits(0);
        for limit in ["namespaces=\"git\"", "valid-before=20200101"] {
            project.write(
                "../signers",
                line.replace(
                    "platform",
                    &format!("platform {}", limit.replace("20200101", "\"20200101\"")),
                ),
            );
            project
                .goalpost(&CHECK)
                .exits(2)
                .says("its signer is unknown");
        }
    }
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_packs_signature_covers_every_file_and_mode() {
    for change in [
        "echo >> pack/run",
        "chmod +x pack/run",
        "touch pack/new",
        "rm pack/run",
        "mv pack/run pack/walk",
    ] {
        let project = signer("ed25519");
        require_signatures_of(&project, &project);
        project.write("goalpost.toml", "extends = 'pack'");
        project.write("pack/goalpost.toml", "checks.mine.plugin = 'mine.wasm'");
        project.write("pack/mine.wasm", passing());
        project.write("pack/run", "");
        project.goalpost(&["plugin", "sign", "pack"]).exits(0);
        project.goalpost(&CHECK).exits(0);
        project.sh(change);
        project
            .goalpost(&CHECK)
            .exits(2)
            .says("changed since it was signed");
        project
            .goalpost(&["plugin", "push", "pack", "pack.tgz"])
            .exits(2)
            .says("changed since it was signed");
    }
}

#[test]
#[ignore = "needs ssh-keygen"]
fn another_release_needs_the_same_signer() {
    let releases = [
        signed_by(&signer("ed25519")),
        signed_by(&signer("ed25519")),
        passing(),
    ];
    let server = Scripted::start(move |head, stream| {
        crate::support::servers::reply(
            stream,
            "200 OK",
            &releases[usize::from(head.as_bytes()[6] - b'0')],
        );
    });
    let project = signer("ed25519");
    let use_release = |number| {
        project.write(
            "goalpost.toml",
            format!(
                "checks.mine.plugin = '{}'",
                server.url(&format!("v{number}/a.wasm"))
            ),
        );
    };
    use_release(0);
    project.goalpost(&CHECK).exits(0);
    for number in [2, 1] {
        use_release(number);
        for command in [
            &CHECK[..],
            &["plugin", "fetch"],
            &["plugin", "update", "--yes"],
        ] {
            project
                .goalpost(command)
                .exits(2)
                .says("its signer has changed");
        }
    }
    project
        .goalpost(&["plugin", "update", "--yes", "--allow-new-signer"])
        .exits(0)
        .says("- signer")
        .says("+ signer");
    project.goalpost(&["check", "--trust", "--locked"]).exits(0);
}
