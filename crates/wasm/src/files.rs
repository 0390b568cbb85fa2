//! A model's files: what can be told of them before a load, and their conversion.

use js_sys::Function;
use serde::{Deserialize, Serialize};
use serde_wasm_bindgen::{from_value, to_value};
use sotto_formats::{Bundle, Checkpoint};
use sotto_kernels::Precision;
use sotto_models::files::{self, default_precision};
use sotto_models::{registry, vits};
use sotto_tasks::generate::CacheOptions;
use sotto_tasks::{ModelConfig, Task, Workload};
use wasm_bindgen::prelude::*;

use crate::errors::Coded;
use crate::io::{Readable, Reader, Writable};
use crate::stream::StreamConverter;

/// `ModelOptions` in `pkg/src/protocol.ts`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Options {
    pub task: Option<Task>,
    dtype: String,
    #[serde(default)]
    pub cache: CacheOptions,
    pub max_batch: Option<usize>,
    pub speaker: Option<String>,
}

/// `Estimate` in `pkg/src/loading/files.ts`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Estimate {
    dtype: &'static str,
    auto_dtype: &'static str,
    bytes: f64,
    is_small: bool,
    precomputes: Option<&'static str>,
    workload: Workload,
}

#[wasm_bindgen]
pub struct ModelFiles {
    pub(crate) bundle: Bundle,
    pub(crate) options: Options,
}

#[wasm_bindgen]
impl ModelFiles {
    /// A Hugging Face checkpoint, whose text files are still to be added.
    pub fn checkpoint(label: &str, shards: Vec<Readable>, options: JsValue) -> Result<Self, Coded> {
        let mut bundle = Bundle::new(label, Checkpoint::default());
        for shard in shards {
            let (name, is_converted) = (shard.name(), shard.is_converted() == Some(true));
            match Box::new(Reader::new(shard)) {
                source if is_converted => files::add_converted_shard(&mut bundle, &name, source)?,
                source => bundle.weights.add_shard(&name, source)?,
            }
        }
        Self::new(bundle, options)
    }

    #[wasm_bindgen(js_name = addDocument)]
    pub fn add_document(&mut self, name: &str, text: String) {
        self.bundle.add_document(name, text);
    }

    /// A GGUF file, or one of whisper.cpp's.
    pub fn single(file: Readable, options: JsValue) -> Result<Self, Coded> {
        Self::new(files::open(&file.name(), Box::new(Reader::new(file)))?, options)
    }

    /// A Piper voice's `.onnx` file, and the text of its `.onnx.json`.
    pub fn onnx(file: Readable, description: String, options: JsValue) -> Result<Self, Coded> {
        let bundle = vits::from_onnx(&file.name(), Box::new(Reader::new(file)), description);
        Self::new(bundle.map_err(|error| Coded::of_load(Some(Task::Voice))(error.into()))?, options)
    }

    /// As much of a single file as its start tells, or nothing if more of it is needed.
    pub fn outline(
        start: Readable,
        length: Option<f64>,
        options: JsValue,
    ) -> Result<Option<ModelFiles>, Coded> {
        let outline =
            files::outline(&start.name(), Reader::new(start), length.map(|it| it as u64))?;
        outline.map(|bundle| Self::new(bundle, options)).transpose()
    }

    /// Fails if a converted file has changed since. Returns false for any other.
    #[wasm_bindgen(js_name = verifyChecksum)]
    pub fn verify_checksum(&mut self) -> Result<bool, Coded> {
        Ok(self.bundle.verify_checksum()?)
    }

    /// What a single file holds at least, as far as its header tells.
    #[wasm_bindgen(js_name = leastBytes)]
    pub fn least_bytes(&self) -> f64 {
        self.bundle.weights.end() as f64
    }

    #[wasm_bindgen(js_name = optionalDocuments)]
    pub fn optional_documents(&self) -> Result<Vec<String>, Coded> {
        Ok(self.config()?.optional_documents().iter().map(|&name| name.into()).collect())
    }

    #[wasm_bindgen(js_name = nestedFiles)]
    pub fn nested_files(&self) -> Result<Vec<String>, Coded> {
        self.config()?.nested_files(&self.bundle).map_err(Coded::of_load(self.options.task))
    }

