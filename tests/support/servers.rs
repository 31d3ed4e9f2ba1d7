//! Starts servers on loopback: a scripted one, and the real ones that `.ci/run` installs.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use super::{Project, Running, eventually};

/// A server that writes whatever bytes a test chooses, even ones that are not valid HTTP.
pub struct Scripted {
    pub host: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Scripted {
    /// `answer` gets the request's head and body, in lower case.
    pub fn start(answer: impl Fn(&str, &mut TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let this = Self {
            host: listener.local_addr().unwrap().to_string(),
            requests: Arc::default(),
        };
        let requests = Arc::clone(&this.requests);
        let answer = Arc::new(answer);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let requests = Arc::clone(&requests);
                let answer = Arc::clone(&answer);
                std::thread::spawn(move || {
                    if let Some(request) = read_request(&stream) {
                        requests.lock().unwrap().push(request.clone());
                        answer(&request, &mut stream);
                    }
                });
            }
        });
        this
    }

    pub fn serving(bytes: Vec<u8>) -> Self {
        Self::start(move |_, stream| reply(stream, "200 OK", &bytes))
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}/{path}", self.host)
    }

    pub fn heard(&self) -> String {
        self.requests.lock().unwrap().concat()
    }
}

/// Returns the head and the body in lower case, or `None` for a TLS handshake.
fn read_request(stream: &TcpStream) -> Option<String> {
    let mut reader = BufReader::new(stream);
    let first_byte = *reader.fill_buf().ok()?.first()?;
    if !first_byte.is_ascii_alphabetic() {
        return None;
    }
    let mut head = String::new();
    loop {
        let line_bytes = reader.read_line(&mut head).ok()?;
        if line_bytes <= "\r\n".len() {
            break;
        }
    }
    let head = head.to_lowercase();
    let mut body = Vec::new();
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader
        .take(length.unwrap_or(0))
        .read_to_end(&mut body)
        .ok()?;
    Some(head + &String::from_utf8_lossy(&body).to_lowercase())
}

/// Sends a response. `status` may be followed by header lines.
pub fn reply(stream: &mut TcpStream, status: &str, body: &[u8]) {
    let head = format!(
        "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    let _ = stream.write_all(&[head.as_bytes(), body].concat());
}

/// A real server, whose files are in the workspace of `home`.
pub struct Server {
    pub home: Project,
    pub host: String,
    _process: Running,
}

impl Server {
    /// Runs `script`, with each `PORT` in it replaced by a free port.
    fn start(home: Project, script: &str) -> Self {
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port()
            .to_string();
        let mut shell = home.command("/bin/sh");
        shell
            .args(["-ec", &script.replace("PORT", &port)])
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let this = Self {
            _process: Running(Some(shell.spawn().unwrap())),
            host: format!("127.0.0.1:{port}"),
            home,
        };
        eventually("the server", || TcpStream::connect(&this.host).is_ok());
        this
    }

    pub fn registry(password: Option<&str>) -> Self {
        let home = Project::new().with_programs("docker-registry htpasswd");
        let mut config = "version: 0.1\nstorage: {filesystem: {rootdirectory: store}}\n".to_owned();
        if let Some(password) = password {
            home.sh(&format!("htpasswd -Bbc users team {password}"));
            config.push_str("auth: {htpasswd: {realm: test, path: users}}\n");
        }
        home.write("config.yml", config);
        Self::start(
            home,
            "REGISTRY_HTTP_ADDR=127.0.0.1:PORT exec docker-registry serve config.yml",
        )
    }

    /// Starts nginx, which serves `store/` and accepts a PUT from the user `team` with `password`.
    /// The authority that signed its certificate is in `ca.pem`.
    pub fn https(password: &str) -> Self {
        let home = Project::new().with_programs("nginx openssl htpasswd");
        home.sh(&format!(
            "mkdir store; htpasswd -bc users team {password}
            new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
            $new -subj /CN=authority -keyout ca.key -out ca.pem
            $new -subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \\
                -addext basicConstraints=CA:false -addext subjectAltName=IP:127.0.0.1,DNS:plugins.test"
        ));
        let config =
            "daemon off; master_process off; pid pid; events {} http { access_log off; client_body_temp_path body;
            proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
            server { listen 127.0.0.1:PORT ssl; ssl_certificate server.pem; ssl_certificate_key server.key; root store;
                     dav_methods PUT; auth_basic test; auth_basic_user_file users; } }";
        Self::start(
            home,
            &format!("echo '{config}' > nginx.conf; exec nginx -p \"$PWD\" -c nginx.conf -e log"),
        )
    }
}
