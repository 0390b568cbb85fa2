//! Fetches Silero VAD's weights from its makers' Python package, and quantizes them.
//!
//! `$SILERO_VAD` may name that release's `silero_vad_16k.safetensors`, for a build with no network.
//! `$PYTHON` names the interpreter whose pip is used.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use safetensors::SafeTensors;

const REQUIREMENT: &str = "silero-vad.txt";
const WEIGHTS: &str = "silero_vad/data/silero_vad_16k.safetensors";
/// Each layer's weight, its bias and the bytes that a weight takes, in the order in which
/// `src/voice/silero.rs` reads them. In two layers, 8 bits move the probability by up to 0.2.
const LAYERS: [(&str, &str, u8); 7] = [
    ("conv1.weight", "conv1.bias", 1),
    ("conv2.weight", "conv2.bias", 2),
    ("conv3.weight", "conv3.bias", 2),
    ("conv4.weight", "conv4.bias", 1),
    ("lstm_cell.weight_ih", "lstm_cell.bias_ih", 1),
    ("lstm_cell.weight_hh", "lstm_cell.bias_hh", 1),
    ("final_conv.weight", "final_conv.bias", 1),
];
/// With a row's magnitudes adding up to this, its product with 16-bit inputs fits in 32 bits.
const LARGEST_ROW_SUM: f32 = 65_000.0;

fn main() {
    println!("cargo::rerun-if-changed={REQUIREMENT}");
    println!("cargo::rerun-if-env-changed=SILERO_VAD");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let path = env::var_os("SILERO_VAD").map_or_else(|| download(&out), PathBuf::from);
    let file = fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let tensors = SafeTensors::deserialize(&file).expect("the weights are a safetensors file");
    let values = |name| -> Vec<f32> {
        let tensor = tensors.tensor(name).expect("the weights are Silero VAD's");
        tensor.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
    };

    // For each layer, the bytes of a weight. Then for each output: its bias and its scale as f32,
    // and its weights as integers.
    let mut packed = Vec::new();
    for (weight, bias, bytes) in LAYERS {
        let (weight, bias) = (values(weight), values(bias));
        let largest = if bytes == 1 { f32::from(i8::MAX) } else { f32::from(i16::MAX) };
        packed.push(bytes);
        for (row, bias) in weight.chunks(weight.len() / bias.len()).zip(bias) {
            let top = row.iter().fold(f32::MIN_POSITIVE, |top, weight| top.max(weight.abs()));
            let sum: f32 = row.iter().map(|weight| weight.abs()).sum();
            let scale = (top / largest).max(sum / LARGEST_ROW_SUM);
            packed.extend([bias, scale].into_iter().flat_map(f32::to_le_bytes));
            for weight in row {
                packed.extend(&((weight / scale).round() as i16).to_le_bytes()[..bytes.into()]);
            }
        }
    }
    fs::write(out.join("silero.bin"), packed).expect("cargo's folder can be written");
}

/// pip checks the package against its hash, and unpacks it without running any of it.
fn download(out: &Path) -> PathBuf {
    let python = env::var("PYTHON").unwrap_or(if cfg!(windows) { "py" } else { "python3" }.into());
    let folder = out.join("package");
    let status = Command::new(&python)
        .args(["-m", "pip", "install", "--quiet", "--upgrade", "--no-deps", "--no-compile"])
        .args(["--only-binary=:all:", "--require-hashes", "--requirement", REQUIREMENT, "--target"])
        .arg(&folder)
        .status();
    assert!(
        status.is_ok_and(|status| status.success()),
        "`{python} -m pip` did not fetch the voice detector's weights. Install Python with pip, or \
         set SILERO_VAD to the path of {WEIGHTS} from the release in crates/audio/{REQUIREMENT}."
    );
    folder.join(WEIGHTS)
}
