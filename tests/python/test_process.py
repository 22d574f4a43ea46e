"""Whole programs: the manual's examples, forks, Ctrl-C, the command, and the Kubernetes manifests."""

import json
import os
import re
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parent.parent.parent
# Only to end a test that would hang.
PATIENCE = 300


def example(page):
    return re.search(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]


def python(program, **variables):
    command, environment = [sys.executable, "-c", program], os.environ | variables
    return subprocess.check_output(command, env=environment, text=True, timeout=PATIENCE)


@pytest.mark.skipif("MODEL_URL" not in os.environ, reason="needs a real model")
def test_the_readmes_example_streams_from_a_real_model_which_sees_a_placeholder(provider):
    assert python(example("README.md"), OPENAI_BASE_URL=f"{provider.url}/real/v1", OPENAI_API_KEY="unused").strip()
    [(_, _, body)] = provider.sent
    assert json.loads(body)["stream"] and "[email-" in body and "example.com" not in body


def test_the_manuals_example_holds():
    assert python(example("docs/python.md") + "print('held')") == "held\n"


@pytest.mark.parametrize(("lazy", "printed"), [(True, "[redacted-email]"), (False, "ForkError")])
def test_after_a_fork_it_works_or_says_why_not(lazy, printed):
    program = f"""if True:
        import os, sys
        from baluster_host import Baluster, ForkError
        guard = Baluster(lazy={lazy})
        if os.fork() == 0:
            for attempt in [lambda: guard, Baluster]:
                try:
                    print(attempt().check("ada@example.com").text)
                except ForkError as error:
                    print(type(error).__name__)
            sys.exit(7)
        print(os.waitstatus_to_exitcode(os.wait()[1]), guard.check("bo@example.com").text)
    """
    assert python(program).split() == [printed, printed, "7", "[redacted-email]"]


@pytest.mark.parametrize(
    "call",
    [
        "guard.check('hang')",
        "guard.check_many(['hang'])",
        "Baluster().http_client().post(url, json={'model': 'm', 'messages': [{'content': 'hang'}]}, timeout=None)",
    ],
)
def test_ctrl_c_interrupts_a_wait_and_stops_the_call(deploy, provider, call):
    judge = f"""component = 'bundled:judge'
        timeout = '1h'
        grants.http = [{{ origin = '{provider.url}' }}]
        settings = {{ endpoint = '{provider.url}', api = 'llama-guard' }}"""
    program = f"""if True:
        import signal
        from baluster_host import Baluster
        signal.signal(signal.SIGINT, signal.default_int_handler)
        guard, url = Baluster({str(deploy("", judge=judge))!r}), "{provider.url}/v1/chat/completions"
        try:
            {call}
        except KeyboardInterrupt:
            print("interrupted", input())
    """
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        try:
            assert provider.hanging.wait(PATIENCE)
            child.send_signal(signal.SIGINT)
            assert provider.left.wait(PATIENCE)
            assert child.communicate(b"once\n", PATIENCE)[0] == b"interrupted once\n"
        finally:
            child.kill()


def test_the_wheels_command_serves_the_kubernetes_manifests(tmp_path):
    assert subprocess.run(["baluster", "no-such-command"], capture_output=True, check=False).returncode == 2
    documents = list(yaml.safe_load_all((ROOT / "ops/kubernetes.yaml").read_text()))
    maps = {it["metadata"]["name"]: it["data"] for it in documents if it["kind"] == "ConfigMap"}
    pod = next(it for it in documents if it["kind"] == "Deployment")["spec"]["template"]["spec"]
    [container], volumes = pod["containers"], {it["name"]: it.get("configMap") for it in pod["volumes"]}
    for mount in container["volumeMounts"]:
        folder = tmp_path / mount["mountPath"].lstrip("/")
        folder.mkdir(parents=True)
        for name, content in maps[source["name"]].items() if (source := volumes[mount["name"]]) else []:
            (folder / name).write_text(content)
    words = [word.lstrip("/").replace("0.0.0.0:8787", "127.0.0.1:0") for word in container["args"]]
    environment = os.environ | {"OPENAI_API_KEY": "unused"}
    with subprocess.Popen(["baluster", *words], cwd=tmp_path, env=environment, stderr=subprocess.PIPE) as server:
        try:
            started = next(json.loads(line) for line in server.stderr if b'"listening"' in line)
            assert started["plugins"] == "10-secrets, pii"
            for probe in ["startupProbe", "livenessProbe", "readinessProbe"]:
                assert urllib.request.urlopen(f"http://{started['address']}{container[probe]['httpGet']['path']}")
        finally:
            server.terminate()
        assert server.wait(PATIENCE) == 0
