// Addresses the pages that `kv.rs` lays out.

const PAGE = 32u;

struct Arguments {
    heads: u32,
    group: u32,
    width: u32,
    padded_width: u32,
    // Of `x`.
    rows: u32,
    stride: u32,
    list: array<u32>,
}

@group(0) @binding(2) var<storage, read> x: array<f32>;

// A position's key. Its dimensions lie `PAGE` apart.
fn key_at(page: u32, head: u32, position: u32) -> u32 {
    return (page * args.heads + head) * 2u * PAGE * args.padded_width + position % PAGE;
}

// A position's value. Its dimensions are consecutive.
fn value_at(page: u32, head: u32, position: u32) -> u32 {
    return key_at(page, head, 0u) + (PAGE + position % PAGE) * args.padded_width;
}
