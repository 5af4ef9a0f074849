"""One streamed reply in each protocol: its text, and the size of the prompt."""

from anthropic import Anthropic
from openai import OpenAI


def messages(base, history):
    client = Anthropic(base_url=base, api_key="none", max_retries=0)
    with client.messages.stream(model="smol", max_tokens=40, messages=history) as stream:
        reply = stream.get_final_message()
    return reply.content[0].text, reply.usage.input_tokens + (
        reply.usage.cache_read_input_tokens or 0
    )


def responses(base, history):
    client = OpenAI(base_url=f"{base}/v1", api_key="none", max_retries=0)
    items = [{"type": "message"} | message for message in history]
    *_, last = client.responses.create(model="smol", input=items, max_output_tokens=40, stream=True)
    return last.response.output_text, last.response.usage.input_tokens


def completions(base, history):
    client = OpenAI(base_url=f"{base}/v1", api_key="none", max_retries=0)
    asked = {"model": "smol", "max_tokens": 40, "stream_options": {"include_usage": True}}
    chunks = list(client.chat.completions.create(messages=history, stream=True, **asked))
    said = (choice.delta.content or "" for chunk in chunks for choice in chunk.choices)
    return "".join(said), chunks[-1].usage.prompt_tokens


STREAMS = {"anthropic": messages, "openai-responses": responses, "openai-chat": completions}
