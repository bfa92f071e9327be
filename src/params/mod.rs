//! Everything that a project saves. IDs here are a file format, as are the order and the ranges of what hosts can
//! automate: they never change.

mod choices;
mod kinds;
mod learnt;
mod order;
mod state;

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
};

pub use choices::*;
pub use kinds::angle;
pub use learnt::SpotLink;
use nice_plug::prelude::*;
use ormia_core::{
    BAND_HZ, DEFAULT_CAPSULE_RADIUS_MM, Direction, EXCLUDED_REGIONS, MAX_LOOKAHEAD_MS, MAX_SOURCES, MAX_SPOT_DELAY_MS,
    Orientation, Output, PannerSettings, Placement, Region, SPOTS, Settings, SpotMode,
    control::{Follow, Mapping, MidiLayout, Quantity, SLOTS},
};
pub use state::Saved;

use self::{
    kinds::{frequency, linear, optional, output, percent, skewed, whole},
    learnt::LearntSpots,
};
use crate::{
    editor::{Picture, View},
    take::TakeStore,
};

pub const ADM_PORT: i32 = 4001;

/// Every parameter, in the order that hosts list them.
#[derive(Default)]
pub struct OrmiaParams(ParamTree);

impl Saved for OrmiaParams {
    const BULK: &str = "take";
}

#[derive(Params)]
pub struct ParamTree {
    #[id = "format"]
    pub format: EnumParam<FormatChoice>,
    #[id = "model"]
    pub model: EnumParam<ModelChoice>,
    #[id = "response"]
    pub response: FloatParam,
    #[id = "sensitivity"]
    pub sensitivity: FloatParam,
    #[id = "sources"]
    pub sources: IntParam,
    #[id = "low"]
    pub low_hz: FloatParam,
    #[id = "high"]
    pub high_hz: FloatParam,
    #[id = "bypass"]
    pub bypass: BoolParam,
    #[id = "output"]
    pub output: EnumParam<OutputChoice>,
    #[nested(group = "Microphone")]
    pub microphone: MicrophoneParams,
    #[nested(group = "Mapping")]
    pub mapping: MappingParams,
    #[nested(group = "MIDI")]
    pub midi: MidiParams,
    #[nested(group = "OSC")]
    pub osc: OscParams,
    #[id = "write_automation"]
    pub write_automation: BoolParam,
    #[nested(array, group = "Slot")]
    pub slots: [SlotParams; SLOTS],
    #[nested(array, group = "Spot")]
    pub spots: [SpotParams; SPOTS],
    #[nested(array, group = "Slot")]
    pub slot_ports: [SlotPort; SLOTS],
    #[nested(array, group = "Excluded Region")]
    pub excluded: [ExcludedRegion; EXCLUDED_REGIONS],
    #[id = "trust_input"]
    pub trusts_input: BoolParam,
    #[id = "capture"]
    pub capture: BoolParam,
    #[id = "isolation"]
    pub isolation: EnumParam<IsolationChoice>,
    #[nested(array, group = "Slot")]
    pub faders: [Fader; SLOTS],
    #[persist = "take"]
    pub take: TakeStore,
    /// What Ormia Pan knows this instance by, or 0 until one has picked from it.
    #[persist = "instance"]
    pub instance: AtomicU64,
    #[persist = "picture"]
    pub picture: Mutex<Picture>,
    #[persist = "learnt_spots"]
    pub learnt: LearntSpots,
    /// In points.
    #[persist = "editor_size"]
    pub editor_size: Arc<Mutex<Option<[u16; 2]>>>,
    #[persist = "editor_view"]
    pub editor_view: Mutex<View>,
}

#[derive(Params)]
pub struct MicrophoneParams {
    #[id = "capsule_radius"]
    pub capsule_radius_mm: FloatParam,
    #[id = "mounting"]
    pub mounting: EnumParam<MountingChoice>,
    #[id = "yaw"]
    pub yaw_deg: FloatParam,
    #[id = "pitch"]
    pub pitch_deg: FloatParam,
    #[id = "roll"]
    pub roll_deg: FloatParam,
}

#[derive(Params)]
pub struct MappingParams {
    #[id = "lookahead"]
    pub lookahead_ms: IntParam,
    #[id = "smoothing"]
    pub smoothing_ms: FloatParam,
    #[id = "offset"]
    pub offset_deg: FloatParam,
    #[id = "mirror"]
    pub mirror: BoolParam,
    #[id = "scaling"]
    pub scaling: EnumParam<ScalingChoice>,
}

#[derive(Params)]
pub struct MidiParams {
    #[id = "midi_send"]
    pub send: BoolParam,
    #[id = "midi_14_bit"]
    pub fourteen_bit: BoolParam,
    #[id = "cc_azimuth"]
    pub azimuth: IntParam,
    #[id = "cc_elevation"]
    pub elevation: IntParam,
    #[id = "cc_confidence"]
    pub confidence: IntParam,
}

