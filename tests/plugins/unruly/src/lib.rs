//! Misbehaves when a text starts with a command such as `!loop`. `make fixtures` builds it.

use std::hint::black_box;
use std::sync::Mutex;
use std::time::Duration;

use baluster_sdk::*;

#[derive(Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    print_at_start: bool,
    /// Takes three seconds to load, as a large plugin takes to compile.
    slow_start: bool,
    /// Declares so, and logs the texts that its redactor is given.
    judges_messages_alone: bool,
}

struct Unruly(Settings);

static REMEMBERED: Mutex<String> = Mutex::new(String::new());

impl Plugin for Unruly {
    type Settings = Settings;

    fn configure(settings: Settings) -> Result<Self, Faults> {
        if settings.print_at_start {
            eprintln!("starting");
        }
        if settings.slow_start {
            std::thread::sleep(Duration::from_secs(3));
        }
        Ok(Self(settings))
    }

    fn judges_messages_alone(&self) -> bool {
        self.0.judges_messages_alone
    }
}

fn recurse(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box(recurse(depth + 1)) + 1 }
}

fn obey(call: &Call, segment: &Segment) -> Result<Vec<Edit>> {
    let text = &segment.text;
    let whole = |replacement: String| vec![segment.edit(0..text.len(), "whole", replacement)];
    match text.split(' ').next().unwrap_or_default() {
        "!loop" => while black_box(true) {},
        "!sleep" => std::thread::sleep(Duration::from_secs(3600)),
        "!trap" => panic!("choked on {text}"),
        "!exit" => std::process::exit(3),
        "!recurse" => _ = recurse(0),
        "!hog" => while black_box(Vec::<u8>::with_capacity(8 << 20).leak()).is_empty() {},
        "!flood" => (0..2000).for_each(|_| {
            log(&text.repeat(20));
            println!("{}", text.repeat(20));
        }),
        "!error" => return Err(format!("cannot handle {text}").into()),
        "!edits" => return Ok(vec![segment.edit(0..1, "r", ""); 1_000_000]),
        "!outside" => return Ok(vec![segment.edit(0..text.len() + 1, "r", "")]),
        "!split" => return Ok(vec![segment.edit(0..text.len() - 1, "r", "")]),
        "!rule" => return Ok(vec![segment.edit(0..1, text.clone(), "")]),
        "!remember" => {
            return Ok(whole(format!(
                "had [{}]",
                std::mem::replace(&mut *REMEMBERED.lock()?, text.clone())
            )));
        }
        "!who" => {
            return Ok(whole(format!(
                "{:?}",
                [call.get("model"), call.get("caller"), call.attribute("role")]
            )));
        }
        "!flag" => call.flag("asked", 1.0),
        "!files" => {
            return Ok(whole(format!(
                "{} {}",
                std::fs::read_dir("/").is_ok(),
                std::env::vars().count()
            )));
        }
        _ => {}
    }
    let badges = text.match_indices("ST-40417");
    Ok(badges.map(|(at, badge)| segment.edit(at..at + badge.len(), "badge", "[badge]")).collect())
}

fn judge(segment: &Segment) -> Option<Verdict> {
    segment.text.contains("!block").then(|| Verdict::block("asked", "it was asked for"))
}

impl Redactor for Unruly {
    fn redact(&self, call: &Call, segments: &[Segment]) -> Result<Vec<Edit>> {
        if self.0.judges_messages_alone {
            log(&segments.iter().map(|it| it.text.as_str()).collect::<Vec<_>>().join(" | "));
        }
        let edits = segments.iter().map(|segment| obey(call, segment));
        Ok(edits.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }
}

impl RequestGuardrail for Unruly {
    fn check_request(&self, _: &Call, segments: &[Segment]) -> Result<Verdict> {
        Ok(segments.iter().find_map(judge).unwrap_or(Verdict::Allow))
    }
}

impl AnswerGuardrail for Unruly {
    const READING: Reading = Reading::Window;

    fn check_answer(&self, call: &Call, pieces: &[Piece]) -> Result<Review> {
        let mut review = Review::from(
            pieces.iter().find_map(|piece| judge(&piece.segment)).unwrap_or(Verdict::Allow),
        );
        for piece in pieces {
            review.edits.extend(obey(call, &piece.segment)?);
        }
        Ok(review)
    }
}

export!(Unruly: Redactor, RequestGuardrail, AnswerGuardrail);
