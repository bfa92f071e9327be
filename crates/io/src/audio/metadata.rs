//! What recorders and workstations note in a WAV file: iXML, the bext description, and ADM.

use std::collections::HashMap;

use ormia_core::{Format, Mounting};
use roxmltree::{Document, Node};

use super::layout::{AdmTrack, Position};

#[derive(Default)]
pub struct RecorderNotes {
    /// In the order of the channels in the file.
    pub track_names: Vec<String>,
    pub slate: String,
    pub position: Option<Position>,
}

/// Chunks are padded with zeros, spaces or 0xFF.
fn with_document<T>(bytes: &[u8], read: impl FnOnce(&Document) -> T) -> Option<T> {
    let text = String::from_utf8_lossy(bytes);
    Document::parse(text.get(text.find('<')?..=text.rfind('>')?)?).ok().as_ref().map(read)
}

fn field<'a>(node: Node<'a, '_>, name: &str) -> &'a str {
    node.children().find(|child| child.has_tag_name(name)).and_then(|child| child.text()).unwrap_or_default().trim()
}

/// `description` has lines such as `zTRK1=W` or `sTAKE=3`. iXML has room for more, so it comes first.
pub fn recorder_notes(ixml: Option<&[u8]>, description: &str) -> RecorderNotes {
    let fields = |name: &'static str| {
        let fields = description.split(['\r', '\n']).filter_map(|line| line.split_once('='));
        fields.filter(move |(field, _)| field.contains(name)).map(|(_, value)| value.to_owned())
    };
    let ixml = ixml.and_then(|bytes| with_document(bytes, from_ixml)).unwrap_or_default();
    RecorderNotes {
        // The tracks' numbers are the recorder's, so only their order counts.
        track_names: if ixml.track_names.is_empty() { fields("TRK").collect() } else { ixml.track_names },
        slate: fields("SCENE").chain(fields("TAKE")).chain([ixml.slate]).collect::<Vec<_>>().join("/"),
        position: ixml.position.or_else(|| position(description)),
    }
}

fn from_ixml(document: &Document) -> RecorderNotes {
    let tracks = document.descendants().filter(|node| node.has_tag_name("TRACK"));
    let mut tracks = Vec::from_iter(
        tracks.map(|track| (field(track, "INTERLEAVE_INDEX").parse::<u32>().ok(), field(track, "NAME"))),
    );
    tracks.sort_by_key(|(index, _)| *index);
    let is_named = tracks.iter().any(|(_, name)| !name.is_empty());
    RecorderNotes {
        track_names: tracks.into_iter().filter(|_| is_named).map(|(_, name)| name.into()).collect(),
        slate: ["SCENE", "TAKE"].map(|name| field(document.root_element(), name)).join("/"),
        position: position(document.input_text()),
    }
}

/// No standard has a field for it. This finds `MIC_POSITION=UpsideDown`, `<MicPosition>Endfire` and the like.
fn position(text: &str) -> Option<Position> {
    let letters = String::from_iter(text.chars().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase()));
    let value = letters.split_once("micpos")?.1;
    let known = [
        ("upright", Mounting::Upright, 0.0),
        ("upsidedown", Mounting::UpsideDown, 0.0),
        ("endfireinv", Mounting::EndFire, 180.0),
        ("endfire", Mounting::EndFire, 0.0),
    ];
    let (_, mounting, roll_deg) =
        known.into_iter().find(|(name, ..)| value.trim_start_matches("ition").starts_with(name))?;
    Some(Position { mounting, roll_deg })
}

/// The ambisonic tracks in a `chna` chunk (ITU-R BS.2088), by their definitions in `axml` or else the common ones of
/// BS.2094.
pub fn adm_tracks(chna: &[u8], axml: Option<&[u8]>) -> Vec<AdmTrack> {
    let defined = axml.and_then(|bytes| with_document(bytes, hoa_definitions)).unwrap_or_default();
    let track = |entry: &[u8; 40]| {
        // `AT_0004xxxx_01` or `AC_0004xxxx_00`. A track's format has the number of its channel's.
        let number = u16::from_str_radix(str::from_utf8(entry[17..25].strip_prefix(b"0004")?).ok()?, 16).ok()?;
        let common = || {
            Some((
                *[Format::AmbiX, Format::N3d, Format::FuMa].get(usize::from(number >> 8))?,
                usize::from(number as u8).checked_sub(1)?,
            ))
        };
        let (scaling, acn) = defined.get(&number).copied().or_else(common)?;
        Some(AdmTrack { channel: usize::from(u16::from_le_bytes([entry[0], entry[1]]).checked_sub(1)?), scaling, acn })
    };
    chna.get(4..).unwrap_or_default().as_chunks().0.iter().filter_map(track).collect()
}

fn hoa_definitions(document: &Document) -> HashMap<u16, (Format, usize)> {
    let definition = |channel: Node| {
        let id = channel.attribute("audioChannelFormatID")?.strip_prefix("AC_0004")?;
        let block = channel.children().find(|child| child.has_tag_name("audioBlockFormat"))?;
        let [order, degree] = ["order", "degree"].map(|name| field(block, name).parse::<i8>().map(isize::from));
        let scaling = match field(block, "normalization") {
            "N3D" => Format::N3d,
            "FuMa" => Format::FuMa,
            _ => Format::AmbiX,
        };
        let acn = order.ok().zip(degree.ok()).map(|(order, degree)| order * (order + 1) + degree)?;
        Some((u16::from_str_radix(id, 16).ok()?, (scaling, acn.try_into().ok()?)))
    };
    document.descendants().filter_map(definition).collect()
}
