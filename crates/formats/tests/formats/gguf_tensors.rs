use sotto_formats::{FormatError, Q4Block, Q8Block};

use crate::support::{Sparse, TYPES, assert_refused, header, key, rows, tensor};

fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

#[test]
fn every_type_has_the_python_packages_values() {
    let file = Sparse::of(TYPES);
    let (gguf, mut checkpoint) = (file.gguf().unwrap(), file.open_gguf().unwrap());
    assert_eq!(gguf.tensors.len(), 22);
    for [tensor, expected] in gguf.tensors.as_chunks().0 {
        let name = &*tensor.name;
        assert_eq!(format!("{:?}", tensor.tensor_type), name);
        let expected = bits(&rows(&mut checkpoint, &expected.name).unwrap());
        assert_eq!(expected.len() as u64, tensor.values());
        assert_eq!(bits(&rows(&mut checkpoint, name).unwrap()), expected, "{name}");

        let (reads, mut values) = (file.reads.get(), Vec::new());
        let take =
            |blocks: &mut [Q8Block]| values.extend(blocks.iter().flat_map(Q8Block::dequantize));
        let exact = checkpoint.read_blocks(name, &tensor.shape, take).unwrap();
        assert_eq!(exact, ["Q8_0", "Q4_0", "Q5_0"].contains(&name));
        assert_eq!(file.reads.get() > reads, exact);
        assert_eq!(bits(&values), if exact { expected } else { Vec::new() }, "{name}");
    }
}

#[test]
fn four_bit_types_keep_their_values_in_four_bits() {
    let file = Sparse::of(TYPES);
    let (gguf, mut checkpoint) = (file.gguf().unwrap(), file.open_gguf().unwrap());
    for [tensor, expected] in gguf.tensors.as_chunks().0 {
        let (name, mut blocks) = (&*tensor.name, Vec::<Q4Block>::new());
        let is_read = checkpoint.read_blocks(name, &tensor.shape, |read| blocks.extend(&*read));
        assert_eq!(is_read.unwrap(), ["Q4_0", "Q4_1", "Q4_K"].contains(&name));
        assert_eq!(checkpoint.is_four_bit(name), !blocks.is_empty());
        let expected = rows(&mut checkpoint, &expected.name).unwrap();
        for (block, expected) in blocks.iter().zip(expected.chunks(32)) {
            // The scale is rounded to f16, and the zero to a 128th of a step. A grid that lies far
            // from zero is fitted anew.
            let largest = expected.iter().fold(0.0, |largest, value| value.abs().max(largest));
            let spread =
                expected.iter().fold(0.0, |most, value| (value - expected[0]).abs().max(most));
            let share = if spread < largest / 2.0 { 1.0 / 15.0 } else { 1.0 / 500.0 };
            let bound = if name == "Q4_0" { 0.0 } else { share * largest + 1e-6 };
            for (value, expected) in block.dequantize().iter().zip(expected) {
                assert!((value - expected).abs() <= bound, "{name}: {value} is not {expected}");
            }
        }
    }
}

#[test]
fn tensors_take_new_names_and_pytorchs_shapes() {
    let open = |bytes, rename: fn(&str) -> String| Sparse::of(bytes).open_gguf()?.renamed(rename);
    assert_refused(|| open(&TYPES[..TYPES.len() - 1], str::to_owned), "model.gguf is cut short");
    assert_refused(|| open(TYPES, |_| "same".into()), "two tensors named same");
    let mut checkpoint = open(TYPES, str::to_lowercase).unwrap();

    assert!(!checkpoint.contains("Q4_K") && !checkpoint.contains("same"));
    assert_eq!(checkpoint.shape("q4_k"), Some(&[2, 512][..]));
    assert_eq!(checkpoint.values(), 2 * (3 * 105 + 5 * 288 + 3 * 1024));
    let turned = checkpoint.read_blocks::<Q8Block>("q8_0", &[96, 3], |_| unreachable!());
    assert!(matches!(turned, Err(FormatError::Shape { .. })));
}

#[test]
fn a_large_tensor_comes_in_small_pieces_of_whole_rows() {
    let block = |i: usize| [[0, 0x3c].as_slice(), &[(i % 101) as u8; 32]].concat();
    let data: Vec<u8> = (0..36_000).flat_map(block).collect();
    for (shape, row) in [(&[2000, 576][..], 576), (&[2000, 3, 192], 576), (&[1_152_000], 32)] {
        let sizes: Vec<_> = shape.iter().map(|&size| size as u64).collect();
        let file = Sparse::new(&header(&[], &[tensor("w", &sizes, 8, 0)]), 0, &data);
        let (mut checkpoint, mut seen) = (file.open_gguf().unwrap(), 0);
        let mut check = |values: usize, first: f32| {
            assert!(values.is_multiple_of(row) && values <= 1 << 19);
            assert_eq!(first, (seen % 1_152_000 / 32 % 101) as f32);
            seen += values;
        };
        checkpoint.read_rows("w", shape, |rows| check(rows.len(), rows[0])).unwrap();
        let take = |blocks: &mut [Q8Block]| check(blocks.len() * 32, blocks[0].dequantize()[0]);
        checkpoint.read_blocks("w", shape, take).unwrap();
        assert_eq!(seen, 2 * 1_152_000);
    }
}

#[test]
fn a_tensor_past_4_gib_is_read() {
    let head = header(&[], &[tensor("a", &[5, 1 << 28], 0, 0), tensor("b", &[1], 0, 5 << 30)]);
    let mut checkpoint = Sparse::new(&head, 5 << 30, &1.5f32.to_le_bytes()).open_gguf().unwrap();
    assert_eq!(rows(&mut checkpoint, "b").unwrap(), [1.5]);
    assert_refused(|| rows(&mut checkpoint, "a"), "a has rows of 268435456 values");
}

#[test]
fn the_files_own_alignment_is_used() {
    let alignment = key("general.alignment", 4, &256u32.to_le_bytes());
    let head = header(&[alignment], &[tensor("a", &[1], 0, 0)]);
    let file = Sparse::new(&head, 256 - head.len() as u64, &1.5f32.to_le_bytes());
    assert_eq!(rows(&mut file.open_gguf().unwrap(), "a").unwrap(), [1.5]);
}

#[test]
fn a_scale_or_offset_that_is_not_finite_is_refused() {
    let with_offsets = [3, 7, 12, 13].into_iter().flat_map(|kind| [(kind, 0), (kind, 2)]);
    for (kind, at) in with_offsets.chain([(1, 0), (2, 0), (6, 0), (8, 0), (14, 208)]) {
        for infinity_or_nan in [0x7c, 0xfe] {
            let mut data = [0; 512];
            data[at + 1] = infinity_or_nan;
            let file = Sparse::new(&header(&[], &[tensor("w", &[256], kind, 0)]), 0, &data);
            let mut checkpoint = file.open_gguf().unwrap();
            assert!(matches!(rows(&mut checkpoint, "w"), Err(FormatError::NotFinite(_))));
            let is_refused = |read| matches!(read, Err(FormatError::NotFinite(_)));
            let blocks = checkpoint.read_blocks::<Q8Block>("w", &[256], |_| unreachable!());
            assert_eq!(is_refused(blocks), [2, 6, 8].contains(&kind));
            let blocks = checkpoint.read_blocks::<Q4Block>("w", &[256], |_| unreachable!());
            assert_eq!(is_refused(blocks), [2, 3, 12].contains(&kind));
        }
    }
}
