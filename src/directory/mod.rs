//! Every Ormia and Ormia Pan in this process. No audio thread comes here.

mod live;

use std::sync::{Arc, Mutex, Weak, atomic::Ordering::Relaxed};

pub use live::LiveSources;

use crate::{
    pan::PanShared,
    shared::{Shared, lock},
};

/// Each list is in the order of creation.
static ORMIAS: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());
static PANS: Mutex<Vec<Weak<PanShared>>> = Mutex::new(Vec::new());

fn living<T>(list: &Mutex<Vec<Weak<T>>>) -> Vec<Arc<T>> {
    lock(list).iter().filter_map(Weak::upgrade).collect()
}

fn add<T>(list: &Mutex<Vec<Weak<T>>>, new: &Arc<T>) {
    let mut list = lock(list);
    list.retain(|entry| entry.strong_count() > 0);
    list.push(Arc::downgrade(new));
}

pub fn add_ormia(shared: &Arc<Shared>) {
    add(&ORMIAS, shared);
}

/// At once, although an editor or a job may hold it for a moment longer.
pub fn remove_ormia(shared: &Arc<Shared>) {
    lock(&ORMIAS).retain(|entry| entry.as_ptr() != Arc::as_ptr(shared));
    refresh();
}

pub fn add_pan(shared: &Arc<PanShared>) {
    add(&PANS, shared);
}

pub fn ormias() -> Vec<Arc<Shared>> {
    let mut ormias = living(&ORMIAS);
    ormias.retain(|ormia| !ormia.is_replica.load(Relaxed));
    ormias
}

/// Brings each Ormia Pan's copy up to date. The caller must hold no lock of either plugin.
pub fn refresh() {
    let ormias = ormias();
    living(&PANS).iter().for_each(|pan| pan.refresh(&ormias));
}

/// What a pick knows `ormia` by. One on a copied track gets a number of its own here.
pub fn claim_instance(ormia: &Arc<Shared>) -> u64 {
    let own = ormia.params.instance.load(Relaxed);
    let first = ormias().into_iter().find(|other| other.params.instance.load(Relaxed) == own);
    if own == 0 || first.is_some_and(|first| !Arc::ptr_eq(&first, ormia)) {
        ormia.params.instance.store(std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0) | 1, Relaxed);
        ormia.mark_changed();
    }
    ormia.params.instance.load(Relaxed)
}
