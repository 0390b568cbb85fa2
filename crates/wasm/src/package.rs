//! A language model's files, and the checks that come before they are all downloaded.

use serde_wasm_bindgen::from_value;
use sotto_formats::{FormatError, Gguf};
use sotto_kernels::Precision;
use sotto_llm::{Config, HubFiles, LoadError, Package, Plan, Wishes};
use wasm_bindgen::prelude::*;
use web_sys::File;

use crate::blob::BlobFile;
use crate::errors::Coded;
use crate::loading::safetensors;

/// How a language model is to be loaded.
#[wasm_bindgen]
pub struct ChatPlanner {
    /// `None` for `"auto"`.
    precision: Option<Precision>,
    wishes: Wishes,
}

#[wasm_bindgen]
pub struct ChatPackage {
    pub(crate) package: Package,
    pub(crate) plan: Plan,
}

#[wasm_bindgen]
impl ChatPlanner {
    #[wasm_bindgen(constructor)]
    pub fn new(dtype: &str, wishes: JsValue) -> Result<Self, Coded> {
        Ok(Self { precision: Precision::named(dtype), wishes: from_value(wishes)? })
    }

    /// Refuses a model by its `config.json`.
    #[wasm_bindgen(js_name = checkConfig)]
    pub fn check_config(&self, config: &str) -> Result<(), Coded> {
        self.plan(&Config::from_json(config)?).map(drop)
    }

    /// Refuses a model by the start of its GGUF file. Returns false if more of it is needed.
    #[wasm_bindgen(js_name = checkGguf)]
    pub fn check_gguf(&self, start: File, length: Option<f64>) -> Result<bool, Coded> {
        match Gguf::read(&start.name(), &mut BlobFile::new(start.into()), length.map(|n| n as u64))
        {
            Err(FormatError::Incomplete(_)) => Ok(false),
            header => {
                self.plan(&Config::from_gguf(&header.map_err(LoadError::from)?)?).map(|_| true)
            }
        }
    }

    #[wasm_bindgen(js_name = openHub)]
    pub fn open_hub(
        &self,
        config: String,
        generation_config: Option<String>,
        tokenizer: String,
        tokenizer_config: Option<String>,
        chat_template: Option<String>,
        shards: Vec<File>,
    ) -> Result<ChatPackage, Coded> {
        let weights = safetensors(shards).map_err(LoadError::from)?;
        let files = HubFiles {
            config,
            generation_config,
            tokenizer,
            tokenizer_config,
            chat_template,
            weights,
        };
        self.planned(Package::from_hub(files)?)
    }

    #[wasm_bindgen(js_name = openGguf)]
    pub fn open_gguf(&self, file: File) -> Result<ChatPackage, Coded> {
        let (name, length) = (file.name(), file.size() as u64);
        let mut source = Box::new(BlobFile::new(file.into()));
        let header = Gguf::read(&name, &mut source, Some(length)).map_err(LoadError::from)?;
        self.planned(Package::from_gguf(&header, source)?)
    }

    fn plan(&self, config: &Config) -> Result<Plan, Coded> {
        let precision = self.precision.unwrap_or(config.default_precision());
        Ok(config.plan(precision, cfg!(not(feature = "webgpu")), self.wishes)?)
    }

    fn planned(&self, package: Package) -> Result<ChatPackage, Coded> {
        Ok(ChatPackage { plan: self.plan(&package.config)?, package })
    }
}