#[derive(Params)]
pub struct OscParams {
    #[id = "osc_send"]
    pub send: BoolParam,
    #[id = "osc_preset"]
    pub preset: EnumParam<OscPreset>,
    #[id = "osc_port"]
    pub port: IntParam,
    #[id = "osc_delay"]
    pub delay_ms: IntParam,
    #[id = "reaper_fx"]
    pub reaper_fx: IntParam,
    #[id = "reaper_azimuth"]
    pub reaper_azimuth: IntParam,
    #[id = "reaper_elevation"]
    pub reaper_elevation: IntParam,
    #[persist = "osc_host"]
    pub host: Mutex<String>,
    #[persist = "osc_custom"]
    pub custom: Mutex<String>,
}

#[derive(Params)]
pub struct SlotParams {
    /// Outputs: the plugin writes these two, and never acts on them.
    #[id = "azimuth"]
    pub azimuth: FloatParam,
    #[id = "elevation"]
    pub elevation: FloatParam,
    #[id = "follow"]
    pub follow: EnumParam<FollowChoice>,
    #[id = "region_azimuth"]
    pub region_azimuth_deg: FloatParam,
    #[id = "region_elevation"]
    pub region_elevation_deg: FloatParam,
    #[id = "region_radius"]
    pub region_radius_deg: FloatParam,
    #[id = "midi_channel"]
    pub midi_channel: IntParam,
    #[id = "osc_index"]
    pub osc_index: IntParam,
}

#[derive(Params)]
pub struct SlotPort {
    /// 0 leaves the slot on the port that all share.
    #[id = "osc_port"]
    pub port: IntParam,
}

#[derive(Params)]
pub struct Fader {
    #[id = "slot_gain"]
    pub gain_db: FloatParam,
    #[id = "slot_mute"]
    pub mute: BoolParam,
}

#[derive(Params)]
pub struct ExcludedRegion {
    #[id = "excluded"]
    pub is_on: BoolParam,
    #[id = "excluded_azimuth"]
    pub azimuth_deg: FloatParam,
    #[id = "excluded_elevation"]
    pub elevation_deg: FloatParam,
    #[id = "excluded_radius"]
    pub radius_deg: FloatParam,
}

#[derive(Params)]
pub struct SpotParams {
    #[id = "spot_mode"]
    pub mode: EnumParam<SpotModeChoice>,
    #[id = "spot_gain"]
    pub gain_db: FloatParam,
    #[id = "spot_align"]
    pub align: BoolParam,
    /// These four apply in Manual.
    #[id = "spot_azimuth"]
    pub azimuth_deg: FloatParam,
    #[id = "spot_elevation"]
    pub elevation_deg: FloatParam,
    #[id = "spot_delay"]
    pub delay_ms: FloatParam,
    #[id = "spot_invert"]
    pub invert: BoolParam,
}

