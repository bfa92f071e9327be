//! A copy of the side chain. A host may give it the same memory as an output, which the framework overwrites first.

use ormia_core::SPOTS;
use try_lock::TryLock;

#[derive(Default)]
pub struct SideChain(TryLock<[Vec<f32>; SPOTS]>);

impl SideChain {
    /// Only while nothing is processed.
    pub fn reserve(&self, max_block: usize) {
        if let Some(mut copies) = self.0.try_lock() {
            // Written through once, so that the audio thread meets no page fault.
            copies.fill_with(|| vec![std::hint::black_box(f32::MIN); max_block]);
        }
    }

    /// Runs `process` on copies of the first channels, as many as there are spots.
    ///
    /// # Safety
    ///
    /// `channels` is null or holds `channel_count` pointers, each null or to `samples` values.
    pub unsafe fn with_copy<T>(
        &self,
        (channels, channel_count): (*const *mut f32, usize),
        samples: usize,
        process: impl FnOnce(&[&[f32]]) -> T,
    ) -> T {
        let Some(mut copies) = self.0.try_lock().filter(|copies| !channels.is_null() && samples <= copies[0].len())
        else {
            return process(&[]);
        };
        let count = channel_count.min(SPOTS);
        for (index, copy) in copies[..count].iter_mut().enumerate() {
            // SAFETY: the index is below `channel_count`, and the caller vouches for `samples` values.
            match unsafe { std::ptr::slice_from_raw_parts(*channels.add(index), samples).as_ref() } {
                Some(channel) => copy[..samples].copy_from_slice(channel),
                None => copy[..samples].fill(0.0),
            }
        }
        process(&copies.each_ref().map(|copy| &copy[..samples])[..count])
    }
}
