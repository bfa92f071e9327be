use clack_extensions::{
    ambisonic::{AmbisonicNormalization, AmbisonicOrdering, PluginAmbisonic},
    audio_ports::{AudioPortInfoBuffer, PluginAudioPorts},
    configurable_audio_ports::{AudioPortRequest, AudioPortRequestDetails, PluginConfigurableAudioPorts},
};

use super::{
    support::{Host, planar},
    *,
};

fn bits(audio: &[Vec<f32>]) -> Vec<u32> {
    audio.iter().flatten().map(|sample| sample.to_bits()).collect()
}

fn awkward_audio() -> Vec<Vec<f32>> {
    let mut audio = planar(&walk()[..SECOND]);
    audio[1][100..105].copy_from_slice(&[f32::NAN, f32::INFINITY, 1e-41, -0.0, 1e30]);
    audio
}

#[test]
fn audio_passes_bit_for_bit_with_no_latency_in_any_blocks() {
    for mut host in
        [Host::with(&[MIDI]), Host::offline(&[("Format", "A-format"), ("Yaw", "30"), ("Model", "Phase (coarse)")])]
    {
        host.pacing.blocks = vec![0, 1, 64, 735, 8_192, 3];
        assert!(bits(&host.play_ports(awkward_audio(), vec![noise(1, SECOND)]).audio) == bits(&awkward_audio()));
        assert_eq!(host.latency(), 0);
    }
}

#[test]
fn lookahead_delays_the_audio_by_the_reported_latency_in_bypass_too() {
    for bypass in ["Off", "On"] {
        let mut host = Host::with(&[("Look-ahead", "50"), ("Bypass", bypass)]);
        assert_eq!(host.latency(), 2_400);
        let expected: Vec<Vec<f32>> =
            awkward_audio().iter().map(|channel| [&[0.0; 2_400], &channel[..SECOND - 2_400]].concat()).collect();
        assert!(bits(&host.play_ports(awkward_audio(), Vec::new()).audio) == bits(&expected));
        host.set("Look-ahead", "200");
        host.play(&walk()[..256]);
        assert_eq!(host.latency(), 9_600);
    }
}

#[test]
fn the_main_ports_are_declared_as_ambix() {
    let mut host = Host::load();
    let (ports, ambisonic, mut buffer) =
        (host.extension::<PluginAudioPorts>(), host.extension::<PluginAmbisonic>(), AudioPortInfoBuffer::new());
    let handle = host.instance.plugin_handle();
    assert_eq!((ports.count(&handle, true), ports.count(&handle, false)), (2, 1));
    for is_input in [true, false] {
        let port = ports.get(&handle, 0, is_input, &mut buffer).unwrap();
        assert_eq!((port.channel_count, port.port_type.unwrap().0), (4, c"ambisonic"));
        let config = ambisonic.get_config(&handle, is_input, 0).unwrap();
        assert_eq!(
            (config.ordering(), config.normalization()),
            (Some(AmbisonicOrdering::ACN), Some(AmbisonicNormalization::SN3D))
        );
        assert!(ambisonic.is_config_supported(&handle, config));
    }
    assert_eq!(
        ports.get(&handle, 1, true, &mut buffer).map(|port| (port.name, port.channel_count)),
        Some((&b"Spots"[..], 4))
    );
}

#[test]
fn higher_orders_are_analysed_by_their_first_four_channels_and_all_pass() {
    for order in 2..=7usize {
        let mut host = Host::offline(&[MIDI]);
        host.select_ports(&format!("Order {order} ambisonics, 0 spots"));
        let mut bus = planar(&hiss_from(Direction::LEFT, SECOND / 4));
        bus.extend((4..(order + 1).pow(2)).map(|channel| noise(channel as u64, SECOND / 4)));
        let played = host.play_ports(bus.clone(), Vec::new());
        assert!(played.audio == bus && played.direction_at(0, SECOND).unwrap().angle_deg(Direction::LEFT) < 0.5);
    }
}

/// Whether the plugin takes these widths for its main input, its output and its side chain.
fn configure(host: &mut Host, widths: [u32; 3]) -> bool {
    let ports = [(true, 0), (false, 0), (true, 1)].into_iter().zip(widths);
    let requests = Vec::from_iter(ports.map(|((is_input, index), width)| {
        AudioPortRequest::new(is_input, index, AudioPortRequestDetails::untyped(width))
    }));
    host.deactivate();
    let extension = host.extension::<PluginConfigurableAudioPorts>();
    let mut handle = host.instance.inactive_plugin_handle().unwrap();
    let is_possible = extension.can_apply_configuration(&mut handle, &requests);
    assert_eq!(extension.apply_configuration(&mut handle, &requests), is_possible);
    host.activate(RATE);
    is_possible
}

#[test]
fn a_host_can_ask_for_any_even_width_and_for_a_side_chain_as_wide() {
    for width in [6, 10, 26, 50, 68] {
        let (mut host, sound) = (Host::offline(&[MIDI]), voice(0, RATE, 2.0));
        assert!(
            configure(&mut host, [width; 3]) && !configure(&mut host, [4, 16, 4]) && !configure(&mut host, [130; 3])
        );
        let (ports, mut buffer) = (host.extension::<PluginAudioPorts>(), AudioPortInfoBuffer::new());
        for (is_input, index) in [(true, 0), (false, 0), (true, 1)] {
            assert_eq!(
                ports.get(&host.instance.plugin_handle(), index, is_input, &mut buffer).unwrap().channel_count,
                width
            );
        }
        let mut bus = planar(&panned(&sound, RATE, |_| Direction::LEFT));
        bus.extend((4..width).map(|channel| noise(channel.into(), 2 * SECOND)));
        let mut spots = vec![vec![0.0; 2 * SECOND]; width as usize];
        spots[3] = sound;
        let played = host.play_ports(bus.clone(), spots);
        assert!(played.audio == bus && played.direction_at(3, 2 * SECOND).unwrap().angle_deg(Direction::LEFT) < 1.5);
    }
}

#[test]
fn a_narrow_track_or_an_odd_rate_passes_audio_and_gives_no_direction() {
    for (ports, channels, rate) in [("Mono", 1, RATE), ("Stereo", 2, RATE), ("Order 1 ambisonics, 4 spots", 4, 8_000)] {
        let mut host = Host::offline(&[MIDI, ("Output", "Mix")]);
        host.select_ports(ports);
        host.activate(rate);
        let bus = vec![noise(0, SECOND); channels];
        let played = host.play_ports(bus.clone(), Vec::new());
        assert!(played.audio == bus && played.events.is_empty());
    }
}

#[test]
fn the_rate_can_change_between_activations() {
    let (mut host, truth) = (Host::offline(&[MIDI]), Direction::from_degrees(-33.0, 44.0));
    for rate in [16_000, 192_000, 44_100] {
        host.activate(rate);
        let played = host.play(&panned(&voice(0, rate, 0.5), rate, |_| truth));
        assert!(played.direction_at(0, usize::MAX).unwrap().angle_deg(truth) < 0.5, "{rate} Hz");
    }
}
