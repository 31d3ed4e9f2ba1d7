//! Plants secrets wherever they could leak from, and tests that none does.

use crate::support::{Model, Project, assert_has, assert_lacks};

const SECRETS: [&str; 5] = [
    "env-4f9a1c77e0b2",
    "dot-8c2e5d10aa31",
    "deep-71b0c9e4d5f6",
    "stage-0d3c2b1a9f8e",
    "url-5e6f7a8b9c0d",
];

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(bytes)
        .collect()
}

#[test]
fn plugins_see_them_and_no_exit_does() {
    // Only a plugin that sees a secret's true bytes can match these.
    let tails = SECRETS
        .map(|secret| format!("[{}]{}", &secret[10..11], &secret[11..]))
        .join("|");
    let config = format!(
        "checks.seen = {{ plugin = 'file-tally', required = false, files = 'leaked', with = {{ pattern = '{tails}', max = 0 }} }}
        checks.printed = {{ plugin = 'command', required = false, run = 'sh ../leak', with = {{ stdout = '{tails}' }} }}
        checks.lines = {{ plugin = 'file-tally', required = false, files = 'leaked*', with = {{ pattern = '.+', max = 0 }} }}"
    );
    let model = Model::saying("not_met met");
    let project = Project::new()
        .judged_by(&model)
        .env("SERVICE_TOKEN", SECRETS[0]);
    let all = SECRETS.join("\n");
    for (path, content) in [
        ("goalpost.toml", config.into_bytes()),
        (".env", format!("export API_KEY=\"{}\"\r\nDATABASE_URL=postgres://me:{}@db/x\r\n", SECRETS[1], SECRETS[4]).into_bytes()),
        ("apps/web/.env", format!("\u{feff}DB_PASSWORD={}", SECRETS[2]).into_bytes()),
        ("api/.env.staging", format!("SECRET={}", SECRETS[3]).into_bytes()),
        ("leaked-before", all.clone().into_bytes()),
        ("../all", all.clone().into_bytes()),
        ("../little", utf16(&all, u16::to_le_bytes)),
        ("../big", utf16(&all, u16::to_be_bytes)),
        // The second line splits a secret between two reads, and the third puts one across a full
        // pipe.
        ("../leak", b"cat ../all; cat ../all >&2\nhead -c 9 ../all; sleep 0.05; tail -c +10 ../all\nyes | head -c 65530; cat ../all".to_vec()),
    ] {
        project.write(path, content);
    }
    let worker = "sh ../leak; cp ../all leaked; cp ../little leaked-le; cp ../big leaked-be; rm -f leaked-before; echo >> .env";
    let run = project.run(worker, &[]).ends("met", 2);
    let results = run.events("check_result");
    let last = |name: &str| {
        results
            .iter()
            .rfind(|result| result["name"] == name)
            .unwrap()
    };
    assert_eq!(
        last("seen")["findings"].as_array().unwrap().len(),
        SECRETS.len()
    );
    assert_eq!(last("printed")["status"], "pass");
    assert_has(&model.prompts()[0], "leaked-le");

    let mut places: Vec<Vec<u8>> = ["log", "status", "report"]
        .iter()
        .map(|view| project.goalpost(&[view]).stdout.into_bytes())
        .collect();
    places.extend([
        run.stdout.into_bytes(),
        run.stderr.into_bytes(),
        std::fs::read(project.journal()).unwrap(),
    ]);
    places.extend(model.requests().into_iter().map(|request| request.body));
    for mut place in places {
        place.retain(|byte| *byte != 0);
        for secret in SECRETS {
            assert_lacks(
                String::from_utf8_lossy(&place),
                &secret[secret.len() - 10..],
            );
        }
    }
}

#[test]
fn check_masks_the_findings_that_it_prints() {
    let config = "checks.lines = { plugin = 'file-tally', files = 'leaked', with = { pattern = '.+', max = 0 } }";
    let project = Project::with_config(config).env("SERVICE_TOKEN", SECRETS[0]);
    project.write("leaked", SECRETS[0]);
    for arguments in [&["check", "--trust"][..], &["check", "--trust", "--json"]] {
        let check = project
            .goalpost(arguments)
            .exits(1)
            .says("[masked:SERVICE_TOKEN]");
        assert_lacks(check.stdout + &check.stderr, SECRETS[0]);
    }
}
