//! Reads a list from a granted folder.

/// The entries of a UTF-8 file with one on each line, without blank lines and surrounding space.
///
/// `path` starts with the name of a folder in `grants.read`. The error names the fix.
pub fn read_list(path: &str) -> Result<Vec<String>, String> {
    let bytes = read(path).map_err(|problem| format!("{path} {problem}"))?;
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| format!("{path} is not UTF-8 text; save it as that"))?;
    let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim);
    let entries = Vec::from_iter(lines.filter(|line| !line.is_empty()).map(String::from));
    if entries.is_empty() {
        return Err(format!("{path} is empty; write one entry on each line"));
    }
    Ok(entries)
}

#[cfg(not(target_arch = "wasm32"))]
fn read(path: &str) -> Result<Vec<u8>, String> {
    std::fs::read(path).map_err(|error| format!("cannot be read: {error}"))
}

#[cfg(target_arch = "wasm32")]
fn read(path: &str) -> Result<Vec<u8>, String> {
    use std::path::Path;

    use wasip2::filesystem::preopens::get_directories;
    use wasip2::filesystem::types::{DescriptorFlags, ErrorCode, OpenFlags, PathFlags};

    let plain =
        |path: &str| Path::new(path.trim_start_matches("./").trim_start_matches('/')).to_owned();
    let (path, folders) = (plain(path), get_directories());
    let inside = folders
        .iter()
        .find_map(|(folder, name)| Some((folder, path.strip_prefix(plain(name)).ok()?)));
    let (folder, name) = inside.ok_or(
        "is in no granted folder; put it in one such as lists/, and set grants.read = [\"lists\"]",
    )?;
    let unreadable = |error: ErrorCode| match error {
        ErrorCode::NoEntry => "is missing from its granted folder; check its name".into(),
        _ => format!("cannot be read: {}", error.name()),
    };
    let file = folder
        .open_at(
            PathFlags::SYMLINK_FOLLOW,
            &name.to_string_lossy(),
            OpenFlags::empty(),
            DescriptorFlags::READ,
        )
        .map_err(unreadable)?;
    let mut bytes = Vec::new();
    loop {
        let (more, has_ended) = file.read(1 << 20, bytes.len() as u64).map_err(unreadable)?;
        bytes.extend(more);
        if has_ended {
            return Ok(bytes);
        }
    }
}
