//! What loading any kind of model needs from the browser.

use js_sys::Function;
use sotto_formats::{Checkpoint, FormatError};
use wasm_bindgen::prelude::*;
use web_sys::File;

use crate::blob::BlobFile;
use crate::errors::Coded;

/// Calls `on_progress` with a phase, how far it is and its size.
pub fn reporter(on_progress: &Function) -> impl Fn(&str, u64, u64) {
    |phase, loaded, total| {
        let [loaded, total] = [loaded, total].map(|count| JsValue::from(count as f64));
        drop(on_progress.call3(&JsValue::NULL, &phase.into(), &loaded, &total));
    }
}

/// For a GPU whose results cannot be trusted, though it has reported no error.
#[wasm_bindgen(js_name = abandonDevice)]
pub fn abandon_device() {
    sotto_kernels::abandon();
}

/// Refuses a safetensors file by its start. Returns false if more of it is needed.
#[wasm_bindgen(js_name = checkSafetensors)]
pub fn check_safetensors(start: File, length: Option<f64>) -> Result<bool, Coded> {
    let (name, length) = (start.name(), length.map(|length| length as u64));
    let checked = sotto_formats::check_safetensors(&name, &mut BlobFile::new(start.into()), length);
    checked.map_err(|error| {
        let message = format!("The model cannot be loaded: {error}. Load a whole checkpoint.");
        Coded::new("invalid-model", message)
    })
}

pub fn safetensors(shards: Vec<File>) -> Result<Checkpoint, FormatError> {
    let mut weights = Checkpoint::default();
    for shard in shards {
        weights.add_shard(&shard.name(), Box::new(BlobFile::new(shard.into())))?;
    }
    Ok(weights)
}
