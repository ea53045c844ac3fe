# A configuration for `echoctl up --config examples/echo.yaml`, and for each worker.
# As it stands it needs no key. Flags and ECHO_* variables override it, and
# ${NAME} or ${NAME:-default} in a value is taken from the environment.

# The options of new records. A configure command changes them for one record.
defaults:
  preset: thrifty     # compact rarely, so that a provider's prompt cache holds; or classic
  max_tokens: 100000  # tokens in the context; keep it below your model's window
  topic: NSATE2       # S or NS, then IMT, NMT<n> or ATE<n>; or none
  sensitivity: 0.5    # 0 keeps nearly all, 1 catches nearly every stray
  # Your provider's cache: its prices as ratios to plain input, and how long it lasts.
  cache: {read: 0.1, write: 1.25, lifetime: 5m}

# With a synapse, a model judges the unclear messages and writes the labels,
# stubs and summary. Take one of these:
# synapse: {provider: gemini, model: gemini-3.5-flash-lite}   # key from GEMINI_API_KEY
# synapse: {provider: anthropic, model: claude-haiku-4-5}     # key from ANTHROPIC_API_KEY
# synapse: {provider: openai, base_url: "http://127.0.0.1:11434/v1", model: llama3.2}

# An agent answers messages that ask for a reply, as those of `echoctl chat` do.
# It needs a model: its own, written like the synapse, or else the synapse.
agents:
  default:
    persona:
      role: A helpful assistant
    task:
      expected_output: A short answer in plain text.
    max_steps: 10
    off_topic: answer   # or refuse, which calls no model
    tools: [elicit_selection, recall, search]
