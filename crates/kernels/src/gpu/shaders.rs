//! The fixed set of shaders. Lengths reach one as arguments, so a model compiles each once.

use crate::choice::{HISTORY, NO_TOKEN, NOT_A_NUMBER};
use crate::select::NEGLIGIBLE;
use crate::{PAGE, Precision};

#[derive(Clone, Copy, Debug)]
pub struct Features {
    pub has_f16: bool,
    pub has_subgroups: bool,
    pub has_packed_dot: bool,
}

/// A kernel, with the constants that it is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shader {
    /// For this many rows at a time.
    LinearRows(Precision, usize),
    LinearTile(Precision),
    LinearPackedTile(Precision),
    Levels,
    Embed(Precision),
    Gather,
    Norm,
    CopyPage(Heads),
    Store(Heads),
    AttentionRow(Heads),
    AttentionTile(Heads),
    AttentionScores(Heads),
    Choose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Heads {
    pub precision: Precision,
    pub width: usize,
    /// Every head of the queries starts on a vector.
    pub is_aligned: bool,
}

/// The text of some files in `wgsl`.
macro_rules! wgsl {
    ($($name:literal),+) => { concat!($(include_str!(concat!("wgsl/", $name, ".wgsl"))),+) };
}

impl Shader {
    pub fn source(self, features: Features) -> String {
        let matrix = |precision: Precision| {
            format!("const PRECISION = {}u;\n{}", precision as u32, wgsl!("matrix"))
        };
        let pages = |Heads { precision, width, is_aligned }| {
            let cells = match (precision, features.has_f16) {
                (Precision::F32, _) => wgsl!("cells_f32"),
                (_, true) => wgsl!("cells_f16"),
                (_, false) => wgsl!("cells_packed"),
            };
            let sizes = format!("const PAGE = {PAGE}u;\nconst WIDTH = {width}u;\n");
            format!("{sizes}const IS_ALIGNED = {is_aligned};\n{cells}{}", wgsl!("pages"))
        };
        let history = format!("const HISTORY = {HISTORY}u;\n");
        let body = match self {
            Self::LinearRows(precision, rows) => {
                let own = wgsl!("rows", "matmul", "linear", "linear_rows");
                format!("const ROWS = {rows}u;\n{}{own}", matrix(precision))
            }
            Self::LinearTile(precision) => {
                matrix(precision) + wgsl!("rows", "matmul", "linear", "tile", "tile_floats")
            }
            Self::LinearPackedTile(precision) => {
                matrix(precision) + wgsl!("linear", "tile", "tile_bytes")
            }
            Self::Levels => wgsl!("rows", "levels").into(),
            Self::Embed(precision) => matrix(precision) + &history + wgsl!("embed"),
            Self::Gather => wgsl!("gather").into(),
            Self::Norm => wgsl!("norm").into(),
            Self::CopyPage(heads) => pages(heads) + wgsl!("copy_page"),
            Self::Store(heads) => pages(heads) + wgsl!("rows", "store"),
            Self::AttentionRow(heads) => pages(heads) + wgsl!("rows", "attention", "attention_row"),
            Self::AttentionTile(heads) => {
                pages(heads) + wgsl!("rows", "matmul", "attention", "attention_tile")
            }
            Self::AttentionScores(heads) => {
                pages(heads) + wgsl!("rows", "attention", "attention_scores")
            }
            Self::Choose => {
                let marks = format!(
                    "const NO_TOKEN = {NO_TOKEN}f;\nconst NOT_A_NUMBER = {NOT_A_NUMBER}f;\n"
                );
                let own = wgsl!("rows", "restrict", "sample", "choose");
                format!("{history}{marks}const NEGLIGIBLE = {NEGLIGIBLE}f;\n{own}")
            }
        };
        let reduces = matches!(
            self,
            Self::LinearRows(..) | Self::Norm | Self::AttentionRow(_) | Self::Choose
        );
        let entry = match (reduces, features.has_subgroups) {
            (false, _) => wgsl!("entry"),
            (true, false) => wgsl!("entry", "reduce", "reduce_plain"),
            (true, true) => wgsl!("reduce", "reduce_subgroups"),
        };
        let f16 = if features.has_f16 { "enable f16;\n" } else { "" };
        let subgroups = if reduces && features.has_subgroups { "enable subgroups;\n" } else { "" };
        [f16, subgroups, wgsl!("common"), entry, &body].concat()
    }
}
