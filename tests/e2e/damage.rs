//! A damaged cache costs time, and nothing else.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

/// The entries below a folder. The other files there have endings.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let inside = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let found = inside.flat_map(|path| if path.is_dir() { entries(&path) } else { vec![path] });
    found.filter(|path| path.extension().is_none()).collect()
}

#[test]
fn a_damaged_entry_is_a_miss_and_is_made_again() {
    let folder = Setup::with("badges", &unruly("")).write("http://127.0.0.1:1");
    let check = || {
        let mut command = baluster(folder.path(), &["check", "Badge ST-40417"]);
        let ran = finish(command.env("BALUSTER_CACHE_DIR", "cache"), "");
        assert_eq!((ran.status, ran.stdout.trim()), (0, "Badge [badge]"), "{}", ran.stderr);
    };
    check();

    let zero_a_block: fn(&mut Vec<u8>) = |bytes| bytes[8192..12288].fill(0);
    let flip_a_bit: fn(&mut Vec<u8>) = |bytes| *bytes.iter_mut().nth_back(9000).unwrap() ^= 1;
    let cut_short: fn(&mut Vec<u8>) = |bytes| bytes.truncate(20);
    let change_a_word: fn(&mut Vec<u8>) = |bytes| {
        let at = bytes.windows(8).position(|word| word == b"ST-40417").unwrap();
        bytes[at] = b'X';
    };
    for (kind, damage) in [
        ("snapshots", zero_a_block),
        ("snapshots", change_a_word),
        ("snapshots", cut_short),
        ("compiled", flip_a_bit),
        ("compiled", cut_short),
    ] {
        let damage_file = |path: PathBuf| {
            let mut bytes = fs::read(&path).unwrap();
            damage(&mut bytes);
            fs::write(&path, &bytes).unwrap();
            (path, bytes)
        };
        let damaged = Vec::from_iter(
            entries(&folder.path().join("cache").join(kind)).into_iter().map(damage_file),
        );
        check();
        let is_rebuilt =
            |(path, bytes): &(PathBuf, Vec<u8>)| fs::read(path).is_ok_and(|now| now != *bytes);
        assert!(damaged.iter().any(is_rebuilt), "{kind}");
    }
}
