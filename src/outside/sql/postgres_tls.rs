//! Lets the PostgreSQL driver speak TLS through rustls.

use std::io;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use postgres::Socket;
use postgres::config::SslMode;
use postgres::tls::{ChannelBinding, MakeTlsConnect, TlsConnect, TlsStream};
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_rustls::{TlsConnector, client};

use crate::outside::trust::{Authorities, Verification};

/// How libpq would protect the connection, by `PGSSLMODE` and `PGSSLROOTCERT`. Salt has no options for that.
///
/// Where a handshake fails, libpq's `prefer` tries again in the clear. whowins never does.
pub fn settings() -> Result<(SslMode, Connector), String> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let named_root = variable("PGSSLROOTCERT");
    let mode = variable("PGSSLMODE").unwrap_or_else(|| {
        let is_required = variable("PGREQUIRESSL").is_some_and(|value| value.starts_with('1'));
        if is_required { "require" } else { "prefer" }.to_owned()
    });
    let ssl_mode = match mode.as_str() {
        "disable" => return Ok((SslMode::Disable, Connector::new(Verification::Nothing)?)),
        "allow" | "prefer" if named_root.is_none() => SslMode::Prefer,
        "allow" | "prefer" | "require" | "verify-ca" | "verify-full" => SslMode::Require,
        _ => return Err(format!("PGSSLMODE is {mode}, which is no mode of libpq")),
    };
    let usual_root = variable("HOME").map(|home| Path::new(&home).join(".postgresql/root.crt"));
    let root = named_root.map(PathBuf::from).or(usual_root.filter(|file| file.exists()));
    let verification = match root {
        // Anybody can get a certificate from a public authority, so there the name always counts.
        Some(file) if file == Path::new("system") => {
            Verification::Identity(Authorities::of_machine())
        }
        None if mode.starts_with("verify") => Verification::Identity(Authorities::of_machine()),
        None => Verification::Nothing,
        Some(file) => {
            let authorities = Authorities::in_pem(&std::fs::read(&file).unwrap_or_default())
                .ok_or_else(|| {
                    format!("{} is no file with a certificate in PEM form", file.display())
                })?;
            if mode == "verify-full" {
                Verification::Identity(authorities)
            } else {
                Verification::Authority(authorities)
            }
        }
    };
    Ok((ssl_mode, Connector::new(verification)?))
}

#[derive(Clone)]
pub struct Connector {
    inner: TlsConnector,
    host: String,
}

pub struct Stream(client::TlsStream<Socket>);

impl Connector {
    fn new(verification: Verification) -> Result<Self, String> {
        let config =
            verification.client().map_err(|error| error.to_string())?.with_no_client_auth();
        Ok(Self { inner: Arc::new(config).into(), host: String::new() })
    }
}

impl MakeTlsConnect<Socket> for Connector {
    type Stream = Stream;
    type TlsConnect = Self;
    type Error = io::Error;

    fn make_tls_connect(&mut self, host: &str) -> io::Result<Self> {
        Ok(Self { host: host.to_owned(), ..self.clone() })
    }
}

impl TlsConnect<Socket> for Connector {
    type Stream = Stream;
    type Error = io::Error;
    type Future = Pin<Box<dyn Future<Output = io::Result<Stream>> + Send>>;

    fn connect(self, socket: Socket) -> Self::Future {
        Box::pin(async move {
            let name = ServerName::try_from(self.host).map_err(io::Error::other)?;
            self.inner.connect(name, socket).await.map(Stream)
        })
    }
}

impl TlsStream for Stream {
    fn channel_binding(&self) -> ChannelBinding {
        ChannelBinding::none()
    }
}

impl AsyncRead for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Stream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}
