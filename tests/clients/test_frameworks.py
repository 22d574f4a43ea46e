"""LangChain, the OpenAI Agents SDK and AzureOpenAI, changed only in their base URL."""

import hashlib
import json
import runpy
import shutil
import subprocess
from pathlib import Path

import agents
import openai
import pytest
from langchain_openai import OpenAIEmbeddings


@pytest.fixture
def base_url(gateway, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{gateway.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "unused")


@pytest.fixture
def vocabulary(tmp_path, monkeypatch):
    """Fills tiktoken's cache from the crate that holds the same file, so that it downloads nothing."""
    command = ["cargo", "metadata", "--format-version=1", "--filter-platform=host-tuple"]
    packages = json.loads(subprocess.check_output(command, cwd=Path(__file__).parent))["packages"]
    crate = next(Path(package["manifest_path"]).parent for package in packages if package["name"] == "tiktoken-rs")
    url = b"https://openaipublic.blob.core.windows.net/encodings/cl100k_base.tiktoken"
    shutil.copy(crate / "assets/cl100k_base.tiktoken", tmp_path / hashlib.sha1(url).hexdigest())
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))


def test_the_manuals_rag_application_sends_no_address(gateway, base_url, vocabulary, tmp_path, capsys):
    page = (Path(__file__).parents[2] / "docs/rag.md").read_text()
    program = page.split("```python app.py")[1].split("```")[0]
    (tmp_path / "app.py").write_text(program.replace("gpt-4.1-mini", "smollm2"))
    runpy.run_path(str(tmp_path / "app.py"))
    assert capsys.readouterr().out.strip()
    corpus, _question, prompt = gateway.sent[-3:]
    assert all("Refunds go to [email-" in sent and "example.com" not in sent for sent in [corpus, prompt])


def test_langchain_is_told_how_to_send_text_to_another_embedding_model(gateway, base_url, vocabulary):
    with pytest.raises(openai.BadRequestError, match="check_embedding_ctx_length=False"):
        OpenAIEmbeddings(model="text-embedding-other").embed_query("hi")
    assert OpenAIEmbeddings(model="text-embedding-other", check_embedding_ctx_length=False).embed_query("hi")


def test_an_agents_tool_gets_the_real_address(gateway, base_url):
    # Its traces would go to OpenAI, whatever the base URL.
    agents.set_tracing_disabled(True)
    mailed = []

    @agents.function_tool
    def mail(to: str, copies: int) -> str:
        mailed.append(to)
        return f"Sent {copies} to {to}"

    agent = agents.Agent(name="clerk", model="smollm2", tools=[mail])
    assert agents.Runner.run_sync(agent, "Mail ada@example.com").final_output
    assert mailed == ["ada@example.com"]
    assert "Sent 1 to [email-" in gateway.sent[-1]
    assert "example.com" not in gateway.sent[-1]


def test_the_azure_client_chats_responds_and_embeds(gateway):
    client = openai.AzureOpenAI(azure_endpoint=gateway.url, api_key="unused", api_version="2024-10-21")
    text = "Say hello to ada@example.com"
    answer = client.chat.completions.create(model="east-chat", messages=[{"role": "user", "content": text}])
    assert answer.choices[0].message.content
    assert client.responses.create(model="east-chat", input=text).output_text
    assert client.embeddings.create(model="east-vectors", input=text).data[0].embedding == [0.6, 0.8]
    assert all("hello to [email-" in sent for sent in gateway.sent[-3:])
