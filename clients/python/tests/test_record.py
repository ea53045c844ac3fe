import inspect
import itertools
import socket
from datetime import datetime, timezone

import httpx
import pytest

from echo_client import AsyncRecord, Delta, EchoError, Event, Message, Record
from echo_client._stream import Turn


def until(updates, kind):
    return list(itertools.takewhile(lambda u: not (isinstance(u, Event) and u.type == kind), updates))


def test_both_clients_have_the_same_methods():
    def methods(kind):
        public = (name for name in vars(kind) if not name.startswith("_") and name != "aclose")
        return {name: inspect.signature(getattr(kind, name)).parameters for name in public}

    assert methods(Record) == methods(AsyncRecord)


def test_options_are_set_once_and_again_after_a_delete(make):
    for text in ("The sky is blue.", "The sun is yellow."):
        make(topic="sate2", capacity=7).add(text)
    record = make(topic="SATE2", capacity=7)
    record.cancel()
    assert [e.type for e in until(record.events(), "cancel.accepted")].count("record.configured") == 1
    record.delete()
    record.add("The sky is blue.")
    assert record.describe()["options"]["capacity"] == 7


def test_a_delete_may_ask_for_an_idle_record(make):
    record = make()
    record.add("The sky is blue.")
    seen = record.describe()["updated_at"]
    record.add("The sun is yellow.")
    with pytest.raises(EchoError) as refused:
        record.delete(idle_since=seen)
    assert refused.value.code == "not_idle"
    assert record.delete(idle_since=record.describe()["updated_at"]).events[-1].type == "record.deleted"


def test_a_turn_ends_when_the_store_has_lost_its_message():
    def event(seq, kind, **data):
        return Event(record="r", seq=seq, type=kind, time="", data=data)

    turn = Turn("m")
    turn.wants(event(5, "message.accepted", id="m"))
    assert turn.wants(event(8, "record.reset", **{"from": 6, "through": 7}))
    with pytest.raises(EchoError, match="lost the message"):
        turn.wants(event(9, "record.reset", **{"from": 5, "through": 8}))


def test_a_context_has_what_was_added_without_waiting(make):
    record = make(topic="none")
    for n in range(20):
        assert not record.add(f"Line {n}.", wait=False).settled
    context = record.context(format="openai")
    assert list(context) == ["messages"] and context.tokens > 20
    assert context["messages"][-1] == {"role": "user", "content": "Line 19."}


def test_a_turn_adds_and_reads_in_one_request(make):
    record = make(topic="none", capacity=7)
    for n in range(3):
        context = record.turn(f"Line {n}.", "openai")
        assert [m["content"] for m in context["messages"]] == [f"Line {m}." for m in range(n + 1)]
    assert record.describe()["options"]["capacity"] == 7
    with pytest.raises(EchoError) as refused:
        record.turn("One line too many.", max_tokens=1)
    assert refused.value.code == "over_budget"


def test_messages_are_paged(make):
    record = make(topic="none")
    record.add_all(f"Line {n}." for n in range(250))
    assert [m["text"] for m in record.messages()] == [f"Line {n}." for n in range(250)]


def test_text_and_time_come_back_unchanged(make):
    record, text = make(), "a\u0085b\u2028c\r\n\ndata: {}\n🙂"
    record.add(Message(text, id="m", time=datetime(2026, 1, 2, 3, 4, 5, tzinfo=timezone.utc)))
    assert next(record.events()).data["text"] == text
    assert record.recall("m")["time"] == "2026-01-02T03:04:05Z"


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ({"id": "a/b"}, "invalid", "a/b"),
        ({"id": ".."}, "invalid", ".."),
        ({"id": ""}, "invalid", "empty"),
        ({"topic": "SATE"}, "invalid", "SATE<n>"),
        ({"capcity": 3}, "unknown_field", "capcity"),
        ({"token": "wrong"}, "unauthorized", "token"),
        ({"token": "two\nlines"}, "invalid", "token"),
    ],
)
def test_an_error_names_its_cause(make, arguments, code, cause):
    with pytest.raises(EchoError) as raised:
        make(**arguments).add("The sky is blue.")
    assert raised.value.code == code and cause in str(raised.value)


def test_no_gateway(make):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(EchoError, match=r"unavailable: cannot reach .* `echoctl up`") as raised:
            make(url=f"http://user:hunter2@127.0.0.1:{closed.getsockname()[1]}").add("The sky is blue.")
    assert "hunter2" not in str(raised.value)


def test_a_command_whose_answer_is_lost_takes_effect_once(make):
    answers = itertools.count()

    def lose_the_first(_):
        if next(answers) == 0:
            raise httpx.ReadError("the connection broke")

    record = make()
    if not isinstance(record, Record):
        pytest.skip("the hook is a blocking one")
    with httpx.Client(event_hooks={"response": [lose_the_first]}) as http:
        receipt = make(http=http).add("The sky is blue.")
    assert receipt.events[0].type == "message.duplicate" and record.describe()["messages"] == 1


def test_a_browser_token_is_good_for_its_record(make):
    token = make().browser_token(60)
    assert make(token=token).add("The sky is blue.").settled
    with pytest.raises(EchoError, match="forbidden"):
        make(id="another", token=token).add("The sky is blue.")


def test_events_go_on_after_a_restart(make, up, tmp_path):
    with up(tmp_path) as url:
        record = make(url=url)
        record.add("The sky is blue.")
        updates = record.events()
        first = next(updates)
    with up(tmp_path, url.removeprefix("http://")):
        record.cancel()
        seqs = [first.seq] + [e.seq for e in until(updates, "cancel.accepted")]
        assert seqs == list(range(1, record.describe()["seq"]))


def test_ask_streams_and_takes_answers(make):
    record, text, asked = make(), "", []
    for update in record.ask(Message("I have a sore throat.", tool_context={"token": "demo-patient"})):
        if isinstance(update, Delta):
            text += update.text
        elif update.type == "elicitation.requested":
            asked.append(update.data["component"])
            if len(asked) == 1:
                with pytest.raises(EchoError, match="invalid_answer"):
                    record.answer(update.data["id"], "not an option")
                record.answer(update.data["id"], update.data["input"]["options"][0]["value"])
            else:
                record.answer(update.data["id"], action="decline")
    assert asked == ["pills", "multi"]
    assert update.type == "run.finished" and text.endswith(update.data["text"]) and "Nothing is booked" in text


def test_ask_raises_what_goes_wrong(make):
    record = make(agent="nobody")
    with pytest.raises(EchoError, match="nobody"):
        list(record.ask(Message("Hello?", id="m")))
    with pytest.raises(EchoError, match="sent before"):
        list(record.ask(Message("Hello?", id="m")))
    with pytest.raises(EchoError, match="other content"):
        list(record.ask(Message("Anyone?", id="m")))
