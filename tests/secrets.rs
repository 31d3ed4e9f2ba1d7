//! Tests what counts as a secret, and that no output of goalpost contains one.

use serde_json::json;

use crate::support::{Answer, CONDITION, DONE, Model, Project, assert_has, assert_lacks, with};

/// This is written in pieces, so that no secret scanner reports it as a leak.
fn token() -> String {
    ["Xy7q9z2b", "cd41Rw8K", "p3Lm0VaT"].concat()
}

/// Runs one turn of `worker`, and returns all that the evaluator and the journal received.
fn exits_of(project: Project, worker: &str) -> String {
    let model = Model::saying("met");
    let project = project.judged_by(&model);
    project.run(worker, &[]).ends("met", 1);
    model.prompts().concat() + &std::fs::read_to_string(project.journal()).unwrap()
}

#[test]
fn a_value_that_is_written_in_mid_run_is_masked_from_then_on() {
    let project = Project::new();
    project.write("../value", token());
    let worker =
        "mkdir -p apps/web; echo JWT_SECRET=$(cat ../value) > apps/web/.env.local; cat ../value";
    let exits = exits_of(project, worker);
    assert_has(&exits, "[masked:JWT_SECRET]");
    assert_lacks(&exits, &token());
}

#[test]
fn colour_codes_do_not_hide_a_value() {
    let project = Project::new().env("SHOP_KEY", &token());
    let exits = exits_of(project, "echo $SHOP_KEY | sed 's/..../&\u{1b}[31m/g'");
    assert_has(&exits, "[masked:SHOP_KEY]");
    assert_lacks(&exits, &token()[..4]);
}

#[test]
fn a_long_reply_is_masked_before_it_is_cut() {
    let project = Project::new().env("DB_PASSWORD", "quite-long-wordy-phrase");
    let exits = exits_of(project, "yes $DB_PASSWORD | head -n 9999");
    assert_has(&exits, "bytes cut");
    for word in ["quite", "wordy", "phrase"] {
        assert_lacks(&exits, word);
    }
}

#[test]
fn a_diff_shows_the_code_and_not_the_secrets_in_it() {
    let project = Project::new();
    project.write("db.yml", "host: old\npassword: blue moon\n");
    project.write(
        "../key",
        format!(
            "-----BEGIN {0} KEY-----\n{1}\n-----END {0} KEY-----\n",
            "EC PRIVATE",
            token()
        ),
    );
    project.write(
        "../login.py",
        format!(
            "password = request.form['password']\nAPI_KEY = '{}'\n",
            token()
        ),
    );
    let exits = exits_of(
        project,
        "sed -i s/old/new/ db.yml; cp ../key deploy_key; cp ../login.py .",
    );
    for shown in [
        "+host: new",
        "password = request.form['password']",
        "API_KEY = '[masked:token]'",
        "private-key]",
    ] {
        assert_has(&exits, shown);
    }
    assert_lacks(&exits, "moon");
    assert_lacks(&exits, &token());
}

#[test]
fn an_ordinary_setting_is_not_masked() {
    let model = Model::saying("met");
    let project = Project::new().judged_by(&model);
    project.write(".env", "SORT_KEY=created_at\n");
    project
        .run(
            "cat > ../prompt; echo row.created_at > a.py",
            &[CONDITION, "sorted by created_at"],
        )
        .ends("met", 1);
    assert_has(project.read("../prompt"), "sorted by created_at");
    assert_has(&model.prompts()[0], "+row.created_at");
}

#[test]
fn a_services_error_is_masked_before_it_is_cut() {
    let model = Model::answering([Answer::error(401, &"quite-long-wordy-phrase ".repeat(99))]);
    let project = Project::new()
        .judged_by(&model)
        .env("DB_PASSWORD", "quite-long-wordy-phrase");
    let run = project.run("true", &[]).ends("error", 1).says("bytes cut");
    for word in ["quite", "wordy", "phrase"] {
        assert_lacks(&run.stdout, word);
    }
}

#[test]
fn the_builtin_workers_files_round_trip_also_after_a_resume() {
    let settings = format!("\u{feff}DEBUG = True\r\nKEY = '{}'", token());
    let model = Model::scripted(|number, request| match number {
        0 => Answer::tool("read_file", json!({"path": "settings.py"})),
        2 => {
            let body: serde_json::Value = request.body_json().unwrap();
            let read = body["messages"]
                .as_array()
                .unwrap()
                .iter()
                .find(|message| message["role"] == "tool")
                .unwrap();
            let content = read["content"].as_str().unwrap().replace("True", "False");
            Answer::tool(
                "write_file",
                json!({"path": "settings.py", "content": content}),
            )
        }
        _ => Answer::text("That is all."),
    });
    let project = Project::new().judged_by(&model).env("SHOP_KEY", &token());
    project.write("settings.py", &settings);
    let flags = [
        "--check",
        "grep -q False settings.py",
        "--evaluator",
        "none",
        "--auto",
        "--max-turns",
        "1",
    ];
    project
        .run_with("builtin:openai:big", &flags)
        .ends("limit", 1);
    project.goalpost(&["resume", "--json"]).ends("met", 1);
    assert_eq!(
        project.read("settings.py"),
        settings.replace("True", "False")
    );
    assert_lacks(
        std::fs::read_to_string(project.journal()).unwrap(),
        &token(),
    );
}

