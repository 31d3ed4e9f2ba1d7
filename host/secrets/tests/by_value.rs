//! Tests which variables count as secrets, and that their values are masked.

use super::{Workspace, assert_each, random};
use crate::store::BlobFile;

#[test]
fn these_variables_hold_secrets() {
    let rows = [
        ("SHOP_TOKEN", "tok-SECRET-1"),
        ("PGPASSWORD", "hunter2"),
        ("DB_PASSWORD", "sunflower"),
        ("DB_PASSWORD_PROD", "correct-horse-battery"),
        ("SMTP_PASS", "abcd efgh ijkl mnop"),
        ("DB_PASSWORD", "שומשום"),
        ("MYSQL_PWD", "83920174"),
        ("ADMIN_PASSWORD", "$ecr3t-Pa55"),
        ("JWT_SECRET", "keyboard cat"),
        ("API_KEY2", "S3cretValue1"),
        ("secretKey", "S3cretValue1"),
        ("STRIPE_KEY", "Xy7q9z2bcd41"),
        ("MAPS_KEY", "qzkxwvbnmrtplkjh"),
        ("HEROKU_AUTH", "0b9f3c1e-77aa-4d2e-9c41-5e6f7a8b9c0d"),
        ("APP_KEY", "base64:q8Zr3/Vx+Lm0PaT5uW9yKc2="),
        ("AWS_SECRET_ACCESS_KEY", "/q8Zr3Vx+Lm0PaT5/uW9yKc2"),
        ("MODEL_LOGIN", "plain-words-only"),
    ];
    assert_each(rows, |row| Workspace::new(&[*row]).knows(row.1));
}

#[test]
fn these_variables_hold_settings() {
    let rows = [
        ("PARTITION_KEY", "customer_id"),
        ("SORT_KEY", "created_at"),
        ("CACHE_KEY", "check_result"),
        ("CACHE_KEY", "userProfileV2"),
        ("ROUTING_KEY", "orders.created.v2"),
        ("S3_KEY", "exports/2024/report1.csv"),
        ("SHARD_KEY", "12345678"),
        ("API_KEY", "customer_id"),
        ("API_KEY", "your-api-key-here"),
        ("AUTH_DOMAIN", "login.oldcorp.com"),
        ("AUTH_SERVER", "eu2a.k8s.oldcorp.com:8443"),
        ("AUTH_URL", "https://login.oldcorp.com/oauth2/callback"),
        ("AUTH_ENABLED", "disabled"),
        ("PRIVATE_KEY", "./certs/server2.pem"),
        ("TOKEN_EXPIRY", "86400000"),
        ("PASSWORD_HASHER", "argon2id"),
        ("PASSWORD_RESET_SUBJECT", "Reset your password"),
        ("DB_PASSWORD", "postgres"),
        ("DB_PASSWORD", "${OTHER_PASSWORD}"),
        ("GIT_AUTHOR_NAME", "Some Body"),
        ("TOKENIZERS_MODE", "parallel-2"),
        ("PWD", "/usr"),
    ];
    assert_each(rows, |row| Workspace::new(&[*row]).secrets.count() == 0);
}

#[test]
fn a_password_that_is_also_the_users_name_is_not_masked_all_over() {
    assert!(
        !Workspace::new(&[("DB_USER", "bookshop"), ("DB_PASSWORD", "bookshop")]).knows("bookshop")
    );
    let workspace = Workspace::new(&[("DB_USER", "other"), ("DB_PASSWORD", "bookshop")]);
    assert_eq!(
        workspace.secrets.mask("bookshop bookshops book shop"),
        "[masked:DB_PASSWORD] bookshops book shop"
    );
}

