# `surefoot serve` for many users. Set SUREFOOT_TOKENS and POSTGRES_PASSWORD in .env, then: docker compose up
# Its options go in .env too, such as SUREFOOT_CAREFUL=1. See docs/serving.md.
services:
  surefoot:
    build:
      context: .
      args:
        EXTRAS: server
    command: [surefoot, serve, --host, 0.0.0.0, --port, "2026"]
    ports: ["127.0.0.1:2026:2026"]
    env_file: [{path: .env, required: false}]
    environment:
      SUREFOOT_TOKENS: ${SUREFOOT_TOKENS:?set it to user:token pairs}
      SUREFOOT_DATABASE_URL: postgresql://surefoot:${POSTGRES_PASSWORD:?set it to letters and digits}@postgres/surefoot
      SUREFOOT_REDIS_URL: redis://redis:6379/0
      SUREFOOT_HOME: /app/home
    volumes: [home:/app/home]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:2026/health', timeout=5)"]
      start_period: 60s
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
    restart: unless-stopped
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: surefoot
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to letters and digits}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, surefoot]
      interval: 5s
    restart: unless-stopped
  redis:
    image: redis:7
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
    restart: unless-stopped
volumes:
  home:
  postgres:
