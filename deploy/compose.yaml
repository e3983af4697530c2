# PostgreSQL, a server and two workers. In this folder:
#   (umask 077; echo "HEADWATER_STORE_PASSWORD=$(openssl rand -hex 24)" > .env)
#   docker compose up --build --detach
#   docker compose exec server cat /var/lib/headwater/first-password
# Further HEADWATER_… settings go into .env too.
name: headwater

x-store-url: &store-url
  # Shell and Python steps inherit no HEADWATER_… variable, so the password is in no other.
  HEADWATER_STORE: postgresql://headwater:${HEADWATER_STORE_PASSWORD:?put it in .env}@store/headwater

x-headwater: &headwater
  build:
    context: ..
    dockerfile: deploy/Containerfile
    target: ${HEADWATER_BUILD_TARGET:-without-flink}
  env_file: .env
  environment: *store-url
  volumes:
    # With one home, all have the same key, and either worker can take over a change log or a stream.
    - home:/var/lib/headwater
    - files:/srv/headwater
  # Any of them may come first: one makes or migrates the store's tables, and the others wait for it.
  depends_on:
    store:
      condition: service_healthy
  restart: unless-stopped
  # shutdown_seconds, and the time for interrupted runs to undo their writes.
  stop_grace_period: 90s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  store:
    image: postgres:17
    environment:
      POSTGRES_USER: headwater
      POSTGRES_PASSWORD: ${HEADWATER_STORE_PASSWORD:?put it in .env}
    volumes:
      - store:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which is closed while the database is first set up.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, headwater]
      interval: 5s
      start_period: 2m
    restart: unless-stopped
    shm_size: 256mb

  server:
    <<: *headwater
    environment:
      <<: *store-url
      HEADWATER_PARALLEL_RUNS: "0"
    # It speaks plain HTTP, so only a proxy on this machine should reach it.
    ports: ["127.0.0.1:8420:8420"]

  worker:
    <<: *headwater
    command: [worker]
    # A worker has no port. `headwater workers` lists those that are alive.
    healthcheck:
      disable: true
    deploy:
      replicas: 2

volumes:
  store:
  home:
  files:
