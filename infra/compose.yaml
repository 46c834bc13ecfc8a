# The API, MinIO and Valkey on one machine. docs/deployment.md shows how to write infra/.env.
name: newsprism

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-newsprism: &newsprism
  <<: *confined
  build: {context: .., dockerfile: infra/image/Dockerfile, target: cpu}
  shm_size: 2gb  # Ray's object store

x-s3: &s3
  AWS_ENDPOINT_URL: http://minio:9000
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"

services:
  api:
    <<: *newsprism
    command: [newsprism, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *s3
      AWS_ACCESS_KEY_ID: newsprism-serve
      AWS_SECRET_ACCESS_KEY: ${SERVE_SECRET_KEY:?}
      NEWSPRISM_REDIS_URL: redis://:${VALKEY_PASSWORD:?}@valkey:6379/0
    ports: ["127.0.0.1:8000:8000"]
    networks: [default, keys]
    volumes: ["api:/home/newsprism"]  # the audit log
    depends_on:
      buckets: {condition: service_completed_successfully}
      valkey: {condition: service_healthy}
    healthcheck:
      test: [CMD, wget, --quiet, --output-document=/dev/null, "http://127.0.0.1:8000/readyz"]
      interval: 10s
      start_period: 5m
    restart: unless-stopped
    stop_grace_period: 130s  # a call may take 120 s

  # docker compose run --rm score
  score:
    <<: *newsprism
    profiles: [jobs]
    command: [newsprism, score, "s3://news/articles", --output, "s3://results/scored"]
    environment:
      <<: *s3
      AWS_ACCESS_KEY_ID: newsprism-score
      AWS_SECRET_ACCESS_KEY: ${SCORE_SECRET_KEY:?}
    depends_on:
      buckets: {condition: service_completed_successfully}

  minio:
    <<: *confined
    build: minio
    command: [minio, server, --quiet, /data]
    environment:
      MINIO_ROOT_USER: admin
      MINIO_ROOT_PASSWORD: ${MINIO_ROOT_PASSWORD:?}
      MINIO_BROWSER: "off"
      MINIO_CALLHOME_ENABLE: "off"
      MINIO_UPDATE: "off"
      MC_HOST_store: &store http://admin:${MINIO_ROOT_PASSWORD:?}@minio:9000
    ports: ["127.0.0.1:9000:9000"]
    volumes: ["minio:/data"]
    healthcheck:
      test: [CMD, mc, ready, store]
      interval: 5s
      retries: 12
    restart: unless-stopped

  buckets:
    <<: *confined
    build: minio
    command: [bash, /infra/minio/setup.sh]
    environment:
      MC_HOST_store: *store
      INPUT_BUCKET: news
      OUTPUT_BUCKET: results
      MODEL_BUCKET: models
      SCORE_SECRET_KEY: ${SCORE_SECRET_KEY:?}
      SERVE_SECRET_KEY: ${SERVE_SECRET_KEY:?}
    volumes: ["./minio:/infra/minio:ro", "./policies:/infra/policies:ro"]
    depends_on:
      minio: {condition: service_healthy}

  valkey:
    <<: *confined
    image: valkey/valkey:9.1.0
    user: valkey
    # It holds the only copy of the API keys.
    command:
      [valkey-server, --appendonly, "yes", --maxmemory-policy, noeviction,
       --requirepass, "${VALKEY_PASSWORD:?}"]
    environment:
      REDISCLI_AUTH: ${VALKEY_PASSWORD:?}
    networks: [keys]
    volumes: ["valkey:/data"]
    healthcheck:
      test: [CMD-SHELL, "valkey-cli ping | grep -q PONG"]
      interval: 5s
    restart: unless-stopped

networks:
  keys: {internal: true}

volumes:
  api:
  minio:
  valkey:
