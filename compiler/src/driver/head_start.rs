//! Makes a command's database on another core while the command reads its arguments, and then helps
//! with its first build.

use std::sync::mpsc::{Receiver, sync_channel};

use nodecfg_grammar::ItemKind;

use super::queries::item_diagnostics;
use super::threads;
use crate::check::checked;
use crate::db::{Database, Db, Disk, Parameter, SourceFile};
use crate::eval::native_defaults;
use crate::parse::items;
use crate::resolve::{Namespace, imported_files, resolved, scope};

/// A build with more has threads of its own.
const MAX_ITEMS: usize = 48;

pub struct HeadStart(Receiver<Database>);

impl HeadStart {
    pub fn begin() -> HeadStart {
        let (sender, receiver) = sync_channel(1);
        threads::start(move || {
            let (helper, builds) = sync_channel(1);
            let db = Database::without_parameters(Disk).with_helper(helper);
            _ = sender.send(db.clone());
            // This thread waits without a snapshot, since one would block every change.
            prepare_common_steps(db);
            let first_build = builds.into_iter().next();
            first_build.into_iter().for_each(|(db, roots)| check_from_the_end(&db, &roots));
        });
        HeadStart(receiver)
    }

    pub fn database(self, parameters: Vec<Parameter>) -> Database {
        let db = self.0.recv().unwrap_or_else(|_| Database::without_parameters(Disk));
        db.with_parameters(parameters)
    }
}

fn prepare_common_steps(db: Database) {
    let builtins = scope(&db, db.builtins());
    for step in ["shell", "file"].iter().filter_map(|name| builtins.get(Namespace::Callable, name))
    {
        native_defaults(&db, step);
    }
}

/// The build starts from the first item, so the two seldom wait for each other.
fn check_from_the_end(db: &Database, roots: &[SourceFile]) {
    let files = imported_files(db, roots);
    for &item in files.iter().flat_map(|file| items(db, *file)).rev().take(MAX_ITEMS) {
        match item.kind(db) {
            ItemKind::Callable => _ = item_diagnostics(db, item),
            ItemKind::Role => {}
            _ => continue,
        }
        resolved(db, item).items().rev().for_each(|used| _ = checked(db, used));
    }
}
