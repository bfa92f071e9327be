use super::{
    support::{Host, Sent},
    *,
};

const WRITE: (&str, &str) = ("Write Automation", "On");

#[test]
fn a_pass_is_one_gesture_with_the_editor_closed() {
    let mut host = Host::offline(&[WRITE]);
    let mut events = host.play(&walk()).events;
    host.position = None;
    events.extend(host.play(&[[0.0; 4]; 256]).events);
    for (name, expected) in [("Slot 1 Azimuth", -125.0), ("Slot 1 Elevation", 15.0)] {
        let id = host.id(name).get();
        let own: Vec<Sent> = events.iter().map(|event| event.1).filter(|sent| sent.param() == Some(id)).collect();
        let [Sent::Begin(_), values @ .., Sent::End(_)] = &own[..] else { panic!("{name}: {own:?}") };
        assert!(values.len() > 100 && values.iter().all(|sent| matches!(sent, Sent::Value(..))));
        assert!((host.text(name).trim_end_matches('°').parse::<f32>().unwrap() - expected).abs() < 4.0);
    }
}

#[test]
fn a_gesture_that_is_open_at_deactivation_ends_in_a_flush_or_before_the_next_block() {
    let mut host = Host::offline(&[WRITE]);
    let ends = ["Slot 1 Azimuth", "Slot 1 Elevation"].map(|name| Sent::End(host.id(name).get()));
    host.play(&hiss_from(Direction::LEFT, SECOND / 4));
    host.deactivate();
    assert_eq!(host.serve_flush(), ends);

    host.activate(RATE);
    host.play(&hiss_from(Direction::LEFT, SECOND / 4));
    host.activate(RATE);
    assert_eq!(host.play(&[[0.0; 4]; 256]).events, ends.map(|end| (0, end)));
}

#[test]
fn parameters_move_by_the_scaling_and_read_in_true_angles() {
    let mut host = Host::offline(&[WRITE, ("Scaling", "IEM")]);
    let (events, id) = (
        host.play(&hiss_from(Direction::from_degrees(0.0, 45.0), SECOND / 4)).events,
        host.id("Slot 1 Elevation").get(),
    );
    assert!(
        events
            .iter()
            .any(|event| matches!(event.1, Sent::Value(of, value) if of == id && (value - 0.625).abs() < 1e-3))
    );
    assert_eq!(host.text("Slot 1 Elevation"), "45.0°");
}

#[test]
fn the_ambix_scaling_runs_clockwise_and_still_reads_in_true_angles() {
    let mut host = Host::offline(&[WRITE, ("Scaling", "ambix_encoder")]);
    let (events, id) = (host.play(&hiss_from(Direction::LEFT, SECOND / 4)).events, host.id("Slot 1 Azimuth").get());
    assert!(
        events.iter().any(|event| matches!(event.1, Sent::Value(of, value) if of == id && (value - 0.25).abs() < 1e-3))
    );
    assert_eq!(host.text("Slot 1 Azimuth"), "90.0°");
}

#[test]
fn automation_that_the_host_plays_back_is_not_fought() {
    let mut host = Host::offline(&[WRITE]);
    let (id, audio) = (host.id("Slot 1 Azimuth"), walk());
    let events = audio.chunks(4_800).enumerate().flat_map(|(index, block)| {
        host.set_value(id, 0.25 + index as f64 / 1e3);
        host.play(block).events
    });
    assert_eq!(events.collect::<Vec<_>>(), []);
    assert_eq!(host.text("Slot 1 Azimuth"), "-76.0°");

    host.position = Some(0);
    assert!(host.play(&walk()).events.iter().any(|event| event.1 == Sent::Begin(id.get())));
}

#[test]
fn a_host_that_echoes_edits_is_still_written_to() {
    let mut host = Host::offline(&[WRITE]);
    let (id, mut last_count) = (host.id("Slot 1 Azimuth"), 0);
    for block in walk().chunks(4_800) {
        let values = host.play(block).events.into_iter().filter_map(|event| match event.1 {
            Sent::Value(of, value) if of == id.get() => Some(value),
            _ => None,
        });
        let values: Vec<f64> = values.collect();
        values.first().inspect(|&&value| host.set_value(id, value));
        last_count = values.len();
    }
    assert!(last_count > 0);
}
