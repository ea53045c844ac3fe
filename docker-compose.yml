# Echo on one host. It needs a .env file: see .env.example and docs/deployment.md.
name: echo

x-addresses: &addresses
  ECHO_CONFIG: /etc/echo/echo.yaml
  ECHO_NATS: nats://echo:${NATS_PASSWORD:?set it in .env}@nats:4222
  ECHO_REDIS: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379

x-with-keys: &with-keys
  <<: *addresses
  GEMINI_API_KEY: ${GEMINI_API_KEY:-}
  ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
  OPENAI_API_KEY: ${OPENAI_API_KEY:-}

x-echo: &echo
  build:
    context: .
    dockerfile: deploy/Dockerfile
    args:
      TABLE: ${TABLE:-english}
  volumes:
    - ./deploy/echo/echo.yaml:/etc/echo/echo.yaml:ro
  depends_on:
    nats: {condition: service_healthy}
    redis: {condition: service_healthy}
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  # Longer than the 20 s that a worker takes to finish what it has begun.
  stop_grace_period: 30s

x-check: &check
  interval: 5s
  timeout: 5s
  retries: 5
  start_period: 60s

services:
  nats:
    image: nats:2.15-alpine
    command: [nats-server, --config, /etc/nats/nats.conf]
    environment:
      # NATS parses the value as configuration. Without the inner quotes, a
      # password such as 5e7b… is a broken number.
      NATS_PASSWORD: '"${NATS_PASSWORD:?set it in .env}"'
    volumes:
      - ./deploy/nats/nats.conf:/etc/nats/nats.conf:ro
      - nats:/data
    ports: ["127.0.0.1:${NATS_PORT:-4222}:4222"]
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, "-", "http://127.0.0.1:8222/healthz"]
    restart: unless-stopped

  redis:
    image: redis:7.4-alpine
    command: [redis-server, /etc/redis/redis.conf, --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    volumes:
      - ./deploy/redis/redis.conf:/etc/redis/redis.conf:ro
      - redis:/data
    healthcheck:
      <<: *check
      test: [CMD, redis-cli, -e, -p, "6379", ping]
    restart: unless-stopped

  # The workers publish no port, so each can be scaled: --scale topic-worker=3.
  ingest:
    <<: *echo
    command: [ingest]
    environment: *addresses
    healthcheck:
      <<: *check
      test: [CMD, ingest, --probe]

  topic-worker:
    <<: *echo
    command: [topic-worker]
    environment: *with-keys
    healthcheck:
      <<: *check
      test: [CMD, topic-worker, --probe]

  archive-worker:
    <<: *echo
    command: [archive-worker]
    environment: *with-keys
    healthcheck:
      <<: *check
      test: [CMD, archive-worker, --probe]

  agent-worker:
    <<: *echo
    command: [agent-worker]
    environment: *with-keys
    healthcheck:
      <<: *check
      test: [CMD, agent-worker, --probe]

  gateway:
    <<: *echo
    command: [gateway]
    # The proxy passes requests on without NATS and Redis, so it waits for neither.
    depends_on: {}
    environment:
      <<: *addresses
      ECHO_HTTP: 0.0.0.0:8080
      ECHO_TOKEN: ${ECHO_TOKEN:?set it in .env}
    ports: ["127.0.0.1:${GATEWAY_PORT:-8080}:8080"]
    healthcheck:
      <<: *check
      test: [CMD, gateway, --probe]

volumes:
  nats:
  redis:
