@group(0) @binding(3) var<storage, read> pages: array<f32>;

// One query against one key. The sequence's pages start at `table` in the list.
fn score(row: u32, head: u32, table: u32, position: u32) -> f32 {
    let query = row * args.stride + head * args.width;
    let key = key_at(args.list[table + position / PAGE], head / args.group, position);
    var sum = 0.0;
    for (var i = 0u; i < args.width; i++) {
        sum += x[query + i] * pages[key + i * PAGE];
    }
    return sum * inverseSqrt(f32(args.width));
}
