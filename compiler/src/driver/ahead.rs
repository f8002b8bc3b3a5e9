//! Runs queries ahead of the build, on all cores. The results wait in the database, and the build
//! then takes them in order, so threads never change what it reports.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::queries::{RoleId, built_role, item_diagnostics, item_faults};
use super::threads;
use crate::db::Database;
use crate::parse::{ItemId, parsed};

/// A batch goes through one stage at a time, so that the processor's cache holds code and trees.
const BATCH: usize = 16;

/// Fewer are done before another thread would have started.
const JOBS_FOR_A_THREAD: usize = 24;

#[derive(Clone, Default)]
pub(super) struct Ahead {
    /// A runaway takes seconds, and the other roles may well share it.
    has_run_away: Arc<AtomicBool>,
}

impl Ahead {
    /// Checks the items, and builds the role of each that is marked.
    pub fn items(&self, db: &Database, items: Vec<(ItemId, bool)>) {
        let this = self.clone();
        each_batch(db, items, move |db, batch| {
            batch.iter().for_each(|(item, _)| _ = parsed(db, *item));
            batch
                .iter()
                .for_each(|(item, _)| _ = (item_diagnostics(db, *item), item_faults(db, *item)));
            for (item, _) in batch.iter().filter(|(_, is_marked)| *is_marked) {
                this.role(db, RoleId::new(db, *item, 0));
            }
        });
    }

    pub fn roles(&self, db: &Database, roles: Vec<RoleId>) {
        let this = self.clone();
        each_batch(db, roles, move |db, batch| batch.iter().for_each(|role| this.role(db, *role)));
    }

    fn role(&self, db: &Database, role: RoleId) {
        if !self.has_run_away.load(Relaxed) && built_role(db, role).is_runaway() {
            self.has_run_away.store(true, Relaxed);
        }
    }
}

/// Threads take the jobs in order. This thread is one of them.
fn each_batch<T: Send + Sync + 'static>(
    db: &Database,
    jobs: Vec<T>,
    work: impl Fn(&Database, &[T]) + Send + Sync + 'static,
) {
    db.progress().start(jobs.len());
    let count = match jobs.len() / JOBS_FOR_A_THREAD {
        0 | 1 => 1,
        most => std::thread::available_parallelism().map_or(1, |cores| cores.get().min(most)),
    };
    let next = AtomicUsize::new(0);
    let work_through = Arc::new(move |db: &Database| {
        while let Some(batch) = jobs.chunks(BATCH).nth(next.fetch_add(1, Relaxed)) {
            work(db, batch);
            db.progress().advance(batch.len());
        }
    });
    let help = |_| {
        let (db, work_through) = (db.clone(), work_through.clone());
        threads::start(move || work_through(&db))
    };
    let helpers: Vec<_> = (1..count).filter_map(help).collect();
    work_through(db);
    helpers.into_iter().for_each(|helper| _ = helper.join());
}
