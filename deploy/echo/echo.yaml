# The configuration of every program, under Compose and Kubernetes. Addresses and
# keys come from the environment.
defaults: {preset: thrifty}

# With a model, the judge asks it about unclear messages, and the agent replies.
# synapse: {provider: gemini, model: gemini-3.5-flash-lite}
