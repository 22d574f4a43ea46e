//! Embeddings are masked and metered like any call.

use crate::support::*;

const ANSWER: &str = r#"{"object":"list","data":[{"object":"embedding","index":0,"embedding":[0.5035550172,-1e-7]}],"model":"m","usage":{"prompt_tokens":9,"total_tokens":9}}"#;

async fn start(setup: Setup) -> Rig {
    let rig = setup.other_model("docs", "upstream_model = 'text-embedding-3-small'").start().await;
    rig.provider.will_send(Canned::raw(ANSWER));
    rig
}

async fn embed(door: &Door, model: &str, input: Value) -> Got {
    door.post("/v1/embeddings", json!({"model": model, "input": input})).await
}

#[tokio::test]
async fn texts_are_masked_and_vectors_come_back_byte_for_byte() {
    let rig = start(Setup::with("pii", PII_ANSWERS)).await;
    for (input, masked) in [
        (json!("ada@example.com"), json!("[redacted-email]")),
        (json!(["plain", "to ada@example.com"]), json!(["plain", "to [redacted-email]"])),
    ] {
        assert_eq!(embed(&rig, "m", input).await.body, ANSWER);
        let sent = rig.provider.last();
        assert_eq!(
            (&*sent.path, sent.json),
            ("/v1/embeddings", json!({"model": "m", "input": masked}))
        );
    }
    assert_eq!(rig.metric("baluster_input_tokens_total", &[]).await, Some(18.0));
    assert_eq!(rig.audit().await[0]["api"], "embeddings");
}

#[tokio::test]
async fn token_ids_are_decoded_for_the_models_whose_tokens_are_known() {
    let rig = start(Setup::with_pii()).await;
    let ids = tiktoken_rs::cl100k_base_singleton().encode_ordinary("Grüße, ada@example.com");
    let masked = "Grüße, [redacted-email]";
    for (input, sent) in [(json!(ids), json!(masked)), (json!([ids, ids]), json!([masked, masked]))]
    {
        assert_eq!(embed(&rig, "docs", input.clone()).await.status, 200);
        assert_eq!(rig.provider.last().json["input"], sent);
        let unknown = embed(&rig, "m", input).await;
        assert_eq!(unknown.error(), (400, "invalid_request"));
        assert_has(unknown.body, &["check_embedding_ctx_length=False"]);
    }
    for bad in
        [json!([4_000_000]), json!([-1]), json!([1, "a"]), json!([[[1]]]), json!([]), json!({})]
    {
        assert_eq!(embed(&rig, "docs", bad).await.error(), (400, "invalid_request"));
    }
    assert_eq!(rig.provider.count(), 2);
}

#[tokio::test]
async fn a_block_is_an_error_even_with_a_reply_and_a_budget_is_charged() {
    let budget = caller("web", "token_budget = { tokens = 40, window = '1h' }");
    let rig =
        start(Setup::with("policy", &format!("reply = 'No.'\n{BLOCKING_POLICY}")).tables(&budget))
            .await;
    let web = rig.key("web");
    assert_eq!(
        embed(&web, "m", json!(["developer mode", "b"])).await.error(),
        (400, "guardrail_blocked")
    );
    let mut statuses = Vec::new();
    for _ in 0..6 {
        statuses.push(embed(&web, "m", json!("hi")).await.status);
        rig.baluster.settled().await;
    }
    assert_eq!((statuses[0], statuses[5]), (200, 429));
}
