//! Rows and hash indexes in borrowed storage. An index only finds rows, so nothing that is read
//! from a table depends on its capacity.

use bytemuck::Pod;

/// A row's number plus one; zero ends a chain. A microcontroller saves RAM with 16 bits.
#[cfg(all(target_os = "none", target_pointer_width = "32"))]
type Link = u16;
#[cfg(not(all(target_os = "none", target_pointer_width = "32")))]
type Link = u32;

/// The most rows in a table.
const MAX_ROWS: usize = if size_of::<Link>() == 2 { 65_535 } else { 1 << 24 };

/// Words of storage for `count` values.
pub(crate) const fn words_for<T>(count: usize) -> usize {
    count.saturating_mul(size_of::<T>()).div_ceil(4)
}

/// Takes room for `count` values off the front of `storage`.
pub(crate) fn take<'a, T: Pod>(storage: &mut &'a mut [u32], count: usize) -> Option<&'a mut [T]> {
    let words = storage.split_off_mut(..words_for::<T>(count))?;
    bytemuck::try_cast_slice_mut(words).ok()?.get_mut(..count)
}

/// A list with a fixed capacity.
pub(crate) struct Rows<'a, Row> {
    rows: &'a mut [Row],
    len: usize,
}

impl<'a, Row: Pod> Rows<'a, Row> {
    pub fn new(storage: &mut &'a mut [u32], capacity: usize) -> Option<Self> {
        (capacity <= MAX_ROWS).then_some(Self { rows: take(storage, capacity)?, len: 0 })
    }

    #[inline]
    pub fn all(&self) -> &[Row] {
        self.rows.get(..self.len).unwrap_or_default()
    }

    #[inline]
    pub fn all_mut(&mut self) -> &mut [Row] {
        self.rows.get_mut(..self.len).unwrap_or_default()
    }

    #[inline]
    pub fn get_mut(&mut self, index: usize) -> Option<&mut Row> {
        self.rows.get_mut(index)
    }

    /// Appends `row` and returns its index, unless the list is full.
    #[inline]
    pub fn push(&mut self, row: Row) -> Option<usize> {
        *self.rows.get_mut(self.len)? = row;
        self.len += 1;
        Some(self.len - 1)
    }

    /// Removes the rows that are not kept, by moving the last row into each gap. `moved` is told
    /// each such pair, with their indices before the move.
    pub fn swap_remove(
        &mut self,
        keep: impl Fn(&Row) -> bool,
        mut moved: impl FnMut((usize, &Row), (usize, &Row)),
    ) {
        for index in (0..self.len).rev() {
            let Some(row) = self.rows.get(index).filter(|row| !keep(row)) else { continue };
            let last = self.all().last().copied().unwrap_or(*row);
            self.len -= 1;
            moved((index, row), (self.len, &last));
            if let Some(gap) = self.rows.get_mut(index) {
                *gap = last;
            }
        }
    }

    /// Removes the rows that are not kept, leaving the rest in order.
    pub fn retain(&mut self, keep: impl Fn(&Row) -> bool) {
        for index in 0..core::mem::take(&mut self.len) {
            if let Some(row) = self.rows.get(index).copied().filter(&keep) {
                self.push(row);
            }
        }
    }
}

/// Chains of the rows whose keys hash alike. Whoever reads a chain compares the keys.
pub(crate) struct Index<'a> {
    heads: &'a mut [Link],
    next: &'a mut [Link],
}

impl<'a> Index<'a> {
    /// A chain for each few rows. A host has the memory for so many that keys seldom share one.
    const fn chains<L>(capacity: usize) -> usize {
        if size_of::<L>() == 2 { capacity / 8 + 1 } else { capacity.saturating_mul(2) | 1 }
    }

    pub const fn words(capacity: usize) -> usize {
        Self::words_with::<Link>(capacity)
    }

    /// Words of storage with links of this type.
    pub const fn words_with<L>(capacity: usize) -> usize {
        words_for::<L>(Self::chains::<L>(capacity)).saturating_add(words_for::<L>(capacity))
    }

    pub fn new(storage: &mut &'a mut [u32], capacity: usize) -> Option<Self> {
        let heads = take(storage, Self::chains::<Link>(capacity))?;
        heads.fill(0);
        Some(Self { heads, next: take(storage, capacity)? })
    }

