#!/bin/sh
# LiteLLM's proxy, offline, for -peer-proxy. The argument is a venv with litellm[proxy].
set -eu
export HOME="$SCRATCH" HF_HUB_OFFLINE=1 LITELLM_LOCAL_MODEL_COST_MAP=True LITELLM_LOG=ERROR LITELLM_MODE=PRODUCTION
export LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS=True LITELLM_LOCAL_AUTOROUTER_PRESETS=True LITELLM_LOCAL_BLOG_POSTS=True LITELLM_LOCAL_POLICY_TEMPLATES=True
export LITELLM_MASTER_KEY="$KEY"
cat >"$SCRATCH/config.yaml" <<END
model_list:
  - model_name: gpt-4.1
    litellm_params: {model: openai/gpt-4.1, api_base: "$PROVIDER/v1", api_key: unused}
END
exec "$1/bin/litellm" --host 127.0.0.1 --port "$PORT" --config "$SCRATCH/config.yaml"
