use super::*;

#[test]
fn one_bad_file_does_not_stop_the_rest_or_spoil_an_earlier_result() {
    let desk = Desk::with(&talker(0.3));
    desk.write("bad.wav", "RIFF");
    desk.write("out/bad.csv", "earlier");
    let outcome = desk.locate("bad.wav a.wav --out out/");
    outcome.assert_refused("bad.wav");
    assert_eq!((parse(&desk.text("out/a.csv")).len(), &*desk.text("out/bad.csv")), (3, "earlier"));
    assert_eq!(fs::read_dir(desk.path("out")).unwrap().count(), 2);

    let table = desk.locate("bad.wav a.wav");
    assert!(!table.succeeded && table.out.lines().skip(1).filter(|line| line.ends_with(",a.wav")).count() == 3);
}

#[test]
fn inputs_with_one_stem_get_a_result_each() {
    let desk = Desk::new();
    for (name, seconds) in [("x/a.wav", 0.1), ("y/A.wav", 0.2), ("a-2.wav", 0.3)] {
        desk.save(name, &talker(seconds));
    }
    desk.locate("x/a.wav y/A.wav a-2.wav --out new/folder/").assert_says("A-3");
    assert_eq!(["a", "A-3", "a-2"].map(|stem| parse(&desk.text(&format!("new/folder/{stem}.csv"))).len()), [1, 2, 3]);
}

#[test]
fn an_input_is_never_overwritten() {
    let desk = Desk::with(&talker(0.3));
    ["b.csv", "c-slot1-azimuth.txt", "d.png"].iter().for_each(|name| desk.save(name, &talker(0.3)));
    for args in [
        "b.csv --out ./b.csv",
        "b.csv --out ./",
        "c-slot1-azimuth.txt --out c.txt",
        "d.png --plot d.png",
        "b.csv --spot a.wav --render a.wav",
        "a.wav --out a.wav --as csv",
        "a.wav --out new/../a.wav --as csv",
    ] {
        desk.locate(args).assert_refused("will not be overwritten");
    }
    desk.locate("a.wav").assert_points_at(place(), 0.05);
}

#[test]
fn one_table_keeps_its_inputs_in_order() {
    let (desk, names) = (Desk::new(), Vec::from_iter((0..20).map(|number| format!("{number}.wav"))));
    names.iter().zip(0..).for_each(|(name, number)| desk.save(name, &talker(0.5 - 0.02 * number as f32)));
    let table = desk.locate(&format!("--summary {}", names.join(" ")));
    assert!(table.out.lines().skip(1).map(|line| line.rsplit(',').next().unwrap()).eq(names.iter()));
}
