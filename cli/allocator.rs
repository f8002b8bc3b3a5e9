//! mimalloc, behind one huge page for the first allocations.
//!
//! mimalloc gives each size its own stretch of addresses, so even a small build would fault in
//! several megabytes, and that takes a fifth of its time. Here allocations lie end to end until the
//! page is full, and only the latest can be taken back. So at most this one page is wasted.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

use mimalloc::MiMalloc;

const PAGE: usize = 2 << 20;

/// Twice the page's size, so that it holds an aligned one wherever it is loaded.
struct Space(UnsafeCell<MaybeUninit<[u8; 2 * PAGE]>>);

// SAFETY: `USED` hands each byte to one owner at a time.
unsafe impl Sync for Space {}

static SPACE: Space = Space(UnsafeCell::new(MaybeUninit::uninit()));

/// How many bytes of the page are taken; all, once anything has not fitted.
static USED: AtomicUsize = AtomicUsize::new(0);

pub struct Allocator;

fn page() -> *mut u8 {
    SPACE.0.get().cast::<u8>().map_addr(|address| address.next_multiple_of(PAGE))
}

fn offset_of(block: *mut u8) -> Option<usize> {
    Some(block.addr().wrapping_sub(page().addr())).filter(|offset| *offset < PAGE)
}

/// Moves the end of the latest block. It fails if another has followed.
fn move_end(from: usize, to: usize) -> bool {
    to < PAGE && USED.compare_exchange(from, to, AcqRel, Relaxed).is_ok()
}

#[inline(never)]
fn take(layout: Layout) -> Option<*mut u8> {
    let start = |used: usize| used.next_multiple_of(layout.align());
    let end = |used: usize| start(used).saturating_add(layout.size());
    let used = USED.fetch_update(AcqRel, Relaxed, |used| Some(end(used).min(PAGE))).ok()?;
    if used == 0 {
        // SAFETY: the advice changes no contents. Without it, the page is only slower.
        _ = unsafe { rustix::mm::madvise(page().cast(), PAGE, rustix::mm::Advice::LinuxHugepage) };
    }
    (end(used) < PAGE && layout.align() <= PAGE).then(|| page().wrapping_add(start(used)))
}

// SAFETY: blocks in the page are aligned and never overlap, and all others are mimalloc's.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let block = if USED.load(Relaxed) < PAGE { take(layout) } else { None };
        block.unwrap_or_else(|| unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match offset_of(block) {
            Some(offset) => _ = move_end(offset + layout.size(), offset),
            None => unsafe { MiMalloc.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match offset_of(block) {
            Some(offset) if move_end(offset + layout.size(), offset + size) || size <= layout.size() => return block,
            // mimalloc copies a small block too, but takes longer to decide on it.
            None if size > 1024 => return unsafe { MiMalloc.realloc(block, layout, size) },
            _ => {}
        }
        let new = unsafe { self.alloc(Layout::from_size_align_unchecked(size, layout.align())) };
        if !new.is_null() {
            unsafe { new.copy_from_nonoverlapping(block, layout.size().min(size)) };
unsafe { self.dealloc(block, layout) };
        }
        new
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    /// The tests run on this allocator too, and these outgrow its page.
    #[test]
    fn blocks_keep_their_contents() {
        let mut random = proptest::test_runner::TestRng::deterministic_rng(Default::default());
        let mut blocks: Vec<Vec<u128>> = vec![Vec::new(); 64];
        for _ in 0..20_000 {
            let index = random.random_range(0..blocks.len());
            let block = &mut blocks[index];
            assert!(block.as_ptr().is_aligned() && block.iter().all(|item| *item == index as u128));
            block.resize(random.random_range(0..200), index as u128);
            block.shrink_to_fit();
        }
    }
}
