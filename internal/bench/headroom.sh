#!/bin/sh
# Headroom's proxy, offline, for -peer-proxy. The argument is a venv with headroom-ai[proxy].
set -eu
export HOME="$SCRATCH" HEADROOM_OFFLINE=1 HEADROOM_BEACON=off HF_HUB_OFFLINE=1 LITELLM_LOCAL_MODEL_COST_MAP=True
# LiteLLM, which Headroom depends on, ships the vocabularies that tiktoken would download.
TIKTOKEN_CACHE_DIR=$(echo "$1"/lib/python*/site-packages/litellm/litellm_core_utils/tokenizers)
export TIKTOKEN_CACHE_DIR
exec "$1/bin/headroom" proxy --host 127.0.0.1 --port "$PORT" \
	--openai-api-url "$PROVIDER" --anthropic-api-url "$PROVIDER" --gemini-api-url "$PROVIDER" \
	--mode cache --disable-kompress --no-rate-limit --no-telemetry --no-subscription-tracking