impl Default for ParamTree {
    fn default() -> Self {
        let (scaling, layout) = (Arc::new(AtomicUsize::new(0)), MidiLayout::default());
        let controller = |name: &str, quantity: Quantity| {
            let range = [MidiLayout::CONTROLLERS.start(), MidiLayout::CONTROLLERS.end()].map(|&number| number.into());
            whole(name, layout.controllers[quantity as usize].into(), range)
        };
        Self {
            format: EnumParam::new("Format", FormatChoice::AmbiX),
            model: EnumParam::new("Model", ModelChoice::Full),
            response: percent("Response"),
            sensitivity: percent("Sensitivity"),
            sources: IntParam::new("Sources", MAX_SOURCES as i32, IntRange::Linear { min: 1, max: MAX_SOURCES as i32 }),
            low_hz: frequency("Low Limit", *BAND_HZ.start()),
            high_hz: frequency("High Limit", *BAND_HZ.end()),
            bypass: BoolParam::new("Bypass", false).make_bypass(),
            output: EnumParam::new("Output", OutputChoice::Thru),
            microphone: MicrophoneParams {
                capsule_radius_mm: linear("Capsule Radius", DEFAULT_CAPSULE_RADIUS_MM, [0.0, 50.0], 1, " mm")
                    .non_automatable(),
                mounting: EnumParam::new("Mounting", MountingChoice::Upright),
                yaw_deg: angle("Yaw", 180.0),
                pitch_deg: angle("Pitch", 90.0),
                roll_deg: angle("Roll", 180.0),
            },
            midi: MidiParams {
                send: BoolParam::new("MIDI Send", false),
                fourteen_bit: BoolParam::new("MIDI 14-bit", layout.fourteen_bit).non_automatable(),
                azimuth: controller("Azimuth CC", Quantity::Azimuth),
                elevation: controller("Elevation CC", Quantity::Elevation),
                confidence: controller("Confidence CC", Quantity::Confidence),
            },
            osc: OscParams {
                send: BoolParam::new("OSC Send", false),
                preset: EnumParam::new("OSC Preset", OscPreset::Adm).non_automatable(),
                port: whole("OSC Port", ADM_PORT, [1, 65_535]),
                delay_ms: whole("OSC Delay", 0, [0, 1_000]).with_unit(" ms"),
                reaper_fx: optional("REAPER FX", 64, "Not set"),
                reaper_azimuth: optional("REAPER Azimuth Parameter", 1_000, "Not set"),
                reaper_elevation: optional("REAPER Elevation Parameter", 1_000, "Not set"),
                host: Mutex::new("127.0.0.1".into()),
                custom: Mutex::new("/ormia/{n} azimuth elevation confidence".into()),
            },
            write_automation: BoolParam::new("Write Automation", false).non_automatable(),
            slots: std::array::from_fn(|slot| SlotParams::new(slot as i32 + 1, &scaling)),
            spots: std::array::from_fn(|spot| SpotParams::new(spot + 1)),
            mapping: MappingParams {
                lookahead_ms: whole("Look-ahead", 0, [0, MAX_LOOKAHEAD_MS as i32]).with_unit(" ms"),
                smoothing_ms: skewed("Smoothing", 0.0, [0.0, 2_000.0], " ms"),
                offset_deg: angle("Azimuth Offset", 180.0),
                mirror: BoolParam::new("Mirror", false),
                scaling: EnumParam::new("Scaling", ScalingChoice::Sparta)
                    .non_automatable()
                    .with_callback(Arc::new(move |choice: ScalingChoice| scaling.store(choice.to_index(), Relaxed))),
            },
            slot_ports: std::array::from_fn(|slot| SlotPort {
                port: optional(format!("Slot {} OSC Port", slot + 1), 65_535, "Shared"),
            }),
            excluded: std::array::from_fn(|region| ExcludedRegion::new(region + 1)),
            trusts_input: BoolParam::new("Trust Input", false),
            capture: BoolParam::new("Capture", false),
            isolation: EnumParam::new("Isolation Output", IsolationChoice::Off),
            faders: std::array::from_fn(|slot| Fader {
                gain_db: linear(format!("Slot {} Gain", slot + 1), 0.0, [-60.0, 12.0], 1, " dB"),
                mute: BoolParam::new(format!("Slot {} Mute", slot + 1), false),
            }),
            take: TakeStore::default(),
            instance: 0.into(),
            picture: Mutex::default(),
            learnt: LearntSpots::default(),
            editor_size: Arc::default(),
            editor_view: Mutex::default(),
        }
    }
}

impl OscParams {
    /// The numbers of the effect and of its azimuth and elevation, once all are set.
    pub fn reaper_target(&self) -> Option<[i32; 3]> {
        Some([&self.reaper_fx, &self.reaper_azimuth, &self.reaper_elevation].map(IntParam::value))
            .filter(|target| !target.contains(&0))
    }
}

impl SlotParams {
    fn new(number: i32, scaling: &Arc<AtomicUsize>) -> Self {
        let name = |what: &str| format!("Slot {number} {what}");
        Self {
            azimuth: output(name("Azimuth"), Quantity::Azimuth, scaling),
            elevation: output(name("Elevation"), Quantity::Elevation, scaling),
            follow: EnumParam::new(
                name("Follows"),
                if number == 1 { FollowChoice::Dominant } else { FollowChoice::Off },
            ),
            region_azimuth_deg: angle(name("Region Azimuth"), 180.0),
            region_elevation_deg: angle(name("Region Elevation"), 90.0),
            region_radius_deg: linear(name("Region Radius"), 30.0, [5.0, 180.0], 0, "°"),
            midi_channel: whole(name("MIDI Channel"), number, [1, 16]),
            osc_index: whole(name("OSC Index"), number, [1, 256]),
        }
    }

    pub fn follow(&self) -> Follow {
        match self.follow.value() {
            FollowChoice::Off => Follow::Off,
            FollowChoice::Dominant => Follow::Dominant,
            FollowChoice::NextFree => Follow::NextFree,
            FollowChoice::Region => Follow::Region {
                centre: Direction::from_degrees(self.region_azimuth_deg.value(), self.region_elevation_deg.value()),
                radius_deg: self.region_radius_deg.value(),
            },
        }
    }
}

