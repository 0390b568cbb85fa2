//! The tokenizers against Hugging Face's, whose results `make_text_fixtures.py` writes.

mod chat;
mod family;
mod ids;
mod refusals;
