"""`contextui mcp` by itself."""

import asyncio
import json

from mcp import Client, StdioServerParameters

from contextui_client import Context


def test_it_searches_and_reads_the_sessions_of_its_folder_and_no_others(server, tmp_path):
    for key, project in (("here", tmp_path), ("elsewhere", "/other")):
        ctx = Context(key, "openai-chat", project=project, url=server.url, token=server.token)
        ctx.before_step([{"role": "user", "content": f"The password is {key}"}])
    command, *options = server.command
    started = StdioServerParameters(
        command=command, args=[*options, "mcp"], env=server.env, cwd=tmp_path
    )

    async def use():
        async with Client(started) as client:

            async def call(name, **arguments):
                return (await client.call_tool(name, arguments)).content[0].text

            listed = (await client.list_tools()).tools
            assert [tool.name for tool in listed] == ["search_history", "history_read_item"]
            [hit] = json.loads(await call("search_history", query="password"))["items"]
            assert hit["item_id"] == "here#1"
            assert (await call("history_read_item", item_id="here#1")).endswith("password is here")
            for item in ("elsewhere#1", "#1"):
                assert (await call("history_read_item", item_id=item)).startswith("Error: Pass")

    asyncio.run(use())
