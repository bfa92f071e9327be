//! Finds the ambisonic channels, and their format, from the names that recorders give their tracks.

use ormia_core::Format;

/// The usual names of the four channels, in the format's order. Back is also called rear.
fn names_of(format: Format) -> [&'static str; 4] {
    match format {
        Format::AmbiX | Format::N3d => ["W", "Y", "Z", "X"],
        Format::FuMa => ["W", "X", "Y", "Z"],
        Format::AFormat => ["FLU", "FRD", "BLD", "BRU"],
    }
}

/// The last word of a name, such as the W of `Ambi W` or `take3_w`, in its usual spelling.
fn key(name: &str) -> String {
    let word =
        name.rsplit(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty()).unwrap_or_default().to_uppercase();
    match word.as_str() {
        "LFU" | "LF" => "FLU".into(),
        "RFD" | "RF" => "FRD".into(),
        "LBD" | "LB" | "RLD" => "BLD".into(),
        "RBU" | "RB" | "RRU" => "BRU".into(),
        _ => word,
    }
}

/// Which of `names` holds each channel of `format`, if each is there once.
pub fn positions(names: &[String], format: Format) -> Option<[usize; 4]> {
    let position = |wanted: &str| {
        let mut found = (0..names.len()).filter(|&index| key(&names[index]) == wanted);
        found.next().filter(|_| found.next().is_none())
    };
    let [a, b, c, d] = names_of(format).map(position);
    Some([a?, b?, c?, d?])
}

/// The format that a file's track names show. B-format wins where a recorder has kept both.
pub fn format_of(names: &[String]) -> Option<Format> {
    match positions(names, Format::FuMa) {
        Some(positions) if positions.is_sorted() => Some(Format::FuMa),
        Some(_) => Some(Format::AmbiX),
        None => positions(names, Format::AFormat).map(|_| Format::AFormat),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_the_format_and_the_channels() {
        for (names, expected) in [
            ("W,Y,Z,X", Some((Format::AmbiX, [0, 1, 2, 3]))),
            ("Mix L,Mix R,Ambi w,Ambi x,Ambi y,Ambi z", Some((Format::FuMa, [2, 3, 4, 5]))),
            ("FLU,FRD,BLD,BRU,W,Y,Z,X", Some((Format::AmbiX, [4, 5, 6, 7]))),
            ("RF,LF,LB,RB", Some((Format::AFormat, [1, 0, 2, 3]))),
            ("Boom,Lav X,Lav Y,Lav Z", None),
            ("W,W,X,Y,Z", None),
        ] {
            let names: Vec<String> = names.split(',').map(String::from).collect();
            assert_eq!(format_of(&names).map(|format| (format, positions(&names, format).unwrap())), expected);
        }
    }
}
