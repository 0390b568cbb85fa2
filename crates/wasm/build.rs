//! Links the CPU modules against a shared memory, which the worker makes and shares with its helpers.
//!
//! Only the link differs from a build for one thread: see `threads/web.rs` in the kernels.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_wasm = var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "wasm32");
    if !is_wasm || var("CARGO_FEATURE_WEBGPU").is_ok() {
        return;
    }
    let flags = ["shared-memory", "import-memory", "max-memory=4294967296", "no-check-features"];
    // A helper sets its own stack pointer. wasm-bindgen wants the rest with any shared memory.
    let exports = ["stack_pointer", "wasm_init_tls", "tls_size", "tls_align", "tls_base"];
    flags.iter().for_each(|flag| println!("cargo::rustc-link-arg-cdylib=--{flag}"));
    exports.iter().for_each(|name| println!("cargo::rustc-link-arg-cdylib=--export=__{name}"));

    let object = format!("{}/thread_local.o", var("OUT_DIR").expect("cargo sets it"));
    std::fs::write(&object, thread_local_byte()).expect("the folder is the build's own");
    println!("cargo::rustc-link-arg-cdylib={object}");
}

/// An object file that holds one thread-local byte, in the format of tool-conventions' Linking.md.
///
/// wasm-bindgen's start-up allocates the thread-local data, and traps if there is none to give it
/// an alignment. Stable Rust cannot declare any.
fn thread_local_byte() -> Vec<u8> {
    const CUSTOM: u8 = 0;
    const DATA: u8 = 11;
    const SEGMENT_INFO: u8 = 5;
    const THREAD_LOCAL_AND_RETAINED: u8 = 2 | 4;
    let sized = |bytes: &[u8]| [&[bytes.len() as u8], bytes].concat();
    let section = |id: u8, parts: &[&[u8]]| [&[id], &*sized(&parts.concat())].concat();

    // One segment, at `i32.const 0`.
    let data = section(DATA, &[&[1, 0, 0x41, 0, 0x0b], &sized(&[0])]);
    let info = section(SEGMENT_INFO, &[&[1], &sized(b".tdata"), &[0, THREAD_LOCAL_AND_RETAINED]]);
    let linking = section(CUSTOM, &[&sized(b"linking"), &[2], &info]);
    [b"\0asm\x01\0\0\0", &*data, &linking].concat()
}
