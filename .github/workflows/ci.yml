name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    # .ci/run installs what it needs, as root on Debian.
    container: golang:1.26-bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - run: |
          git config --global --add safe.directory "$PWD"
          apt-get update
          apt-get install -y --no-install-recommends bzip2 nodejs npm python-is-python3 python3-venv
      - uses: mamba-org/setup-micromamba@v2
        with: {init-shell: none}
      - run: .ci/run

  # The only check that needs a Docker engine.
  containers:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - run: |
          for name in NATS_PASSWORD REDIS_PASSWORD ECHO_TOKEN; do echo "$name=$(openssl rand -hex 24)"; done > .env
          docker compose up --build --wait --scale topic-worker=3
          docker compose exec -T ingest echoctl import - --record demo < examples/conversation.jsonl
          docker compose exec -T ingest echoctl context demo | grep wifi
      - if: failure()
        run: docker compose logs
