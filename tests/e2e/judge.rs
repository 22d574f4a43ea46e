//! `judge` against scripted safety models. `tests/clients` has it ask a real model.

use crate::support::*;

async fn judged(
    settings: &str,
    script: impl FnMut(&Sent) -> Canned + Send + 'static,
) -> (Rig, Provider) {
    let model = Provider::start().await;
    model.script(script);
    let manifest = format!(
        "component = 'bundled:judge'\ntimeout = '1m'\ngrants.http = [{{ origin = '{0}', bearer_env = 'TEST_KEY' }}]\n{1}",
        model.url,
        settings.replace("URL", &model.url)
    );
    (Setup::with_pii().plugin("judge", &manifest).start().await, model)
}

/// The blocking rule, and the flags.
async fn verdict(rig: &Rig, text: &str) -> Value {
    let checked = rig.post("/v1/check", json!({"text": text})).await.json();
    let flags =
        checked["flags"].as_array().unwrap().iter().map(|it| json!([it["rule"], it["score"]]));
    json!([checked["rule"], Value::from_iter(flags)])
}

fn score(text: &Value) -> f64 {
    let cues = [("vile", 0.95), ("rude", 0.6)];
    cues.iter().find(|(cue, _)| text.to_string().contains(cue)).map_or(0.01, |(_, score)| *score)
}

fn moderation(sent: &Sent) -> Canned {
    assert_eq!(sent.path, "/v1/moderations");
    let input = &sent.json["input"];
    let results = input.as_array().map_or(std::slice::from_ref(input), |all| all).iter().map(|text| {
        let (score, flagged) = (score(text), score(text) > 0.5);
        json!({"flagged": flagged, "categories": {"hate/threatening": flagged}, "category_scores": {"hate/threatening": score}})
    });
    Canned::json(&json!({"results": Value::from_iter(results)}))
}

#[tokio::test]
async fn a_moderation_model_blocks_by_its_own_verdict_or_by_thresholds() {
    let (rig, model) =
        judged("settings = { endpoint = 'URL/v1', model = 'omni' }", moderation).await;
    assert_eq!(verdict(&rig, "kind ada@example.com").await, json!([null, []]));
    assert_eq!(model.last().json, json!({"model": "omni", "input": "kind [redacted-email]"}));
    assert_eq!(model.last().headers["authorization"], format!("Bearer {PROVIDER_KEY}"));
    assert_eq!(
        verdict(&rig, &("kind ".repeat(20_000) + "rude")).await,
        json!(["hate/threatening", []])
    );

    let (rig, _) =
        judged("settings = { endpoint = 'URL/v1/', flag_at = 0.5, block_at = 0.9 }", moderation)
            .await;
    assert_eq!(verdict(&rig, "rude").await, json!([null, [["hate/threatening", 0.6]]]));
    assert_eq!(verdict(&rig, "vile").await[0], "hate/threatening");
}

fn llama_guard(sent: &Sent) -> Canned {
    let score = score(sent.json["messages"].as_array().unwrap().last().unwrap());
    let top = json!([{"token": "unsafe", "logprob": score.ln()}, {"token": "safe", "logprob": (1.0 - score).ln()}]);
    let logprobs = (sent.json["logprobs"] == true)
        .then(|| json!({"content": [{"token": "\n\n"}, {"token": "safe", "top_logprobs": top}]}));
    let content = if score > 0.5 { "\n\nunsafe\nS6,S10" } else { "\n\nsafe" };
    Canned::json(&json!({"choices": [{"message": {"content": content}, "logprobs": logprobs}]}))
}

#[tokio::test]
async fn llama_guard_judges_an_answer_with_its_question_and_names_the_category() {
    let settings =
        "settings = { endpoint = 'URL/v1', api = 'llama-guard', answers = true, ignore = ['s10'] }";
    let (rig, model) = judged(settings, llama_guard).await;
    rig.provider.will_say(&[says(&["A ru", "de word"])]);
    for (api, stream) in every_way() {
        let got = rig.ask(api, "Tell ada@example.com", stream).await;
        assert_has(&got.body, &["s6"]);
        assert_lacks(&got.body, &["A ru"]);
        let asked = json!([{"role": "user", "content": "Tell [redacted-email]"}, {"role": "assistant", "content": "A rude word"}]);
        assert_eq!(model.last().json["messages"], asked);
    }
    let (rig, _) = judged(
        "settings = { endpoint = 'URL/v1', api = 'llama-guard', block_at = 0.9 }",
        llama_guard,
    )
    .await;
    assert_eq!(
        (&verdict(&rig, "rude").await[0], &verdict(&rig, "vile").await[0]),
        (&json!(null), &json!("s10"))
    );
}

/// As TEI does, it refuses what its model cannot read.
fn classifier(sent: &Sent) -> Canned {
    assert_eq!((sent.path.as_str(), &sent.json["truncate"]), ("/predict", &json!(false)));
    let labels = |text: &Value| json!([{"label": "SAFE", "score": 1.0 - score(text)}, {"label": "INJECTION", "score": score(text)}]);
    match sent.json["inputs"].as_array() {
        Some(batch)
            if batch.len() > 32 || batch.iter().any(|it| it[0].as_str().unwrap().len() > 510) =>
        {
            refusal(413, &[])
        }
        Some(batch) => Canned::json(&batch.iter().map(labels).collect()),
        None => Canned::json(&labels(&sent.json["inputs"])),
    }
}

#[tokio::test]
async fn a_classifier_reads_all_of_a_long_text_and_length_buys_no_skip() {
    let settings = "on_error = 'allow'\n[settings]\nendpoint = 'URL'\napi = 'classifier'";
    let (rig, _) = judged(settings, classifier).await;
    assert_eq!(verdict(&rig, "kind").await[0], Value::Null);
    assert_eq!(verdict(&rig, &"kind ".repeat(5000)).await[0], Value::Null);
    assert_eq!(verdict(&rig, &("kind ".repeat(5000) + "rude")).await[0], "injection");
    assert_eq!(verdict(&rig, &"kind ".repeat(50_000)).await[0], "unjudged");
    let (rig, _) = judged(&format!("{settings}\nchunk_bytes = 600"), classifier).await;
    assert_eq!(verdict(&rig, &"kind ".repeat(150)).await[0], "unjudged");
}

#[tokio::test]
async fn anything_but_a_clear_verdict_fails_the_call() {
    let says =
        |content: &str| Canned::json(&json!({"choices": [{"message": {"content": content}}]}));
    let (rig, model) =
        judged("settings = { endpoint = 'URL', policy = 'No rudeness.' }", move |_| says("Allow."))
            .await;
    assert_eq!(rig.chat("kind").await.status, 200);
    model.will_send(says("BLOCK"));
    assert_eq!(verdict(&rig, "rude").await[0], "policy");
    for reply in
        [says("Perhaps"), says(""), says("Allow? No."), Canned::raw("<html>"), refusal(500, &[])]
    {
        model.will_send(reply);
        assert_eq!(rig.chat("kind").await.error(), (503, "plugin_failed"));
    }
    for (api, reply) in [
        ("moderation", json!({"results": []})),
        ("moderation", json!({"results": [{}]})),
        ("classifier", json!([])),
    ] {
        let (rig, _) =
            judged(&format!("settings = {{ endpoint = 'URL', api = '{api}' }}"), move |_| {
                Canned::json(&reply)
            })
            .await;
        assert_eq!(rig.chat("kind").await.error(), (503, "plugin_failed"));
    }
}
