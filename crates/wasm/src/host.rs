//! The worker, as the model's host.

use async_trait::async_trait;
use js_sys::Promise;
use sotto_nn::Lane;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

#[wasm_bindgen(typescript_custom_section)]
const HOST: &str = r#"
export interface Host {
  /** Lets waiting messages in, if it is time to. */
  pause(): Promise<void> | undefined;
  /** Lets waiting messages in. */
  gather(): Promise<void> | undefined;
  isWanted(): boolean;
  readonly isLive: boolean;
}
"#;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "Host")]
    pub type Host;

    #[wasm_bindgen(method)]
    fn pause(this: &Host) -> Option<Promise>;

    #[wasm_bindgen(method)]
    fn gather(this: &Host) -> Option<Promise>;

    #[wasm_bindgen(method, js_name = isWanted)]
    fn is_wanted(this: &Host) -> bool;

    #[wasm_bindgen(method, getter, js_name = isLive)]
    fn is_live(this: &Host) -> bool;
}

/// A host, and one more condition for going on.
pub struct Turns<F> {
    pub host: Host,
    pub is_wanted: F,
}

async fn settled(promise: Option<Promise>) {
    if let Some(promise) = promise {
        drop(JsFuture::from(promise).await);
    }
}

#[async_trait(?Send)]
impl<F: Fn() -> bool> sotto_nn::Host for Turns<F> {
    fn is_wanted(&self) -> bool {
        self.host.is_wanted() && (self.is_wanted)()
    }

    fn lane(&self) -> Lane {
        if self.host.is_live() { Lane::Live } else { Lane::Ordinary }
    }

    async fn pause(&self) {
        settled(self.host.pause()).await;
    }

    async fn gather(&self) {
        settled(self.host.gather()).await;
    }
}