    #[wasm_bindgen(js_name = acceptsSlowTokenizer)]
    pub fn accepts_slow_tokenizer(&self) -> Result<bool, Coded> {
        Ok(self.config()?.accepts_slow_tokenizer())
    }

    #[wasm_bindgen(js_name = convertsOnArrival)]
    pub fn converts_on_arrival(&self) -> Result<bool, Coded> {
        Ok(self.config()?.converts_on_arrival())
    }

    /// For one of the checkpoint's safetensors files, whose `start` holds its header.
    #[wasm_bindgen(js_name = streamConverter)]
    pub fn stream_converter(&self, start: Readable) -> Result<StreamConverter, Coded> {
        let (name, start) = (start.name(), &mut Reader::new(start));
        Ok(StreamConverter(self.config()?.stream_converter(&name, start, self.precision())?))
    }

    /// Fails unless the description is that of a model that serves the task, and fits.
    pub fn estimate(&self) -> Result<JsValue, Coded> {
        let (Self { bundle, options }, on_cpu) = (self, cfg!(not(feature = "webgpu")));
        let estimate = self.config()?.estimate(bundle, self.precision(), on_cpu, options.cache);
        let estimate = estimate.map_err(Coded::of_load(options.task))?;
        let sotto_tasks::Estimate { is_small, precomputes, workload, .. } = estimate;
        let bytes = estimate.reservation(bundle.document("tokenizer.json")?.map_or(0, str::len));
        let [dtype, auto_dtype] =
            [self.precision(), default_precision(bundle)].map(Precision::name);
        Ok(to_value(&Estimate {
            dtype,
            auto_dtype,
            bytes: bytes as f64,
            is_small,
            precomputes,
            workload,
        })?)
    }

    /// Fails on whatever a load would fail on before it reads the weights.
    pub fn check(&self) -> Result<(), Coded> {
        self.config()?.check(&self.bundle).map_err(Coded::of_load(self.options.task))
    }

    pub fn convert(self, out: Writable, on_progress: &Function) -> Result<(), Coded> {
        let (report, precision) = (reporter(on_progress), self.precision());
        files::convert(self.bundle, precision, out, &|done, total| report("prepare", done, total))
            .map_err(Coded::of_load(self.options.task))
    }
}

impl ModelFiles {
    fn new(bundle: Bundle, options: JsValue) -> Result<Self, Coded> {
        Ok(Self { bundle, options: from_value(options)? })
    }

    pub(crate) fn config(&self) -> Result<ModelConfig, Coded> {
        registry::config(&self.bundle, self.options.task).map_err(Coded::of_load(self.options.task))
    }

    pub(crate) fn precision(&self) -> Precision {
        Precision::named(&self.options.dtype).unwrap_or_else(|| default_precision(&self.bundle))
    }
}

/// Calls `on_progress` with a phase, how far it is and its size.
pub fn reporter(on_progress: &Function) -> impl Fn(&str, u64, u64) {
    |phase, loaded, total| {
        let [loaded, total] = [loaded, total].map(|count| JsValue::from(count as f64));
        drop(on_progress.call3(&JsValue::NULL, &phase.into(), &loaded, &total));
    }
}

/// Refuses a safetensors file by its start. Returns its length, or nothing if more is needed to tell.
#[wasm_bindgen(js_name = checkSafetensors)]
pub fn check_safetensors(start: Readable, length: Option<f64>) -> Result<Option<f64>, Coded> {
    let length = length.map(|length| length as u64);
    let implied = sotto_formats::check_safetensors(&start.name(), &mut Reader::new(start), length)?;
    Ok(implied.map(|length| length as f64))
}

/// Refuses a voice by the text of its `.onnx.json`.
#[wasm_bindgen(js_name = checkVoiceFile)]
pub fn check_voice_file(description: &str) -> Result<(), Coded> {
    vits::VoiceFile::parse(description).map(drop).map_err(Coded::of_load(Some(Task::Voice)))
}

/// As [`check_safetensors`], for an ONNX file, whose length may be a little more.
#[wasm_bindgen(js_name = checkOnnx)]
pub fn check_onnx(start: Readable) -> Result<Option<f64>, Coded> {
    let least = sotto_formats::check_onnx(&start.name(), &mut Reader::new(start));
    let least = least.map_err(|error| Coded::of_load(Some(Task::Voice))(error.into()))?;
    Ok(least.map(|length| length as f64))
}
