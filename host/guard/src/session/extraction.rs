//! Reads one file: with the policy's extractors, and else with Tesseract or the bundled extractor.

use std::sync::Arc;

use baluster_chat::Error;
use baluster_chat::api::{InlineFile, text_of};
use baluster_chat::hooks::{Extraction, File, FileContents, Hook, Kind};
use baluster_pictures::{Fault, is_picture};
use futures_util::future::{BoxFuture, try_join_all};

use super::probe::HookCall;
use super::runner::Runner;
use crate::files::{self, Ocr, Reading, text_of_words};
use crate::text::edits::tidy_reason;

/// A mail may hold a workbook that holds a picture.
const MAX_DEPTH: usize = 3;
const MAX_ATTACHMENTS: usize = 100;
/// Further illustrations of one file are only counted.
const MAX_PICTURES: usize = 16;
const MAX_FILE_BYTES: usize = 64 << 20;

/// Names a file's reading. Owners share none, so that timing tells nobody what another has sent.
pub(super) fn key_of(runner: &Runner, file: &InlineFile) -> [u8; 32] {
    let mut hash = blake3::Hasher::new();
    hash_field(&mut hash, runner.options.info.caller_name());
    hash_field(&mut hash, Some(&runner.options.login));
    for (plugin, _) in runner.policy.with(|plugin| &plugin.extractor) {
        hash_field(&mut hash, Some(plugin.name()));
        hash_field(&mut hash, plugin.summary.policy.as_ref());
    }
    for field in [&file.media_type, &file.name, file.encoded.as_str()] {
        hash_field(&mut hash, Some(field));
    }
    hash.finalize().into()
}

/// Its length goes first, so that no two lists of fields hash the same bytes.
fn hash_field(hash: &mut blake3::Hasher, field: Option<impl AsRef<[u8]>>) {
    let bytes = field.as_ref().map(AsRef::as_ref);
    hash.update(&bytes.map_or(u64::MAX, |bytes| bytes.len() as u64).to_le_bytes());
    hash.update(bytes.unwrap_or_default());
}

/// A file in a history is read once, and not on each turn.
pub(super) async fn read(
    runner: &Runner,
    file: &InlineFile,
    key: &[u8; 32],
) -> Result<Arc<Reading>, Error> {
    let entry = match runner.policy.files.readings.get_value_or_guard_async(key).await {
        Ok(reading) => return Ok(reading),
        Err(entry) => entry,
    };
    let reading = Arc::new(match file.bytes() {
        None => Reading::Unreadable("is not valid base64; encode it again".into()),
        Some(bytes) => {
            let mut decoded = File::new(&file.name, bytes);
            decoded.media_type.clone_from(&file.media_type);
            read_file(runner, decoded, 0).await?
        }
    });
    // What a skipped extractor or a failed program has left unread may be read the next time.
    let is_passing =
        |why: &str| [Fault::Tesseract, Fault::Slow].iter().any(|it| why.ends_with(&it.to_string()));
    let is_final = !matches!(&*reading, Reading::Unreadable(why) if is_passing(why));
    if is_final && runner.outcome.lock().skipped.is_empty() {
        _ = entry.insert(Arc::clone(&reading));
    }
    Ok(reading)
}

fn read_file(runner: &Runner, file: File, depth: usize) -> BoxFuture<'_, Result<Reading, Error>> {
    Box::pin(async move {
        let unreadable = |why: &str| Ok(Reading::Unreadable(why.into()));
        if file.bytes.len() > MAX_FILE_BYTES {
            return unreadable("is larger than 64 MiB; send a part of it");
        }
        if depth > MAX_DEPTH {
            return unreadable("lies too deep inside others; send it on its own");
        }
        let extraction = match ask_plugins(runner, &file).await? {
            Extraction::Unknown if is_picture(&file.bytes) => {
                return Ok(read_picture(runner, file).await);
            }
            Extraction::Unknown => {
                files::extract(&file, runner.options.observer.as_deref()).await?
            }
            known => known,
        };
        match extraction {
            Extraction::Read(contents) => read_inside(runner, contents, depth).await,
            Extraction::Unreadable(why) => unreadable(&tidy_reason(&why)),
            _ => unreadable(
                "is of a kind that nothing here reads, such as audio or video; send its text",
            ),
        }
    })
}

/// The first extractor that knows the format decides. A monitor's result is only recorded.
async fn ask_plugins(runner: &Runner, file: &File) -> Result<Extraction, Error> {
    for (plugin, extractor) in runner.policy.with(|plugin| &plugin.extractor) {
        let extracting = extractor.extract(runner.views.of(plugin), file);
        let found = runner.run(plugin, HookCall::on(Hook::Extractor, &[]), extracting).await?;
        if let Some(found) = found.filter(|it| *it != Extraction::Unknown && plugin.enforces()) {
            return Ok(found);
        }
    }
    Ok(Extraction::Unknown)
}

async fn read_picture(runner: &Runner, file: File) -> Reading {
    let why = match &runner.policy.files.ocr {
        Ocr::Missing => {
            "is a picture, and Tesseract is not installed to read it; install it".into()
        }
        Ocr::Off => {
            "is a picture, and ocr = false keeps it from being read; remove that setting".into()
        }
        Ocr::With(tesseract) => match baluster_pictures::read(tesseract, file.bytes).await {
            Ok(words) => {
                return Reading::Picture { text: (Kind::Picture, text_of_words(&words)), words };
            }
            Err(fault) => fault.to_string(),
        },
    };
    Reading::Unreadable(why)
}

async fn read_inside(
    runner: &Runner,
    contents: FileContents,
    depth: usize,
) -> Result<Reading, Error> {
    let FileContents { texts, attachments, mut pictures } = contents;
    if attachments.len() > MAX_ATTACHMENTS {
        return Ok(Reading::Unreadable("holds more than 100 other files; send fewer".into()));
    }
    let mut texts = Vec::from_iter(texts.iter().map(|text| (Kind::Document, text.as_str().into())));
    let mut uninspected = pictures.len();
    pictures.retain(|picture| !picture.bytes.is_empty());
    pictures.truncate(MAX_PICTURES);

    let required = attachments.len();
    let read_one = async |file: File| match text_of(&file.bytes) {
        Some(text) => Ok(Reading::Document {
            texts: vec![(Kind::Document, text.as_str().into())],
            uninspected: 0,
        }),
        None => read_file(runner, file, depth + 1).await,
    };
    let inside = Vec::from_iter(attachments.into_iter().chain(pictures).map(read_one));
    for (at, reading) in try_join_all(inside).await?.into_iter().enumerate() {
        match &reading {
            Reading::Unreadable(why) if at < required => {
                return Ok(Reading::Unreadable(format!("holds a part that {why}")));
            }
            Reading::Unreadable(_) => continue,
            Reading::Document { uninspected: more, .. } => uninspected += more,
            Reading::Picture { .. } => {}
        }
        uninspected -= usize::from(at >= required);
        texts.extend_from_slice(reading.texts());
    }
    Ok(Reading::Document { texts, uninspected })
}
