//! Makes one description of a file's channels from all that it declares.
//!
//! The most exact declaration wins: a matrix or a map, then track names, then the kind of file. A speaker layout only
//! rules ambisonics out, and only past four channels, since many programs call any four a quad.

use anyhow::{Result, bail, ensure};
use ormia_core::{Format, MAX_CHANNELS, Mounting};

use super::track_names;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Declared {
    /// `.amb`, or its GUID.
    pub is_b_format: bool,
    pub speaker_mask: u32,
    /// ffmpeg's, such as `5.1` or `ambisonic 1+stereo`.
    pub layout_name: String,
    pub track_names: Vec<String>,
    pub position: Option<Position>,
    /// `Some` for any ADM file.
    pub adm_tracks: Option<Vec<AdmTrack>>,
    pub core_audio: Option<CoreAudioLayout>,
    pub adaptor: Option<Adaptor>,
    pub spatial_audio: Option<SpatialAudio>,
}

/// How the recorder was told that its microphone stood.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Position {
    pub mounting: Mounting,
    pub roll_deg: f32,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct AdmTrack {
    pub channel: usize,
    /// The format whose scaling it has. Its order is by `acn` in any case.
    pub scaling: Format,
    pub acn: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CoreAudioLayout {
    pub tag: u32,
    pub bitmap: u32,
    pub labels: Vec<u32>,
}

/// libambix's. Row by row, it makes each AmbiX channel from the file's first channels.
#[derive(Debug, Clone, PartialEq)]
pub struct Adaptor {
    pub columns: usize,
    pub gains: Vec<f32>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SpatialAudio {
    pub is_ambix: bool,
    /// Whether two of its channels are head-locked.
    pub has_stereo: bool,
    pub channel_map: Vec<usize>,
}

/// For each ambisonic channel, in the format's order: the file's channels that make it, with their gains.
#[derive(Debug, Clone, PartialEq)]
pub struct Layout {
    pub format: Format,
    pub channels: Vec<Vec<(usize, f32)>>,
}

/// FuMa's channels up to the third order, by their ACN.
const FUMA_ORDER: [usize; 16] = [0, 3, 1, 2, 6, 7, 5, 8, 4, 12, 13, 11, 14, 10, 15, 9];

/// Core Audio's tags, without their channel counts, and its labels.
mod core_audio {
    pub const LABELS: u32 = 0;
    pub const BITMAP: u32 = 1;
    pub const B_FORMAT: u32 = 107;
    pub const DISCRETE: u32 = 147;
    pub const SN3D: u32 = 190;
    pub const N3D: u32 = 191;
    pub const UNKNOWN: u32 = 0xffff;
    pub const CENTRE: u32 = 3;
    pub const FIRST_FUMA: u32 = 200;
    pub const FIRST_SN3D: u32 = 2 << 16;
    pub const FIRST_N3D: u32 = 3 << 16;
}

impl Layout {
    pub fn picking(format: Format, positions: impl IntoIterator<Item = Option<usize>>) -> Self {
        let picked = |position: Option<usize>| Vec::from_iter(position.map(|channel| (channel, 1.0)));
        Self { format, channels: positions.into_iter().map(picked).collect() }
    }

    fn in_order(format: Format, count: usize) -> Self {
        Self::picking(format, (0..if format == Format::AFormat { 4 } else { count }).map(Some))
    }

    /// From `position`, which finds each channel by its place in the format's order. W, X and Y must be there.
    fn finding(format: Format, position: impl Fn(usize) -> Option<usize>) -> Option<Self> {
        let is_whole = |order: &usize| (order * order..(order + 1).pow(2)).any(|place| position(place).is_some());
        let orders = (0..MAX_CHANNELS.isqrt()).take_while(is_whole).count();
        let height = if format == Format::FuMa { 3 } else { 2 };
        (0..4)
            .all(|place| place == height || position(place).is_some())
            .then(|| Self::picking(format, (0..orders * orders).map(position)))
    }

    /// Whether the file's `count` channels can be passed on as they are.
    pub fn is_plain(&self, count: usize) -> bool {
        *self == Self::in_order(self.format, count) && self.channels.len() == count
    }
}

impl Declared {
    /// Of a file with `count` channels. `chosen` is the user's format: it says how the ambisonic channels are ordered and
    /// scaled, wherever they lie.
    pub fn layout(&self, count: usize, chosen: Option<Format>) -> Result<Layout> {
        let names = if self.track_names.len() == count { &self.track_names[..] } else { &[] };
        let named = |format| Some(Layout::picking(format, track_names::positions(names, format)?.map(Some)));
        let declared = match self.exact(count) {
            Some(layout) => Some(layout?),
            None => track_names::format_of(names).and_then(named).or_else(|| self.b_format(count)),
        };
        let layout = match (declared, chosen) {
            (Some(layout), chosen) if chosen.is_none_or(|chosen| chosen == layout.format) => layout,
            (Some(layout), Some(format)) => {
                // A recorder may have kept A-format beside its B-format.
                let mut used = Vec::from_iter(named(format).unwrap_or(layout).channels.concat());
                used.sort_unstable_by_key(|(channel, _)| *channel);
                used.dedup_by_key(|(channel, _)| *channel);
                used.truncate(if format == Format::AFormat { 4 } else { count });
                Layout::picking(format, used.into_iter().map(|(channel, _)| Some(channel)))
            }
            (_, chosen) => {
                ensure!(
                    chosen.is_some() || !self.is_surround(count),
                    "its {count} channels are marked as surround, not ambisonics; if that is wrong, give --format"
                );
                ensure!(
                    chosen.is_some() || self.adm_tracks.is_none() || count < 4,
                    "this ADM file has no ambisonic tracks; if that is wrong, give --format"
                );
                Layout::in_order(chosen.unwrap_or_default(), count)
            }
        };
        let (found, plural) = (layout.channels.len().min(count.max(3) + 1), if count == 1 { "" } else { "s" });
        let is_inside = layout.channels.iter().flatten().all(|(channel, _)| *channel < count);
        ensure!(
            found >= 4 && (count >= 4 || is_inside),
            "the file has {count} channel{plural}, and ambisonics needs at least 4"
        );
        ensure!(is_inside, "the file is damaged: its header names a channel that it does not have");
        // Names are given to the first order only, and the higher ones follow it.
        let is_first = layout == Layout::in_order(layout.format, 4) && !names.is_empty() && self.exact(count).is_none();
        Ok(if is_first && count.isqrt().pow(2) == count { Layout::in_order(layout.format, count) } else { layout })
    }

    /// What maps every channel.
    fn exact(&self, count: usize) -> Option<Result<Layout>> {
        let adaptor = self.adaptor.as_ref().map(|Adaptor { columns, gains }| {
            let row = |gains: &[f32]| (0..).zip(gains.iter().copied()).filter(|(_, gain)| *gain != 0.0).collect();
            Ok(Layout { format: Format::AmbiX, channels: gains.chunks(*columns).take(MAX_CHANNELS).map(row).collect() })
        });
        let mapped = || self.spatial_audio.as_ref().map(|declared| declared.layout(count));
        adaptor.or_else(mapped).or_else(|| self.adm().or_else(|| self.core_audio.as_ref()?.layout(count)).map(Ok))
    }

    /// The first set, where there are several.
    fn adm(&self) -> Option<Layout> {
        let tracks = self.adm_tracks.as_ref()?;
        let format = tracks.first()?.scaling;
        Layout::finding(format, |place| {
            let acn = if format == Format::FuMa { *FUMA_ORDER.get(place)? } else { place };
            tracks.iter().find(|track| track.acn == acn && track.scaling == format).map(|track| track.channel)
        })
    }

    /// `.amb` tells by its count which of W X Y Z R S T U V K L M N O P Q it holds.
    fn b_format(&self, count: usize) -> Option<Layout> {
        let held: &[usize] = match count {
            _ if !self.is_b_format => return None,
            3 => &[0, 1, 2],
            5 => &[0, 1, 2, 7, 8],
            6 => &[0, 1, 2, 3, 7, 8],
            7 => &[0, 1, 2, 7, 8, 14, 15],
            8 => &[0, 1, 2, 3, 7, 8, 14, 15],
            11 => &[0, 1, 2, 3, 4, 5, 6, 7, 8, 14, 15],
            _ => return Some(Layout::in_order(Format::FuMa, count)),
        };
        Layout::finding(Format::FuMa, |place| held.iter().position(|&own| own == place))
    }

    fn is_surround(&self, count: usize) -> bool {
        // Some programs mark any count with that many of the first speakers.
        let is_speakers = |mask: u32| mask.count_ones() > 4 && (mask.trailing_ones() as usize != count || count < 9);
        let by_core_audio = self.core_audio.as_ref().is_some_and(|layout| match layout.tag >> 16 {
            core_audio::LABELS => layout.labels.contains(&core_audio::CENTRE),
            core_audio::BITMAP => is_speakers(layout.bitmap),
            tag => ![core_audio::DISCRETE, core_audio::UNKNOWN].contains(&tag),
        });
        let by_name = matches!(self.layout_name.as_bytes(), [b'0'..=b'9', b'.', ..] | [b'0'..=b'9', _, b'.', ..]);
        count > 4 && (is_speakers(self.speaker_mask) || by_core_audio || by_name)
    }

    /// Higher for a track that is more surely ambisonic.
    pub fn rank(&self, count: usize) -> [bool; 4] {
        let is_marked = self.spatial_audio.is_some() || self.layout_name.starts_with("ambisonic");
        let is_possible = count >= 4 && !self.is_surround(count);
        [is_marked, is_possible && count.isqrt().pow(2) == count, is_possible, count >= 4]
    }
}

impl SpatialAudio {
    fn layout(&self, count: usize) -> Result<Layout> {
        ensure!(self.is_ambix, "its spatial audio box declares another kind of ambisonics than AmbiX");
        let (map, components) = (&self.channel_map, count.saturating_sub(2 * usize::from(self.has_stereo)));
        let mut sorted = map.clone();
        sorted.sort_unstable();
        if !sorted.into_iter().eq(0..count) {
            bail!("the channel map in its spatial audio box does not fit its {count} channels");
        }
        // The RFC's examples read it both ways. With stereo it lists the channels, and without, the components.
        let position = |acn| if self.has_stereo { map.iter().position(|&own| own == acn) } else { Some(map[acn]) };
        Ok(Layout::picking(Format::AmbiX, (0..components).map(position)))
    }
}

impl CoreAudioLayout {
    fn layout(&self, count: usize) -> Option<Layout> {
        let labelled = |(format, first): (Format, u32)| {
            Layout::finding(format, |place| {
                let is_defined = format != Format::FuMa || place < 4;
                self.labels.iter().position(|&label| is_defined && label == first + place as u32)
            })
        };
        let firsts = [
            (Format::FuMa, core_audio::FIRST_FUMA),
            (Format::AmbiX, core_audio::FIRST_SN3D),
            (Format::N3d, core_audio::FIRST_N3D),
        ];
        match self.tag >> 16 {
            core_audio::B_FORMAT => Some(Layout::in_order(Format::FuMa, count)),
            core_audio::SN3D => Some(Layout::in_order(Format::AmbiX, count)),
            core_audio::N3D => Some(Layout::in_order(Format::N3d, count)),
            core_audio::LABELS => firsts.into_iter().find_map(labelled),
            _ => None,
        }
    }
}
