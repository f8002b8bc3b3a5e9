//! Runs queries ahead of the build, on all cores. The results wait in the database, and the build
//! then takes them in order, so threads never change what it reports.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use nodecfg_grammar::ItemKind;

use super::queries::{RoleId, built_role, item_diagnostics, item_faults};
use super::threads::Helper;
use crate::check::checked;
use crate::db::{Database, Db, SourceFile};
use crate::eval::native_defaults;
use crate::parse::{ItemId, items, parsed};
use crate::resolve::{Namespace, imported_files, resolved, scope};

/// A batch goes through one stage at a time, so that the processor's cache holds code and trees.
const BATCH: usize = 8;

/// Fewer are done before another thread would have started.
const JOBS_FOR_A_THREAD: usize = 24;

/// Prepares the steps that nearly every program calls, and then the user's runners and what the
/// roles call, from the last on. The build meanwhile reads the files and starts from the first, so the two seldom meet.
pub(super) fn libraries(db: &Database, roots: Vec<SourceFile>) -> Helper {
    Helper::start(db, move |db| {
        for name in ["shell", "file"] {
            _ = scope(db, db.builtins()).get(Namespace::Callable, name).map(|step| native_defaults(db, step));
        }
        let files = imported_files(db, &roots);
        let last_first = files.iter().flat_map(|file| items(db, *file)).rev().take(2 * JOBS_FOR_A_THREAD);
        for item in last_first {
            match item.kind(db) {
                ItemKind::Callable => _ = item_diagnostics(db, *item),
                ItemKind::Role => resolved(db, *item).items().rev().for_each(|used| _ = checked(db, used)),
                _ => {}
            }
        }
    })
}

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
            batch.iter().for_each(|(item, _)| _ = (item_diagnostics(db, *item), item_faults(db, *item)));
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
fn each_batch<T: Send + Sync + 'static>(db: &Database, jobs: Vec<T>, work: impl Fn(&Database, &[T]) + Send + Sync + 'static) {
    db.progress().start(jobs.len());
    let threads = match jobs.len() / JOBS_FOR_A_THREAD {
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
    let help = |work_through: Arc<dyn Fn(&Database) + Send + Sync>| Helper::start(db, move |db| work_through(db));
    let _helpers: Vec<Helper> = (1..threads).map(|_| help(work_through.clone())).collect();
    work_through(db);
}
