# PostgreSQL 15 with all that prefdb needs inside it. Build from the checkout: docker build -f docker/Dockerfile .
FROM postgres:15-bookworm

COPY pyproject.toml /src/
COPY plpy /src/plpy
COPY docker/install.sh /src/docker/
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && /src/docker/install.sh 15 \
    && rm -rf /src /var/lib/apt/lists/* /root/.cache

COPY docker/primary.sh /docker-entrypoint-initdb.d/
COPY docker/replica.sh /usr/local/bin/
