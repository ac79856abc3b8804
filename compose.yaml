# `docker compose up` starts the fake. docs/compose.md has the rest.
name: kogen-conformance

x-image: &image
  build: .
  cap_drop: [ALL]

# Docker's default profiles deny user namespaces, and a new /proc within one. Neither service gains a capability.
x-namespaces: &namespaces
  security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined, "no-new-privileges:true"]
  healthcheck: {disable: true}

x-ci: &ci
  profiles: [ci]
  restart: unless-stopped
  environment:
    KOGEN_CI_DATABASE_URL: postgresql://kogen@postgres/kogen
  depends_on:
    postgres: {condition: service_healthy}

services:
  fake:
    <<: *image
    command: [fake, --host, 0.0.0.0, --script, /script/script.json]
    environment:
      KOGEN_FAKE_TOKEN: # The inspector's token. Unset, one is made and printed.
    ports: ["127.0.0.1:${KOGEN_FAKE_PORT:-8765}:8765"]
    # The folder, not the file: an editor that saves by renaming would leave a mounted file behind.
    volumes: ["${KOGEN_SCRIPT_DIR:-./compose/script}:/script:ro"]

  run:
    <<: [*image, *namespaces]
    profiles: [run]
    # In the entry point, so that `docker compose run run --tag smoke` adds to these flags.
    entrypoint:
      - tini
      - --
      - kogen-conformance
      - run
      - --kogen=/implementation/${KOGEN_ENTRY:-kogen}
      - --workdir=/var/tmp/worlds
      - --out=/reports/results.jsonl
      - --junit=/reports/junit.xml
      - --html=/reports/report.html
      - --require-complete
    user: ${KOGEN_USER:-1000:1000} # Must be able to write to the reports' folder.
    network_mode: none
    volumes:
      - ${KOGEN_DIR:-./compose/implementation}:/implementation:ro
      - ${KOGEN_REPORTS_DIR:-./compose/reports}:/reports

  service:
    <<: [*image, *ci]
    command:
      - serve
      - --host=0.0.0.0
      - --no-worker
      - --token-file=/run/secrets/ci-token
      - --database-password-file=/run/secrets/database-password
      - --log-format=json
    ports: ["127.0.0.1:${KOGEN_CI_PORT:-8780}:8780"]
    networks: [default, database]
    secrets: [ci-token, database-password]
    healthcheck:
      test: [CMD, curl, -fsS, "http://127.0.0.1:8780/health"]

  worker:
    <<: [*image, *namespaces, *ci]
    command: [worker, --database-password-file=/run/secrets/database-password, --log-format=json]
    networks: [database]
    secrets: [database-password]
    mem_limit: 7g # A sandbox's memory and its disk, and the worker itself.
    pids_limit: 4096

  postgres:
    profiles: [ci]
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: kogen
      POSTGRES_DB: kogen
      POSTGRES_PASSWORD_FILE: /run/secrets/database-password
    networks: [database]
    secrets: [database-password]
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1]
      interval: 2s
      start_period: 60s

networks:
  database: {internal: true}

volumes:
  database:

secrets:
  ci-token: {file: ./compose/secrets/ci-token}
  database-password: {file: ./compose/secrets/database-password}
