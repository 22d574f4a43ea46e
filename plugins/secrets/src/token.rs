//! Keys that say what they are: by a prefix in [`FORMATS`], or by a mark further in.

use baluster_sdk::Reader;

use crate::formats::{Alphabet, FORMATS, Format, Length};
use crate::value;

/// A key is judged by this much of it, so that refusing a long run takes bounded time.
const SAMPLE: usize = 104;

pub(crate) struct Tokens {
    /// For each ASCII character, the prefixes that start with it, longest first.
    by_initial: Vec<Vec<(&'static str, &'static Format)>>,
}

impl Tokens {
    pub(crate) fn new() -> Self {
        let prefixes =
            || FORMATS.iter().flat_map(|format| format.1.split(' ').map(move |p| (p, format)));
        let starting_with = |initial: char| {
            let mut found: Vec<_> = prefixes().filter(|(p, _)| p.starts_with(initial)).collect();
            found.sort_unstable_by_key(|(prefix, _)| std::cmp::Reverse(prefix.len()));
            found
        };
        Self { by_initial: ('\0'..='z').map(starting_with).collect() }
    }

    /// The rule and the end of the key that starts at `at`.
    pub(crate) fn at(
        &self,
        text: &Reader<'_>,
        at: usize,
        behind: &str,
    ) -> Option<(&'static str, usize)> {
        let prefixed =
            self.by_initial.get(text.char(at)? as usize)?.iter().find_map(|(prefix, format)| {
                Some((format.0, body_end(text, text.after(at, prefix)?, format, behind)?))
            });
        prefixed
            .or_else(|| telegram_end(text, at).map(|end| ("telegram-token", end)))
            .or_else(|| discord_end(text, at).map(|end| ("discord-token", end)))
    }
}

fn body_end(text: &Reader<'_>, at: usize, format: &Format, behind: &str) -> Option<usize> {
    let Format(_, _, alphabet, length) = *format;
    let sample = text.run(at, SAMPLE, |c| alphabet.has(c));
    let fits = match length {
        Length::Exactly(length) => sample.len() == length,
        Length::AtLeast(length) => sample.len() >= length,
    };
    if !fits || value::is_dummy(sample) || value::is_wordy(sample) {
        return None;
    }
    // Base64 data holds every short prefix sooner or later.
    let is_in_data = behind.ends_with(['+', '/']) && value::ends_with_base64(behind);
    let goes_on = || text.char(at + sample.len()).is_some_and(|c| c.is_ascii_alphanumeric());
    if is_in_data || (sample.len() < SAMPLE && goes_on()) {
        return None;
    }
    Some(at + text.run(at, usize::MAX, |c| alphabet.has(c)).trim_end_matches('.').len())
}

/// A bot's number, `:AA`, and 33 characters. In the API's URLs, `bot` comes first.
fn telegram_end(text: &Reader<'_>, at: usize) -> Option<usize> {
    let at = text.after(at, "bot").unwrap_or(at);
    let bot = Some(text.run(at, 12, |c| c.is_ascii_digit())).filter(|bot| bot.len() >= 8)?;
    let start = text.after(at + bot.len(), ":AA")?;
    let key = text.run(start, 40, |c| Alphabet::UrlSafe.has(c));
    ((32..=34).contains(&key.len()) && !value::is_dummy(key)).then_some(start + key.len())
}

/// A user's number in base64, a time and a signature, joined by dots.
fn discord_end(text: &Reader<'_>, at: usize) -> Option<usize> {
    text.char(at).filter(|c| matches!(c, 'M' | 'N' | 'O'))?;
    let token = text.run(at, 80, |c| Alphabet::Dotted.has(c)).trim_end_matches('.');
    let mut lengths = token.split('.').map(str::len);
    let shape = [(); 4].map(|()| lengths.next());
    let fits = matches!(shape, [Some(24..=28), Some(6), Some(27..=40), None]);
    (fits && !value::is_dummy(token) && !value::is_wordy(token)).then_some(at + token.len())
}
