//! Which part of a conversation is new.

use std::ops::RangeInclusive;

use crate::{Role, Segment};

/// The last user message or, if they come after it, the last tool results.
///
/// A client keeps a message that was refused, and adds another. So a plugin that blocks should do
/// that for the latest turn alone, and redact what it finds before.
#[derive(Clone, Debug)]
pub struct LatestTurn {
    role: Role,
    messages: RangeInclusive<u32>,
}

impl LatestTurn {
    /// Finds it among a request's segments.
    pub fn of(segments: &[Segment]) -> Self {
        let last = |role: Role, before: u32| {
            let own = segments.iter().filter(|segment| segment.role == role);
            own.filter_map(|segment| segment.message).filter(|message| *message < before).max()
        };
        match (last(Role::User, u32::MAX), last(Role::Tool, u32::MAX)) {
            (user, Some(tool)) if user < Some(tool) => {
                let first = user.max(last(Role::Assistant, tool)).map_or(0, |before| before + 1);
                Self { role: Role::Tool, messages: first..=tool }
            }
            (user, _) => Self { role: Role::User, messages: user.unwrap_or(0)..=user.unwrap_or(0) },
        }
    }

    /// Whether a segment belongs to it.
    pub fn holds(&self, segment: &Segment) -> bool {
        segment.role == self.role && segment.message.is_some_and(|it| self.messages.contains(&it))
    }
}
