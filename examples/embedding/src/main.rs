//! Makes one governed call with the `baluster.toml` of the working directory.

use baluster::{Baluster, Client, Request, Settings};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let baluster = Baluster::builder()
        .settings(Settings::from_file("baluster.toml")?)
        .provider(baluster_openai::OpenAi)
        .provider(baluster_anthropic::Anthropic)
        .build()
        .await?;
    let model = baluster.models().first().ok_or("no model is enabled")?;
    let answer = model.complete(&Request::user("Write a line to ada@example.com")).await?;
    println!("{}", answer.text());
    Ok(())
}
