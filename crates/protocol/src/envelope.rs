//! The `{type, payload}` envelope of every socket message.

use serde::{Deserialize, Serialize, de::DeserializeOwned};

pub fn encode(message: &impl Serialize) -> String {
    serde_json::to_string(message)
        .expect("wire types have string keys and cannot fail to serialise")
}

/// Reads a message. One of a type from a later version becomes the enum's `Unknown` variant.
pub fn decode<T: DeserializeOwned>(text: &str) -> Result<T, serde_json::Error> {
    #[derive(Serialize, Deserialize)]
    struct TypeOnly {
        r#type: String,
    }

    // Serde's catch-all variant refuses a payload, so the second try leaves it out. A known type
    // with a bad payload fails again, and keeps its first error.
    serde_json::from_str(text).or_else(|error| {
        serde_json::from_str::<TypeOnly>(text)
            .and_then(|bare| serde_json::from_str(&encode(&bare)))
            .map_err(|_| error)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::{FromAgent, ToAgent};

    #[test]
    fn later_versions_may_add_types_and_fields() {
        let later = r#"{"type":"teleport","payload":{"to":"mars"}}"#;
        assert_eq!(decode::<ToAgent>(later).unwrap(), ToAgent::Unknown);
        let wider = r#"{"type":"heartbeat","payload":{"mood":"fine"},"extra":1}"#;
        assert!(matches!(decode(wider), Ok(FromAgent::Heartbeat(_))));
    }

    #[test]
    fn a_known_type_with_a_bad_payload_is_an_error() {
        let bad = r#"{"type":"command_ack","payload":{"id":"../x"}}"#;
        assert!(decode::<FromAgent>(bad).unwrap_err().to_string().contains("command id"));
    }
}
