//! symphonia's decoders, a packet at a time. The containers are read in `pkg/src/media`.

use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::{
    AudioCodecParameters, AudioDecoder, AudioDecoderOptions, well_known as id,
};
use symphonia::core::packet::PacketRef;
use symphonia::core::units::{Duration, Timestamp};
use symphonia::default::codecs::{
    AacDecoder, AdpcmDecoder, AlacDecoder, FlacDecoder, MpaDecoder, VorbisDecoder,
};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub struct Decoder {
    inner: Box<dyn AudioDecoder>,
    block_frames: u64,
    planes: Vec<Vec<f32>>,
}

#[wasm_bindgen]
impl Decoder {
    /// `setup` is the codec's own header, if it has one. A packet of ADPCM is one block, of
    /// `block_frames` frames.
    #[wasm_bindgen(constructor)]
    pub fn new(
        codec: &str,
        sample_rate: u32,
        channels: u16,
        setup: Option<Box<[u8]>>,
        block_frames: Option<u32>,
    ) -> Result<Decoder, JsError> {
        let block_frames = block_frames.map(u64::from);
        let mut params = AudioCodecParameters {
            sample_rate: Some(sample_rate),
            channels: Some(Channels::Discrete(channels)),
            extra_data: setup,
            frames_per_block: block_frames,
            max_frames_per_packet: block_frames,
            ..AudioCodecParameters::new()
        };
        let options = AudioDecoderOptions::default().gapless(false);
        // symphonia's registry would link every codec that the workspace enables.
        macro_rules! open {
            ($decoder:ty, $id:expr) => {
                Box::new(<$decoder>::try_new(params.for_codec($id), &options)?)
            };
        }
        let inner: Box<dyn AudioDecoder> = match codec {
            "aac" => open!(AacDecoder, id::CODEC_ID_AAC),
            "alac" => open!(AlacDecoder, id::CODEC_ID_ALAC),
            "flac" => open!(FlacDecoder, id::CODEC_ID_FLAC),
            "mp2" => open!(MpaDecoder, id::CODEC_ID_MP2),
            "mp3" => open!(MpaDecoder, id::CODEC_ID_MP3),
            "vorbis" => open!(VorbisDecoder, id::CODEC_ID_VORBIS),
            "adpcm-ms" => open!(AdpcmDecoder, id::CODEC_ID_ADPCM_MS),
            "adpcm-ima" => open!(AdpcmDecoder, id::CODEC_ID_ADPCM_IMA_WAV),
            "adpcm-ima4" => open!(AdpcmDecoder, id::CODEC_ID_ADPCM_IMA_QT),
            _ => return Err(JsError::new("unknown codec")),
        };
        Ok(Self { inner, block_frames: block_frames.unwrap_or(0), planes: Vec::new() })
    }

    /// Returns the number of channels, each of which `channel` then gives.
    pub fn decode(&mut self, data: &[u8]) -> Result<usize, JsError> {
        let packet = PacketRef::new(0, Timestamp::ZERO, Duration::new(self.block_frames), data);
        self.inner.decode_ref(&packet)?.copy_to_vecs_planar(&mut self.planes);
        Ok(self.planes.len())
    }

    pub fn channel(&self, index: usize) -> Vec<f32> {
        self.planes[index].clone()
    }

    /// Forgets earlier packets, before one that does not follow them.
    pub fn reset(&mut self) {
        self.inner.reset();
    }
}
