// The list has the page to copy, and the one to copy it over.

const WORKGROUP = 64u;

@group(0) @binding(2) var<storage, read_write> pages: array<Cell>;

fn run(head: u32) {
    for (var i = lane; i < 2u * PAGE * QUADS; i += WORKGROUP) {
        pages[key_cell(head, list(1u), 0u) + i] = pages[key_cell(head, list(0u), 0u) + i];
    }
}