#[test]
fn env_files_are_read_as_people_write_them() {
    let rows = [
        ("GREETING=it's me\nAPI_TOKEN=S3cretValue1", "S3cretValue1"),
        ("A=\"open\nAPI_TOKEN=S3cretValue1\nB=\"x\"", "S3cretValue1"),
        ("DB_PASSWORD=it's-mine", "it's-mine"),
        ("DB_PASSWORD='it's-mine'", "it's-mine"),
        ("DB_PASSWORD=\"never-closed\nA=1", "never-closed"),
        ("DB_PASSWORD=never-opened\"", "never-opened"),
        (
            "DB_PASSWORD=\"say \\\"sesame\\\" twice\"",
            "say \"sesame\" twice",
        ),
        ("DB_PASSWORD = blue#moon # for staging", "blue#moon"),
        ("SMTP_PASSWORD=abcd S3cretValue efgh", "S3cretValue"),
        (
            "## export OLD_API_TOKEN='S3cretValue1' # rotated",
            "S3cretValue1",
        ),
        ("A=1 API_TOKEN=S3cretValue1 B=2", "S3cretValue1"),
        ("\u{feff}API_TOKEN=S3cretValue1\r\n", "S3cretValue1"),
        ("A=1\rAPI_TOKEN: S3cretValue1", "S3cretValue1"),
        ("API_KEYS=Xy7q9z2bcd41,S3cretValue1", "S3cretValue1"),
        ("DB_PASSWORD=${DB_PASSWORD:-blue-moon}", "blue-moon"),
        (
            "SIGNING_KEY=\"Xy7q9z2bcd41\nS3cretValue1\n\"",
            "S3cretValue1",
        ),
        (
            "SERVICE='{\n \"client_secret\": \"blue-moon\"\n}'",
            "blue-moon",
        ),
        ("DATABASE_URL=postgres://me:p@ss#w0rd@db/x", "p@ss#w0rd"),
        ("DATABASE_URL=postgres://me:blue%20m%40on@db/x", "blue m@on"),
        ("REDIS_URL=redis://:blue-moon@cache:6379", "blue-moon"),
        (
            "DATABASE_URL=jdbc:postgresql://h/db?user=u&password=blue-moon&ssl=true",
            "blue-moon",
        ),
        ("CONNECTION=\"Server=h;Pwd=blue-moon;\"", "blue-moon"),
        (
            "STORAGE=AccountName=a;AccountKey=q8Zr3/Vx+Lm0PaT5==;Suffix=x",
            "q8Zr3/Vx+Lm0PaT5==",
        ),
        (
            "REPO_URL=https://S3cretValue1@git.example/a/b",
            "S3cretValue1",
        ),
        (
            "TEAMS_WEBHOOK_URL=https://chat.example/in/q8Zr3VxLm0PaT5uW9",
            "q8Zr3VxLm0PaT5uW9",
        ),
    ];
    assert_each(rows, |(content, value)| {
        let workspace = Workspace::new(&[]);
        workspace.write(".env", content);
        workspace.knows(value)
    });
}

#[test]
fn an_env_file_may_be_in_utf_16() {
    for start in ["\u{feff}", ""] {
        let workspace = Workspace::new(&[]);
        let text = format!("{start}API_TOKEN=S3cretValue1\r\n");
        workspace.write(
            ".env",
            text.encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>(),
        );
        assert!(workspace.knows("S3cretValue1"));
    }
}

#[test]
fn env_files_are_found_by_name_at_any_depth() {
    let real = ".env .env.local prod.env .envrc .dev.vars .env-staging .devcontainer/.env a/b/c/d/.env.production \
                .envs/.local/.django";
    let others =
        ".env.example example.env .env.local.sample env.ts node_modules/a/.env .git/.env notes.txt";
    let rows = real
        .split(' ')
        .map(|path| (path, true))
        .chain(others.split(' ').map(|path| (path, false)));
    assert_each(rows, |(path, is_read)| {
        let workspace = Workspace::new(&[]);
        workspace.write(path, "API_TOKEN=S3cretValue1");
        workspace.knows("S3cretValue1") == *is_read
    });
}

#[test]
fn a_refresh_learns_what_is_new_and_forgets_nothing() {
    let workspace = Workspace::new(&[]);
    assert_eq!(workspace.secrets.count(), 0);
    // The second write keeps the file's size, and may fall in the same tick of the clock.
    for (index, path) in [".env", ".env", "new/folder/.env", "new/.env.local"]
        .into_iter()
        .enumerate()
    {
        workspace.write(
            path,
            format!("API_TOKEN={}", random(&index.to_string(), 20)),
        );
        workspace.secrets.refresh();
        assert_eq!(workspace.secrets.count(), index + 1);
    }
    assert!(workspace.knows(&random("0", 20)));
}

