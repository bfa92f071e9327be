//! A slot's values over time, packed so that ten hours of constant motion take about 20 MB.

use ormia_core::control::Quantity;

/// A slot's values from one step until the next entry.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Entry {
    pub step: u32,
    pub values: [u16; 3],
}

impl Entry {
    pub fn value(&self, quantity: Quantity) -> f32 {
        f32::from(self.values[quantity as usize]) / f32::from(u16::MAX)
    }

    fn numbers(&self) -> [i64; 4] {
        [self.step.into(), self.values[0].into(), self.values[1].into(), self.values[2].into()]
    }
}

/// Each entry as its differences from the one before.
#[derive(Debug, Clone, Default)]
pub struct Packed {
    bytes: Vec<u8>,
    pub last: Option<Entry>,
}

impl Packed {
    pub fn push(&mut self, entry: Entry) {
        let before = self.last.replace(entry).unwrap_or_default();
        for (number, before) in entry.numbers().into_iter().zip(before.numbers()) {
            leb128::write::signed(&mut self.bytes, number - before).expect("a vector takes any bytes");
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Entry> {
        let (mut bytes, mut numbers) = (&self.bytes[..], [0; 4]);
        std::iter::from_fn(move || {
            for number in &mut numbers {
                *number += leb128::read::signed(&mut bytes).ok()?;
            }
            let [step, values @ ..] = numbers;
            Some(Entry { step: step as u32, values: values.map(|value| value as u16) })
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn any_entries_come_back_as_they_went_in() {
        let (mut rng, mut packed) = (StdRng::seed_from_u64(0), Packed::default());
        let entries: Vec<_> = (0..1000).map(|_| Entry { step: rng.random(), values: rng.random() }).collect();
        entries.iter().for_each(|&entry| packed.push(entry));
        assert!(packed.iter().eq(entries));
    }
}
