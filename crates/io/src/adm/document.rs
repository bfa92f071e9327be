//! The metadata: which track is what, and where each object is.

use std::io;

use ormia_core::{Direction, take::Path};
use quick_xml::{
    Writer,
    events::{BytesDecl, BytesText, Event},
};
use waveadapter::Chunk;

use super::BED_CHANNELS;

/// First order in ACN and SN3D, from the common definitions of ITU-R BS.2094.
const BED_PACK: &str = "AP_00040001";
/// Renderers fade between places, so a moving object gets a block this often.
const BLOCK_MS: u64 = 100;
/// It gets none until it has moved this far.
const LEAST_MOVE_DEG: f32 = 0.3;

pub struct Object<'a> {
    pub name: String,
    pub path: &'a Path,
    /// The time on the path at which the audio starts.
    pub start_s: f64,
}

type Xml = Writer<Vec<u8>>;

/// The digits that an object's pack, channel, stream and track formats share.
fn format_id(object: usize) -> String {
    format!("0003{:04X}", 0x1001 + object)
}

/// Its own, its track format's and its pack format's.
fn track_ids(track: usize) -> [String; 3] {
    let (digits, pack) = match track.checked_sub(BED_CHANNELS).map(format_id) {
        Some(digits) => (digits.clone(), format!("AP_{digits}")),
        None => (format!("0004{:04X}", track + 1), BED_PACK.into()),
    };
    [format!("ATU_{:08X}", track + 1), format!("AT_{digits}_01"), pack]
}

pub fn chna(objects: usize) -> Chunk {
    let tracks = BED_CHANNELS + objects;
    let entry = |track: usize| [&(track as u16 + 1).to_le_bytes(), track_ids(track).concat().as_bytes(), &[0]].concat();
    Chunk {
        id: *b"chna",
        data: (tracks as u16).to_le_bytes().repeat(2).into_iter().chain((0..tracks).flat_map(entry)).collect(),
    }
}

fn time(ms: u64) -> String {
    format!("{:02}:{:02}:{:02}.{:03}00", ms / 3_600_000, ms / 60_000 % 60, ms / 1000 % 60, ms % 1000)
}

/// Each block's end in milliseconds, and the place that it glides to. The first is already there.
fn blocks(object: &Object, duration_ms: u64) -> Vec<(u64, Direction)> {
    let place = |ms: u64| object.path.direction_after(object.start_s + ms as f64 / 1e3);
    let mut blocks = vec![(1, place(0))];
    for (start, end) in (0..duration_ms).step_by(BLOCK_MS as usize).map(|ms| (ms, duration_ms.min(ms + BLOCK_MS))) {
        let (last_end, last) = blocks[blocks.len() - 1];
        if last.angle_deg(place(end)) > LEAST_MOVE_DEG {
            blocks.extend((last_end < start).then_some((start, last)));
            blocks.push((end, place(end)));
        }
    }
    let (last_end, last) = blocks[blocks.len() - 1];
    blocks.extend((last_end < duration_ms).then_some((duration_ms, last)));
    blocks
}

/// An element that holds only references to others.
fn linked(xml: &mut Xml, tag: &str, attributes: &[(&str, &str)], links: &[(&str, &str)]) -> io::Result<()> {
    let link = |xml: &mut Xml, &(tag, id): &(&str, &str)| {
        xml.create_element(tag).write_text_content(BytesText::new(id)).map(drop)
    };
    let element = xml.create_element(tag).with_attributes(attributes.iter().copied());
    element.write_inner_content(|xml| links.iter().try_for_each(|one| link(xml, one))).map(drop)
}

/// XML has no way to write most control characters.
fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}'), " ")
}

pub fn axml(title: &str, objects: &[Object], duration_s: f64) -> io::Result<Vec<u8>> {
    let mut xml = Writer::new(Vec::new());
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let definitions =
        |xml: &mut Xml| write_definitions(xml, &printable(title), objects, (duration_s * 1e3).ceil() as u64);
    let within = |xml: &mut Xml, tag: &str, content: &dyn Fn(&mut Xml) -> io::Result<()>| {
        xml.create_element(tag).write_inner_content(content).map(drop)
    };
    xml.create_element("ebuCoreMain")
        .with_attribute(("xmlns", "urn:ebu:metadata-schema:ebuCore_2016"))
        .write_inner_content(|xml| {
            within(xml, "coreMetadata", &|xml| {
                within(xml, "format", &|xml| within(xml, "audioFormatExtended", &definitions))
            })
        })?;
    Ok(xml.into_inner())
}

