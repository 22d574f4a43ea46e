//! Restorable masks.

use crate::support::*;

async fn rig() -> Rig {
    let setup =
        Setup::with("pii", PII_RESTORED).plugin("tools", ALL_TOOLS).model("allow_tools = true");
    setup.tables(&(caller("web", "") + &caller("app", ""))).start().await
}

async fn placeholder(rig: &Rig, caller: &str, value: &str) -> String {
    rig.key(caller).chat(value).await;
    rig.provider.last().text().into()
}

#[tokio::test]
async fn each_value_has_one_placeholder_that_restores_to_it() {
    let rig = rig().await;
    let (ilse, tomaz) = (
        placeholder(&rig, "web", "ilse@example.org").await,
        placeholder(&rig, "web", "tomaz@example.net").await,
    );
    assert!(ilse.starts_with("[email-") && ilse != tomaz);
    rig.provider.will_say(&[says(&[&tomaz, " and ", &ilse])]);
    for (api, stream) in every_way() {
        let turns = ["Buyer: ilse@example.org", "Seller: tomaz@example.net, copy ilse@example.org"];
        let request = json!({api.history_field(): turns.map(|text| api.message("user", text)), "stream": stream});
        assert_eq!(
            rig.key("web").post(api.path(), request).await.heard(api).text,
            "tomaz@example.net and ilse@example.org"
        );
        assert_has(
            rig.provider.last().raw,
            &[&format!("Buyer: {ilse}"), &format!("Seller: {tomaz}, copy {ilse}")],
        );
    }
    assert_eq!(
        placeholder(&self::rig().await, "web", "ilse@example.org").await,
        ilse,
        "another replica agrees"
    );
}

#[tokio::test]
async fn nobody_restores_a_value_that_their_own_request_did_not_hold() {
    let rig = rig().await;
    let webs = placeholder(&rig, "web", "ilse@example.org").await;
    assert_ne!(placeholder(&rig, "app", "ilse@example.org").await, webs);
    let text = format!("{webs} [email-madeupbymodl]");
    rig.provider.will_say(&[says(&[&text])]);
    for (api, stream) in every_way() {
        assert_eq!(
            rig.key("web")
                .ask(api, &format!("{webs} other@example.org"), stream)
                .await
                .heard(api)
                .text,
            text
        );
        assert_eq!(rig.key("app").ask(api, "ilse@example.org", stream).await.heard(api).text, text);
    }
}

#[tokio::test]
async fn a_placeholder_cut_anywhere_is_restored_and_a_last_bracket_arrives_before_the_end() {
    let rig = rig().await;
    let text = format!("Café note for {}; 2 [", placeholder(&rig, "web", "ilse@example.org").await);
    for cut in (0..text.len()).filter(|cut| text.is_char_boundary(*cut)) {
        rig.provider.will_say(&[says(&[&text[..cut], &text[cut..]])]);
        for api in APIS {
            let mut events =
                parse_sse(&rig.key("web").ask(api, "ilse@example.org", true).await.body);
            let ends = |event: &Value| {
                event["choices"][0]["finish_reason"].is_string()
                    || event["candidates"][0]["finishReason"].is_string()
                    || event["type"] == "content_block_stop"
                    || event["type"] == "contentBlockStop"
            };
            events.truncate(events.iter().position(ends).unwrap_or(usize::MAX));
            assert_eq!(api.hear_events(&events).text, "Café note for ilse@example.org; 2 [");
        }
    }
}

#[tokio::test]
async fn a_tool_gets_the_real_value_as_valid_json() {
    let (rig, value) = (rig().await, "\"ilse.k\"@example.org");
    let masked = placeholder(&rig, "web", value).await;
    let arguments = json!({"to": masked}).to_string();
    assert_lacks(&masked, &["ilse", "example"]);
    rig.provider.will_say(&[calls("mail", &[&arguments[..15], &arguments[15..]])]);
    for (api, stream) in every_way() {
        let heard = rig
            .key("web")
            .post(api.path(), api.with_tools(value, stream, &["mail"]))
            .await
            .heard(api);
        assert_eq!(heard.arguments(), [json!({"to": value})]);
    }
}

#[tokio::test]
async fn over_three_turns_the_provider_sees_the_same_bytes_for_the_same_history() {
    let rig = rig().await;
    // With no cue, the plugin alone would not find this number again.
    let masked = placeholder(&rig, "web", "call 5035550172").await.replace("call ", "");
    let mut history = vec![json!({"role": "user", "content": "call 5035550172"})];
    let thinking = Said::Reasoning(vec![format!("Use {masked}")]);
    let turns = [
        vec![thinking.clone(), calls("dial", &[&json!({"n": masked}).to_string()])],
        vec![thinking, says(&["Did ", &masked])],
        vec![says(&["Bye"])],
    ];
    let mut known = Vec::new();
    for said in turns {
        rig.provider.will_say(&said);
        let got = rig
            .key("web")
            .post(
                "/v1/messages",
                with(Api::Messages.with_tools("", false, &["dial"]), json!({"messages": history})),
            )
            .await;
        let sent = rig.provider.last();
        assert_lacks(&sent.raw, &["5035550172"]);
        assert_eq!(sent.json["messages"].as_array().unwrap()[..known.len()], known);
        assert_eq!(got.header("x-baluster-adjusted"), "max_tokens=1024");
        assert!(
            got.heard(Api::Messages)
                .arguments()
                .iter()
                .all(|arguments| arguments["n"] == "5035550172")
        );

        known = sent.json["messages"].as_array().unwrap().clone();
        known.push(json!({"role": "assistant", "content": Api::Messages.answer(&said)["content"]}));
        history.push(json!({"role": "assistant", "content": got.json()["content"]}));
        history.push(json!({"role": "user", "content": [{"type": "tool_result", "content": "reached 5035550172"}]}));
    }
}

