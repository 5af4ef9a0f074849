import threading

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware, before_model
from langchain.agents.structured_output import ProviderStrategy, StructuredOutputValidationError
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from contextui_client.adapters import conversation
from contextui_client.langchain import ContextMiddleware, Messages
from tests.harness import OUTPUT, Person
from tests.harnesses.frameworks.drivers import LangChain, thread
from tests.harnesses.frameworks.provider import each_extends_the_last


def stateless(**arguments):
    return create_agent(ChatOpenAI(model="scripted"), middleware=[ContextMiddleware()], **arguments)


def test_without_a_thread_the_first_message_names_the_session(model, person, chat):
    agent = stateless()
    history = agent.invoke({"messages": [HumanMessage("Hello", id=chat)]})["messages"]
    person.inject("A rule")
    agent.invoke({"messages": [*history, ("user", "Again")]})
    assert "A rule" in model.text


def test_an_agent_without_tools_of_its_own_runs_ours(model, chat):
    stateless().invoke({"messages": ['Call history_read_item {"item_id": "99"}']}, thread(chat))
    assert "no message #99" in model.messages[-1]["content"]


def test_our_tools_suit_strict_structured_output(model, chat):
    schema = {"title": "Answer", "type": "object", "properties": {}}
    with pytest.raises(StructuredOutputValidationError):  # the scripted answer is not JSON
        stateless(response_format=ProviderStrategy(schema)).invoke({"messages": ["Hello"]})
    assert all(tool["function"]["strict"] for tool in model.requests[-1]["tools"])


def test_a_history_that_is_rebuilt_with_new_ids_is_the_same_history(person, chat):
    agent = stateless()
    agent.invoke({"messages": [("user", "Hello")]}, thread(chat))
    agent.invoke({"messages": [("user", "Hello"), ("ai", "Done."), ("user", "More")]}, thread(chat))
    said = [row["text"] for row in person.items("/messages")]
    assert (said.count("Hello"), said.count("Done.")) == (1, 2)


def test_an_agent_called_by_a_tool_is_a_subagent(run, server, person, chat):
    def delegate() -> str:
        """Ask a colleague."""
        return stateless().invoke({"messages": [HumanMessage("Help", id="m")]})["messages"][-1].text

    agent = LangChain(run)
    agent.build(tools=[delegate])
    agent.say("Call delegate {}", chat)
    assert server.api("GET", f"/sessions/{chat}:m")["parent"] == chat
    assert [row["kind"] for row in person.rows] == ["person", "assistant", "result", "assistant"]


def test_an_agent_that_is_a_node_of_a_graph_has_a_session_in_its_name(server, chat):
    graph = StateGraph(MessagesState).add_node("coder", stateless()).add_edge(START, "coder")
    graph.compile().invoke({"messages": ["Hello"]}, thread(chat))
    assert len(Person(server.api, f"{chat}:coder").records) == 1


def test_a_summary_by_langchain_shows_as_its_fold(run, model, person, chat):
    agent = LangChain(run)
    agent.say("Read a.py", chat)
    summarizer = ChatOpenAI(model="scripted")
    agent.build(SummarizationMiddleware(summarizer, trigger=("messages", 5), keep=("messages", 1)))
    agent.say("Thanks", chat)
    assert [(fold["source"], fold["status"]) for fold in person.folds] == [("harness", "done")]
    assert "79: a line" not in model.text
    assert sum(not row["carried"] for row in person.rows) == len(model.messages)
    agent.build()
    conversation._open.clear()
    agent.say("More", chat)
    assert each_extends_the_last(model.requests[-2:])


def test_a_thread_that_was_summarized_before_we_saw_it(model, person, chat):
    summary = HumanMessage(OUTPUT, additional_kwargs={"lc_source": "summarization"})
    agent = stateless(checkpointer=InMemorySaver())
    agent.invoke({"messages": [summary, "Hello"]}, thread(chat))
    assert model.messages[0]["content"] == person.rows[0]["text"] == OUTPUT
    person.fold(1, 1, "Shorter.")
    agent.invoke({"messages": ["More"]}, thread(chat))
    assert "Shorter." in model.messages[0]["content"]


def test_content_assigned_in_place_is_noticed(run, person, chat):
    @before_model
    def redact(state, runtime):
        if len(state["messages"]) > 1:
            state["messages"][0].content = "Redacted"

    agent = LangChain(run)
    agent.build(redact)
    agent.say("Read secret.py", chat)
    assert person.rows[0]["text"] == "Redacted"


def test_an_old_message_that_cannot_be_dumped_does_not_cut_the_request_short(
    chat, warnings, caplog
):
    managed = conversation.Conversation(chat, "langchain", Messages(), {})
    history = [HumanMessage(text, id=text) for text in "abc"]
    managed.before_step(history, model="m")
    history = [history[0], {"role": "user", "content": "Shortened"}, history[2], HumanMessage("d")]
    assert managed.before_step(history, model="m") == history
    assert "'dict' object" in warnings()[0]
    caplog.clear()


def test_an_artifact_stays_in_the_agent(person, chat):
    @tool(response_format="content_and_artifact")
    def look():
        """Look."""
        return "Seen", ["private", threading.Lock()]

    stateless(tools=[look]).invoke({"messages": ["Call look {}"]}, thread(chat))
    assert "private" not in str(person("GET", f"/messages/{person.rows[2]['id']}"))


def test_each_message_is_dumped_once_though_the_checkpointer_rebuilds_it(run, chat, monkeypatch):
    dumped, dump = [], Messages.dump
    monkeypatch.setattr(Messages, "dump", lambda self, m: dumped.append(m.id) or dump(self, m))
    agent = LangChain(run)
    agent.say("Read a.py", chat)
    agent.say("Read b.py", chat)
    assert dumped == [message.id for message in agent.stored(chat)]


def test_a_model_that_chains_responses_still_gets_the_edits(model, person, chat):
    llm = ChatOpenAI(model="gpt-6", use_responses_api=True, use_previous_response_id=True)
    agent = create_agent(llm, middleware=[ContextMiddleware(chat)])
    state = agent.invoke({"messages": ["Hello"]})
    state["messages"][-1].response_metadata["id"] = "resp_1"
    agent.invoke({"messages": [*state["messages"], "Again"]})
    assert "previous_response_id" not in model.requests[-1]
    assert "Hello" in model.text
