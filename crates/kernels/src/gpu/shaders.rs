//! The fixed set of shaders. Lengths reach one as arguments, so a model compiles each once.

use super::unroll::{keep_loops, unroll};
use crate::choice::{HISTORY, NO_TOKEN, NOT_A_NUMBER};
use crate::kv::CONV_HEAD;
use crate::select::NEGLIGIBLE;
use crate::{MAX_RELATIVE_ROWS, PAGE, Precision, Tile};

#[derive(Clone, Copy, Debug)]
pub struct Features {
    pub has_f16: bool,
    pub has_subgroups: bool,
    pub has_packed_dot: bool,
    pub is_software: bool,
}

/// A kernel, with the constants that it is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shader {
    /// For this many rows at a time.
    LinearRows(Precision, usize, Input),
    LinearTile(Precision, Tile),
    Levels,
    Embed(Precision),
    Gather,
    Taps,
    Depthwise,
    Norm,
    ShortConv,
    CopyPage(Heads),
    Store(Heads),
    AttentionRow(Heads),
    AttentionMerge,
    AttentionTile(Heads),
    AttentionScores(Heads),
    RelativeAttention,
    XlAttention,
    Scan,
    Choose,
}

/// The operation before a matmul, which that does on the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    Plain,
    Normed,
    Partials,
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

fn constants(values: &[(&str, usize)]) -> String {
    values.iter().map(|(name, value)| format!("const {name} = {value}u;\n")).collect()
}

fn matrix(precision: Precision) -> String {
    constants(&[("PRECISION", precision as usize)]) + wgsl!("matrix")
}

fn pages(Heads { precision, width, is_aligned }: Heads, features: Features) -> String {
    let cells = match (precision, features.has_f16) {
        (Precision::F32, _) => wgsl!("cells_f32"),
        (_, true) => wgsl!("cells_f16"),
        (_, false) => wgsl!("cells_packed"),
    };
    let quads = width.div_ceil(4);
    let unrolled = (1..=8).rfind(|&count| quads.is_multiple_of(count)).unwrap_or(1);
    let sizes = constants(&[
        ("PAGE", PAGE),
        ("WIDTH", width),
        ("QUADS", quads),
        ("UNROLLED_QUADS", unrolled),
        ("OWN_QUADS", quads.div_ceil(16)),
    ]);
    format!("{sizes}const IS_ALIGNED = {is_aligned};\n{cells}{}", wgsl!("pages"))
}

impl Shader {
    pub fn source(self, features: Features) -> String {
        let reduces = matches!(
            self,
            Self::LinearRows(..) | Self::Norm | Self::AttentionRow(_) | Self::Scan | Self::Choose
        );
        let entry = match (reduces, features.has_subgroups) {
            (false, _) => wgsl!("entry"),
            (true, false) => wgsl!("entry", "reduce", "reduce_plain"),
            (true, true) => wgsl!("reduce", "reduce_subgroups"),
        };
        let f16 = if features.has_f16 { "enable f16;\n" } else { "" };
        let subgroups = if reduces && features.has_subgroups { "enable subgroups;\n" } else { "" };
        let source = [f16, subgroups, wgsl!("common"), entry, &self.body(features)].concat();
        if features.is_software { keep_loops(&source) } else { unroll(&source) }
    }

    fn body(self, features: Features) -> String {
        let (pages, history) = (|heads| pages(heads, features), constants(&[("HISTORY", HISTORY)]));
        match self {
            Self::LinearRows(precision, rows, input) => {
                let input = match input {
                    Input::Plain => wgsl!("input_plain"),
                    Input::Normed => wgsl!("keep", "input_normed"),
                    Input::Partials => wgsl!("keep", "merge", "input_partials"),
                };
                let own = wgsl!("rows", "activation", "linear", "linear_rows");
                constants(&[("ROWS", rows)]) + &matrix(precision) + own + input
            }
            Self::LinearTile(precision, tile) => {
                let operands = match tile {
                    Tile::Packed => wgsl!("tile_bytes"),
                    Tile::Tall | Tile::Short => wgsl!("rows", "matmul", "tile_floats"),
                };
                let rows = [("OWN_ROWS", tile.rows() / 8), ("STAGED_ROWS", tile.rows() / 16)];
                constants(&rows)
                    + &matrix(precision)
                    + wgsl!("activation", "linear", "tile")
                    + operands
            }
            Self::Levels => wgsl!("rows", "levels").into(),
            Self::Embed(precision) => matrix(precision) + &history + wgsl!("embed"),
            Self::Gather => wgsl!("gather").into(),
            Self::Taps => wgsl!("taps").into(),
            Self::Depthwise => wgsl!("activation", "depthwise").into(),
            Self::Norm => wgsl!("norm").into(),
            Self::ShortConv => {
                constants(&[("PAGE", PAGE), ("CONV_HEAD", CONV_HEAD)]) + wgsl!("short_conv")
            }
            Self::CopyPage(heads) => pages(heads) + wgsl!("copy_page"),
            Self::Store(heads) => pages(heads) + wgsl!("rows", "rotary", "store"),
            Self::AttentionRow(heads) => {
                pages(heads) + wgsl!("rows", "matmul", "rotary", "attention", "attention_row")
            }
            Self::AttentionMerge => wgsl!("merge", "attention_merge").into(),
            Self::AttentionTile(heads) => {
                pages(heads) + wgsl!("rows", "matmul", "attention", "attention_tile")
            }
            Self::AttentionScores(heads) => {
                pages(heads) + wgsl!("rows", "attention", "attention_scores")
            }
            Self::RelativeAttention => {
                constants(&[("MAX_ROWS", MAX_RELATIVE_ROWS)]) + wgsl!("relative_attention")
            }
            Self::XlAttention => {
                constants(&[("MAX_ROWS", MAX_RELATIVE_ROWS)]) + wgsl!("xl_attention")
            }
            Self::Scan => history + wgsl!("rows", "restrict", "scan"),
            Self::Choose => {
                let marks = format!(
                    "const NO_TOKEN = {NO_TOKEN}f;\nconst NOT_A_NUMBER = {NOT_A_NUMBER}f;\n"
                );
                let own = wgsl!("rows", "restrict", "summaries", "sample", "choose");
                format!("{history}{marks}const NEGLIGIBLE = {NEGLIGIBLE}f;\n{own}")
            }
        }
    }
}
