# Temporal on PostgreSQL, its Web UI, a Planwright worker, and the API with the console. See docs/deploying.md.
name: planwright

x-postgres-password: &postgres-password ${POSTGRES_PASSWORD:-temporal}

services:
  postgres:
    image: postgres:16.6
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: *postgres-password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that runs during the first start listens on a socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]
      interval: 3s
      retries: 40

  schema:
    image: temporalio/admin-tools:1.30.1
    restart: on-failure:5
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      SQL_PASSWORD: *postgres-password
    entrypoint: [/bin/sh, -euc]
    command:
      - |
        prepare() {
          tool="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u temporal --db $$1"
          $$tool create
          $$tool setup-schema -v 0.0
          $$tool update-schema -d /etc/temporal/schema/postgresql/v12/$$2/versioned
        }
        prepare temporal temporal
        prepare temporal_visibility visibility

  temporal:
    image: temporalio/server:1.30.1
    restart: unless-stopped
    depends_on:
      schema: { condition: service_completed_successfully }
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *postgres-password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/planwright.yaml
    configs:
      - { source: temporal, target: /etc/temporal/planwright.yaml }
    ports:
      - 127.0.0.1:7233:7233
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, '7233']
      interval: 3s
      retries: 60

  namespace:
    image: temporalio/admin-tools:1.30.1
    restart: on-failure:20
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    entrypoint: [/bin/sh, -euc]
    command:
      - |
        retry() { for _ in $$(seq 30); do "$$@" && return; sleep 2; done; return 1; }
        retry temporal operator cluster health
        temporal operator namespace describe --namespace default ||
          retry temporal operator namespace create --namespace default --retention 365d
        retry temporal operator search-attribute create --namespace default \
          --name PlanwrightState --type Keyword --name PlanwrightWaiting --type Int

  ui:
    image: temporalio/ui:2.34.0
    restart: unless-stopped
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports:
      - 127.0.0.1:8233:8080
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, '8080']
      interval: 10s

  worker:
    build: .
    restart: unless-stopped
    init: true
    stop_grace_period: 30s
    depends_on:
      namespace: { condition: service_completed_successfully }
    environment: &planwright-environment
      TEMPORAL_ADDRESS: temporal:7233
      PLANWRIGHT_UI_URL: http://127.0.0.1:8233
      # With no value here, each is passed on from your shell if it is set there.
      PLANWRIGHT_SIGNING_KEY:
      PLANWRIGHT_ENCRYPTION_KEY:
      PLANWRIGHT_MODEL:
      ANTHROPIC_API_KEY:
      OPENAI_API_KEY:
      GEMINI_API_KEY:
      GOOGLE_GENERATIVE_AI_API_KEY:
      GOOGLE_API_KEY:
    volumes:
      - store:/data
      - ${PLANWRIGHT_PROJECT:-.}:/workspace
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
      interval: 10s
      start_period: 30s

  server:
    build: .
    command: [serve, --host, 0.0.0.0, --port, '8470']
    restart: unless-stopped
    init: true
    depends_on:
      namespace: { condition: service_completed_successfully }
    environment: *planwright-environment
    # The variables that `server` and `triggers` name in the configuration.
    env_file:
      - { path: '${PLANWRIGHT_PROJECT:-.}/.env.server', required: false }
    ports:
      - 127.0.0.1:8470:8470
    volumes:
      - store:/data
      - ${PLANWRIGHT_PROJECT:-.}:/workspace:ro
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8470/healthz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
      interval: 10s
      start_period: 30s

configs:
  temporal:
    content: |
      history.transferProcessorMaxPollRPS: [{ value: 1000 }]
      system.enableActivityEagerExecution: [{ value: true }]

volumes:
  postgres:
  store:
