"""Checks, their results and their exceptions."""

import pickle
import threading
import time
from pathlib import Path

import pytest
from baluster_host import Baluster, BlockedError, PluginError, SettingsError

UNRULY = f"component = '{Path(__file__).parent.parent / 'plugins/unruly.wasm'}'"


def test_offsets_count_characters_and_a_batch_keeps_its_order(guard):
    texts = [f"{'😀é' * number} ada{number}@example.com 漢 +44 20 7946 0958" for number in range(60)]
    results = guard.check_many(iter(texts))
    for number, (text, checked) in enumerate(zip(texts, results, strict=True)):
        assert [text[it.start : it.end] for it in checked.findings] == [f"ada{number}@example.com", "+44 20 7946 0958"]
        assert checked == guard.check(text) == pickle.loads(pickle.dumps(checked))
    assert guard.check_many([]) == []


def test_bad_arguments_are_pythons_own_errors(guard):
    for call, error in [
        (lambda: guard.check(b"bytes"), TypeError),
        (lambda: guard.check("\ud800"), UnicodeEncodeError),
        (lambda: guard.check("hi", role="instructions"), ValueError),
        (lambda: guard.check_many("one text"), TypeError),
    ]:
        with pytest.raises(error):
            call()


def test_blocks_failures_and_faults_are_typed(deploy):
    guard = Baluster(deploy("", bad=UNRULY))
    checked = guard.check("!block")
    assert (checked.blocked, checked.block.plugin, checked.text) == (True, "bad", "")
    with pytest.raises(BlockedError, match="^blocked by bad"):
        guard.mask("!block")
    with pytest.raises(PluginError) as failure:
        guard.check_many(["fine", "!trap"])
    assert pickle.loads(pickle.dumps(failure.value)).plugin == "bad"
    with pytest.raises(SettingsError, match="(?s)max_hold.*did you mean answers"):
        Baluster(deploy("max_hold = 1", bad="component = 'bundled:pii'\nsettings.answer = true"))
    with pytest.raises(SettingsError, match="nowhere.toml"):
        Baluster("nowhere.toml")


def test_python_runs_while_a_check_waits(deploy, provider):
    """The judge's server is a thread of this process, which could not answer with the GIL held."""
    judge = f"""component = 'bundled:judge'
        timeout = '1m'
        grants.http = [{{ origin = '{provider.url}' }}]
        settings = {{ endpoint = '{provider.url}', api = 'llama-guard' }}"""
    guard, results = Baluster(deploy("", judge=judge)), []
    thread = threading.Thread(target=lambda: results.append(guard.check("safe").blocked))
    thread.start()
    thread.join()
    assert results == [False]


def test_a_failed_reload_is_logged_once_and_the_old_rules_stay(deploy, caplog):
    guard = Baluster(deploy("", pii="component = 'bundled:pii'"))
    deploy("", pii="component = 'bundled:pii'\nbogus = 1")
    # The limit only ends a test that would hang.
    for _ in range(1200):
        guard.check("hi")
        if caplog.messages:
            break
        time.sleep(0.05)
    assert guard.check("ada@example.com").text == "[redacted-email]"
    [message] = caplog.messages
    assert "bogus" in message