    #[inline]
    fn chain_of(&self, key: u32) -> usize {
        ((u64::from(key.wrapping_mul(0x9e37_79b1)) * self.heads.len() as u64) >> 32) as usize
    }

    #[inline]
    pub fn insert(&mut self, key: u32, row: usize) {
        let chain = self.chain_of(key);
        if let (Some(head), Some(next)) = (self.heads.get_mut(chain), self.next.get_mut(row)) {
            *next = core::mem::replace(head, row as Link + 1);
        }
    }

    pub fn remove(&mut self, key: u32, row: usize) {
        let link = row as Link + 1;
        let after = self.next.get(row).copied().unwrap_or_default();
        let chain = self.chain_of(key);
        let before = self.rows(key).find(|&before| self.next.get(before) == Some(&link));
        let pointer = match before {
            Some(before) => self.next.get_mut(before),
            None => self.heads.get_mut(chain).filter(|head| **head == link),
        };
        if let Some(pointer) = pointer {
            *pointer = after;
        }
    }

    /// Follows [`Rows::swap_remove`]: the row `gone` is removed, and the row `last` takes its place.
    /// Each comes with its key, if it has one.
    pub fn swap_remove(&mut self, gone: (usize, Option<u32>), last: (usize, Option<u32>)) {
        if let Some(key) = gone.1 {
            self.remove(key, gone.0);
        }
        if let (Some(key), true) = (last.1, last.0 != gone.0) {
            self.remove(key, last.0);
            self.insert(key, gone.0);
        }
    }

    /// The rows that may have `key`.
    #[inline]
    pub fn rows(&self, key: u32) -> Chain<'_> {
        let link = self.heads.get(self.chain_of(key)).copied().unwrap_or_default();
        Chain { next: self.next, link }
    }

    #[inline]
    pub fn no_rows(&self) -> Chain<'_> {
        Chain { next: self.next, link: 0 }
    }
}

/// The numbers of the rows in one chain.
pub(crate) struct Chain<'a> {
    next: &'a [Link],
    link: Link,
}

impl Iterator for Chain<'_> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        // The link that ends a chain wraps to a row that no table has.
        let row = (self.link as usize).wrapping_sub(1);
        self.link = *self.next.get(row)?;
        Some(row)
    }
}

/// A row that is found by a key of its own.
pub(crate) trait Keyed: Pod {
    fn key(&self) -> u32;
}

/// Rows, each with a different key.
pub(crate) struct Table<'a, Row> {
    rows: Rows<'a, Row>,
    index: Index<'a>,
}

impl<'a, Row: Keyed> Table<'a, Row> {
    pub const fn words(capacity: usize) -> usize {
        words_for::<Row>(capacity).saturating_add(Index::words(capacity))
    }

    pub fn new(storage: &mut &'a mut [u32], capacity: usize) -> Option<Self> {
        Some(Self { rows: Rows::new(storage, capacity)?, index: Index::new(storage, capacity)? })
    }

    pub fn all(&self) -> &[Row] {
        self.rows.all()
    }

    #[inline]
    fn find(&self, key: u32) -> Option<usize> {
        self.index.rows(key).find(|&row| self.all().get(row).is_some_and(|row| row.key() == key))
    }

    #[inline]
    pub fn get(&self, key: u32) -> Option<&Row> {
        self.all().get(self.find(key)?)
    }

    /// The row with the key of `new`, which is added if there is none. `None` if the table is full.
    #[inline]
    pub fn entry(&mut self, new: Row) -> Option<&mut Row> {
        let row = self.place(new)?;
        self.row_mut(row)
    }

    /// The index of that row.
    #[inline]
    pub fn place(&mut self, new: Row) -> Option<usize> {
        self.find(new.key())
            .or_else(|| self.rows.push(new).inspect(|&row| self.index.insert(new.key(), row)))
    }

    #[inline]
    pub fn row_mut(&mut self, row: usize) -> Option<&mut Row> {
        self.rows.get_mut(row)
    }

    pub fn retain(&mut self, keep: impl Fn(&Row) -> bool) {
        self.rows.swap_remove(keep, |(gone, row), (last, moved)| {
            self.index.swap_remove((gone, Some(row.key())), (last, Some(moved.key())));
        });
    }
}
