//! The wasm-bindgen boundary.

use wasm_bindgen::prelude::*;

use crate::{Message, TemplateError};

#[wasm_bindgen]
pub struct Template(crate::Template);

#[wasm_bindgen]
impl Template {
    #[wasm_bindgen(constructor)]
    pub fn new(source: &str, bos: Option<String>, eos: Option<String>) -> Result<Self, JsValue> {
        Ok(Self(crate::Template::new(source, bos.as_deref(), eos.as_deref())?))
    }

    pub fn render(
        &self,
        roles: Vec<String>,
        contents: Vec<String>,
        #[wasm_bindgen(js_name = addGenerationPrompt)] add_generation_prompt: bool,
    ) -> Result<String, JsValue> {
        if roles.len() != contents.len() {
            return Err(coded("invalid-option", "Every message needs a role and a content."));
        }
        let messages = roles.iter().zip(&contents).map(|(role, content)| Message { role, content });
        Ok(self.0.render(&messages.collect::<Vec<_>>(), add_generation_prompt)?)
    }
}

impl From<TemplateError> for JsValue {
    fn from(error: TemplateError) -> Self {
        if let TemplateError::Refused(reason) = error {
            let reason = reason.trim_end_matches(['.', '!']);
            let message = format!("The model's chat template refuses these messages: {reason}.");
            return coded("invalid-option", &message);
        }
        let advice = "Load another model, or give the prompt as a string";
        coded("invalid-model", &format!("The model cannot chat: {error}. {advice}."))
    }
}

fn coded(code: &str, message: &str) -> JsValue {
    let error = js_sys::Error::new(message);
    error.set_name("SottoError");
    js_sys::Reflect::set(&error, &"code".into(), &code.into()).expect("errors are objects");
    error.into()
}
