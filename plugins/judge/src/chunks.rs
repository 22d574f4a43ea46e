//! Cuts a text to the size that a model reads.

/// Pieces of at most `size` bytes. Each repeats a fifth of the one before, so that a sentence at a
/// cut is read whole.
pub(crate) fn overlapping(mut text: &str, size: usize) -> Vec<&str> {
    let mut chunks = Vec::new();
    while text.len() > size {
        chunks.push(&text[..text.floor_char_boundary(size)]);
        text = &text[text.floor_char_boundary(size - size / 5)..];
    }
    chunks.extend(Some(text).filter(|text| !text.is_empty()));
    chunks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phrase_is_whole_in_some_chunk_wherever_it_stands() {
        for before in 0..200 {
            let text = format!("{}a bad phrase{}", "é".repeat(before), "🦀".repeat(40));
            let chunks = overlapping(&text, 100);
            assert!(chunks.iter().all(|chunk| chunk.len() <= 100));
            assert!(chunks.iter().any(|chunk| chunk.contains("a bad phrase")), "{before}");
        }
    }
}
