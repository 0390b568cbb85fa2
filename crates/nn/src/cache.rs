//! Key-value caches: which pages of a layer's store belong to which sequence.

use std::cell::RefCell;
use std::rc::Rc;

use burn::tensor::{Device, Tensor};
use sotto_kernels::{Attending, HeadShape, KvStore, PAGE, Precision, ops};

/// For each page, how many sequences hold it.
type Holders = Rc<RefCell<Vec<u32>>>;

/// The stores of some layers. A page has the same number in each of them.
pub struct PagePool {
    pub layers: Vec<KvStore>,
    holders: Holders,
}

/// Cached positions. A clone shares their pages until either is extended, and dropping frees them.
pub struct Sequence {
    pages: Vec<u32>,
    length: usize,
    holders: Holders,
}

impl PagePool {
    /// A pool with room for `pages`, which grows when that runs out.
    pub fn new(
        layers: usize,
        shape: HeadShape,
        precision: Precision,
        pages: usize,
        device: &Device,
    ) -> Self {
        Self {
            layers: (0..layers).map(|_| KvStore::new(shape, precision, pages, device)).collect(),
            holders: Rc::new(RefCell::new(vec![0; pages])),
        }
    }

    pub fn sequence(&self) -> Sequence {
        Sequence { pages: Vec::new(), length: 0, holders: self.holders.clone() }
    }

    /// Lengthens `sequence` by `count` positions, and returns the slots to store them in.
    pub fn extend(&mut self, sequence: &mut Sequence, count: usize) -> Vec<u32> {
        let start = sequence.length;
        if let Some(last) = sequence.pages.get_mut(start / PAGE)
            && self.holders.borrow()[*last as usize] > 1
        {
            let own = self.allocate();
            self.layers.iter_mut().for_each(|store| ops::copy_page(store, *last, own));
            self.holders.borrow_mut()[*last as usize] -= 1;
            *last = own;
        }
        sequence.length += count;
        while sequence.pages.len() * PAGE < sequence.length {
            sequence.pages.push(self.allocate());
        }
        let slot = |at: usize| sequence.pages[at / PAGE] * PAGE as u32 + (at % PAGE) as u32;
        (start..sequence.length).map(slot).collect()
    }

    fn allocate(&mut self) -> u32 {
        let mut holders = self.holders.borrow_mut();
        let page = holders.iter().position(|&count| count == 0).unwrap_or(holders.len());
        if page == holders.len() {
            holders.resize(page + page.div_ceil(2), 0);
            self.layers.iter_mut().for_each(|store| store.grow(holders.len()));
        }
        holders[page] = 1;
        page as u32
    }
}

impl Sequence {
    pub fn positions(&self) -> usize {
        self.length
    }

    /// Forgets the positions from `length` on.
    pub fn truncate(&mut self, length: usize) {
        self.length = self.length.min(length);
        for page in self.pages.drain(self.length.div_ceil(PAGE)..) {
            self.holders.borrow_mut()[page as usize] -= 1;
        }
    }

    /// Goes on with the later positions of `other`, sharing them. This must end on a page's edge.
    pub fn continue_with(&mut self, other: &Self) {
        if let Some(later @ [_, ..]) = other.pages.get(self.pages.len()..) {
            assert!(self.length.is_multiple_of(PAGE));
            later.iter().for_each(|&page| self.holders.borrow_mut()[page as usize] += 1);
            self.pages.extend(later);
            self.length = other.length;
        }
    }

    /// `rows` queries that see every position.
    pub fn seen_by(&self, rows: usize) -> Attending<'_> {
        Attending { rows, pages: &self.pages, keys: self.length, causal: false }
    }

    /// The last `rows` positions as queries, each seeing itself and those before.
    pub fn seen_by_last(&self, rows: usize) -> Attending<'_> {
        Attending { causal: true, ..self.seen_by(rows) }
    }
}

impl Clone for Sequence {
    fn clone(&self) -> Self {
        let mut clone = Self { pages: Vec::new(), length: 0, holders: self.holders.clone() };
        clone.continue_with(self);
        clone
    }
}

impl Drop for Sequence {
    fn drop(&mut self) {
        self.truncate(0);
    }
}

/// The rows of one self-attention step: where each is cached, and what each sees.
pub struct Pass<'a> {
    pub slots: Vec<u32>,
    pub sequences: Vec<Attending<'a>>,
}

impl Pass<'_> {
    /// Caches the keys and values of `qkv`, and attends with its queries.
    pub fn attend(&self, qkv: &Tensor<2>, store: &mut KvStore) -> Tensor<2> {
        ops::store_kv(store, qkv, &self.slots);
        ops::attention(qkv, store, &self.sequences)
    }
}
