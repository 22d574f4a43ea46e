//! A caller with a token budget, and ways to see what is left of it.

use futures_util::future::join_all;

use super::{Api, Door, Setup, caller};

/// Each call reserves about 115 tokens, and the provider counts 18.
pub fn budgeted(tokens: u32, window: &str) -> Setup {
    let budget = format!("token_budget = {{ tokens = {tokens}, window = '{window}' }}");
    Setup::with_pii()
        .model("max_output_tokens = 100")
        .tables(&(caller("web", &budget) + &caller("app", "")))
}

/// How many different calls are answered before the budget refuses one.
pub async fn calls_left(door: &Door) -> usize {
    for count in 0..100 {
        if door.key("web").chat(&format!("{count:02}")).await.error() == (429, "budget_exhausted") {
            return count;
        }
    }
    panic!("the budget never ran out");
}

/// Opens forty streams at once that never end, and counts those that were let in.
pub async fn admitted(doors: &[Door]) -> usize {
    let open = async |door: &Door| {
        door.key("web").open("/v1/messages", Api::Messages.request("hi", true)).await
    };
    join_all(doors.iter().cycle().take(40).map(open))
        .await
        .iter()
        .filter(|response| response.status() == 200)
        .count()
}
