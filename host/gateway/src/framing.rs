//! How a route writes the events of a stream.

use baluster_chat::wire::Frame;

/// The form of a route's streams.
#[derive(Clone, Copy)]
pub(crate) enum Framing {
    ServerSent,
    /// For the clients that fail on a comment.
    ServerSentWithoutComments,
    JsonArray,
    AwsEventStream,
}

impl Framing {
    pub(crate) fn content_type(self) -> &'static str {
        match self {
            Self::ServerSent | Self::ServerSentWithoutComments => "text/event-stream",
            Self::JsonArray => "application/json",
            Self::AwsEventStream => "application/vnd.amazon.eventstream",
        }
    }
}

/// Collects the bytes of one stream until they are sent.
pub(crate) struct Writer {
    framing: Framing,
    /// A framing uses one of these two.
    text: String,
    binary: Vec<u8>,
    has_events: bool,
}

impl Writer {
    pub(crate) fn new(framing: Framing) -> Self {
        let text = if matches!(framing, Framing::JsonArray) { "[" } else { "" };
        Self { framing, text: text.into(), binary: Vec::new(), has_events: false }
    }

    pub(crate) fn unsent(&self) -> usize {
        self.text.len() + self.binary.len()
    }

    pub(crate) fn take(&mut self) -> Vec<u8> {
        match self.framing {
            Framing::AwsEventStream => std::mem::take(&mut self.binary),
            _ => std::mem::take(&mut self.text).into(),
        }
    }

    pub(crate) fn event(&mut self, frame: &Frame) {
        match self.framing {
            Framing::ServerSent | Framing::ServerSentWithoutComments => {
                self.text.extend(frame.event.iter().flat_map(|event| ["event: ", event, "\n"]));
                self.text.push_str("data: ");
                frame.data.write(&mut self.text);
                self.text.push_str("\n\n");
            }
            Framing::JsonArray => {
                self.text.push_str(if self.has_events { ",\n" } else { "" });
                frame.data.write(&mut self.text);
            }
            Framing::AwsEventStream => baluster_bedrock::write_event(frame, &mut self.binary),
        }
        self.has_events = true;
    }

    /// Writes something that clients ignore, if the framing has that.
    pub(crate) fn keep_alive(&mut self) {
        self.text.push_str(match self.framing {
            Framing::ServerSent => ": keep-alive\n\n",
            Framing::ServerSentWithoutComments | Framing::JsonArray => "\n",
            Framing::AwsEventStream => "",
        });
    }

    pub(crate) fn end(&mut self, terminator: Option<&str>) {
        self.text.extend(terminator.into_iter().flat_map(|data| ["data: ", data, "\n\n"]));
        if matches!(self.framing, Framing::JsonArray) {
            self.text.push(']');
        }
    }
}
