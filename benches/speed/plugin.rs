//! The built plugin in a CLAP host that runs in real time.

use std::{fs, path::Path, time::Duration};

use anyhow::{Result, ensure};
use ormia_core::{Direction, Frame};
use ormia_io::audio::AudioFile;
use ormia_synth::{panned, voice};

use crate::support::{Host, MIDI, RATE, SECOND, planar, resident_mb};

pub fn memory(scene: &[Frame]) {
    const INSTANCES: usize = 16;
    let start = |_| {
        let mut host = Host::offline(&[MIDI]);
        // Long enough to touch all of every ring.
        scene.chunks(SECOND / 10).take(30).for_each(|block| drop(host.play(block)));
        host
    };
    let (_first, before_mb) = (start(0), resident_mb());
    let _hosts: Vec<_> = (0..INSTANCES).map(start).collect();
    println!("Memory with the editor closed: {:.1} MB an instance", (resident_mb() - before_mb) / INSTANCES as f64);
}

pub fn callback(scene: &[Frame]) {
    const BLOCK: usize = 64;
    let (bus, block) = (planar(&scene[..scene.len().min(6 * SECOND)]), Duration::from_secs(BLOCK as u64) / RATE);
    println!("Audio callback, as a share of a {BLOCK}-sample block:");
    // On a stereo track the plugin returns at once, which leaves the cost of the host and the framework.
    for (name, settings, channels, stays_awake) in [
        ("defaults", &[][..], 4, true),
        ("sending MIDI", &[MIDI], 4, true),
        ("sending MIDI, core asleep between blocks", &[MIDI], 4, false),
        ("doing nothing, core asleep between blocks", &[], 2, false),
    ] {
        let mut host = Host::in_real_time(settings);
        if channels == 2 {
            host.select_ports("Stereo");
        }
        (host.pacing.blocks, host.pacing.stays_awake) = (vec![BLOCK], stays_awake);
        let mut durations = host.play_ports(bus[..channels].to_vec(), Vec::new()).durations;
        durations.sort();
        let [median, slow] =
            [50, 99].map(|percent| 100.0 * durations[durations.len() * percent / 100].div_duration_f64(block));
        println!("  {name:42} median {median:.2}%, 99th percentile {slow:.2}%");
    }
}

/// From the first sample within 20 dB of a sound's peak to a controller within 10°. Each sound has a new direction.
pub fn reaction(speech: Option<&Path>) -> Result<()> {
    let (mut rate, mut sounds) = (RATE, Vec::from_iter((0..40).map(|seed| voice(seed, RATE, 0.3))));
    if let Some(folder) = speech {
        sounds.clear();
        for entry in fs::read_dir(folder)? {
            let mut file = AudioFile::open(&entry?.path())?;
            if file.header.channels == 1 && (sounds.is_empty() || file.header.sample_rate_hz == rate) {
                rate = file.header.sample_rate_hz;
                sounds.push(file.read_to_end()?);
            }
        }
    }
    ensure!(!sounds.is_empty(), "there is no mono speech in the folder");
    let mut host = Host::in_real_time(&[MIDI]);
    host.activate(rate);
    host.pacing.blocks = vec![256 * rate as usize / SECOND];
    let (mut audio, mut onsets) = (Vec::new(), Vec::new());
    for (index, sound) in sounds.iter().take(40).enumerate() {
        let peak = sound.iter().fold(0f32, |peak, sample| peak.max(sample.abs()));
        let sound = &sound[sound.iter().position(|sample| sample.abs() >= 0.1 * peak).unwrap_or(0)..];
        let truth = Direction::from_degrees(137.5 * index as f32, 20.0);
        audio.resize(audio.len() + rate as usize / 4 + 97 * index, [0.0; 4]);
        onsets.push((audio.len(), truth));
        audio.extend(panned(&sound[..sound.len().min(rate as usize / 3)], rate, |_| truth));
    }
    let directions = host.play(&audio).directions(0);
    let delay_ms = |&(onset, truth): &(usize, Direction)| {
        let arrival = directions.iter().find(|(sample, found)| *sample >= onset && found.angle_deg(truth) < 10.0);
        // An event leaves with the end of its block.
        let left_at = arrival.map(|(sample, _)| (sample + 1).next_multiple_of(host.pacing.blocks[0]));
        left_at.map_or(f64::INFINITY, |left_at| (left_at - onset) as f64 * 1e3 / f64::from(rate))
    };
    let mut delays_ms = Vec::from_iter(onsets.iter().map(delay_ms));
    delays_ms.sort_by(f64::total_cmp);
    let (count, worst) = (delays_ms.len(), delays_ms[delays_ms.len() - 1]);
    println!("Reaction over {count} onsets: median {:.0} ms, worst {worst:.0} ms", delays_ms[count / 2]);
    Ok(())
}

/// Over the four seconds in which the fixture's source moves.
pub fn pan() {
    let mut host = Host::pan("Mono to order 3 ambisonics", 16);
    for block in [64, 512] {
        let share = |_| {
            (host.pacing.blocks, host.position) = (vec![block], Some(SECOND as u64));
            host.play_ports(vec![voice(0, RATE, 4.0)], Vec::new()).durations.iter().sum::<Duration>().as_secs_f64()
                / 4.0
        };
        let best = (0..9).map(share).fold(f64::MAX, f64::min);
        println!("Ormia Pan at third order, in blocks of {block}: {:.3}% of a core", 100.0 * best);
    }
}

/// The live analysis is left to the worker, so this is the audio thread's own time.
pub fn isolation(talkers: &[Frame]) {
    const BLOCK: usize = 256;
    let slots = [1, 2, 3, 4].map(|slot| (format!("Slot {slot} Follows"), format!("Slot {slot} Gain")));
    let settings = slots.iter().flat_map(|(follows, gain)| [(follows.as_str(), "Next free"), (gain.as_str(), "-6")]);
    let settings = Vec::from_iter(settings.chain([("Isolation Output", "Scene")]));
    let (bus, block) = (planar(&talkers[..6 * SECOND]), Duration::from_secs(BLOCK as u64) / RATE);
    println!("Isolating four talkers, in blocks of {BLOCK}:");
    for order in [1, 3] {
        let mut host = Host::in_real_time(&settings);
        host.select_ports(&format!("Order {order} ambisonics, 0 spots"));
        (host.pacing.blocks, host.pacing.stays_awake) = (vec![BLOCK], true);
        let input = bus.iter().cycle().take((order + 1) * (order + 1)).cloned().collect();
        let mut durations = host.play_ports(input, Vec::new()).durations;
        durations.sort();
        let [mean, slow] =
            [durations.iter().sum::<Duration>() / durations.len() as u32, durations[durations.len() * 99 / 100]]
                .map(|duration| 100.0 * duration.div_duration_f64(block));
        println!("  order {order}: {mean:.1}% of a core; 99th percentile {slow:.0}% of a block");
    }
}
