//! Runs queries ahead of the build, on all cores. The results wait in the database, and the build
//! then takes them in order, so threads never change what it reports.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nodecfg_grammar::ItemKind;
use rayon::prelude::*;

use super::queries::{RoleId, built_role, item_diagnostics, item_faults};
use crate::db::{Database, Db};
use crate::parse::ItemId;

#[derive(Default)]
pub(super) struct Ahead {
    /// A runaway takes seconds, and the other roles may well share it.
    has_run_away: AtomicBool,
}

impl Ahead {
    /// A role that `is_wanted` is built at once, while its tree is in the processor's cache.
    pub fn items(&self, db: &Database, items: &[ItemId], is_wanted: impl Fn(&dyn Db, ItemId) -> bool + Sync) {
        each(db, items, |db, &item| {
            _ = (item_diagnostics(db, item), item_faults(db, item));
            if item.kind(db) == ItemKind::Role && is_wanted(db, item) {
                self.role(db, RoleId::new(db, item, 0));
            }
        });
    }

    pub fn roles(&self, db: &Database, roles: &[RoleId]) {
        each(db, roles, |db, role| self.role(db, *role));
    }

    fn role(&self, db: &Database, role: RoleId) {
        if !self.has_run_away.load(Ordering::Relaxed) && built_role(db, role).is_runaway() {
            self.has_run_away.store(true, Ordering::Relaxed);
        }
    }
}

/// In parallel, if the jobs take long enough.
fn each<T: Sync>(db: &Database, jobs: &[T], work: impl Fn(&Database, &T) + Sync) {
    db.progress().start(jobs.len());
    let work = |db: &Database, job: &T| {
        work(db, job);
        db.progress().advance();
    };
    // A small build, or one after an edit, ends sooner than other threads would wake.
    let (started, mut rest) = (Instant::now(), jobs);
    while rest.len() < 32 || started.elapsed() < Duration::from_millis(2) {
        let Some(batch) = rest.split_off(..rest.len().clamp(1, 4)) else { return };
        batch.iter().for_each(|job| work(db, job));
    }
    rest.par_iter().with_min_len(8).for_each_with(db.clone(), |db, job| work(db, job));
}

