//! Runs queries ahead of the build, on all cores. The results wait in the database, and the build
//! then takes them in order, so threads never change what it reports.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::Mutex;
use std::panic::resume_unwind;
use std::thread::Builder;

use nodecfg_grammar::ItemKind;

use super::queries::{RoleId, built_role, item_diagnostics, item_faults};
use crate::db::{Database, Db};
use crate::parse::{ItemId, parsed};

const MAX_BATCH: usize = 8;

#[derive(Default)]
pub(super) struct Ahead {
    /// A runaway takes seconds, and the other roles may well share it.
    has_run_away: AtomicBool,
}

impl Ahead {
    /// A role that `is_wanted` is built at once, while its tree is in the processor's cache.
    pub fn items(&self, db: &Database, items: &[ItemId], is_wanted: impl Fn(&dyn Db, ItemId) -> bool + Sync) {
        each_batch(db, items, |db, batch| {
            // A stage at a time, so that the processor's cache holds its code too.
            batch.iter().for_each(|item| _ = parsed(db, *item));
            batch.iter().for_each(|item| _ = (item_diagnostics(db, *item), item_faults(db, *item)));
            for &item in batch.iter().filter(|item| item.kind(db) == ItemKind::Role && is_wanted(db, **item)) {
                self.role(db, RoleId::new(db, item, 0));
            }
        });
    }

    pub fn roles(&self, db: &Database, roles: &[RoleId]) {
        each_batch(db, roles, |db, batch| batch.iter().for_each(|role| self.role(db, *role)));
    }

    fn role(&self, db: &Database, role: RoleId) {
        if !self.has_run_away.load(Ordering::Relaxed) && built_role(db, role).is_runaway() {
            self.has_run_away.store(true, Ordering::Relaxed);
        }
    }
}

/// Threads take the jobs in order, a batch at a time. This thread works too, so a small build does
/// not wait for another to wake.
fn each_batch<T: Sync>(db: &Database, jobs: &[T], work: impl Fn(&Database, &[T]) + Sync) {
    db.progress().start(jobs.len());
    let batches = Mutex::new(jobs.chunks((jobs.len() / 32).clamp(1, MAX_BATCH)));
    let next = || batches.lock().ok()?.next();
    let work_through = |db: &Database| {
        while let Some(batch) = next() {
            work(db, batch);
            db.progress().advance(batch.len());
        }
    };
    let threads = match jobs.len() {
        0..8 => 1,
        8..64 => 2,
        jobs => std::thread::available_parallelism().map_or(1, |cores| cores.get().min(jobs / 32)),
    };
    std::thread::scope(|scope| {
        let helper = |db: Database| Builder::new().spawn_scoped(scope, move || work_through(&db)).ok();
        let helpers: Vec<_> = (1..threads).filter_map(|_| helper(db.clone())).collect();
        work_through(db);
        // A cancellation must reach the caller as it is.
        helpers.into_iter().try_for_each(|helper| helper.join()).unwrap_or_else(|cause| resume_unwind(cause));
    });
}