fn write_definitions(xml: &mut Xml, title: &str, objects: &[Object], duration_ms: u64) -> io::Result<()> {
    let ids = Vec::from_iter((0..=objects.len()).map(|index| format!("AO_{:04X}", 0x1001 + index)));
    let tracks = Vec::from_iter((0..BED_CHANNELS + objects.len()).map(track_ids));
    linked(
        xml,
        "audioProgramme",
        &[("audioProgrammeID", "APR_1001"), ("audioProgrammeName", title)],
        &[("audioContentIDRef", "ACO_1001")],
    )?;
    let members = Vec::from_iter(ids.iter().map(|id| ("audioObjectIDRef", id.as_str())));
    linked(xml, "audioContent", &[("audioContentID", "ACO_1001"), ("audioContentName", title)], &members)?;
    let (bed, others) = tracks.split_at(BED_CHANNELS);
    let names = ["Rest".into()].into_iter().chain(objects.iter().map(|object| printable(&object.name)));
    for ((id, name), tracks) in ids.iter().zip(names).zip([bed].into_iter().chain(others.chunks(1))) {
        let uids = tracks.iter().map(|[uid, ..]| ("audioTrackUIDRef", uid.as_str()));
        let links = Vec::from_iter([("audioPackFormatIDRef", tracks[0][2].as_str())].into_iter().chain(uids));
        linked(xml, "audioObject", &[("audioObjectID", id), ("audioObjectName", &name)], &links)?;
    }
    for (index, object) in objects.iter().enumerate() {
        write_formats(xml, &format_id(index), object, duration_ms)?;
    }
    tracks.iter().try_for_each(|[uid, format, pack]| {
        linked(
            xml,
            "audioTrackUID",
            &[("UID", uid)],
            &[("audioTrackFormatIDRef", format), ("audioPackFormatIDRef", pack)],
        )
    })
}

fn write_formats(xml: &mut Xml, digits: &str, object: &Object, duration_ms: u64) -> io::Result<()> {
    let [pack, channel, stream] = ["AP", "AC", "AS"].map(|kind| format!("{kind}_{digits}"));
    let (track, name) = (format!("AT_{digits}_01"), printable(&object.name));
    let ([label, kind], [code, pcm]) = (
        [("typeLabel", "0003"), ("typeDefinition", "Objects")],
        [("formatLabel", "0001"), ("formatDefinition", "PCM")],
    );
    let to_channel = ("audioChannelFormatIDRef", channel.as_str());
    linked(
        xml,
        "audioPackFormat",
        &[("audioPackFormatID", &pack), ("audioPackFormatName", &name), label, kind],
        &[to_channel],
    )?;
    let attributes = [("audioChannelFormatID", &*channel), ("audioChannelFormatName", &name), label, kind];
    xml.create_element("audioChannelFormat").with_attributes(attributes).write_inner_content(|xml| {
        let mut start = 0;
        for (number, (end, direction)) in (1..).zip(blocks(object, duration_ms)) {
            let (id, rtime, duration) = (format!("AB_{digits}_{number:08X}"), time(start), time(end - start));
            let attributes = [("audioBlockFormatID", &*id), ("rtime", &rtime), ("duration", &duration)];
            xml.create_element("audioBlockFormat").with_attributes(attributes).write_inner_content(|xml| {
                [("azimuth", direction.azimuth_deg()), ("elevation", direction.elevation_deg())]
                    .into_iter()
                    .try_for_each(|(coordinate, degrees)| {
                        let position = xml.create_element("position").with_attribute(("coordinate", coordinate));
                        position.write_text_content(BytesText::new(&format!("{degrees:.1}"))).map(drop)
                    })
            })?;
            start = end;
        }
        Ok(())
    })?;
    let attributes = [("audioStreamFormatID", &*stream), ("audioStreamFormatName", &name), code, pcm];
    linked(xml, "audioStreamFormat", &attributes, &[to_channel, ("audioTrackFormatIDRef", &track)])?;
    let attributes = [("audioTrackFormatID", &*track), ("audioTrackFormatName", &name), code, pcm];
    linked(xml, "audioTrackFormat", &attributes, &[("audioStreamFormatIDRef", &stream)])
}
