//! The front door of `serve`: one page, fit for a phone, to watch and steer the workspace's goals.

mod actions;
mod chart;
mod diff;
mod goal;
mod guard;
mod launch;
mod overview;
mod page;
mod refusal;
mod routes;
mod templates;

use std::io::IsTerminal;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};
use reqwest::Url;
use serde_json::json;

use self::launch::{Launcher, Subject};
use crate::app::{App, Location, Unattended};
use crate::config::Choices;
use crate::engine::unless_interrupted;
use crate::flags::{DEFAULT_PORT, ServeFlags};
use crate::hint::hinted;
use crate::store::Follower;
use crate::text::terminal::printable;
use crate::view::Output;
use crate::view::terminal::{print, print_json, tell};

struct Server {
    location: Location,
    /// This is looked up at the start, since the lookup fails once an upgrade has replaced the
    /// file.
    program: PathBuf,
    /// The secret first part of every path.
    token: String,
    /// The address at which a tunnel shows the server.
    url: Option<Url>,
    /// These apply to the goals that the page sets. Only whoever started the server chooses them.
    choices: Choices,
    /// The goal that was last shown, so that the next request reads only its new events.
    follower: Mutex<Option<Follower>>,
    diff_sizes: Mutex<overview::DiffSizes>,
    launcher: Launcher,
    /// Starting and stopping take turns. While the server holds the goal's lock to stop it, a new
    /// child of the server would be taken for that goal's worker, and refused.
    starting_or_stopping: Mutex<()>,
}

impl Server {
    /// Each request gets its own, so that it reads the user's config as that is now.
    fn app(&self) -> App {
        App::new(self.location.clone(), &Unattended)
    }

    fn workspace_name(&self) -> String {
        let name = self.location.root.file_name().unwrap_or_default();
        printable(&name.to_string_lossy())
    }

    /// The condition of a goal that is about to replace the one in the workspace of `app`.
    fn goal_being_set(&self, app: &App) -> Result<Option<String>> {
        // The page's own goal takes a moment to announce itself.
        let from_page = match self.launcher.state().pending() {
            Some(Subject::NewGoal(name)) if app.location().root == self.location.root => {
                Some(name.clone())
            }
            _ => None,
        };
        Ok(app.location().state.goal_being_set()?.or(from_page))
    }
}

pub fn serve(location: &Location, flags: ServeFlags, output: &Output) -> Result<()> {
    if flags.url.is_none()
        && flags
            .listen
            .is_some_and(|address| address.ip().is_unspecified())
    {
        return Err(hinted(
            "no link can be made for every address at once",
            "listen on this machine's own address, or name it with --url",
        ));
    }
    let listener = listen(flags.listen)?;
    let address = listener.local_addr()?;
    let Some(_lock) = location.state.announce_server()? else {
        return Err(hinted(
            "this workspace is already served",
            "use the link that the other `goalpost serve` printed, or stop it",
        ));
    };

    let token = uuid::Uuid::new_v4().simple().to_string();
    let link = match &flags.url {
        Some(url) => format!("{}/{token}/", url.origin().ascii_serialization()),
        None => format!("http://{address}/{token}/"),
    };
    let server = Arc::new(Server {
        location: location.clone(),
        program: std::env::current_exe()?,
        token,
        url: flags.url,
        choices: flags.choices.into(),
        follower: Mutex::default(),
        diff_sizes: Mutex::default(),
        launcher: Launcher::default(),
        starting_or_stopping: Mutex::default(),
    });
    unless_interrupted(async {
        announce(&link, address, output)?;
        listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(listener)?;
        axum::serve(listener, routes::router(&server))
            .await
            .context("the server failed")
    })?;
    Ok(())
}

fn listen(address: Option<SocketAddr>) -> Result<TcpListener> {
    let loopback = |port| SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    let listener = match address {
        Some(address) => TcpListener::bind(address),
        // Port 0 asks the system for a free one, and is tried only if the first is taken.
        None => TcpListener::bind(&[loopback(DEFAULT_PORT), loopback(0)][..]),
    };
    listener.map_err(|error| {
        hinted(
            format!("cannot listen there: {error}"),
            "choose another address with --listen",
        )
    })
}

fn announce(link: &str, address: SocketAddr, output: &Output) -> Result<()> {
    if output.json {
        print_json(&json!({"url": link, "listen": address}));
        return Ok(());
    }
    if std::io::stdout().is_terminal() {
        // The code is drawn light on dark, as most terminals are. Phones read it either way.
        let code = QrCode::with_error_correction_level(link, EcLevel::L)?;
        print(
            &code
                .render()
                .dark_color(Dense1x2::Light)
                .light_color(Dense1x2::Dark)
                .build(),
        );
    }
    print(link);
    tell(
        "Whoever has this link can set the worker to work. \
         Ctrl-C stops the server, and leaves the goal running.",
    );
    if !address.ip().is_loopback() {
        tell("It is plain HTTP, so others on this network can read the link. A tunnel is safer.");
    }
    Ok(())
}