#[test]
fn a_snapshot_leads_to_env_files_beyond_the_search() {
    let workspace = Workspace::new(&[]);
    for index in 0..500 {
        std::fs::create_dir(workspace.root.path().join(format!("a{index}"))).unwrap();
    }
    workspace.write("z/tracked/deep.env", "API_TOKEN=S3cretValue1");
    workspace.write("z/ignored/.env", "API_TOKEN=Xy7q9z2bcd41");
    assert_eq!(workspace.secrets.count(), 0);
    workspace
        .secrets
        .scan_paths(["z/tracked/deep.env", "z/ignored/package.json"].into_iter());
    assert_eq!(workspace.secrets.count(), 2);
}

#[test]
fn a_known_value_is_masked_however_it_is_encoded_cut_or_wrapped() {
    let token = format!("shop-production-{}", random("token", 32));
    let workspace = Workspace::new(&[("DB_PASSWORD", "a \"b\"/c&dé1"), ("SHOP_TOKEN", &token)]);
    for (text, masked) in [
        ("a%20%22b%22%2Fc%26d%C3%A91", "[masked:DB_PASSWORD]"),
        (r#"a \"b\"/c&d\u00e91"#, "[masked:DB_PASSWORD]"),
        ("a &quot;b&quot;/c&amp;dé1", "[masked:DB_PASSWORD]"),
        (&format!("{}…", &token[..26]), "[masked:SHOP_TOKEN]…"),
        (&format!("…{}…", &token[22..36]), "…[masked:SHOP_TOKEN]…"),
        (
            &format!("{}\n  {}.", &token[..45], &token[45..]),
            "[masked:SHOP_TOKEN]\n.",
        ),
        ("shop-production-eu", "shop-production-eu"),
    ] {
        assert_eq!(workspace.secrets.mask(text), masked);
    }
}

#[test]
fn an_excerpt_is_masked_before_it_is_cut() {
    let workspace = Workspace::new(&[("DB_PASSWORD", "quite-long-wordy-phrase")]);
    for padding in [1000, 100_000] {
        for offset in 70..110 {
            let edge = ".".repeat(offset);
            let text = format!(
                "{edge}quite-long-wordy-phrase{}quite-long-wordy-phrase{edge}",
                ".".repeat(padding)
            );
            let blob = BlobFile::temporary().unwrap().add(text.as_bytes()).unwrap();
            let excerpt = workspace.secrets.excerpt(&blob, 200).unwrap();
            assert!(
                excerpt.contains("bytes cut") && excerpt.len() < 240,
                "{excerpt}"
            );
            assert!(
                !excerpt.contains("quite") && !excerpt.contains("phrase"),
                "{excerpt}"
            );
        }
    }
}

#[test]
fn a_rotated_value_is_recognised_from_the_stored_history() {
    let workspace = Workspace::new(&[("A_TOKEN", "Xy7q9z2bcd41")]);
    let file = workspace.root.path().join("history.json");
    let earlier = workspace.secrets.with_history(file.clone());
    earlier.save_history().unwrap();
    let stored: serde_json::Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    let fields: Vec<&String> = stored["content"][0].as_object().unwrap().keys().collect();
    assert_eq!(fields, ["name", "length", "start", "hash"]);

    let later = Workspace::new(&[]).secrets.with_history(file);
    assert_eq!(later.mask("saw Xy7q9z2bcd41"), "saw [masked:A_TOKEN]");
}

#[test]
fn a_failed_save_of_the_history_is_retried() {
    let workspace = Workspace::new(&[("A_TOKEN", "Xy7q9z2bcd41")]);
    let file = workspace.root.path().join("history.json");
    let earlier = workspace.secrets.with_history(file.clone());
    std::fs::create_dir(&file).unwrap();
    earlier.save_history().unwrap_err();
    std::fs::remove_dir(&file).unwrap();
    earlier.save_history().unwrap();

    let later = Workspace::new(&[]).secrets.with_history(file);
    assert_eq!(later.mask("saw Xy7q9z2bcd41"), "saw [masked:A_TOKEN]");
}
