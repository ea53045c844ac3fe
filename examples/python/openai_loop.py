"""A chat loop on OpenAI's SDK, in which a Record has taken the place of the list of messages.

Start `echoctl up`, set OPENAI_API_KEY (and OPENAI_BASE_URL for another server), and type.
"""

import os
import sys

from openai import OpenAI

from echo_client import Message, Record

openai = OpenAI()
model = os.environ.get("OPENAI_MODEL", "gpt-4o-mini")
record = Record("openai-loop", preset="thrifty")

for line in filter(None, map(str.strip, sys.stdin)):
    record.add(line)
    while True:
        # With the tools, the model can read what a compaction has shortened.
        completion = openai.chat.completions.create(model=model, **record.context(format="openai", tools=True))
        reply = completion.choices[0].message
        record.add(Message(format="openai", raw=reply))
        if not reply.tool_calls:
            break
        record.add_all([record.lookup(call) for call in reply.tool_calls])
    print(reply.content)
