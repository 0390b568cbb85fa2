//! The worker, as the model's host.

use js_sys::Promise;
use sotto_nn::Halt;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

#[wasm_bindgen(typescript_custom_section)]
const HOST: &str = r#"
export interface Host {
  /** Lets waiting messages in, if it is time to. */
  turn(): Promise<void> | undefined;
  readonly cancelled: boolean;
}
"#;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "Host")]
    pub type Host;

    #[wasm_bindgen(method)]
    fn turn(this: &Host) -> Option<Promise>;

    #[wasm_bindgen(method, getter)]
    fn cancelled(this: &Host) -> bool;
}

/// A host, and one more reason to stop.
pub struct Turns<F> {
    pub host: Host,
    pub is_wanted: F,
}

impl<F: Fn() -> bool> sotto_nn::Host for Turns<F> {
    async fn turn(&self) -> Result<(), Halt> {
        if let Some(turn) = self.host.turn() {
            JsFuture::from(turn).await.map_err(|_| Halt::Cancelled)?;
        }
        if self.host.cancelled() || !(self.is_wanted)() { Err(Halt::Cancelled) } else { Ok(()) }
    }
}
