// Addresses the cells of `pages`, which holds `heads` heads from the store's `first_head` on. A head
// has `capacity` pages. A page has its keys as `[QUADS][PAGE]` and its values as `[PAGE][QUADS]`, so
// that neighbouring lanes read neighbouring cells of both.

struct Arguments {
    groups: u32,
    list: u32,
    first_head: u32,
    heads: u32,
    capacity: u32,
    all_heads: u32,
    group: u32,
    // Of `x`.
    rows: u32,
    stride: u32,
    // For `attention_row.wgsl`.
    splits: u32,
    stores: u32,
    // For rotary embedding.
    turned: u32,
    is_interleaved: u32,
    has_gains: u32,
    epsilon: f32,
}

// A position's first cell of keys. The others follow `PAGE` apart.
fn key_cell(head: u32, page: u32, position: u32) -> u32 {
    return (head * args.capacity + page) * 2u * PAGE * QUADS + position % PAGE;
}

// A position's first cell of values. The others follow it.
fn value_cell(head: u32, page: u32, position: u32) -> u32 {
    return key_cell(head, page, 0u) + (PAGE + position % PAGE) * QUADS;
}
