# docker compose up --build, then open the setup link in the service's log.
# Put further PULLGATE_ settings, such as PULLGATE_PUBLIC_URL, in a .env file beside this one.
x-pullgate: &pullgate
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  env_file:
    - path: .env
      required: false
  environment:
    PULLGATE_REDIS_URL: redis://redis:6379
  # Shared, so that the worker sees the credentials that setup saves.
  volumes:
    - credentials:/data
  depends_on:
    redis:
      condition: service_healthy

services:
  service:
    <<: *pullgate
    command: [serve, --host, 0.0.0.0, --no-worker]
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *pullgate
    command: [worker]
    healthcheck:
      disable: true

  redis:
    image: valkey/valkey:8-alpine
    restart: unless-stopped
    command: [valkey-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction]
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep -q PONG]
      interval: 5s
      retries: 12

volumes:
  credentials:
  redis:
