//! Mistakes in a deployment surface at the start, all at once and with their remedy.

use baluster::{Baluster, Client, Request, Settings};
use baluster_openai::OpenAi;

use crate::support::*;

async fn build(toml: &str) -> Result<Baluster, String> {
    let builder =
        Baluster::builder().settings(Settings::from_toml(toml).unwrap()).plugin("pii", PII);
    builder
        .provider(OpenAi)
        .secret("SET", "hush-hush")
        .secret("BLANK", " ")
        .build()
        .await
        .map_err(|faults| faults.to_string())
}

#[tokio::test]
async fn a_model_that_is_absent_or_disabled_is_none_and_is_not_validated() {
    let baluster = build(
        "models = [
          { name = 'off', enabled = false, provider = 'nonsense', timeout = 0, typo = 1 },
          { name = 'unset', enabled = 'if-key', provider = 'openai', api_key_env = 'BALUSTER_TEST_UNSET' },
          { name = 'blank', enabled = 'if-key', provider = 'openai', api_key_env = 'BLANK' },
          { name = 'set', enabled = 'if-key', provider = 'OpenAI', api_key_env = 'SET', endpoint = 'http://127.0.0.1:1' },
          { name = 'keyless', provider = 'openai', endpoint = 'http://127.0.0.1:1' },
        ]",
    );
    let baluster = baluster.await.unwrap();
    assert_eq!(
        ["absent", "off", "unset", "blank", "set", "keyless"]
            .map(|name| baluster.model(name).is_some()),
        [false, false, false, false, true, true]
    );
    assert_lacks(format!("{baluster:?} {:?}", baluster.settings()), &["hush"]);
}

#[tokio::test]
async fn all_faults_are_reported_at_once_with_their_file_and_key() {
    let models = "
        [[models]]
        timeout = 30
        max_output_tokens = 0
        [[models]]
        name = 'a'
        provider = 'openai'
        endpoint = '/v1'
        timeout = '61m'
        max_output_tokens = 1000001
        input_token_budget = 0
        [[models]]
        name = 'b'
        provider = 'acme'
        timeout = '0s'
        alow_tools = true
        [[models]]
        name = 'c'
        provider = 'openai'
        api_key_env = 'sk-pasted-key'
        [server]
        max_body = 5
        cache_size = '1MiB'";
    let plugin = format!("{PII}\n[settings]\nkinds = ['mail']\nanswer = true\nrestore = true");
    let faults =
        Setup::with("pii", &plugin).plugin("other", "mod = 'off'").tables(models).faults().await;
    assert_has(
        &faults,
        &[
            "baluster.toml: models[4].name: is missing",
            "models[4].provider: is missing",
            "models[4].timeout: needs a unit; write timeout = \"30s\"",
            "models[4].max_output_tokens: must be a whole number from 1 to 1000000",
            "models[5].endpoint: must be an absolute URL",
            "models[5].api_key_env: is missing",
            "models[5].timeout: must be above zero and at most 1h",
            "models[5].max_output_tokens",
            "models[5].input_token_budget: must be a whole number, 1 or more",
            "models[6].provider: \"acme\" is not one of openai, anthropic, gemini, bedrock, echo",
            "models[6].timeout",
            "models[6].alow_tools: unknown key; did you mean allow_tools?",
            "models[7].api_key_env: must be the name of an environment variable",
            "server.max_body: is not a size with a unit",
            "pii.toml: settings.kinds[0]: \"mail\" is not one of \"email\"",
            "pii.toml: settings.answer: unknown key; did you mean answers?",
            "other.toml: mod: unknown key; did you mean mode?",
        ],
    );
    let stray = faults.lines().filter(|line| line.contains("move it above the heading"));
    assert_eq!(stray.count(), 2, "cache_size and restore: {faults}");
    assert_lacks(faults, &["pasted"]);
}

#[tokio::test]
async fn with_no_adapter_the_error_offers_the_crate_to_add() {
    let settings = Settings::from_toml(
        "require_guardrail = false\nmodels = [{ name = 'm', provider = 'anthropic' }]",
    )
    .unwrap();
    assert_has(
        Baluster::builder().settings(settings).build().await.unwrap_err().to_string(),
        &["baluster-anthropic"],
    );
}

#[tokio::test]
async fn a_start_needs_the_enforcing_plugins_that_the_settings_rely_on() {
    let monitored = |manifest| format!("mode = 'monitor'\n{manifest}");
    for setup in
        [Setup::default(), Setup::with("pii", &monitored(PII)), Setup::with("tools", ALL_TOOLS)]
    {
        assert_has(
            setup.faults().await,
            &["require_guardrail: no guardrail or redactor is enforcing"],
        );
    }
    let setup = Setup::with_pii()
        .plugin("tools", &monitored(ALL_TOOLS))
        .top("required_plugins = ['tools']")
        .model("allow_tools = true");
    assert_has(
        setup.faults().await,
        &["models[0].allow_tools: no tool policy", "required_plugins: plugin tools"],
    );
    let rig = Setup::default().top("require_guardrail = false").start().await;
    assert_eq!(rig.chat("hi").await.status, 200);
}

#[tokio::test]
async fn the_providers_key_is_sent_and_never_shown() {
    let rig = Setup::with_pii().start().await;
    let refusal =
        json!({"error": {"message": format!("{PROVIDER_KEY} is wrong, as is: quoted text")}});
    rig.provider.script(move |_| Canned { status: Some(401), ..Canned::json(&refusal) });
    for (model, header) in rig.models().iter().zip(["authorization", "x-api-key"]) {
        let error = model.complete(&Request::user("hi")).await.unwrap_err();
        assert_has(rig.provider.last().headers[header].to_str().unwrap(), &[PROVIDER_KEY]);
        assert_lacks(format!("{error} {error:?} {model:?}"), &[PROVIDER_KEY, "quoted text"]);
    }
    assert_has(rig.chat("hi").await.body, &["[redacted-key] is wrong"]);
}
