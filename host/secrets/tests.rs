//! Tokens are put together at run time, so that no scanner takes this file for a leak.

use std::fmt::Write as _;

use proptest::prelude::*;
use tempfile::TempDir;

use super::*;
use crate::store::BlobFile;
use crate::text::terminal::printable;

/// Random-looking letters and digits, the same for the same `seed`.
fn random(seed: &str, length: usize) -> String {
    let alphabet: Vec<char> = ('a'..='z').chain('A'..='Z').chain('0'..='9').collect();
    let mut bytes = vec![0; length];
    blake3::Hasher::new()
        .update(seed.as_bytes())
        .finalize_xof()
        .fill(&mut bytes);
    bytes
        .into_iter()
        .map(|byte| alphabet[usize::from(byte) % alphabet.len()])
        .collect()
}

struct Workspace {
    root: TempDir,
    secrets: Secrets,
}

impl Workspace {
    fn new(variables: &[(&str, &str)]) -> Self {
        let root = tempfile::tempdir().unwrap();
        let variables = variables
            .iter()
            .map(|(name, value)| ((*name).to_owned(), (*value).to_owned()))
            .collect();
        Self {
            secrets: Secrets::new(root.path(), &variables, &["MODEL_LOGIN".to_owned()]),
            root,
        }
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    /// With no name beside it, only a known value is masked.
    fn knows(&self, value: &str) -> bool {
        !self
            .secrets
            .mask(&format!("saw ({value}) there"))
            .contains(value)
    }
}

/// Reports every row that `is_right` rejects, and not only the first.
#[track_caller]
fn each<T: std::fmt::Debug>(rows: impl IntoIterator<Item = T>, is_right: impl Fn(&T) -> bool) {
    let wrong: Vec<T> = rows.into_iter().filter(|row| !is_right(row)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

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
    each(rows, |row| Workspace::new(&[*row]).knows(row.1));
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
    each(rows, |row| Workspace::new(&[*row]).secrets.count() == 0);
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
    each(rows, |(content, value)| {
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
    each(rows, |(path, is_read)| {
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
        .notice_files(["z/tracked/deep.env", "z/ignored/package.json"].into_iter());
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

/// In each line, `«` and `»` enclose what must be masked, and `RANDOM` stands for 40 random characters.
const SHAPES: &str = r#"
  password: «LEAK-yaml-991»
config/db.yml:3: password: «sunflower»
db.password=«hunter2»
password = «blue-moon»
 "apiKey": "«live-LEAK12345»",
{"token":"«RANDOM»","n":1}
{"content":"db:\n  password: «hunter2»\n{\"apiKey\": \"«RANDOM»\"}"}
client_secret = "«correct horse battery»"
<password>«blue moon»</password>
<Pass encoding="plain">«hunter22»</Pass>
machine a.example login me password «hunter22»
define('AUTH_SALT', '«a (RANDOM»');
"apiKey": "«+RANDOM»"
root:«$6$RANDOM»:0
<add key="ApiKey" value="«RANDOM»"/>
const API_KEY: &str = "«RANDOM»";
connect(user="me", password="«blue-moon»")
settings["password"] = '«blue-moon»'
'password' => '«blue-moon»',
define('DB_PASSWORD', '«Tr0ub4dor-99»');
source.setPassword("«Tr0ub4dor-99»");
CREATE USER me WITH PASSWORD '«Tr0ub4dor-99»';
ENV DB_PASSWORD «Tr0ub4dor-99»
- POSTGRES_PASSWORD=«sunflower»
DB_PASSWORD=${DB_PASSWORD:-«blue-moon»}
deploy --password=«sunflower» --token «RANDOM» --verbose
mysql -u root -p«blue-moon» shop
curl -u me:«blue-moon» https://shop.example
curl -H "Authorization: Bearer «RANDOM»" x
Authorization: Basic «bWU6Ymx1ZS1tb29u»
postgres://me:«bl/e@moon»@db:5432/x
me:«blue-moon»@tcp(db:3306)/shop
Server=h;User Id=me;Password=«sunflower»;Encrypt=true
https://shop.example/a?access_token=«RANDOM»&page=2
//registry.example/:_authToken=«RANDOM»
    "password": "«Tr0ub4dor-9»
"#;

#[test]
fn secrets_are_masked_by_shape_with_no_file_name() {
    let workspace = Workspace::new(&[]);
    let shapes = SHAPES.replace("RANDOM", &random("shape", 40));
    let long = format!("Bearer «{}» sent", random("long", 2000));
    let blocks = [
        &long,
        "- name: DB_PASSWORD\n  value: «blue-moon»",
        "password: |\n  «blue-moon»\n",
    ];
    let rows = shapes.lines().chain(blocks).map(|line| {
        let masked = workspace
            .secrets
            .mask(&line.replace(['«', '»'], ""))
            .into_owned();
        (
            line,
            masked
                .replace("[masked:password]", "_")
                .replace("[masked:token]", "_"),
        )
    });
    let outside = |line: &str| {
        line.split(['«', '»'])
            .step_by(2)
            .collect::<Vec<_>>()
            .join("_")
    };
    each(rows, |(line, masked)| *masked == outside(line));
}

#[test]
fn vendor_tokens_are_masked_wherever_they_stand() {
    let workspace = Workspace::new(&[]);
    let body = random("vendor", 36);
    let prefixed =
        "ghp_ github_pat_ glpat- sk-ant-api03- sk_live_ xoxb- AIza npm_ hf_ SG.".split(' ');
    let others = [
        format!("AKIA{}", body[..16].to_uppercase()),
        format!("eyJ{body}.eyJ{body}.{body}"),
    ];
    each(
        prefixed
            .map(|prefix| format!("{prefix}{body}"))
            .chain(others),
        |token| {
            workspace.secrets.mask(&format!("+{token} a\\n{token}."))
                == "+[masked:token] a\\n[masked:token]."
        },
    );
}

const ORDINARY: &str = r#"
password = request.form["password"]
password = getpass("Password: ")
self.password = password
user = User(name=name, password=hashed, token=token2)
const token = await getToken(session);
let secret = config.secret_v2.clone();
token: string
  password: str
  password: hashedPassword,
  password?: Option<String>,
  apiKey: process.env.API_KEY,
max_tokens: 100
pub const ERROR_WRONG_PASSWORD: u32 = 1323u32;
    pub ExportKey: BCryptExportKeyFn,
- DB_PASSWORD=${DB_PASSWORD:?Variable not set}
password: ${DB_PASSWORD}
password: "{{ vault_password }}"
token: ${{ secrets.GITHUB_TOKEN }}
password: !secret db_password
DB_PASSWORD=$DB_PASSWORD
API_KEY=your-api-key-here
PASSWORD_FIELD = "user_password"
"password": "Enter your password",
print("password: " + password + "!")
fields = ["password", "username"]
token = "identifier"
sort_key = "created_at"
postgres://user:password@localhost:5432/db
https://registry.example:8080/@scope/name
ssh://git@git.example/a/b
docker run -u 1000:1000 -p 80:80 mysql
Authorization: Bearer ${token}
Use the --password option, or a bearer token.
test auth::password_reset ... ok
tests: pass (3 passed)
class="task-list-item sk-fading-circle"
checksum = "8e60d3430d3a69478ad0993f19238d2df97c507009a52b3c10addcd7f6bcb916"
"integrity": "sha384-RANDOM",
if pem.starts_with("-----BEGIN PRIVATE KEY-----") { return parse_key(pem); } // -----END PRIVATE KEY-----
"#;

#[test]
fn ordinary_code_and_prose_are_unchanged() {
    let workspace = Workspace::new(&[]);
    let text = ORDINARY.replace("RANDOM", &random("hash", 64));
    each(text.lines(), |line| {
        matches!(workspace.secrets.mask(line), Cow::Borrowed(_))
            && workspace.secrets.mask_file("a.py", line) == *line
    });
}

#[test]
fn a_files_name_says_whether_a_bare_word_is_a_value() {
    let workspace = Workspace::new(&[]);
    let text = "password = blue_moon\n";
    assert_eq!(
        workspace.secrets.mask_file("app.ini", text),
        "password = [masked:password]\n"
    );
    assert_eq!(workspace.secrets.mask_file("app.py", text), text);
}

fn pem(kind: &str) -> Vec<String> {
    let body = (0..6)
        .map(|line| random(&line.to_string(), 64))
        .chain([random("last", 10) + "=="]);
    [format!("-----BEGIN {kind}-----")]
        .into_iter()
        .chain(body)
        .chain([format!("-----END {kind}-----")])
        .collect()
}

#[test]
fn a_private_key_is_masked_whichever_lines_were_cut_off() {
    let workspace = Workspace::new(&[]);
    let lines = pem("RSA PRIVATE KEY");
    let ranges = [0..9, 0..4, 3..9, 7..9, 2..8, 2..3];
    let rows = ranges.into_iter().flat_map(|range| {
        ["\n", "\r\n", "\\n", "\n+", "\n    ", "\\n\" +\n  \""]
            .map(|separator| lines[range.clone()].join(separator))
    });
    each(rows, |text| {
        let masked = workspace.secrets.mask(text);
        masked.lines().count() == text.lines().count()
            && lines[1..8].iter().all(|line| !masked.contains(&line[..8]))
    });
    let certificate = pem("CERTIFICATE").join("\n");
    assert_eq!(workspace.secrets.mask(&certificate), certificate);
}

#[test]
fn a_flood_of_keywords_takes_linear_time() {
    let workspace = Workspace::new(&[("A_TOKEN", "a1b2a1b2a1b2a1b2")]);
    let floods = [
        "password=",
        "key",
        "://a:",
        "sk-",
        "-----END PRIVATE KEY-----",
        "[masked:",
        "a1b2",
        "token: '",
        "A",
    ];
    for flood in floods {
        let time = |bytes: usize| {
            let text = flood.repeat(bytes / flood.len());
            let started = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
            workspace.secrets.mask(&text);
            let spent = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime) - started;
            std::time::Duration::try_from(spent).unwrap()
        };
        // Quadratic time would make it 64 times as long.
        assert!(time(40_000) < time(5000) * 24, "{flood}");
    }
}

const HIDDEN: [&str; 10] = [
    "\u{1b}[01;31m",
    "\u{1b}[K",
    "\u{1b}]8;;x\u{7}",
    "\u{1b}(B",
    "\0",
    "\u{7f}",
    "\u{9b}",
    "\u{200b}",
    "\u{202e}",
    "\u{e0041}",
];

/// Pieces that the rules react to, in any order.
fn fragments() -> impl Strategy<Value = String> {
    let pieces = "password|token|API_KEY|--secret|Authorization|Bearer |=|: | |\n|\r|\"|'|\\|\\n|<|>|://|@|:|;|ghp_|\
                  [masked:|]|[masked:token]|hunter2|Xy7q9z2bcd41|sunflower|-----BEGIN PRIVATE KEY-----|\
                  -----END PRIVATE KEY-----|\u{1b}|\u{1b}[|\u{1b}]|é|ש";
    let mut pieces: Vec<String> = pieces.split('|').chain(HIDDEN).map(str::to_owned).collect();
    pieces.push(random("line", 64));
    let piece =
        prop_oneof![9 => prop::sample::select(pieces), 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(piece, 0..30).prop_map(|pieces| pieces.concat())
}

proptest! {
    #[test]
    fn masking_twice_changes_nothing_and_keeps_the_lines(text in fragments()) {
        let workspace = Workspace::new(&[("DB_PASSWORD", "sunflower"), ("A_TOKEN", "Xy7q9z2bcd41")]);
        for path in ["", "a.yml", "a.py"] {
            let masked = workspace.secrets.mask_file(path, &text);
            prop_assert_eq!(&workspace.secrets.mask_file(path, &masked), &masked);
            prop_assert_eq!(masked.matches('\n').count(), text.matches('\n').count());
        }
    }

    #[test]
    fn a_known_value_never_survives_escapes(
        seed in any::<u32>(),
        escapes in prop::collection::vec(prop::option::of(prop::sample::select(&HIDDEN[..])), 20),
        before in fragments(),
        after in fragments(),
    ) {
        let value = random(&seed.to_string(), 20);
        let workspace = Workspace::new(&[("A_TOKEN", &value)]);
        let mut split = String::new();
        for (c, escape) in value.chars().zip(escapes) {
            write!(split, "{c}{}", escape.unwrap_or_default()).unwrap();
        }
        for text in [format!("{before}{split}{after}"), format!("{before}{value}{after}")] {
            let masked = workspace.secrets.mask(&text);
            prop_assert!(!masked.contains(&value), "{masked:?}");
            prop_assert!(!printable(&masked).replace('\u{200b}', "").contains(&value), "{masked:?}");
        }
    }
}
