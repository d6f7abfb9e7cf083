# The production shape. docs/deployment.md says what to put in .env.

x-app: &app
  build: .
  init: true
  restart: unless-stopped
  environment: &environment
    DATABASE_URL: postgres://shop:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/shop
    REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    SECRET_KEY: ${SECRET_KEY:?set it in .env}
    SENDER: ${SENDER:?set it in .env}
    SITE_URL: ${SITE_URL:?set it in .env}
    # The health check asks for localhost.
    ALLOWED_HOSTS: localhost,${ALLOWED_HOSTS:-}
    SMTP_URL: ${SMTP_URL:-}
    NOTIFICATIONS_JSON: ${NOTIFICATIONS_JSON:-}
    METRICS_TOKEN: ${METRICS_TOKEN:-}
    SENTRY_DSN: ${SENTRY_DSN:-}
    HTTP_API: ${HTTP_API:-0}
    LOG_LEVEL: ${LOG_LEVEL:-}
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *app
  # Longer than a provider call's deadline, so that what is in flight gets recorded.
  stop_grace_period: 90s

x-health: &health
  interval: 30s
  timeout: 15s
  retries: 3
  start_period: 60s

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    # Failed statements and the details of errors quote rows, so they stay out of the log.
    command: postgres -c log_min_error_statement=panic -c log_error_verbosity=terse
    shm_size: 256mb
    environment:
      POSTGRES_USER: shop
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [postgres:/var/lib/postgresql]
    healthcheck:
      <<: *health
      interval: 5s
      # Over TCP, because the image's set-up server answers on the socket before the real one is up.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, shop]

  redis:
    image: redis:8
    restart: unless-stopped
    # No persistence: PostgreSQL holds everything that matters.
    command: [redis-server, --save, "", --maxmemory-policy, noeviction, --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      <<: *health
      interval: 5s
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]

  migrate:
    <<: *app
    restart: "no"
    command: python manage.py migrate --no-input
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *app
    ports: ["127.0.0.1:8000:8000"]
    environment:
      <<: *environment
      # Gunicorn believes X-Forwarded-Proto. From outside, only this host's own proxy can reach the port.
      FORWARDED_ALLOW_IPS: "*"
    # Checkout does not need Redis.
    depends_on:
      migrate: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://localhost:8000/admin/login/')"]

  relay:
    <<: *worker
    command: python manage.py notifications run --only relay
    healthcheck:
      <<: *health
      test: [CMD, python, manage.py, notifications, health, --queue, relay]

  send:
    <<: *worker
    command: python manage.py notifications run --only send
    healthcheck:
      <<: *health
      test: [CMD, python, manage.py, notifications, health, --queue, send]

  retry:
    <<: *worker
    command: python manage.py notifications run --only retry
    healthcheck:
      <<: *health
      test: [CMD, python, manage.py, notifications, health, --queue, retry]

  poll:
    <<: *worker
    command: python manage.py notifications run --only poll
    healthcheck:
      <<: *health
      test: [CMD, python, manage.py, notifications, health, --queue, poll]

  maintenance:
    <<: *worker
    command: python manage.py notifications run --only maintenance
    healthcheck:
      <<: *health
      test: [CMD, python, manage.py, notifications, health, --queue, maintenance]

  beat:
    <<: *app
    command: celery -A config beat
    healthcheck:
      <<: *health
      test: [CMD, python, manage.py, notifications, health, --queue, beat]

  flower:
    <<: *app
    command: celery -A config flower --read_only
    ports: ["127.0.0.1:5555:5555"]
    # Flower gets no database or provider credentials.
    environment:
      REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
      FLOWER_BASIC_AUTH: admin:${FLOWER_PASSWORD:?set it in .env}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://localhost:5555/healthcheck')"]

volumes:
  postgres:
