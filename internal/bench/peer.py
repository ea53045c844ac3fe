"""Adds a message and reads the context, with Echo and with LangChain by turns.

peer.go runs it as: peer.py GATEWAY_URL REDIS_URL ROUNDS, with a JSON list of texts
on standard input. It needs: pip install langchain-community redis httpx
"""

import json
import statistics
import sys
import time
import warnings
from collections.abc import Callable

from echo_client import Record

warnings.simplefilter("ignore")

from langchain_community.chat_message_histories import RedisChatMessageHistory  # noqa: E402
from langchain_core.messages import HumanMessage, trim_messages  # noqa: E402

TURNS = 40
BUDGET = 1000


def rate(turn: Callable[[str], object], texts: list[str]) -> float:
    start = time.perf_counter()
    for text in texts:
        turn(text)
    return len(texts) / (time.perf_counter() - start)


def compare(name: str, gateway: str, redis: str, before: list[str], turns: list[str]) -> tuple[float, float]:
    record, history = Record(name, gateway, max_tokens=BUDGET), RedisChatMessageHistory(name, redis)
    for first in range(0, len(before), 500):
        record.add_all(before[first : first + 500])
    history.add_messages([HumanMessage(text) for text in before])

    def echo(text: str) -> object:
        return record.turn(text, "openai")

    def langchain(text: str) -> object:
        history.add_user_message(text)
        return trim_messages(history.messages, max_tokens=BUDGET, token_counter="approximate", strategy="last")

    return rate(echo, turns), rate(langchain, turns)


def main(gateway: str, redis: str, rounds: str) -> None:
    texts = json.load(sys.stdin)
    for length in (10, 100, 1000, 5000):
        before, turns = texts[:length], texts[length : length + TURNS]
        rates = [compare(f"peer-{length}-{n}", gateway, redis, before, turns) for n in range(int(rounds))]
        echo, peer = (statistics.median(each) for each in zip(*rates, strict=True))
        print(f"after {length} messages: {echo:.0f} turns a second, LangChain {peer:.0f}; ratio {echo / peer:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
