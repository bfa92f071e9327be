use crate::{Direction, Estimate, Source};

/// Tracks this close together are one source that was lost and found again.
const SAME_SOURCE_DEG: f32 = 20.0;

/// Reduces a recording's estimates to the source that sounds longest. Unlike the analyser, it allocates.
#[derive(Debug, Default)]
pub struct Summary {
    /// Indexed by track number.
    tracks: Vec<Totals>,
    has_spots: bool,
}

/// A track's number of estimates, and sums over them, each weighted by how surely it sounded.
#[derive(Debug, Default, Clone, Copy)]
struct Totals {
    steps: u64,
    weight: f64,
    direction: glam::DVec3,
    confidence: f64,
    power: f64,
}

impl Totals {
    fn add(&mut self, other: &Self) {
        self.steps += other.steps;
        self.weight += other.weight;
        self.direction += other.direction;
        self.confidence += other.confidence;
        self.power += other.power;
    }

    fn mean(&self, track: u32) -> Option<Source> {
        let (confidence, level_db) =
            ((self.confidence / self.weight) as f32, 10.0 * (self.power / self.weight).log10() as f32);
        Some(Source { track, direction: self.direction()?, confidence, level_db, ..Source::default() })
    }

    fn direction(&self) -> Option<Direction> {
        Direction::new(self.direction.as_vec3())
    }
}

impl Summary {
    pub fn add(&mut self, estimate: &Estimate) {
        self.has_spots |= estimate.spots.iter().any(|spot| spot.connected);
        for source in estimate.reported() {
            let track = source.track as usize;
            if track >= self.tracks.len() {
                self.tracks.resize(track + 1, Totals::default());
            }
            let confidence = f64::from(source.confidence);
            let weight = confidence * confidence;
            self.tracks[track].add(&Totals {
                steps: 1,
                weight,
                direction: source.direction.vector().as_dvec3() * weight,
                confidence: confidence * weight,
                power: 10f64.powf(f64::from(source.level_db) / 10.0) * weight,
            });
        }
    }

    /// The source that sounds longest, if any did, or each spot that was found.
    ///
    /// `whole_input` is from [`crate::Analyzer::whole_input_direction`], and takes the place of the source's own.
    pub fn finish(self, whole_input: Option<(Direction, f32)>) -> Vec<Source> {
        if self.has_spots {
            return (0..).zip(&self.tracks).filter_map(|(track, totals)| totals.mean(track)).collect();
        }
        let placed =
            |source| whole_input.map_or(source, |(direction, confidence)| Source { direction, confidence, ..source });
        self.longest().map(placed).into_iter().collect()
    }

    fn longest(mut self) -> Option<Source> {
        self.tracks.sort_by_key(|totals| std::cmp::Reverse(totals.steps));
        // Few places fit on the sphere, so this takes time in proportion to the tracks.
        let mut places: Vec<(Direction, Totals)> = Vec::new();
        for (direction, totals) in self.tracks.iter().filter_map(|totals| Some((totals.direction()?, totals))) {
            match places.iter_mut().find(|(centre, _)| centre.angle_deg(direction) < SAME_SOURCE_DEG) {
                Some((_, place)) => place.add(totals),
                None => places.push((direction, *totals)),
            }
        }
        places.iter().max_by(|a, b| a.1.steps.cmp(&b.1.steps).then(a.1.weight.total_cmp(&b.1.weight)))?.1.mean(0)
    }
}
