# A web server, a worker, PostgreSQL and Redis. Put STUDIO_URL and POSTGRES_PASSWORD (letters and
# digits) in deploy/.env, then: docker compose -f deploy/compose.yaml up
# The set-up link is in the log of `web`.
name: scope-studio

x-studio: &studio
  build: { context: .., dockerfile: deploy/Dockerfile }
  init: true
  restart: unless-stopped
  # It stops as soon as paid jobs have finished, which a model's time limit can put 6 hours off.
  stop_grace_period: 21900s
  environment:
    STUDIO_URL: ${STUDIO_URL:?the address that people will use}
    STUDIO_TRUSTED_PROXIES: ${STUDIO_TRUSTED_PROXIES:-}
    DATABASE_URL: postgresql://studio:${POSTGRES_PASSWORD:?choose one}@postgres/studio
    REDIS_URL: redis://redis
  # Shared, so that both have the same generated secret and the same files.
  volumes: [data:/data]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  web:
    <<: *studio
    command: [serve, --host, 0.0.0.0, --no-worker]
    # For a proxy on this machine, which ends TLS.
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *studio
    command: [worker]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: studio
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, studio]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped

volumes:
  data:
  postgres:
