# `docker compose up` starts the fake. docs/compose.md has the rest.
name: kogen-conformance

x-image: &image
  build: .
  cap_drop: [ALL]

services:
  fake:
    <<: *image
    command: [fake, --host, 0.0.0.0, --script, /script/script.json]
    environment:
      KOGEN_FAKE_TOKEN: # The inspector's token. Unset, one is made and printed.
    ports: ["127.0.0.1:${KOGEN_FAKE_PORT:-8765}:8765"]
    # The folder, not the file: an editor that saves by renaming would leave a mounted file behind.
    volumes: ["${KOGEN_SCRIPT_DIR:-./compose/script}:/script:ro"]
