//! The blocks that a thread freed last, by size. They are still in the processor's cache, whereas
//! mimalloc goes through a whole page of blocks before it reuses one.

use std::alloc::Layout;
use std::cell::Cell;
use std::ptr::null_mut;

const STEP: usize = 16;
const LARGEST: usize = 16 << 10;
const CLASSES: usize = Class::of_size(LARGEST).0 + 1;
const KEPT_PER_CLASS: usize = 64;

/// Sizes go up by `STEP`, and then in four steps for each doubling, as mimalloc's do.
#[derive(Clone, Copy, PartialEq)]
pub struct Class(usize);

/// A stack of blocks, each of which starts with the address of the next.
struct Stack {
    top: Cell<*mut u8>,
    height: Cell<usize>,
}

struct Stacks([Stack; CLASSES]);

thread_local! {
    static STACKS: Stacks =
        const { Stacks([const { Stack { top: Cell::new(null_mut()), height: Cell::new(0) } }; CLASSES]) };
}

impl Class {
    #[inline]
    pub fn of(layout: Layout) -> Option<Class> {
        (layout.size() <= LARGEST && layout.align() <= STEP).then(|| Class::of_size(layout.size()))
    }

    const fn of_size(size: usize) -> Class {
        let steps = size.saturating_sub(1) / STEP;
        let shift = (steps | 4).ilog2() as usize - 2;
        Class(4 * shift + (steps >> shift))
    }

    #[inline]
    pub fn layout(self) -> Layout {
        let shift = (self.0 / 4).saturating_sub(1);
        // SAFETY: `STEP` is a power of two, and the size is at most `LARGEST`.
        unsafe {
            Layout::from_size_align_unchecked(((self.0 - 4 * shift + 1) << shift) * STEP, STEP)
        }
    }

    #[inline]
    pub fn reuse(self) -> Option<*mut u8> {
        STACKS.try_with(|stacks| stacks.0[self.0].pop()).ok()?
    }

    /// `block` must be of this class, and no longer in use.
    #[inline]
    pub unsafe fn keep_or_release(self, block: *mut u8) {
        let keep = |stacks: &Stacks| {
            let Stack { top, height } = &stacks.0[self.0];
            (height.get() < KEPT_PER_CLASS).then(|| {
                height.set(height.get() + 1);
                unsafe { block.cast::<*mut u8>().write(top.replace(block)) }
            })
        };
        if STACKS.try_with(keep).ok().flatten().is_none() {
            unsafe { super::release(block, self.layout()) }
        }
    }
}

impl Stack {
    #[inline]
    fn pop(&self) -> Option<*mut u8> {
        let block = Some(self.top.get()).filter(|block| !block.is_null())?;
        // SAFETY: `keep_or_release` wrote this, and nothing has used the block since.
        self.top.set(unsafe { block.cast::<*mut u8>().read() });
        self.height.set(self.height.get() - 1);
        Some(block)
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        for (class, stack) in (0..).map(Class).zip(&self.0) {
            while let Some(block) = stack.pop() {
                // SAFETY: the stack owned it.
                unsafe { super::release(block, class.layout()) }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_size_has_the_smallest_class_that_holds_it() {
        for size in 1..=LARGEST {
            let Class(index) = Class::of_size(size);
            assert!(index < CLASSES && Class(index).layout().size() >= size);
            assert!(index == 0 || Class(index - 1).layout().size() < size);
        }
    }
}
