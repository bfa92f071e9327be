//! A set of steps, as ranges.

use std::ops::Range;

/// In order, with a gap after each.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Spans(Vec<Range<u64>>);

impl FromIterator<Range<u64>> for Spans {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(ranges: I) -> Self {
        let mut ranges = Vec::from_iter(ranges.into_iter().filter(|range| !range.is_empty()));
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let meets = next.start <= last.end;
            last.end = if meets { last.end.max(next.end) } else { last.end };
            meets
        });
        Self(ranges)
    }
}

impl Spans {
    pub fn of(range: Range<u64>) -> Self {
        Self::from_iter([range])
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Range<u64>> + Clone {
        self.0.iter().cloned()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, step: u64) -> bool {
        self.within(step..step + 1).next().is_some()
    }

    /// The parts of `range` that are in the set.
    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let later = &self.0[self.0.partition_point(|span| span.end <= range.start)..];
        let meeting = later.iter().take_while(move |span| span.start < range.end);
        meeting.map(move |span| span.start.max(range.start)..span.end.min(range.end))
    }

    pub(super) fn complement(&self) -> Self {
        let starts = [0].into_iter().chain(self.iter().map(|span| span.end));
        starts.zip(self.iter().map(|span| span.start).chain([u64::MAX])).map(|(start, end)| start..end).collect()
    }

    pub(super) fn delayed(&self, steps: u64) -> Self {
        self.iter().map(|span| span.start + steps..span.end + steps).collect()
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn a_step_is_in_the_set_if_any_range_had_it_and_otherwise_in_its_complement() {
        let mut rng = StdRng::seed_from_u64(0);
        for _ in 0..200 {
            let ranges = [(); 6].map(|()| rng.random_range(0..50)).map(|start| start..start + start % 7);
            let spans = Spans::from_iter(ranges.clone());
            assert!(spans.0.windows(2).all(|pair| pair[0].end < pair[1].start));
            for step in 0..60 {
                let is_in = ranges.iter().any(|range| range.contains(&step));
                assert_eq!((spans.contains(step), spans.complement().contains(step)), (is_in, !is_in));
            }
        }
    }
}
