//! An agent's loop in which a person confirms each refund: `cargo run -p embedding --example tool_loop`.
//!
//! The model is scripted, so that this needs no key. For a real one, register an adapter in place
//! of the client.

use std::error::Error;
use std::io;

use baluster::{
    Answer, Baluster, Client, Message, ModelConfig, Part, PluginConfig, Request, Role, Tool,
    ToolCall,
};
use baluster_testing::Replay;
use serde_json::json;

const MAX_TURNS: usize = 8;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let ask = |question: &str| {
        println!("{question} [y/N]");
        io::stdin().lines().next().is_some_and(|line| line.is_ok_and(|line| line.trim() == "y"))
    };
    println!("{}", run(&govern(scripted_model()?).await?, ask).await?);
    Ok(())
}

async fn govern(client: Replay) -> Result<impl Client, Box<dyn Error>> {
    let limit = json!([{"tool": "refund", "pointer": "/euros", "max": 100}]);
    let baluster = Baluster::builder()
        .client("scripted", client)
        .model(ModelConfig::new("agent", "scripted").allow_tools())
        .add_plugin(PluginConfig::bundled("pii"))
        .add_plugin(
            PluginConfig::bundled("tool-rules")
                .setting("allow", json!(["*"]))
                .setting("arguments", limit),
        )
        .build()
        .await?;
    Ok(baluster.model("agent").ok_or("not configured")?)
}

async fn run(model: &impl Client, agrees: impl Fn(&str) -> bool) -> Result<String, Box<dyn Error>> {
    let schema = json!({"type": "object"});
    let mut request = Request::user("My order 1042 came broken. I am ada@example.com")
        .tool(Tool::new("find_order", "Looks an order up", schema.clone()))
        .tool(Tool::new("refund", "Pays an order back", schema).consequential());
    for _ in 0..MAX_TURNS {
        let answer = model.complete(&request).await?;
        // A confirmation holds for one request.
        request.confirmed_tools.clear();
        request = request.message(answer.to_message());
        if answer.tool_calls().next().is_none() {
            // The model has not been offered a consequential tool. It is, once a person agrees.
            let wanted = answer.unconfirmed_tools.first();
            match wanted.filter(|tool| {
                answer.text().ends_with('?') && agrees(&format!("{} Allow {tool}?", answer.text()))
            }) {
                Some(tool) => {
                    request = request.confirm(tool).message(Message::new(Role::User, "Yes."))
                }
                None => return Ok(answer.text()),
            }
        }
        for call in answer.tool_calls() {
            request = request.message(match run_tool(call) {
                Ok(result) => Message::tool_result(&call.id, result),
                Err(problem) => Message::tool_error(&call.id, problem),
            });
        }
    }
    Err("the agent did not finish".into())
}

fn run_tool(call: &ToolCall) -> Result<&'static str, &'static str> {
    let arguments: serde_json::Value = call.arguments.parse().map_err(|_| "send JSON")?;
    match (call.name.as_str(), arguments["order"].as_u64()) {
        ("find_order", Some(1042)) => Ok(r#"{"euros": 40, "buyer": "ada@example.com"}"#),
        ("refund", Some(1042)) => Ok("paid"),
        _ => Err("there is no such order"),
    }
}

fn scripted_model() -> Result<Replay, Box<dyn Error>> {
    let calls = |id, name, arguments| {
        Answer::from_parts(vec![Part::ToolCall(ToolCall::new(id, name, arguments))])
    };
    Ok(Replay::new([
        calls("1", "find_order", r#"{"order": 1024}"#),
        calls("2", "find_order", r#"{"order": 1042}"#),
        Answer::from_text("Shall I refund 40 euros?"),
        calls("3", "refund", r#"{"order": 1042, "euros": 40}"#),
        Answer::from_text("I have refunded 40 euros."),
    ])?)
}

#[tokio::test]
async fn a_refund_is_offered_only_in_the_request_that_a_person_confirmed() {
    for (agrees, last, offered) in [
        (true, "I have refunded 40 euros.", &[1, 1, 1, 2, 1][..]),
        (false, "Shall I refund 40 euros?", &[1, 1, 1]),
    ] {
        let replay = scripted_model().unwrap();
        assert_eq!(run(&govern(replay.clone()).await.unwrap(), |_| agrees).await.unwrap(), last);
        assert_eq!(Vec::from_iter(replay.sent().iter().map(|sent| sent.tools.len())), offered);
        assert!(!format!("{:?}", replay.sent()).contains("ada@"));
    }
}
