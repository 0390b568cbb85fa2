use std::cell::RefCell;
use std::rc::Rc;

use serde_wasm_bindgen::from_value;
use sotto_audio::{Intake, SAMPLE_RATE};
use sotto_nn::Halt;
use sotto_tasks::asr::{self, AudioBuffer, Live, Recognizer, Recording, Stream, StreamOptions};
use wasm_bindgen::prelude::*;

use crate::errors::Coded;
use crate::host::{Host, Turns};
use crate::model::{Loaded, Model};

/// One call of `transcribe` or `listen`. Audio may be pushed while windows are being transcribed.
#[wasm_bindgen]
pub struct Job {
    recognizer: Box<dyn Recognizer>,
    intake: RefCell<Intake>,
    stream: RefCell<Box<dyn Stream>>,
}

#[wasm_bindgen]
pub struct Window(asr::Window);

impl Model {
    pub(crate) fn speech(&self) -> &Rc<dyn asr::Model> {
        let Loaded::Speech(model) = &self.loaded else { panic!("it is not a speech model") };
        model
    }
}

#[wasm_bindgen]
impl Model {
    #[wasm_bindgen(js_name = startJob)]
    pub fn start_job(&self, live: bool, options: JsValue) -> Result<Job, Coded> {
        let recognizer = self.speech().clone().recognizer(&from_value(options.clone())?)?;
        let options: StreamOptions = from_value(options)?;
        let (audio, window) = (AudioBuffer::new(options.vad), self.speech().capabilities().window);
        let stream: Box<dyn Stream> = match live {
            true => Box::new(Live::new(audio, window, options)),
            false => Box::new(Recording::new(audio, window, options)),
        };
        Ok(Job { recognizer, intake: RefCell::default(), stream: RefCell::new(stream) })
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

    /// Transcribes a window, or gives up on it once it is no longer wanted.
    pub async fn transcribe(&self, window: Window, host: Host) -> Result<(), Coded> {
        let host = Turns { host, is_wanted: || self.stream.borrow().is_wanted() };
        let recognize = async |window: &_| self.recognizer.recognize(window, &host).await;
        match asr::transcribe(&window.0, recognize).await {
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
        self.recognizer.language().map(|language| language.code.into())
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
