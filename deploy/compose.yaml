# One gateway with the embedded ClickHouse. Checked against the Compose schema, and no further tested.
#
#   docker load -i trimset_VERSION_image.tar
#   MODEL_URL=http://host.docker.internal:11434 docker compose up -d
name: trimset

services:
  trimset:
    image: trimset:latest
    pull_policy: never
    restart: unless-stopped
    environment:
      TRIMSET_UPSTREAM_DEFAULT_URL: ${MODEL_URL:-http://host.docker.internal:8787}
    extra_hosts: ["host.docker.internal:host-gateway"]
    ports: ["127.0.0.1:8800:8800"]
    volumes: ["data:/var/lib/trimset"]
    init: true
    stop_grace_period: 40s
    ulimits:
      nofile: 65536
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
