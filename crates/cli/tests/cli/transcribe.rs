use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use crate::shell::{Outcome, Shell};
use crate::{LLMS, WHISPERS, fixtures};

const SPOKEN: &str = "Thank you very much for your time.";
const SPEAK: &str = "espeak-ng -v en-us -s 150 -f spoken.txt";

static TINY: LazyLock<PathBuf> = LazyLock::new(|| {
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("whisper-tiny-q8.gguf");
    let checkpoint = fixtures::downloaded("openai/whisper-tiny");
    Shell::new().sotto("convert --dtype q8").arg(checkpoint).arg(&path).says();
    path
});

/// A folder with `a.wav`, and a file that ffmpeg makes of it for each of `encodings`.
fn with_speech(encodings: &[&str]) -> Shell {
    let shell = Shell::new();
    shell.write("spoken.txt", SPOKEN);
    shell.run(&format!("{SPEAK} -w a.wav"));
    for encoding in encodings {
        shell.run(&format!("ffmpeg -v error -i a.wav {encoding}"));
    }
    shell
}

fn transcribe(shell: &Shell, line: &str) -> Command {
    let mut command = shell.sotto(&format!("transcribe {line} --model"));
    command.arg(&*TINY);
    command
}

/// How often `text` has the spoken words, which must be all that it has.
fn repeats(text: &str) -> usize {
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let count = letters(text).len() / letters(SPOKEN).len();
    assert_eq!(letters(text), letters(SPOKEN).repeat(count));
    count
}

#[test]
fn converted_whisper_tiny_is_small_and_hears_the_words() {
    let bytes = TINY.metadata().unwrap().len();
    assert!(bytes < 47_000_000, "{bytes}");
    assert_eq!(transcribe(&with_speech(&[]), "a.wav").says(), format!("{SPOKEN}\n"));
}

#[test]
fn each_format_is_read() {
    let encodings =
        ["a.mp3", "-ac 2 -ar 48000 a.m4a", "a.flac", "a.ogg", "-c:a alac a.mka", "a.aiff"];
    let shell = with_speech(&encodings);
    // Its header was written before its length was known.
    shell.write("piped.wav", shell.run(&format!("{SPEAK} --stdout")));
    let mut names = Vec::from_iter(encodings.map(|line| line.rsplit(' ').next().unwrap()));
    names.push("piped.wav");
    let said = transcribe(&shell, &format!("{} --language EN-us", names.join(" "))).says();
    let expected =
        String::from_iter(names.iter().map(|name| format!("==> {name} <==\n{SPOKEN}\n")));
    assert_eq!(said, expected);
}

#[test]
fn joined_files_are_heard_past_one_window() {
    let shell = with_speech(&["-af apad=pad_dur=30 a.mp3", "-ar 16000 b.mp3", "a.ogg", "b.ogg"]);
    for kind in ["mp3", "ogg"] {
        let parts = ["a", "b"].map(|name| shell.read(&format!("{name}.{kind}")));
        shell.write("joined", parts.concat());
        assert_eq!(repeats(&transcribe(&shell, "joined").says()), 2, "{kind}");
    }
}

#[test]
fn the_language_and_the_task_reach_the_model() {
    let shell = Shell::new();
    shell.write("spoken.txt", "Guten Morgen. Ich habe eine Frage.");
    shell.run("espeak-ng -v de -s 150 -f spoken.txt -w de.wav");
    let translated = transcribe(&shell, "de.wav --language de-DE --task Translate").says();
    assert!(translated.starts_with("Good morning"), "{translated}");

    let mut command = shell.sotto("transcribe de.wav --language French --model");
    command.arg(WHISPERS.join("f32")).refuses("does not know French");
}

#[test]
fn a_fine_tuned_checkpoint_is_read_as_it_is_published() {
    let (shell, tiny) = (with_speech(&[]), fixtures::downloaded("openai/whisper-tiny"));
    std::fs::create_dir(shell.path("tuned")).unwrap();
    for name in ["config.json", "vocab.json", "merges.txt", "added_tokens.json"] {
        shell.write(&format!("tuned/{name}"), std::fs::read(tiny.join(name)).unwrap());
    }
    shell.write("tuned/pytorch_model.bin", b"PK\x03\x04 and so on");
    shell.sotto("transcribe a.wav --model ./tuned").refuses("it has pytorch_model.bin and no");
    shell.sotto("transcribe a.wav --model tuned/pytorch_model.bin").refuses("PyTorch's format");

    shell.write("tuned/model.safetensors", std::fs::read(tiny.join("model.safetensors")).unwrap());
    assert_eq!(repeats(&shell.sotto("transcribe a.wav --model ./tuned").says()), 1);
}

#[test]
fn a_file_that_is_cut_short_gives_its_text_and_an_error() {
    let shell = with_speech(&["-af apad=pad_dur=10 long.wav"]);
    let whole = shell.read("long.wav");
    shell.write("cut.wav", &whole[..whole.len() / 2]);
    assert_eq!(repeats(&transcribe(&shell, "cut.wav").refuses("cut short")), 1);
}

#[test]
fn bad_input_is_refused() {
    let shell = with_speech(&["a.opus", "-c:a ac3 a.mkv", "a.wma", "-t 0 none.wav"]);
    shell.write("empty.wav", "");
    for (line, cause) in [
        ("a.opus", "its codec, Opus, is not supported"),
        ("a.mkv", "its codec, AC-3, is not supported"),
        ("a.wma", "ffmpeg"),
        ("spoken.txt", "not audio"),
        ("empty.wav", "not audio"),
        ("none.wav", "holds no audio"),
        ("a.wav missing.wav", "cannot transcribe missing.wav"),
        (".", "it is a folder"),
        ("a.wav --language Klingon", "no such language"),
        ("a.wav --task summarise", "transcribe, translate"),
    ] {
        assert_eq!(transcribe(&shell, line).refuses(cause), "");
    }
    shell.sotto("transcribe a.wav --model").arg(LLMS.join("phi")).refuses("not Whisper");
}
