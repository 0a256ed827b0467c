//! The binary frames in which AWS streams a reply.

use base64::Engine;
use serde_json::{Value, json};

pub const CONTENT_TYPE: &str = "application/vnd.amazon.eventstream";
const HEADERS: [(&str, &str); 3] =
    [(":event-type", "chunk"), (":content-type", "application/json"), (":message-type", "event")];
const STRING: u8 = 7;
/// Two lengths and two checksums.
const FRAMING_BYTES: usize = 16;

pub fn frame(event: &Value) -> Vec<u8> {
    let payload = json!({"bytes": base64::engine::general_purpose::STANDARD.encode(event.to_string())}).to_string();
    let header = |(name, value): (&str, &str)| {
        [&[name.len() as u8], name.as_bytes(), &[STRING], &(value.len() as u16).to_be_bytes(), value.as_bytes()]
            .concat()
    };
    let headers = HEADERS.map(header).concat();
    let lengths = [FRAMING_BYTES + headers.len() + payload.len(), headers.len()];
    let prelude = with_checksum(lengths.map(|length| (length as u32).to_be_bytes()).concat());
    with_checksum([prelude, headers, payload.into()].concat())
}

fn with_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    let mut checksum = flate2::Crc::new();
    checksum.update(&bytes);
    bytes.extend(checksum.sum().to_be_bytes());
    bytes
}
