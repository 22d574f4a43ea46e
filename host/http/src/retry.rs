//! Tries a request again, before any of its answer has been read.

use std::time::{Duration, Instant, SystemTime};

use http::HeaderMap;
use reqwest::{Response, Result};

const FIRST_BACKOFF: Duration = Duration::from_millis(250);

/// Retries on 429, 5xx and failure to connect, unless the wait would pass the deadline.
pub(crate) async fn send<F: Future<Output = Result<Response>>>(
    attempt: impl Fn() -> F,
    retries: u32,
    deadline: Option<Instant>,
) -> Result<Response> {
    let mut tried = 0;
    loop {
        let result = attempt().await;
        let asked = match &result {
            Ok(response) if is_transient(response) => retry_after(response.headers()),
            Err(error) if error.is_connect() || error.is_request() => None,
            _ => return result,
        };
        let backoff = FIRST_BACKOFF * (1 << tried.min(5));
        let wait = asked.unwrap_or_else(|| backoff.mul_f64(0.5 + fastrand::f64() / 2.0));
        let left =
            deadline.map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now()));
        if tried == retries || wait >= left {
            return result;
        }
        drop(result);
        tokio::time::sleep(wait).await;
        tried += 1;
    }
}

fn is_transient(response: &Response) -> bool {
    let forbidden = response.headers().get("x-should-retry").is_some_and(|value| value == "false");
    !forbidden && (response.status().as_u16() == 429 || response.status().is_server_error())
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let number = |name: &str, per_second: f64| {
        Duration::try_from_secs_f64(text(name)?.parse::<f64>().ok()? / per_second).ok()
    };
    number("retry-after-ms", 1000.0).or_else(|| number("retry-after", 1.0)).or_else(|| {
        let date = httpdate::parse_http_date(text("retry-after")?).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}
