use std::io::Cursor;

use safetensors::{Dtype, tensor::TensorView};
use sotto_formats::{Checkpoint, FormatError, Q8Block};

use crate::support::{Sparse, assert_refused, rows, with_length};

fn file(name: &str, dtype: Dtype, shape: &[usize], data: &[u8]) -> Vec<u8> {
    let view = TensorView::new(dtype, shape.to_vec(), data).unwrap();
    safetensors::serialize([(name, view)], None).unwrap()
}

fn open(files: &[&[u8]]) -> Result<Checkpoint, FormatError> {
    let mut checkpoint = Checkpoint::default();
    for bytes in files {
        checkpoint.add_shard("shard", Box::new(Cursor::new(bytes.to_vec())))?;
    }
    Ok(checkpoint)
}

fn read(checkpoint: &mut Checkpoint, name: &str, shape: &[usize]) -> Result<Vec<f32>, FormatError> {
    let mut all = Vec::new();
    checkpoint.read_rows(name, shape, |rows| all.extend(&*rows))?;
    Ok(all)
}

#[test]
fn every_float_type_is_read_across_shards() {
    let mut checkpoint = open(&[
        &file("a", Dtype::F32, &[2], &[0, 0, 0xc0, 0x3f, 0, 0, 0, 0xc0]),
        &file("b", Dtype::F16, &[2], &[0, 0x3e, 0, 0xc0]),
        &file("c", Dtype::BF16, &[2], &[0xc0, 0x3f, 0, 0xc0]),
    ])
    .unwrap();
    for name in ["a", "b", "c"] {
        assert_eq!(read(&mut checkpoint, name, &[2]).unwrap(), [1.5, -2.0]);
    }
}

#[test]
fn a_large_tensor_comes_in_small_pieces_of_whole_rows() {
    let data: Vec<u8> = (0..3000 * 700).flat_map(|i| (i as f32).to_le_bytes()).collect();
    let mut checkpoint = open(&[&file("w", Dtype::F32, &[3000, 700], &data)]).unwrap();
    let mut seen = 0;
    let check = |rows: &mut [f32]| {
        assert!(rows.len().is_multiple_of(700) && size_of_val(rows) <= 2 << 20);
        assert_eq!(rows[0], seen as f32);
        seen += rows.len();
    };
    checkpoint.read_rows("w", &[3000, 700], check).unwrap();
    assert_eq!(seen, 3000 * 700);
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let whole = file("a", Dtype::F32, &[4], &[0; 16]);
    for length in 0..whole.len() {
        assert!(matches!(open(&[&whole[..length]]), Err(FormatError::Truncated { .. })));
    }
}

#[test]
fn the_start_of_a_file_of_5_gb_is_checked_against_its_length() {
    let header = format!("{{{}}}", entry("a", &[1_250_000_000], 0, 5_000_000_000));
    let start = [&(header.len() as u64).to_le_bytes(), header.as_bytes()].concat();
    let check = |bytes: usize, length| {
        sotto_formats::check_safetensors("shard", &mut Cursor::new(&start[..bytes]), length)
    };
    let whole = 5_000_000_000 + start.len() as u64;
    for length in [None, Some(whole)] {
        assert!((0..start.len()).all(|bytes| check(bytes, length).unwrap().is_none()));
        assert_eq!(check(start.len(), length).unwrap(), Some(whole));
    }
    assert!(matches!(check(start.len(), Some(whole - 1)), Err(FormatError::Truncated { .. })));
}

#[test]
fn other_files_and_tensors_are_refused_by_cause() {
    assert!(matches!(open(&[b"<!doctype html>"]), Err(FormatError::NotSafetensors(_))));
    assert!(matches!(open(&[b"\x02\0\0\0\0\0\0\0{["]), Err(FormatError::Header { .. })));

    let nan = file("nan", Dtype::F32, &[1], &f32::NAN.to_le_bytes());
    let mut checkpoint = open(&[&nan, &file("int", Dtype::I8, &[1], &[1])]).unwrap();
    let mut error = |name, shape| read(&mut checkpoint, name, &[shape]).unwrap_err();
    assert!(matches!(error("nan", 1), FormatError::NotFinite(_)));
    assert!(matches!(error("nan", 2), FormatError::Shape { .. }));
    assert!(matches!(error("int", 1), FormatError::Dtype { .. }));
    assert!(matches!(error("other", 1), FormatError::Missing(_)));
}

fn entry(name: &str, shape: &[u64], start: u64, end: u64) -> String {
    format!(r#""{name}":{{"dtype":"F32","shape":{shape:?},"data_offsets":[{start},{end}]}}"#)
}

fn header(entries: &[String]) -> Vec<u8> {
    with_length(&format!("{{{}}}", entries.join(",")))
}

#[test]
fn a_tensor_with_more_bits_than_wasm_can_count_is_accepted() {
    let size = 3 << 30;
    let head = header(&[entry("a", &[3 << 18, 1024], 0, size), entry("b", &[1], size, size + 4)]);
    let mut checkpoint =
        Sparse::new(&head, size, &1.5f32.to_le_bytes()).open_safetensors().unwrap();
    assert_eq!(checkpoint.values(), (3 << 28) + 1);
    assert_eq!(rows(&mut checkpoint, "b").unwrap(), [1.5]);
    assert!(!checkpoint.read_blocks::<Q8Block>("b", &[1], |_| unreachable!()).unwrap());
}

#[test]
fn a_lying_header_is_refused_in_little_memory() {
    let one = |shape: &[u64], start, end| header(&[entry("a", shape, start, end)]);
    let cases = [
        (u64::MAX.to_le_bytes().to_vec(), "not a safetensors file"),
        ([&(30u64 << 20).to_le_bytes()[..], b"{}"].concat(), "trailing characters"),
        (one(&[1 << 32, 1 << 32], 0, 0), "over 4294967295 values"),
        (one(&[0, 1 << 31, 1 << 31], 0, 0), "over 4294967295 values"),
        (one(&[1; 100_000], 0, 4), "at most 8 dimensions"),
        (one(&[1], 0, u64::MAX), "size of a"),
        (one(&[1 << 30], 0, 0), "size of a"),
        (one(&[1], u64::MAX - 4, u64::MAX), "a does not start"),
        (one(&[1 << 30], 0, 1 << 32), "cut short"),
        (header(&[entry("a", &[2], 0, 8), entry("b", &[2], 4, 12)]), "b does not start"),
        (header(&[entry("a", &[1], 0, 4), entry("a", &[1], 0, 4)]), "two tensors named a"),
        (header(&[entry(&"a".repeat(513), &[1], 0, 4)]), "longer than 512"),
    ];
    for (head, cause) in cases {
        let file = Sparse::new(&head, 1 << 30, &[]);
        assert_refused(|| file.open_safetensors(), cause);
    }
    let many: Vec<_> = (0..16_385).map(|i| entry(&i.to_string(), &[0], 0, 0)).collect();
    let refusal = open(&[&header(&many)]).err().unwrap();
    assert!(refusal.to_string().contains("more than 16384 tensors"));
}
