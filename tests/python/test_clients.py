"""The official clients, with Baluster as their HTTP client."""

import asyncio
import json

import anthropic
import openai
import pytest
from baluster_host import Baluster
from langchain_openai import ChatOpenAI

TEXT = "Write to ada@example.com, café"
# Only to end a test that would hang.
PATIENCE = 60


def ask(text=TEXT, **more):
    return {"model": "m", "max_tokens": 50, "messages": [{"role": "user", "content": text}], **more}


def completions(guard, provider, **more):
    client = openai.OpenAI(base_url=f"{provider.url}/x/v1", api_key="mine", http_client=guard.http_client(), **more)
    return client.chat.completions


def assert_masked(provider, calls):
    assert len(provider.sent) == calls
    assert all("[email-" in body and "example.com" not in body for _, _, body in provider.sent)


def test_blocking_clients_get_restored_answers_from_their_own_base_url_with_their_own_key(guard, provider):
    chat = completions(guard, provider)
    assert chat.create(**ask()).choices[0].message.content == TEXT
    assert "".join(it.choices[0].delta.content or "" for it in chat.create(**ask(stream=True))) == TEXT
    claude = anthropic.Anthropic(base_url=provider.url, api_key="mine", http_client=guard.http_client())
    assert claude.messages.create(**ask(extra_query={"beta": "true"})).content[0].text == TEXT
    with claude.messages.stream(**ask()) as stream:
        assert "".join(stream.text_stream) == TEXT
    azure = openai.AzureOpenAI(azure_endpoint=provider.url, api_key="k", api_version="7", http_client=guard.http_client())
    assert azure.chat.completions.create(**ask()).choices[0].message.content == TEXT

    assert_masked(provider, 5)
    paths = ["/x/v1/chat/completions", "/v1/messages?beta=true", "/openai/deployments/m/chat/completions?api-version=7"]
    assert [path for path, _, _ in provider.sent[::2]] == paths
    logins = zip(provider.sent[::2], ["authorization", "authorization", "api-key"], strict=True)
    assert [headers[name] for (_, headers, _), name in logins] == ["Bearer mine", "Bearer mine", "k"]


def test_async_clients_and_langchain_are_guarded_too(guard, provider):
    login = {"base_url": f"{provider.url}/v1", "api_key": "mine"}
    chain = ChatOpenAI(model="m", http_client=guard.http_client(), http_async_client=guard.async_http_client(), **login)

    async def one(number):
        client = openai.AsyncOpenAI(http_client=guard.async_http_client(), **login)
        stream = await client.chat.completions.create(**ask(f"{TEXT} {number}", stream=True))
        return "".join([it.choices[0].delta.content or "" async for it in stream])

    async def main():
        assert await asyncio.gather(*map(one, range(4))) == [f"{TEXT} {number}" for number in range(4)]
        claude = anthropic.AsyncAnthropic(base_url=provider.url, api_key="mine", http_client=guard.async_http_client())
        assert (await claude.messages.create(**ask())).content[0].text == TEXT
        assert "".join([it.content async for it in chain.astream(TEXT)]) == TEXT

    asyncio.run(main())
    assert chain.invoke(TEXT).content == TEXT
    assert_masked(provider, 7)


def test_a_file_decides_the_endpoint_and_the_key_and_a_block_is_the_clients_own_error(deploy, provider):
    model = f"name = 'm', provider = 'openai', endpoint = '{provider.url}/own', api_key_env = 'KEY'"
    policy = "component = 'bundled:content-policy'\nsettings.injection_mode = 'block'"
    settings = deploy(f"audit_log = 'audit.jsonl'\nmodels = [{{ {model} }}]", policy=policy)
    guard = Baluster(settings, secrets={"KEY": "configured"})
    chat = completions(guard, provider)
    chat.create(**ask())
    with pytest.raises(openai.BadRequestError, match="blocked by policy"):
        chat.create(**ask("developer mode"))
    with pytest.raises(openai.NotFoundError, match="proxies nothing uninspected"):
        chat._client.files.create(file=b"ada@example.com", purpose="batch")
    assert [(path, head["authorization"]) for path, head, _ in provider.sent] == [
        ("/own/chat/completions", "Bearer configured")
    ]
    guard._boundary(restores=False).settle()
    records = settings.with_name("audit.jsonl").read_text().splitlines()
    assert [json.loads(line)["outcome"] for line in records] == ["success", "blocked"]


def test_closing_a_stream_stops_the_provider(guard, provider):
    with completions(guard, provider).create(**ask("Now hang for good", stream=True)) as stream:
        next(stream)
    assert provider.left.wait(PATIENCE)


def test_the_clients_timeout_stops_the_provider(guard, provider):
    with pytest.raises(openai.APITimeoutError):
        completions(guard, provider, timeout=3, max_retries=0).create(**ask("hang"))
    assert not provider.hanging.is_set() or provider.left.wait(PATIENCE)


@pytest.mark.parametrize("stream", [False, True])
def test_cancelling_a_task_stops_the_provider(guard, provider, stream):
    async def call():
        client = openai.AsyncOpenAI(base_url=provider.url, api_key="mine", http_client=guard.async_http_client())
        async for _ in await client.chat.completions.create(**ask("hang", stream=stream)):
            pass

    async def main():
        task = asyncio.create_task(call())
        assert await asyncio.to_thread(provider.hanging.wait, PATIENCE)
        task.cancel()
        assert await asyncio.to_thread(provider.left.wait, PATIENCE)

    asyncio.run(main())
