//! Sends OSC, from the worker thread.

use std::{
    io::{self, ErrorKind},
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket},
    time::{Duration, Instant},
};

use ormia_core::control::Controls;
use rosc::OscPacket;

use super::OscTarget;
use crate::shared::{Shared, lock};

/// While nothing moves, messages repeat this often, for a receiver that has missed one or started late.
const REPEAT: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct OscSender {
    /// Opened by the first message, so that no socket exists while OSC has never been on.
    socket: Option<(IpAddr, UdpSocket)>,
    last: Option<(Instant, Vec<(SocketAddr, OscPacket)>)>,
}

impl OscSender {
    pub fn send(&mut self, controls: &Controls, shared: &Shared) {
        // The editor shows why a target is not valid.
        let Ok(target) = OscTarget::read(&shared.params) else { return };
        let packets = target.packets(controls);
        if self.last.as_ref().is_some_and(|(sent, last)| *last == packets && sent.elapsed() < REPEAT) {
            return;
        }
        let outcome = self.transmit(target.ip, &packets);
        // A full buffer only loses one update, and an absent receiver is no fault.
        let is_harmless = |error: &io::Error| {
            matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::ConnectionRefused | ErrorKind::ConnectionReset)
        };
        *lock(&shared.osc_failure) = outcome
            .err()
            .filter(|error| !is_harmless(error))
            .map(|error| format!("Cannot send to {}: {error}", target.ip));
        self.last = Some((Instant::now(), packets));
    }

    fn transmit(&mut self, ip: IpAddr, packets: &[(SocketAddr, OscPacket)]) -> io::Result<()> {
        let (_, socket) = match self.socket.take().filter(|(opened_for, _)| *opened_for == ip) {
            Some(open) => self.socket.insert(open),
            None => self.socket.insert((ip, open_socket(ip)?)),
        };
        packets.iter().try_for_each(|(address, packet)| {
            socket.send_to(&rosc::encoder::encode(packet).map_err(io::Error::other)?, address).map(drop)
        })
    }
}

/// For a target on this computer, the socket is not reachable from any other.
fn open_socket(target: IpAddr) -> io::Result<UdpSocket> {
    let own: IpAddr = match (target.is_loopback(), target.is_ipv4()) {
        (true, true) => Ipv4Addr::LOCALHOST.into(),
        (true, false) => Ipv6Addr::LOCALHOST.into(),
        (false, true) => Ipv4Addr::UNSPECIFIED.into(),
        (false, false) => Ipv6Addr::UNSPECIFIED.into(),
    };
    let socket = UdpSocket::bind((own, 0))?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}
