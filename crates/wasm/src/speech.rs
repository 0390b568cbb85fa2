use std::rc::Rc;

use burn::tensor::Device;
use js_sys::Function;
use serde_wasm_bindgen::from_value;
use sotto_kernels::Precision;
use sotto_whisper::{Files, Live, LoadError, Recogniser, Recording, StreamOptions, Tape, Whisper};
use wasm_bindgen::prelude::*;
use web_sys::File;

use crate::errors::Coded;
use crate::host::{Host, Turns};
use crate::job::Job;
use crate::loading::{reporter, safetensors};

#[wasm_bindgen]
pub struct SpeechModel {
    whisper: Rc<Whisper>,
    device: Device,
    precision: Precision,
}

#[wasm_bindgen]
impl SpeechModel {
    /// Refuses a model by its `config.json`, before its weights are fetched.
    #[wasm_bindgen(js_name = checkConfig)]
    pub fn check_config(config: &str) -> Result<(), Coded> {
        Ok(Whisper::check_config(config)?)
    }

    /// Loads a checkpoint and warms it up.
    pub async fn load(
        config: String,
        generation_config: Option<String>,
        tokenizer: String,
        shards: Vec<File>,
        dtype: String,
        on_progress: Function,
        host: Host,
    ) -> Result<SpeechModel, Coded> {
        let report = reporter(&on_progress);
        let weights = safetensors(shards).map_err(LoadError::from)?;
        let values = weights.values();
        let files = Files { config, generation_config, tokenizer, weights };
        let device = sotto_kernels::open().await?;
        let progress = |read, total| report("prepare", read, total);
        let precision = Precision::named(&dtype).unwrap_or(Precision::Q8);
        let mut whisper = Whisper::load(files, &device, precision, &progress)?;
        // A checkpoint may hold tensors that are never read.
        progress(values, values);

        let host = Turns { host, is_wanted: || true };
        report("warmup", 0, 2);
        sotto_kernels::self_check(&device).await?;
        whisper.store_padding(&host).await?;
        report("warmup", 1, 2);
        let whisper = Rc::new(whisper);
        Recogniser::warm_up(&whisper, &host).await?;
        whisper.take_pass_counts();
        report("warmup", 2, 2);
        Ok(Self { whisper, device, precision })
    }

    pub fn dtype(&self) -> String {
        self.precision.name().into()
    }

    pub fn start(&self, live: bool, options: JsValue) -> Result<Job, Coded> {
        let recogniser = Recogniser::new(self.whisper.clone(), &from_value(options.clone())?)?;
        let options: StreamOptions = from_value(options)?;
        let (tape, window) = (Tape::new(options.vad), self.whisper.window());
        Ok(if live {
            Job::new(recogniser, Live::new(tape, window, options))
        } else {
            Job::new(recogniser, Recording::new(tape, window, options))
        })
    }

    #[wasm_bindgen(js_name = hasStoredPadding)]
    pub fn has_stored_padding(&self) -> bool {
        self.whisper.has_stored_padding()
    }

    /// The forward passes since the last call, then the sequences in them.
    #[wasm_bindgen(js_name = takePassCounts)]
    pub fn take_pass_counts(&self) -> Vec<f64> {
        let (passes, sequences) = self.whisper.take_pass_counts();
        vec![passes as f64, sequences as f64]
    }

    #[wasm_bindgen(js_name = bufferBytes)]
    pub fn buffer_bytes(&self) -> f64 {
        sotto_kernels::held_bytes(&self.device) as f64
    }

    /// Whether its device can do no more, so that it must be loaded again.
    #[wasm_bindgen(js_name = hasFailed)]
    pub fn has_failed(&self) -> bool {
        sotto_kernels::failure(&self.device).is_some()
    }
}
