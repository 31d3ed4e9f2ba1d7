//! Tests the masking of secrets whose values are not known.

use std::borrow::Cow;

use super::{Workspace, assert_each, random};

/// In each line, `«` and `»` enclose what must be masked, and `RANDOM` stands for 40 random
/// characters.
const MARKED_SECRETS: &str = r#"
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
fn secrets_are_masked_by_pattern_with_no_file_name() {
    let workspace = Workspace::new(&[]);
    let examples = MARKED_SECRETS.replace("RANDOM", &random("shape", 40));
    let long = format!("Bearer «{}» sent", random("long", 2000));
    let blocks = [
        &long,
        "- name: DB_PASSWORD\n  value: «blue-moon»",
        "password:\n  «Hh77ssKKq12zz»\n",
        "if password:\n    pass\n",
        "password: |\n  «blue-moon»\n",
    ];
    let rows = examples.lines().chain(blocks).map(|line| {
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
    assert_each(rows, |(line, masked)| *masked == outside(line));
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
    assert_each(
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
    assert_each(text.lines(), |line| {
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
    assert_each(rows, |text| {
        let masked = workspace.secrets.mask(text);
        masked.lines().count() == text.lines().count()
            && lines[1..8].iter().all(|line| !masked.contains(&line[..8]))
    });
    let certificate = pem("CERTIFICATE").join("\n");
    assert_eq!(workspace.secrets.mask(&certificate), certificate);
}
