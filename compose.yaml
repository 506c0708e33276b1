# The databases and brokers that the channels reach, for trying them and for the tests: `docker compose up -d`.
# The logins are open, so every port is bound to this machine only. Do not use this file in production.
name: agent-reach

services:
  postgres: # postgresql://postgres@127.0.0.1:5432/postgres
    image: postgres:17
    environment:
      POSTGRES_HOST_AUTH_METHOD: trust
    ports: ["127.0.0.1:5432:5432"]

  mariadb: # mysql://root@127.0.0.1:3306/test
    image: mariadb:11
    environment:
      MARIADB_ALLOW_EMPTY_ROOT_PASSWORD: "1"
      MARIADB_DATABASE: test
    ports: ["127.0.0.1:3306:3306"]

  redis: # redis://127.0.0.1:6379/0
    image: redis:7
    ports: ["127.0.0.1:6379:6379"]

  rabbitmq: # amqp://guest:guest@127.0.0.1:5672/
    image: rabbitmq:4
    ports: ["127.0.0.1:5672:5672"]

  nats: # nats://127.0.0.1:4222
    image: nats:2
    command: ["--jetstream"]
    ports: ["127.0.0.1:4222:4222"]

  mosquitto: # mqtt://127.0.0.1:1883
    image: eclipse-mosquitto:2
    command: ["mosquitto", "-c", "/mosquitto-no-auth.conf"]
    ports: ["127.0.0.1:1883:1883"]

  # Two nodes of one gateway: `REACH_ADMIN_TOKEN=… REACH_SECRET_KEY=… docker compose --profile gateway up`.
  node-a: &node
    profiles: [gateway]
    build: .
    restart: unless-stopped # also until the database is ready
    stop_grace_period: 70s
    depends_on: [postgres, redis]
    environment: [REACH_ADMIN_TOKEN, REACH_SECRET_KEY]
    volumes: ["./examples/cluster.yaml:/home/reach/config.yaml:ro"]
    ports: ["127.0.0.1:8001:8000"]

  node-b:
    <<: *node
    ports: ["127.0.0.1:8002:8000"]
