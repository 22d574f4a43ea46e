//! Restorable masks that a model copies, quotes and respells.

use crate::support::*;

async fn rig() -> Rig {
    Setup::with("1-secrets", &format!("{SECRETS}\nrestore = true"))
        .plugin("2-pii", PII_RESTORED)
        .start()
        .await
}

/// The lines of a made-up private key, with its header and footer.
fn key() -> Vec<String> {
    let mut rng = fastrand::Rng::with_seed(7);
    let mut line = |length| String::from_iter((0..length).map(|_| rng.alphanumeric()));
    let marker = |side| format!("-----{side} RSA {} KEY-----", "PRIVATE");
    vec![marker("BEGIN"), line(64), line(64), line(64), line(64), line(22) + "==", marker("END")]
}

#[tokio::test]
async fn a_key_that_was_read_with_line_numbers_is_copied_without_them() {
    let (rig, key) = (rig().await, key());
    rig.provider.script(|sent| {
        let lines = sent.text().lines().map(|line| line.split_once('\t').unwrap().1);
        sent.answer(&[says(&[&Vec::from_iter(lines).join("\n")])])
    });
    // Whole, from its middle, and the middle alone.
    for part in [&key[..], &key[3..], &key[2..4]] {
        let listing = String::from_iter(
            (8..).zip(part).map(|(number, line)| format!("{number:>6}\t{line}\n")),
        );
        for (api, stream) in every_way() {
            assert_eq!(rig.ask(api, &listing, stream).await.heard(api).text, part.join("\n"));
            assert_lacks(
                rig.provider.last().raw,
                &Vec::from_iter(key[1..6].iter().map(|line| &line[..16])),
            );
        }
    }
}

#[tokio::test]
async fn the_model_can_quote_a_password_and_it_stays_masked_when_it_comes_back_quoted() {
    let (rig, line) = (rig().await, ["DB_PASSWORD='Tr4m", "$wQz9\"Kp7x'"].concat());
    let quote = |text: &str| text[13..text.len() - 1].replace('$', "\\$").replace('"', "\\\"");
    rig.provider.script(move |sent| sent.answer(&[says(&[&quote(sent.text())])]));
    for (api, stream) in every_way() {
        let quoted = rig.ask(api, &line, stream).await.heard(api).text;
        assert_eq!(quoted, quote(&line));
        let history = [
            ("user", &line),
            ("assistant", &format!("{quoted} or DB_PASSWORD='{quoted}'").replace("\\$", "$")),
            ("user", &quoted),
        ]
        .map(|(role, text)| api.message(role, text));
        rig.post(api.path(), json!({api.history_field(): history})).await;
        assert_lacks(rig.provider.last().raw, &["Tr4m", "wQz9", "Kp7x"]);
    }
}

#[tokio::test]
async fn a_short_run_of_a_value_is_not_masked_elsewhere() {
    let rig = rig().await;
    rig.chat(&["password: 'the$Zq81", "Lm4vX'\nthe end"].concat()).await;
    let sent = rig.provider.last();
    assert!(sent.text().ends_with("]'\nthe end"), "{}", sent.text());
}

#[tokio::test]
async fn a_respelled_placeholder_is_restored_however_it_is_cut_and_an_unknown_one_never() {
    let (rig, value) = (rig().await, "ada@example.com");
    rig.chat(value).await;
    let name = rig.provider.last().text().trim_matches(['[', ']']).to_owned();
    let unknown = format!("[{}] <email-abcdefghijkl> [email", &name[..name.len() - 1]);
    let spellings = [
        format!("[{}]", name.to_uppercase()),
        format!("\\[{}\\]", name.replace('-', "\\-")),
        format!("<{name}>"),
        format!("{{{{{}}}}}", name.replace('-', "_")),
        format!("【{name}】"),
        name,
    ];
    let (text, wanted) = (
        format!("{} {unknown}", spellings.join(" ")),
        format!("{} {unknown}", [value; 6].join(" ")),
    );
    for size in [1, 2, 5, 11, 1000] {
        let characters = Vec::from_iter(text.chars());
        rig.provider
            .will_say(&[Said::Text(characters.chunks(size).map(String::from_iter).collect())]);
        for (api, stream) in every_way() {
            assert_eq!(rig.ask(api, value, stream).await.heard(api).text, wanted);
        }
    }
}
