//! `sotto transcribe`.

use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result};
use pollster::block_on;
use sotto_files::Kind;
use sotto_nn::Uninterrupted;
use sotto_whisper::{
    Event, Gap, Recogniser, Recording, SpeechOptions, Stream, StreamOptions, Tape, Task, Whisper,
};

use crate::audio::AudioFile;
use crate::options::{self, Transcribe};
use crate::terminal::{audio_bar, say};
use crate::{load, source};

pub fn run(options: Transcribe) -> Result<()> {
    let Transcribe { audio, model, language, task, prompt, threads, loading } = options;
    let failure = |path: &Path| format!("cannot transcribe {}", path.display());
    // A mistyped name should not wait for a download. A pipe can be read only once.
    for path in audio.iter().filter(|path| path.is_file() || path.is_dir() || !path.exists()) {
        AudioFile::open(path).with_context(|| failure(path))?;
    }

    sotto_kernels::set_threads(threads);
    let mut whisper = source::open(&model, &loading, Some(Kind::Speech))
        .and_then(|model| load::speech(model.bundle, loading.precision()))
        .with_context(|| format!("cannot load {}", source::label(&model)))?;
    block_on(whisper.store_padding(&Uninterrupted))?;
    let whisper = Rc::new(whisper);

    let task = task.map(|task| match task {
        options::Task::Transcribe => Task::Transcribe,
        options::Task::Translate => Task::Translate,
    });
    let options =
        SpeechOptions { language, task, prompt: prompt.unwrap_or_default(), beam_size: 1 };
    let recogniser = Recogniser::new(whisper.clone(), &options)?;
    for path in &audio {
        if audio.len() > 1 {
            say(&format!("==> {} <==\n", path.display()))?;
        }
        transcribe(path, &whisper, &recogniser).with_context(|| failure(path))?;
    }
    Ok(())
}

/// Prints a line for each segment. Audio is read only while there is no window to hear.
fn transcribe(path: &Path, whisper: &Whisper, recogniser: &Recogniser) -> Result<()> {
    let (mut file, options) = (AudioFile::open(path)?, StreamOptions::default());
    let mut recording = Recording::new(Tape::new(options.vad), whisper.window(), options);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let bar = audio_bar(&name, file.declared_seconds().map(|seconds| seconds.ceil() as u64));
    bar.tick();
    loop {
        let mut samples = Vec::new();
        // What came before any damage is still heard.
        let has_more = file.read(&mut samples);
        let is_last = !matches!(has_more, Ok(true));
        recording.push(&samples);
        if is_last {
            recording.flush();
        }
        loop {
            for event in recording.take_events() {
                match event {
                    Event::Progress { seconds } => bar.set_position(seconds as u64),
                    Event::Segment { segment, .. } => {
                        bar.suspend(|| say(&(segment.text + "\n")))?
                    }
                    Event::Gap { gap: Gap { start, end } } => bar.suspend(|| {
                        eprintln!("{name}: the speech from {start:.1} to {end:.1} s gave no words")
                    }),
                    Event::SpeechStart | Event::Update { .. } => {}
                }
            }
            let Some(window) = recording.request() else { break };
            recording.accept(&window, block_on(recogniser.transcribe(&window, &Uninterrupted))?);
        }
        if is_last {
            return has_more.map(drop);
        }
    }
}
