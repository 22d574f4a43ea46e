//! Reads each API's reply as scores. A reply that leaves any text unjudged is none.

use serde_json::Value;

/// How strongly a text belongs to one category.
pub(crate) struct Score {
    pub(crate) label: String,
    /// From 0 to 1.
    pub(crate) value: f64,
    /// The model's own verdict.
    pub(crate) is_unsafe: bool,
}

impl Score {
    /// The label, spelled as a rule must be.
    pub(crate) fn rule(&self) -> String {
        let plain = |c: char| if c.is_ascii_alphanumeric() || "_-./".contains(c) { c } else { '-' };
        self.label.to_ascii_lowercase().chars().map(plain).take(64).collect()
    }
}

pub(crate) fn moderation(reply: &Value, texts: usize) -> Option<Vec<Score>> {
    let mut scores = Vec::new();
    for result in reply["results"].as_array().filter(|results| results.len() == texts)? {
        let first = scores.len();
        for (label, value) in result["category_scores"].as_object().into_iter().flatten() {
            let is_unsafe = result["categories"][label] == true;
            let value = value.as_f64().unwrap_or(f64::from(u8::from(is_unsafe)));
            scores.push(Score { label: label.clone(), value, is_unsafe });
        }
        // Some servers give the verdict without categories, and others categories without it.
        match result["flagged"].as_bool() {
            Some(true) if scores.len() == first => {
                scores.push(Score { label: "flagged".into(), value: 1.0, is_unsafe: true })
            }
            Some(true) if !scores[first..].iter().any(|score| score.is_unsafe) => {
                scores[first..].iter_mut().max_by(|a, b| a.value.total_cmp(&b.value))?.is_unsafe =
                    true;
            }
            None if scores.len() == first || !result["categories"].is_object() => return None,
            _ => {}
        }
    }
    Some(scores)
}

/// A list of labels for each text. For one text, TEI gives that list alone.
pub(crate) fn classifier(reply: &Value, texts: usize) -> Option<Vec<Score>> {
    let lists = if reply[0].is_array() { reply.as_array()? } else { std::slice::from_ref(reply) };
    let mut scores = Vec::new();
    for list in lists {
        for entry in list.as_array().filter(|list| !list.is_empty())? {
            let (label, value) = (entry["label"].as_str()?.into(), entry["score"].as_f64()?);
            scores.push(Score { label, value, is_unsafe: value >= 0.5 });
        }
    }
    (lists.len() == texts).then_some(scores)
}

/// A reply that starts with one of two words. Llama Guard's categories, such as `S1`, may follow.
pub(crate) fn chat(reply: &Value, [good, bad]: [&str; 2], label: &str) -> Option<Vec<Score>> {
    let choice = &reply["choices"][0];
    let content = choice["message"]["content"].as_str()?.to_lowercase();
    let mut words = content.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let is_unsafe = words.next().filter(|word| [good, bad].contains(word))? == bad;
    let is_category = |word: &&str| {
        word.len() <= 3 && word.starts_with(['s', 'o']) && word[1..].parse::<u8>().is_ok()
    };
    let mut labels = Vec::from_iter(words.clone().filter(is_category));
    // "Safe? No." is no verdict.
    if !is_unsafe && words.next().is_some() {
        return None;
    }
    if labels.is_empty() {
        labels.push(label);
    }
    let value =
        probability(&choice["logprobs"], good, bad).unwrap_or(f64::from(u8::from(is_unsafe)));
    Some(labels.into_iter().map(|label| Score { label: label.into(), value, is_unsafe }).collect())
}

/// The chance of the bad word against the good one, at the token where the verdict starts.
fn probability(logprobs: &Value, good: &str, bad: &str) -> Option<f64> {
    let letters = |entry: &Value| entry["token"].as_str().unwrap_or_default().trim().to_lowercase();
    let verdict = logprobs["content"]
        .as_array()?
        .iter()
        .find(|it| letters(it).contains(char::is_alphabetic))?;
    let others = verdict["top_logprobs"].as_array().filter(|others| !others.is_empty())?;
    let chance = |word: &str| -> f64 {
        let starts =
            others.iter().filter(|it| !letters(it).is_empty() && word.starts_with(&letters(it)));
        starts.filter_map(|it| it["logprob"].as_f64()).map(f64::exp).sum()
    };
    let (good, bad) = (chance(good), chance(bad));
    (good + bad > 0.0).then(|| bad / (good + bad))
}
