//! JSON from and to tools, and answers in JSON: masked as well as a message, and still valid.

use baluster::{Role, Sample};
use fastrand::Rng;

use crate::support::*;

async fn rig() -> Rig {
    let setup =
        Setup::with("pii", PII_ANSWERS).plugin("secrets", SECRETS).plugin("tools", ALL_TOOLS);
    setup.model("allow_tools = true").start().await
}

async fn checked(rig: &Rig, role: Role, text: &str) -> String {
    rig.baluster.check(&Sample::request(role, text)).await.unwrap().texts.remove(0)
}

/// What stands between `«` and `»` must be masked, and nothing else may change.
#[tokio::test]
async fn keys_numbers_nested_keys_and_pairs_are_masked() {
    let rig = rig().await;
    for marked in [
        r#"{"phone": «5035550172», "visits": 14, "createdAt": 1781234567}"#,
        r#"{"«ada@example.com»": {"role": "editor"}}"#,
        r#"{"to «jos\u00e9@example.com»\n": 1}"#,
        r#"{"ssn": {"value": «536904399»}, "card": {"number": «4000007318629042»}}"#,
        r#"{"phones": [{"type": "home", "number": "«5035550148»"}, {"number": «5035550149»}]}"#,
        r#"{"phone": {"id": 5035550172, "updatedAt": 1781234567, "primary": "«5035550148»"}}"#,
        r#"{"password": {"policy": "Strict-2024", "history": ["«Mo8$quinceLark3»"]}}"#,
        r#"{"apiKeys": {"eu-west": "«w3JtR8qZk5VbN2xLp7DcM9sG»", "keyId": "f6TnB3yQw8HsK2mVx5RdJ9cZ"}}"#,
        r#"[{"name": "DB_PASSWORD", "value": "«Jx4!heronMilt82»"}, {"name": "MODE", "value": "json-lines-v2"}]"#,
        r#"{"ParameterValue": «5035550172», "Type": "String", "ParameterKey": "SupportPhone"}"#,
        r#"{"headers": [["X-Api-Key", "«w3JtR8qZk5VbN2xLp7DcM9sG»"], ["Accept", "text/plain"]]}"#,
    ] {
        let got = checked(&rig, Role::Tool, &marked.replace(['«', '»'], "")).await;
        let kinds = ["phone", "email", "ssn", "card", "secret"];
        let got =
            kinds.iter().fold(got, |got, kind| got.replace(&format!("[redacted-{kind}]"), "#"));
        let mask = |(at, part): (usize, &str)| match (at % 2, part.parse::<u64>()) {
            (1, Ok(_)) if !marked.contains(&format!("\"«{part}")) => "\"#\"".to_owned(),
            (1, _) => "#".into(),
            _ => part.into(),
        };
        assert_eq!(got, marked.split(['«', '»']).enumerate().map(mask).collect::<String>());
    }
}

#[tokio::test]
async fn masked_keys_stay_apart_and_json_inside_a_value_stays_valid() {
    let rig = rig().await;
    let text = json!({"a@example.com": 1, "b@example.com": 2, "body": r#"{"phone": 5035550172}"#});
    let masked = json!({"[redacted-email]": 1, "[redacted-email]#2": 2, "body": r#"{"phone": "[redacted-phone]"}"#});
    assert_eq!(checked(&rig, Role::Tool, &text.to_string()).await, masked.to_string());

    let call = |input| json!([{"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "f", "input": input}]}]);
    rig.post(Api::Messages.path(), json!({"messages": call(text)})).await;
    assert_eq!(rig.provider.last().json["messages"], call(masked));
}

const VALUES: [&str; 6] =
    ["ada@example.com", "5035550172", "536904399", "4000007318629042", "Jx4!heronMilt82", "plain"];

fn document(random: &mut Rng, depth: usize) -> Value {
    let keys = [
        "phone",
        "ssn",
        "card",
        "password",
        "type",
        "name",
        "value",
        "rows",
        "x",
        "bo@example.com",
    ];
    let count = random.usize(1..4);
    match random.usize(..4) {
        0 if depth < 3 => (0..count).map(|_| document(random, depth + 1)).collect(),
        kind if depth == 0 || depth < 3 && kind == 1 => (0..count)
            .map(|_| (random.choice(keys).unwrap(), document(random, depth + 1)))
            .collect(),
        2 => json!(random.choice(keys)),
        _ => {
            let value = random.choice(VALUES).unwrap();
            value.parse::<u64>().ok().filter(|_| random.bool()).map_or(json!(value), |it| json!(it))
        }
    }
}

#[tokio::test]
async fn whatever_is_masked_in_a_message_is_masked_in_a_tools_json() {
    let rig = rig().await;
    for seed in 0..300 {
        let document = document(&mut Rng::with_seed(seed), 0);
        let text = if seed % 2 == 0 { document.to_string() } else { format!("{document:#}") };
        let (message, result) =
            (checked(&rig, Role::User, &text).await, checked(&rig, Role::Tool, &text).await);
        assert!(baluster_chat::json::Json::parse(result.as_str()).is_ok(), "{result}");
        for value in VALUES.iter().chain(&["bo@"]) {
            assert!(
                result.matches(value).count() <= message.matches(value).count(),
                "{message}\n{result}"
            );
        }
    }
}

#[tokio::test]
async fn an_answer_in_json_stays_valid_however_it_is_cut() {
    let rig = rig().await;
    for seed in 0..90 {
        let (mut random, api) = (Rng::with_seed(seed), APIS[seed as usize % APIS.len()]);
        let text = json!([document(&mut random, 0), {"phone": 5035550172u64, "note": "a\né ada@example.com"}]);
        let text = text.to_string().replace('é', r"\u00e9");
        let cuts = text.as_bytes().chunks(random.usize(1..12) + text.len() / 150);
        rig.provider
            .will_say(&[Said::Text(cuts.map(|cut| str::from_utf8(cut).unwrap().into()).collect())]);
        let ask = async |stream| {
            rig.post(api.path(), with(api.request("hi", stream), api.json_format())).await
        };
        let buffered = ask(false).await.heard(api).text;
        assert_eq!(ask(true).await.heard(api).text, buffered, "seed {seed}");
        let parsed: Value = serde_json::from_str(&buffered).unwrap();
        assert_eq!(
            parsed[1],
            json!({"phone": "[redacted-phone]", "note": "a\né [redacted-email]"})
        );
    }
}

#[tokio::test]
async fn a_placeholder_is_restored_in_the_keys_of_arguments() {
    let rig = Setup::with("pii", PII_RESTORED)
        .plugin("tools", ALL_TOOLS)
        .model("allow_tools = true")
        .start()
        .await;
    rig.provider.script(|sent| {
        sent.answer(&[calls("f", &[&json!({sent.text(): sent.text()}).to_string()])])
    });
    for (api, stream) in every_way() {
        let got = rig.post(api.path(), api.with_tools("ada@example.com", stream, &["f"])).await;
        assert_eq!(got.heard(api).arguments(), [json!({"ada@example.com": "ada@example.com"})]);
        assert_lacks(rig.provider.last().raw, &["ada@"]);
    }
}

#[tokio::test]
async fn numbers_do_not_count_against_the_limit_on_texts() {
    let rig = Setup::with("pii", &format!("{PII}\ntimeout = '5m'")).start().await;
    let text = format!(r#"{{"rows": [{}1], "phone": 5035550172}}"#, "7,".repeat(300_000));
    assert!(
        checked(&rig, Role::Tool, &text).await.ends_with(r#"1], "phone": "[redacted-phone]"}"#)
    );
}
