# Your implementation beside the fake: docker compose -f compose.yaml -f compose/beside.yaml run --rm kogen
services:
  kogen:
    image: ${KOGEN_IMAGE:-my-kogen}
    # One loopback for both, so the fake is at 127.0.0.1, and so is the login's callback.
    network_mode: service:fake
    depends_on:
      fake: {condition: service_healthy}
    environment:
      KOGEN_PROVIDER_URL: http://127.0.0.1:8765/v1/responses
      KOGEN_AUTH_URL: http://127.0.0.1:8765
      KOGEN_CREDENTIAL_STORE: file
    volumes:
      - ./compose/bin/xdg-open:/usr/local/bin/xdg-open:ro
