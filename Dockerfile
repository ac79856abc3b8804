# One image for the fake, the runner and the service. BASE is any Debian or Ubuntu image with Python 3.11 or later.
ARG BASE=python:3.13-slim

FROM ${BASE} AS build
WORKDIR /src
COPY . .
RUN python3 -m venv /opt/kogen \
 && /opt/kogen/bin/pip install --no-cache-dir --constraint constraints.txt '.[service]'

FROM ${BASE}
# Cases need git, make and a C compiler.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
      ca-certificates curl gcc git libc6-dev make procps tini \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --create-home kogen
COPY --from=build /opt/kogen /opt/kogen
ENV PATH=/opt/kogen/bin:$PATH
USER 10001
WORKDIR /home/kogen
EXPOSE 8765
HEALTHCHECK --interval=2s --start-period=30s CMD ["curl", "-fsS", "http://127.0.0.1:8765/_fake/health"]
ENTRYPOINT ["tini", "--", "kogen-conformance"]
CMD ["fake", "--host", "0.0.0.0"]
