//! The library with no network: governed calls to `echo`, plugins on prose, and streams.

#![allow(missing_docs)]

use baluster::{Baluster, Client, Message, Request, Role, Sample, Settings};
use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use tokio::runtime::Runtime;

fn prose(bytes: usize) -> String {
    let text = include_str!("prose.txt");
    text.repeat(bytes / text.len() + 1)[..bytes].into()
}

fn with_plugin(runtime: &Runtime, manifest: &str) -> Baluster {
    let builder =
        Baluster::builder().settings(Settings::from_toml("").unwrap()).plugin("measured", manifest);
    runtime.block_on(builder.build()).unwrap()
}

fn calls(criterion: &mut Criterion) {
    let runtime = Runtime::new().unwrap();
    let model = runtime.block_on(Baluster::builder().build()).unwrap().model("echo").unwrap();
    for (name, bytes) in [("call/1KiB", 1 << 10), ("call/100KiB", 100 << 10)] {
        // A text that came again would be answered from the plugins' edit caches.
        let (text, mut sent) = (prose(bytes), 0);
        let mut request = || {
            sent += 1;
            Request::user(format!("n{sent:x} {text}"))
        };
        criterion.bench_function(name, |bencher| {
            bencher.iter(|| runtime.block_on(model.complete(&request())).unwrap())
        });
    }
}

/// The same calls with nothing remembered, and with 100,000 values that none of them holds.
fn memory(criterion: &mut Criterion) {
    let runtime = Runtime::new().unwrap();
    for remembered in [0, 100_000] {
        let file = |name| format!("component = 'bundled:{name}'\nrestore = true\ntimeout = '9s'");
        let builder = Baluster::builder()
            .settings(Settings::from_toml("[[models]]\nname = 'echo'\nprovider = 'echo'").unwrap())
            .secret("BALUSTER_MASK_KEY", "sixteen characters or more")
            .plugin("secrets", &file("secrets"))
            .plugin("pii", &file("pii"));
        let model = runtime.block_on(builder.build()).unwrap().model("echo").unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..remembered / 1000 {
            let mut line = |at| {
                let word =
                    String::from_iter((0..random.usize(12..24)).map(|_| random.alphanumeric()));
                if at % 2 == 0 {
                    format!("{word}@example.com\n")
                } else {
                    format!("PASSWORD=a1{word}\n")
                }
            };
            let text = String::from_iter((0..1000).map(&mut line));
            runtime.block_on(model.complete(&Request::user(text))).unwrap();
        }
        for (name, history) in [("1KiB", 0), ("history", 100)] {
            let earlier =
                (0..history).map(|at| Message::new(Role::User, format!("{at} {}", prose(1024))));
            let earlier = earlier.fold(Request::default(), Request::message);
            let (text, mut sent) = (prose(1024), 0);
            let mut request = || {
                sent += 1;
                earlier.clone().message(Message::new(Role::User, format!("n{sent:x} {text}")))
            };
            criterion.bench_function(&format!("memory/{remembered}/{name}"), |bencher| {
                bencher.iter(|| runtime.block_on(model.complete(&request())).unwrap())
            });
        }
    }
}

/// The first pages of the model that an instance touches are much of a short call's cost.
fn short_mail(criterion: &mut Criterion) {
    let runtime = Runtime::new().unwrap();
    let baluster = with_plugin(&runtime, "component = 'bundled:people'");
    let sample =
        Sample::request(Role::User, format!("Dear Odile Fenwick,\n{}\nBest, Tomasz", prose(990)));
    criterion.bench_function("people/1KiB", |bencher| {
        bencher.iter(|| runtime.block_on(baluster.check(&sample)).unwrap())
    });
}

fn plugins(criterion: &mut Criterion) {
    let (runtime, sample) = (Runtime::new().unwrap(), Sample::request(Role::User, prose(100_000)));
    let mut group = criterion.benchmark_group("prose");
    group.throughput(Throughput::BytesDecimal(100_000));
    let every_kind = "settings.kinds = ['email', 'phone', 'card', 'iban', 'ssn', 'ip']";
    for (name, settings) in
        [("pii", every_kind), ("secrets", ""), ("people", ""), ("content-policy", "")]
    {
        let baluster = with_plugin(&runtime, &format!("component = 'bundled:{name}'\n{settings}"));
        group.bench_function(name, |bencher| {
            bencher.iter(|| runtime.block_on(baluster.check(&sample)).unwrap())
        });
    }
}

/// Four bytes at a time, about one token, with a fresh instance for each fragment.
fn streams(criterion: &mut Criterion) {
    let runtime = Runtime::new().unwrap();
    let baluster = with_plugin(&runtime, "component = 'bundled:pii'\nsettings.answers = true");
    let stream = |text: &str| {
        let fragments: Vec<_> =
            text.as_bytes().chunks(4).map(|bytes| str::from_utf8(bytes).unwrap()).collect();
        runtime.block_on(baluster.rehearse(&fragments, None)).unwrap().released
    };
    let (text, mut released) = (prose(20_000), 0);
    let pieces = stream(&text);
    assert_eq!(pieces.concat(), text, "nothing is edited, so lengths can be compared");
    let held = |(position, piece): (usize, &String)| {
        released += piece.len();
        (4 * (position + 1)).min(text.len()) - released
    };
    let mut held: Vec<_> = pieces.iter().enumerate().map(held).collect();
    held.sort_unstable();
    println!(
        "hold-back in bytes: median {}, p99 {}",
        held[held.len() / 2],
        held[held.len() * 99 / 100]
    );

    let mut group = criterion.benchmark_group("stream");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for (name, bytes) in [("10KB", 10_000), ("100KB", 100_000)] {
        let text = prose(bytes);
        group.bench_function(name, |bencher| bencher.iter(|| stream(&text)));
    }
}

criterion_group!(benches, calls, memory, short_mail, plugins, streams);
criterion_main!(benches);
