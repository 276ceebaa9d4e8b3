//! Sending a message in fragments.
//!
//! A socket's buffers grow to its largest frame and never shrink. With small frames, a link that
//! has once carried a snapshot or a build's output costs no more than an idle one.

use tungstenite::{
    Bytes, Message, Utf8Bytes,
    protocol::frame::{
        Frame,
        coding::{Data, OpCode},
    },
};

/// The frames of one text message, each with at most `most_bytes` of it.
pub fn fragments(text: impl Into<Utf8Bytes>, most_bytes: usize) -> impl Iterator<Item = Message> {
    let text = Bytes::from(text.into());
    (0..text.len().max(1)).step_by(most_bytes).map(move |start| {
        let end = text.len().min(start + most_bytes);
        let kind = if start == 0 { Data::Text } else { Data::Continue };
        let is_last = end == text.len();
        Message::Frame(Frame::message(text.slice(start..end), OpCode::Data(kind), is_last))
    })
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use tungstenite::{WebSocket, protocol::Role};

    use super::*;

    #[test]
    fn the_other_end_reads_one_message_wherever_a_character_is_cut() {
        for (text, most_bytes) in (1..12).flat_map(|size| [("", size), ("a✓é😀", size)]) {
            let mut sender = WebSocket::from_raw_socket(Cursor::new(vec![]), Role::Client, None);
            for frame in fragments(text, most_bytes) {
                assert!(matches!(&frame, Message::Frame(it) if it.payload().len() <= most_bytes));
                sender.send(frame).unwrap();
            }
            let wire = Cursor::new(sender.get_ref().get_ref().clone());
            let mut receiver = WebSocket::from_raw_socket(wire, Role::Server, None);
            assert_eq!(receiver.read().unwrap(), Message::text(text));
        }
    }
}
