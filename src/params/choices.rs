//! The choices of each menu. Their IDs are saved in projects, and their order is what hosts automate.

use nice_plug::prelude::Enum;
use ormia_core::{Format, Model, Mounting, Output, control::Scaling};

/// A menu, and optionally the core type that has the same variants.
macro_rules! menu {
    ($name:ident $(for $core:ident)? { $($variant:ident = $id:literal $label:literal,)* }) => {
        #[derive(Enum, Debug, Clone, Copy, PartialEq, Eq)]
        pub enum $name {
            $(#[id = $id] #[name = $label] $variant,)*
        }
        menu!(@convert $name $(for $core)? { $($variant)* });
    };
    (@convert $name:ident { $($variant:ident)* }) => {};
    (@convert $name:ident for $core:ident { $($variant:ident)* }) => {
        impl From<$name> for $core {
            fn from(choice: $name) -> Self {
                match choice { $($name::$variant => Self::$variant,)* }
            }
        }
    };
}

menu!(FormatChoice for Format {
    AmbiX = "ambix" "AmbiX",
    N3d = "n3d" "N3D",
    FuMa = "fuma" "FuMa",
    AFormat = "a-format" "A-format",
});
menu!(MountingChoice for Mounting {
    Upright = "upright" "Upright",
    UpsideDown = "upside-down" "Upside down",
    EndFire = "end-fire" "End-fire",
});
menu!(ModelChoice for Model {
    Full = "full" "Full",
    Phase = "phase" "Phase (coarse)",
});
menu!(ScalingChoice for Scaling {
    Sparta = "sparta" "SPARTA",
    Iem = "iem" "IEM",
    Stereo = "stereo" "Stereo pan",
    Ambix = "ambix" "ambix_encoder",
});
menu!(OutputChoice for Output {
    Thru = "thru" "Thru",
    Mix = "mix" "Mix",
    SpotsOnly = "spots-only" "Spots Only",
});
menu!(IsolationChoice {
    Off = "off" "Off",
    Scene = "scene" "Scene",
    Channels = "channels" "Separate Channels",
});
menu!(FollowChoice {
    Off = "off" "Off",
    Dominant = "dominant" "Dominant",
    NextFree = "next-free" "Next free",
    Region = "region" "Region",
});
menu!(SpotModeChoice {
    Follow = "follow" "Follow",
    Freeze = "freeze" "Freeze",
    Manual = "manual" "Manual",
});
menu!(OscPreset {
    Adm = "adm" "ADM-OSC",
    StereoEncoder = "iem-stereo" "IEM StereoEncoder",
    MultiEncoder = "iem-multi" "IEM MultiEncoder",
    Icst = "icst" "ICST AmbiEncoder",
    Reaper = "reaper" "REAPER",
    Custom = "custom" "Custom",
});
