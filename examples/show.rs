//! Plays a recording through the plugin in a loop, silently, with its editor open. Linux and Windows only.
//!
//! `cargo run --release --example show -- FILE [--spot FILE] [--size WIDTHxHEIGHT] ["Parameter=value"]...`

#[path = "../tests/support/mod.rs"]
mod support;

#[cfg(any(target_os = "linux", windows))]
fn main() -> anyhow::Result<()> {
    use anyhow::Context;
    use ormia_io::audio::{AudioFile, Input};
    use support::{Host, planar, window::Frame};

    let mut args = std::env::args().skip(1);
    let mut recording = Input::file(args.next().context("give an ambisonic file")?.as_ref()).open(None)?;
    let (main, mut spots) = (planar(&recording.read_to_end()?), Vec::new());
    let mut host = Host::in_real_time(&[]);
    host.activate(recording.header.sample_rate_hz);
    let frame = Frame::open(&mut host);
    while let Some(arg) = args.next() {
        if arg == "--spot" {
            let mut file = AudioFile::open(args.next().context("give a file")?.as_ref())?;
            let (channels, mut samples) = (file.header.channels, file.read_to_end()?);
            samples.resize(channels * main[0].len(), 0.0);
            spots.extend((0..channels).map(|channel| samples[channel..].iter().step_by(channels).copied().collect()));
        } else if arg == "--size" {
            let size = args.next().unwrap_or_default();
            let (width, height) = size.split_once('x').context("give a size such as 860x580")?;
            frame.resize(&mut host, width.parse()?, height.parse()?);
        } else {
            let (name, value) = arg.split_once('=').context("give a setting such as Format=FuMa")?;
            host.set(name, value);
        }
    }
    loop {
        host.position = Some(0);
        host.play_ports(main.clone(), spots.clone());
    }
}

#[cfg(not(any(target_os = "linux", windows)))]
fn main() {
    eprintln!("this example needs X11 or Windows");
}
