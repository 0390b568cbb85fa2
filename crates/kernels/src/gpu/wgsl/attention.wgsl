// What every form of attention reads. The list has a `Band` for each workgroup's rows, and then the
// sequences' pages. Heads of queries are counted from the first that `pages` serves.

const SCALE = inverseSqrt(f32(WIDTH));

@group(0) @binding(2) var<storage, read_write> out: array<f32>;
@group(0) @binding(3) var<storage, read> x: array<vec4f>;
@group(0) @binding(4) var<storage, read> pages: array<Cell>;

struct Band {
    first_row: u32,
    rows: u32,
    // The keys that the first row sees, and how many more each later row does.
    keys: u32,
    slope: u32,
    // Where the sequence's pages start in the list.
    table: u32,
}

fn band_at(index: u32) -> Band {
    let at = 5u * index;
    return Band(list(at), list(at + 1u), list(at + 2u), list(at + 3u), list(at + 4u));
}

fn query(row: u32, head: u32, quad: u32) -> vec4f {
    let start = row * args.stride + (args.first_head * args.group + head) * WIDTH;
    if IS_ALIGNED {
        return x[start / 4u + quad];
    }
    return four(start, WIDTH, 4u * quad);
}

fn key_of(band: Band, head: u32, position: u32) -> u32 {
    return key_cell(head / args.group, list(band.table + position / PAGE), position);
}

fn value_of(band: Band, head: u32, position: u32) -> u32 {
    return value_cell(head / args.group, list(band.table + position / PAGE), position);
}

fn score(band: Band, row: u32, head: u32, position: u32) -> f32 {
    let key = key_of(band, head, position);
    var sums = vec4f();
    for (var quad = 0u; quad < QUADS; quad++) {
        sums += query(row, head, quad) * from_cell(pages[key + quad * PAGE]);
    }
    return SCALE * dot(sums, vec4f(1.0));
}

fn write(row: u32, head: u32, quad: u32, mixed: vec4f) {
    let start = ((row * args.all_heads + args.first_head) * args.group + head) * WIDTH;
    for (var i = 4u * quad; i < min(4u * quad + 4u, WIDTH); i++) {
        out[start + i] = mixed[i % 4u];
    }
}
