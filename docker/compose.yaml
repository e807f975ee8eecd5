# A primary and a hot standby, on loopback. See docs/operations.md.
name: prefdb

x-server: &server
  build:
    context: ..
    dockerfile: docker/Dockerfile
  shm_size: 1gb
  restart: unless-stopped
  healthcheck:
    test: [CMD, pg_isready, --host, 127.0.0.1]
    interval: 2s
    start_period: 60s

services:
  primary:
    <<: *server
    command: [postgres, -c, wal_keep_size=4GB, -c, max_wal_size=4GB, -c, log_min_error_statement=panic]
    environment:
      POSTGRES_DB: prefdb
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose one}
      REPLICATION_PASSWORD: ${REPLICATION_PASSWORD:?choose one}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["primary:/var/lib/postgresql/data"]

  replica:
    <<: *server
    user: postgres
    entrypoint: [replica.sh]
    environment:
      REPLICATION_PASSWORD: ${REPLICATION_PASSWORD:?choose one}
    depends_on:
      primary:
        condition: service_healthy
    ports: ["127.0.0.1:5433:5432"]
    volumes: ["replica:/var/lib/postgresql/data"]

volumes:
  primary:
  replica:
