// One invocation gives one score. The list has one band, then the head, then the pages.

const WORKGROUP = 64u;

fn run(group: u32) {
    let band = band_at(0u);
    let index = group * WORKGROUP + lane;
    if index < band.rows * band.keys {
        out[index] = score(band, index / band.keys, list(5u), index % band.keys);
    }
}