#[test]
fn the_builtin_worker_cannot_write_a_mask_or_read_a_file_of_secrets() {
    let model = Model::answering([
        Answer::tool("shell", json!({"command": "cat a; touch done"})),
        Answer::tool(
            "write_file",
            json!({"path": "a", "content": "[masked:SHOP_KEY] new"}),
        ),
        Answer::tool(
            "edit_file",
            json!({"path": "a", "old": "old", "new": "[masked:password]"}),
        ),
        Answer::tool("shell", json!({"command": "echo '[masked:SHOP_KEY]' > a"})),
        Answer::tool("read_file", json!({"path": ".dev.vars"})),
        Answer::tool("read_file", json!({"path": "deploy_key"})),
        Answer::tool(
            "edit_file",
            json!({"path": "guide", "old": "old", "new": "[masked:NAME]"}),
        ),
        Answer::text("Finished."),
    ]);
    let project = Project::new().judged_by(&model).env("SHOP_KEY", &token());
    project.write("a", format!("{} old", token()));
    project.write(".dev.vars", "A=1");
    project.write(
        "deploy_key",
        format!("-----BEGIN {} KEY-----\n", "EC PRIVATE"),
    );
    project.write("guide", "[masked:token] old");
    let run = project
        .run_with("builtin:anthropic:big", &with(&["--auto"]))
        .ends("met", 1);
    let results = run.events("tool_result");
    let failed: Vec<bool> = results
        .iter()
        .map(|result| result["failed"] == true)
        .collect();
    assert_eq!(failed, [false, true, true, true, true, true, false]);
    assert_has(&results[1], "true text with read_file");
    assert_eq!(project.read("a"), format!("{} old", token()));
    assert_has(&model.bodies()[1], "[masked:SHOP_KEY] old");
}

#[test]
fn an_agents_last_words_are_masked_before_they_are_cut() {
    let project = Project::new().env("DB_PASSWORD", "quite-long-wordy-phrase");
    project.write_program(
        "../bin/agent",
        "#!/bin/sh\nyes $DB_PASSWORD | head -n 9999 >&2; exit 1",
    );
    let run = project
        .run_with("acp:agent", &[&DONE[..], &["--max-turns", "1"]].concat())
        .says("[masked:DB_PASSWORD]");
    assert_lacks(&run.stdout, "phrase");
}

#[test]
fn a_recorded_case_is_masked_and_passes_as_it_was_written() {
    let config = "checks.keys = { plugin = 'file-tally', files = 'src', with = { pattern = 'Xy7|TODO', max = 0 } }";
    let project = Project::with_config(config).env("SHOP_KEY", &token());
    let utf16 = |text: &str| {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_be_bytes)
            .collect::<Vec<_>>()
    };
    project.write("src/plain", format!("TODO\n{}\n", token()));
    project.write("src/wide", utf16(&token()));
    project.write("src/image", b"\xff\0\x1b\x80");
    let record = || {
        project.goalpost(&[
            "plugin", "test", "--record", "keys", "--trust", "--cases", "../cases",
        ])
    };
    record()
        .exits(0)
        .says("Secrets were masked in current/src/plain, current/src/wide");
    let recorded =
        |name: &str| std::fs::read(project.path("../cases/keys/current/src").join(name)).unwrap();
    assert_eq!(recorded("plain"), b"TODO\n[masked:SHOP_KEY]\n");
    assert_eq!(recorded("wide"), utf16("[masked:SHOP_KEY]"));
    assert_eq!(recorded("image"), b"\xff\0\x1b\x80");
    project
        .goalpost(&["plugin", "test", "file-tally", "--cases", "../cases"])
        .exits(0);

    project.write("src/image", [b"\xff\0", token().as_bytes()].concat());
    record().exits(2).says("current/src/image holds a secret");
    assert_eq!(
        std::fs::read_dir(project.path("../cases")).unwrap().count(),
        1
    );
}

#[test]
fn a_pack_that_holds_a_known_value_is_not_published() {
    let project = Project::new().env("SHOP_KEY", &token());
    project.write(
        "pack/goalpost.toml",
        "checks.a = { plugin = 'command', run = 'true' }",
    );
    project.write("pack/notes", token());
    project
        .goalpost(&["plugin", "push", "pack", "../pack.tar.gz"])
        .exits(2)
        .says("the value of SHOP_KEY");
}
