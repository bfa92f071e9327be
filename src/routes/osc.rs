//! Sends OSC by the wall clock, from the worker thread.

use std::{
    collections::VecDeque,
    io::{self, ErrorKind},
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket},
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

use ormia_core::control::Controls;
use rosc::OscPacket;

use super::OscTarget;
use crate::shared::{Shared, lock};

/// Every second estimate is sent: 50 a second, as ADM-OSC suggests.
const STRIDE: u64 = 2;
/// Enough for the longest delay.
const CAPACITY: usize = 128;
/// Audio that runs ahead may turn out to be a render. Its messages wait this long, and are dropped if it does.
const DOUBT: Duration = Duration::from_millis(60);
/// While nothing moves, messages repeat this often, for a receiver that has missed one or started late.
const REPEAT: Duration = Duration::from_millis(500);

/// Controls that wait out the OSC delay.
pub struct OscQueue(VecDeque<(Instant, Duration, Controls)>);

impl Default for OscQueue {
    fn default() -> Self {
        Self(VecDeque::with_capacity(CAPACITY))
    }
}

impl OscQueue {
    pub fn push(&mut self, step: u64, controls: Controls, is_ahead: bool) {
        if step.is_multiple_of(STRIDE) && self.0.len() < CAPACITY && controls.iter().any(Option::is_some) {
            self.0.push_back((Instant::now(), if is_ahead { DOUBT } else { Duration::ZERO }, controls));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The newest controls whose time has come.
    pub fn take_due(&mut self, shared: &Shared) -> Option<Controls> {
        let params = &shared.params;
        if shared.is_racing.load(Relaxed) || params.bypass.value() || !params.osc.send.value() {
            self.0.clear();
        }
        let delay = Duration::from_millis(params.osc.delay_ms.value() as u64);
        let due = self.0.iter().take_while(|(heard, doubt, _)| heard.elapsed() >= delay.max(*doubt)).count();
        self.0.drain(..due).next_back().map(|(_, _, controls)| controls)
    }
}

#[derive(Default)]
pub struct OscSender {
    /// Opened by the first message, so that no socket exists while OSC has never been on.
    socket: Option<(SocketAddr, UdpSocket)>,
    last: Option<(Instant, Vec<OscPacket>)>,
}

impl OscSender {
    pub fn send(&mut self, controls: &Controls, shared: &Shared) {
        // The editor shows why a target is not valid.
        let Ok(target) = OscTarget::read(&shared.params) else { return };
        let packets = target.packets(controls);
        let is_same_target = self.socket.as_ref().is_some_and(|(address, _)| *address == target.address);
        if is_same_target && self.last.as_ref().is_some_and(|(sent, last)| *last == packets && sent.elapsed() < REPEAT)
        {
            return;
        }
        let outcome = self.transmit(target.address, &packets);
        // A full buffer only loses one update, and an absent receiver is no fault.
        let is_harmless = |error: &io::Error| {
            matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::ConnectionRefused | ErrorKind::ConnectionReset)
        };
        *lock(&shared.osc_failure) = outcome
            .err()
            .filter(|error| !is_harmless(error))
            .map(|error| format!("Cannot send to {}: {error}", target.address));
        self.last = Some((Instant::now(), packets));
    }

    fn transmit(&mut self, address: SocketAddr, packets: &[OscPacket]) -> io::Result<()> {
        let (_, socket) = match self.socket.take().filter(|(opened_for, _)| *opened_for == address) {
            Some(open) => self.socket.insert(open),
            None => self.socket.insert((address, open_socket(address.ip())?)),
        };
        packets.iter().try_for_each(|packet| {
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