impl ExcludedRegion {
    fn new(number: usize) -> Self {
        let name = |what: &str| format!("Exclude {number} {what}");
        Self {
            is_on: BoolParam::new(format!("Exclude {number}"), false),
            azimuth_deg: angle(name("Azimuth"), 180.0),
            elevation_deg: angle(name("Elevation"), 90.0),
            radius_deg: linear(name("Radius"), 20.0, [5.0, 180.0], 0, "°"),
        }
    }

    pub fn region(&self) -> Option<Region> {
        self.is_on.value().then(|| Region {
            centre: Direction::from_degrees(self.azimuth_deg.value(), self.elevation_deg.value()),
            radius_deg: self.radius_deg.value(),
        })
    }
}

impl SpotParams {
    fn new(number: usize) -> Self {
        let name = |what: &str| format!("Spot {number} {what}");
        Self {
            mode: EnumParam::new(name("Mode"), SpotModeChoice::Follow),
            gain_db: linear(name("Gain"), 0.0, [-60.0, 12.0], 1, " dB"),
            align: BoolParam::new(name("Align"), true),
            azimuth_deg: angle(name("Azimuth"), 180.0),
            elevation_deg: angle(name("Elevation"), 90.0),
            delay_ms: linear(name("Delay"), 0.0, [-MAX_SPOT_DELAY_MS, MAX_SPOT_DELAY_MS], 2, " ms"),
            invert: BoolParam::new(name("Invert"), false),
        }
    }

    pub fn mode(&self) -> SpotMode {
        let unless_manual =
            if self.mode.value() == SpotModeChoice::Freeze { SpotMode::Freeze } else { SpotMode::Follow };
        self.manual().map_or(unless_manual, SpotMode::Manual)
    }

    pub fn manual(&self) -> Option<Placement> {
        (self.mode.value() == SpotModeChoice::Manual).then(|| Placement {
            direction: Direction::from_degrees(self.azimuth_deg.value(), self.elevation_deg.value()),
            delay_ms: self.delay_ms.value(),
            inverted: self.invert.value(),
        })
    }
}

impl OrmiaParams {
    pub fn settings(&self) -> Settings {
        let (microphone, limits_hz) = (&self.microphone, [self.low_hz.value(), self.high_hz.value()]);
        Settings {
            format: self.format.value().into(),
            capsule_radius_mm: microphone.capsule_radius_mm.value(),
            orientation: self.orientation(),
            model: self.model.value().into(),
            response: self.response.value() / 100.0,
            sensitivity: self.sensitivity.value() / 100.0,
            sources: self.sources.value() as usize,
            low_hz: limits_hz[0].min(limits_hz[1]),
            high_hz: limits_hz[0].max(limits_hz[1]),
            excluded: self.excluded.each_ref().map(ExcludedRegion::region),
            trusts_input: self.trusts_input.value(),
        }
    }

    pub fn orientation(&self) -> Orientation {
        Orientation {
            mounting: self.microphone.mounting.value().into(),
            yaw_deg: self.microphone.yaw_deg.value(),
            pitch_deg: self.microphone.pitch_deg.value(),
            roll_deg: self.microphone.roll_deg.value(),
        }
    }

    pub fn mapping(&self) -> Mapping {
        Mapping {
            follow: self.slots.each_ref().map(SlotParams::follow),
            smoothing_ms: self.mapping.smoothing_ms.value(),
            mirror: self.mapping.mirror.value(),
            azimuth_offset_deg: self.mapping.offset_deg.value(),
            scaling: self.mapping.scaling.value().into(),
        }
    }

    pub fn midi_layout(&self) -> MidiLayout {
        MidiLayout {
            channels: self.slots.each_ref().map(|slot| slot.midi_channel.value() as u8),
            controllers: [&self.midi.azimuth, &self.midi.elevation, &self.midi.confidence]
                .map(|number| number.value() as u8),
            fourteen_bit: self.midi.fourteen_bit.value(),
        }
    }

    pub fn panner(&self, latency: usize) -> PannerSettings {
        PannerSettings {
            output: if self.bypass.value() { Output::Thru } else { self.output.value().into() },
            gains: self.spots.each_ref().map(|spot| gain_of(&spot.gain_db)),
            align: self.spots.each_ref().map(|spot| spot.align.value()),
            latency,
        }
    }
}

/// The bottom of the range is silence, and what reads as 0.0 dB is exactly that.
pub fn gain_of(gain_db: &FloatParam) -> f32 {
    match gain_db.value() {
        _ if gain_db.modulated_normalized_value() <= 0.0 => 0.0,
        -1e-3..1e-3 => 1.0,
        value => util::db_to_gain(value),
    }
}

pub fn samples_in(milliseconds: u32, sample_rate_hz: u32) -> usize {
    ((u64::from(milliseconds) * u64::from(sample_rate_hz) + 500) / 1000) as usize
}
