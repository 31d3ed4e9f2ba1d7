//! The flags of `serve`.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};

use clap::Args;
use reqwest::Url;

use super::choices::WorkerFlags;

pub const DEFAULT_PORT: u16 = 4625;

#[derive(Args)]
pub struct ServeFlags {
    /// HOST:PORT, or either alone [default: 127.0.0.1:4625, or a free port]
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    pub listen: Option<SocketAddr>,
    /// The address at which a tunnel shows this server, for the link and the QR code
    #[arg(long, value_name = "URL")]
    pub url: Option<Url>,
    #[command(flatten)]
    pub choices: WorkerFlags,
}

fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    if let Ok(port) = text.trim_start_matches(':').parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    if let Ok(host) = text.parse::<IpAddr>() {
        return Ok((host, DEFAULT_PORT).into());
    }
    let first = text.to_socket_addrs().ok().and_then(|mut all| all.next());
    first.ok_or("write it like 127.0.0.1:8080")
}
