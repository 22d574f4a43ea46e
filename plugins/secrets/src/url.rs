//! The password in `scheme://user:password@host`.

use baluster_sdk::Reader;

use crate::value;

const LONGEST_PASSWORD: usize = 256;

/// The end of the password that starts at `at`.
pub(crate) fn password_end(text: &Reader<'_>, at: usize, behind: &str) -> Option<usize> {
    let in_authority = |c: char| c.is_ascii_graphic() && !"/?\"`<>[]{}\\".contains(c);
    let user = behind.strip_suffix(':')?;
    let scheme = user.trim_end_matches(|c| in_authority(c) && c != ':').strip_suffix("://")?;
    // People leave `@` unescaped, so the last one ends the password.
    // They leave a slash too. Only on the web is an `@` in the path more likely than that.
    let is_web =
        ["http", "https", "ws", "wss", "ftp", "ssh"].iter().any(|name| scheme.ends_with(name));
    let has_port = text.after(at + text.run(at, 6, |c| c.is_ascii_digit()).len(), "/").is_some();
    let run =
        text.run(at, LONGEST_PASSWORD, |c| in_authority(c) || c == '/' && !is_web && !has_port);
    let (password, _) = run.split("://").next()?.rsplit_once('@')?;
    let name = user.get(scheme.len() + 3..)?;
    // As in `https://example.org:8080,ann@example.org`.
    let is_port =
        password.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with([',', ';', '|']);
    let is_real =
        password.len() >= 4 && password != name && !is_port && !value::is_stand_in(password);
    is_real.then_some(at + password.len())
}
