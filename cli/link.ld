/* mimalloc would set itself up before `main`. allocator/mod.rs does that when a build first needs it. */
SECTIONS { /DISCARD/ : { *mimalloc*:*(.init_array* .fini_array*) } } INSERT BEFORE .text;
