use std::ops::RangeInclusive;

use super::SLOTS;

/// Where each slot's values go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MidiLayout {
    /// From 1 to 16.
    pub channels: [u8; SLOTS],
    /// For azimuth, elevation and confidence. MIDI pairs only 0 to 31 with a fine controller, so others send 7 bits.
    pub controllers: [u8; 3],
    pub fourteen_bit: bool,
}

impl MidiLayout {
    /// 0 is bank select, and those above are channel modes such as All Notes Off.
    pub const CONTROLLERS: RangeInclusive<u8> = 1..=119;
    const FINE_OFFSET: u8 = 32;

    fn fine_partner(&self, controller: u8) -> Option<u8> {
        (self.fourteen_bit && controller < Self::FINE_OFFSET).then(|| controller + Self::FINE_OFFSET)
    }

    /// Whether two values would be sent on one controller.
    pub fn has_clash(&self) -> bool {
        let used =
            self.controllers.iter().flat_map(|&controller| [Some(controller), self.fine_partner(controller)]).flatten();
        used.clone().fold(0u128, |set, controller| set | 1 << controller).count_ones() as usize != used.count()
    }
}

impl Default for MidiLayout {
    /// MIDI 1.0 assigns nothing to controllers 20 to 22 or to their fine partners, 52 to 54.
    fn default() -> Self {
        Self { channels: std::array::from_fn(|slot| slot as u8 + 1), controllers: [20, 21, 22], fourteen_bit: true }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ControlChange {
    /// From 0, as on the wire.
    pub channel: u8,
    pub controller: u8,
    pub value: u8,
}

/// Turns values into control changes, and leaves out those that would repeat the last.
#[derive(Debug, Clone, Default)]
pub struct MidiEncoder {
    sent: [[[Option<ControlChange>; 2]; 3]; SLOTS],
}

impl MidiEncoder {
    /// Encodes `value`, from 0 to 1, of the quantity with this index.
    pub fn encode(
        &mut self,
        layout: &MidiLayout,
        slot: usize,
        quantity: usize,
        value: f32,
    ) -> impl Iterator<Item = ControlChange> + use<> {
        let (channel, controller) = (layout.channels[slot] - 1, layout.controllers[quantity]);
        let change = |controller, value| Some(ControlChange { channel, controller, value });
        let changes = if let Some(fine) = layout.fine_partner(controller) {
            let value = (value * 16_383.0).round() as u16;
            // A coarse message resets the fine value in receivers, so both are always sent, coarse first.
            [change(controller, (value >> 7) as u8), change(fine, value as u8 & 0x7f)]
        } else {
            [change(controller, (value * 127.0).round() as u8), None]
        };
        let is_new = std::mem::replace(&mut self.sent[slot][quantity], changes) != changes;
        changes.into_iter().flatten().filter(move |_| is_new)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_become_pairs_or_single_messages_and_are_not_repeated() {
        let (mut encoder, layout) = (MidiEncoder::default(), MidiLayout::default());
        let mut encode = |layout: MidiLayout, value| -> Vec<_> {
            encoder
                .encode(&layout, 1, 0, value)
                .map(|change| (change.channel, change.controller, change.value))
                .collect()
        };
        assert_eq!(encode(layout, 0.5), [(1, 20, 64), (1, 52, 0)]);
        assert_eq!(encode(layout, 0.5), []);
        assert_eq!(encode(layout, 1.0), [(1, 20, 127), (1, 52, 127)]);
        assert_eq!(encode(MidiLayout { fourteen_bit: false, ..layout }, 1.0), [(1, 20, 127)]);
        assert_eq!(encode(MidiLayout { controllers: [102, 103, 104], ..layout }, 0.0), [(1, 102, 0)]);
    }
}
