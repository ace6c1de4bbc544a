# There is no built-in password. docs/deployment.md shows how to make the three that this file needs.
name: steadybeat

x-settings: &settings
  STEADYBEAT_DATABASE_URL: postgresql://steadybeat:${POSTGRES_PASSWORD:?put it in .env, as docs/deployment.md shows}@postgres:5432/steadybeat
  STEADYBEAT_BROKER_URL: &broker redis://:${REDIS_PASSWORD:?put it in .env, as docs/deployment.md shows}@redis:6379/0

x-service: &service
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: *settings
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-probe: &probe
  interval: 10s
  timeout: 5s
  retries: 3
  start_period: 30s

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    stop_grace_period: 1m
    environment:
      POSTGRES_USER: steadybeat
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in .env, as docs/deployment.md shows}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *probe
      # Over TCP, because the server that sets up a new volume answers on its socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, steadybeat]

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?put it in .env, as docs/deployment.md shows}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?put it in .env, as docs/deployment.md shows}
    volumes: ["redis:/data"]
    healthcheck:
      <<: *probe
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]

  migrate:
    <<: *service
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  scheduler:
    <<: *service
    command: [scheduler, --health-port, "8081"]
    healthcheck:
      <<: *probe
      test: [CMD, steadybeat, health, --port, "8081"]

  # It has no published port and no container name, so `--scale executor=3` works.
  executor:
    <<: *service
    command: [worker, --app, "${STEADYBEAT_APP:-examples.quickstart}", --health-port, "8082", --drain-timeout, "280"]
    stop_grace_period: 5m # Longer than the drain, so that stopped attempts are recorded before the kill.
    healthcheck:
      <<: *probe
      test: [CMD, steadybeat, health, --port, "8082"]

  api:
    <<: *service
    command: [api, --host, 0.0.0.0, --port, "8080"]
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *probe
      test: [CMD, steadybeat, health, --port, "8080"]

  flower:
    <<: *service
    command: [flower, --host, 0.0.0.0, --port, "5555"]
    environment:
      STEADYBEAT_BROKER_URL: *broker
      STEADYBEAT_FLOWER_AUTH: admin:${FLOWER_PASSWORD:?put it in .env, as docs/deployment.md shows}
    ports: ["127.0.0.1:5555:5555"]
    depends_on:
      redis: {condition: service_healthy}
    healthcheck:
      <<: *probe
      test: [CMD, steadybeat, health, "http://127.0.0.1:5555/healthcheck"]

volumes:
  postgres:
  redis:
