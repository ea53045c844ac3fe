"""A chat loop on OpenAI's SDK, in which a Record has taken the place of the list of messages.

Start `echoctl up`, set OPENAI_API_KEY (and OPENAI_BASE_URL for another server), and type.
"""

import os
import sys

from openai import OpenAI

from echo_client import Message, Record

openai = OpenAI()
model = os.environ.get("OPENAI_MODEL", "gpt-4o-mini")
record = Record("openai-loop", max_tokens=4000)

for line in filter(None, map(str.strip, sys.stdin)):
    record.add(line)
    completion = openai.chat.completions.create(model=model, **record.context(format="openai", q=line))
    record.add(Message(format="openai", raw=completion.choices[0].message))
    print(completion.choices[0].message.content)
