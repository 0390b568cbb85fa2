mod fuzz;
mod gguf_header;
mod gguf_tensors;
mod safetensors;
mod support;
