use std::cell::RefCell;

use sotto_audio::{Intake, SAMPLE_RATE};
use sotto_nn::Halt;
use sotto_whisper::{Recogniser, Stream};
use wasm_bindgen::prelude::*;

use crate::errors::Coded;
use crate::host::{Host, Turns};

/// One call of `transcribe` or `listen`. Audio may be pushed while windows are being heard.
#[wasm_bindgen]
pub struct Job {
    recogniser: Recogniser,
    intake: RefCell<Intake>,
    stream: RefCell<Box<dyn Stream>>,
}

#[wasm_bindgen]
pub struct Window(sotto_whisper::Window);

impl Job {
    pub fn new(recogniser: Recogniser, stream: impl Stream + 'static) -> Self {
        Self { recogniser, intake: RefCell::default(), stream: RefCell::new(Box::new(stream)) }
    }
}

#[wasm_bindgen]
impl Job {
    /// `planes` holds `channels` of equal length, one after another.
    pub fn push(&self, planes: &[f32], channels: usize, rate: u32) -> Result<(), Coded> {
        let mut samples = Vec::new();
        self.intake.borrow_mut().push(planes, channels, rate, &mut samples)?;
        self.stream.borrow_mut().push(&samples);
        Ok(())
    }

    pub fn flush(&self) {
        let (mut samples, mut stream) = (Vec::new(), self.stream.borrow_mut());
        self.intake.borrow_mut().drain(&mut samples);
        stream.push(&samples);
        stream.flush();
    }

    #[wasm_bindgen(js_name = hasWork)]
    pub fn has_work(&self) -> bool {
        self.stream.borrow().has_work()
    }

    pub fn request(&self) -> Option<Window> {
        self.stream.borrow_mut().request().map(Window)
    }

    /// Hears a window, or gives up on it once it is no longer wanted.
    pub async fn hear(&self, window: Window, host: Host) -> Result<(), Coded> {
        let host = Turns { host, is_wanted: || self.stream.borrow().is_wanted() };
        match self.recogniser.transcribe(&window.0, &host).await {
            Ok(covered) => self.stream.borrow_mut().accept(&window.0, covered),
            Err(Halt::Cancelled) => {}
            Err(halt) => return Err(halt.into()),
        }
        Ok(())
    }

    #[wasm_bindgen(js_name = takeEvents)]
    pub fn take_events(&self) -> Result<JsValue, Coded> {
        Ok(serde_wasm_bindgen::to_value(&self.stream.borrow_mut().take_events())?)
    }

    /// The code of the language that was asked for, or of the model's only one.
    pub fn language(&self) -> Option<String> {
        self.recogniser.language().map(|language| language.code.into())
    }

    /// All the audio that has come in.
    pub fn seconds(&self) -> f64 {
        self.intake.borrow().seconds()
    }

    #[wasm_bindgen(js_name = heldSeconds)]
    pub fn held_seconds(&self) -> f64 {
        self.stream.borrow().held() as f64 / SAMPLE_RATE as f64
    }
}