#[tokio::test]
async fn signed_reasoning_is_touched_in_neither_direction() {
    let rig = rig().await;
    let thought =
        format!("{} and odile@example.org", placeholder(&rig, "web", "ilse@example.org").await);
    rig.provider.will_say(&[Said::Reasoning(vec![thought.clone()])]);
    for stream in [false, true] {
        let block =
            json!({"type": "thinking", "thinking": thought, "signature": "ilse@example.org"});
        let messages = json!([{"role": "user", "content": "ilse@example.org"}, {"role": "assistant", "content": [block]}]);
        let got = rig
            .key("web")
            .post("/v1/messages", json!({"messages": messages, "stream": stream}))
            .await;
        assert_eq!(rig.provider.last().json["messages"][1]["content"][0], block);
        assert_eq!(got.heard(Api::Messages).reasoning, thought);
    }
}

#[tokio::test]
async fn reasoning_after_an_edit_to_the_models_own_words_is_dropped_and_recorded() {
    let rig = rig().await;
    let turn = |text| json!({"role": "assistant", "content": [{"type": "thinking", "thinking": "t", "signature": "s"}, {"type": "text", "text": text}]});
    let user = json!({"role": "user", "content": "go on"});
    let got = rig
        .key("web")
        .post(
            "/v1/messages",
            json!({"messages": [user, turn("Try new@example.org"), user, turn("Done"), user]}),
        )
        .await;
    assert_eq!(got.header("x-baluster-adjusted"), "max_tokens=1024, reasoning-dropped=1");
    let sent = rig.provider.last().json;
    assert_eq!(
        [1, 3].map(|message| &sent["messages"][message]["content"][0]["type"]),
        ["thinking", "text"]
    );
}

#[tokio::test]
async fn restoring_needs_a_key_and_excludes_server_state() {
    let keyless = Setup::with("pii", PII_RESTORED)
        .start_with(|builder| builder.secret("BALUSTER_MASK_KEY", ""))
        .await;
    assert_has(keyless.err().unwrap().to_string(), &["BALUSTER_MASK_KEY"]);
    assert_has(
        Setup::with("pii", PII_RESTORED).model("allow_server_state = true").faults().await,
        &["allow_server_state: cannot be combined"],
    );
}

#[tokio::test]
async fn with_init_agent_an_edit_to_a_file_with_an_address_comes_back_intact() {
    let (folder, provider) = (tempfile::tempdir().unwrap(), Provider::start().await);
    assert_eq!(run(folder.path(), &["init", "--agent"]).status, 0);
    let config = folder.path().join("baluster.toml");
    let real = format!("provider = 'anthropic'\nendpoint = '{}'", provider.url);
    std::fs::write(
        &config,
        std::fs::read_to_string(&config).unwrap().replace("provider = \"echo\"", &real),
    )
    .unwrap();
    let server =
        Server::start(folder.path(), &[("BALUSTER_MASK_KEY", "sixteen characters or more")]).await;

    let token = token();
    let file = format!("author = \"Ilse <ilse@example.org>\"\r\ntoken = '{token}'\n");
    provider.script(|sent| {
        sent.answer(&[calls(
            "Write",
            &[&json!({"content": sent.text().replace("author", "owner")}).to_string()],
        )])
    });
    let request = with(
        Api::Messages.with_tools(&file, true, &["Write"]),
        json!({"model": "echo", "max_tokens": 32000}),
    );
    let got = server.door.post("/v1/messages", request).await;
    assert_eq!(
        got.heard(Api::Messages).arguments(),
        [json!({"content": file.replace("author", "owner")})]
    );
    assert_eq!(got.header("x-baluster-adjusted"), "");
    assert_lacks(provider.last().raw, &["example.org", &token]);
}

#[tokio::test]
async fn a_value_restored_into_a_json_answer_is_escaped() {
    let (rig, value) = (rig().await, "\"ilse.k\"@example.org");
    rig.provider
        .will_say(&[says(&[&json!({"to": placeholder(&rig, "web", value).await}).to_string()])]);
    for (api, stream) in every_way() {
        let got = rig
            .key("web")
            .post(api.path(), with(api.request(value, stream), api.json_format()))
            .await;
        assert_eq!(got.heard(api).text, json!({"to": value}).to_string());
    }
}
