.PHONY: help test lint authoring console python agents plugins fixtures docs bench agentdojo soak fuzz

help: ## List these jobs
	@sed -n 's/:.*## /\t/p' $(MAKEFILE_LIST) | grep -v sed | expand -t 10

test: ## Run the tests that need nothing but Rust; .ci/run adds those that need more
	cargo test --workspace

lint: ## Check formatting, clippy and rustdoc
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --features baluster-fuzz/libfuzzer,baluster-python/extension -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --workspace --no-deps

authoring: ## Build and test the templates and example plugins (needs wasm32-wasip2, Python and Node)
	cargo build
	tests/authoring/run target/debug/baluster

console: ## Check the console's JavaScript, and drive it in a browser (needs Node, Chromium and Playwright)
	cargo build
	tests/console/run target/debug/baluster

python: ## Build the wheel, and test it in a fresh environment (needs Python)
	tests/python/run

agents: ## Run coding agents under baluster run (needs Linux, npm, iproute2, and Python with tests/clients/requirements.txt)
	cargo build
	tests/agents/run target/debug/baluster

plugins: ## Rebuild the bundled components (needs the wasm32-wasip2 target)
	plugins/build

fixtures: ## Rebuild the plugin that misbehaves on command
	tests/plugins/build

docs: ## Regenerate docs/commands.md
	BALUSTER_WRITE_DOCS=1 cargo test --workspace --test e2e the_command_reference

bench: ## Measure the library, and the gateway beside others (needs wrk, nginx, Python and Node)
	cargo build --release --bin baluster --example floor
	cargo bench --bench library -- --warm-up-time 1 --measurement-time 3
	tests/bench/run
	python3 -B tests/bench/detection.py speed
	python3 -B tests/bench/mcp_proxy.py

agentdojo: ## Replay AgentDojo's tasks and attacks through data-flow (needs Python)
	cargo build
	python3 -m venv target/agentdojo
	target/agentdojo/bin/pip install --quiet --requirement tests/bench/agentdojo/requirements.txt
	target/agentdojo/bin/python -B tests/bench/agentdojo/replay.py target/debug/baluster

soak: ## Send CALLS calls twice, above capacity with faults mixed in, and try each limit (needs Python and valkey-server)
	cargo build --release
	python3 -B tests/bench/soak.py
	python3 -B tests/bench/limits.py
	python3 -B tests/bench/crowds.py

fuzz: ## Fuzz each target for ten minutes (needs a C++ compiler and Python)
	fuzz/run
