# The gateway, the sanitizer and Prometheus. See docs/deployment.md.
name: nymgate

x-service: &service
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Open streams get 30 seconds to finish.
  stop_grace_period: 40s

services:
  gateway:
    <<: *service
    build: { context: .., dockerfile: deploy/gateway.Dockerfile }
    image: nymgate-gateway
    environment:
      NYMGATE_API_KEY: ${NYMGATE_API_KEY:?set the key that callers will send}
      NYMGATE_SANITIZER_TOKEN: ${NYMGATE_SANITIZER_TOKEN:?set the token that the two services share}
    volumes:
      # A folder, because a mounted file keeps its old content when an editor replaces it.
      - ./config:/etc/nymgate:ro
      - gateway-state:/state
    ports: ["127.0.0.1:4000:4000"]
    networks: [default, private]
    depends_on:
      sanitizer: { condition: service_healthy }

  sanitizer:
    <<: *service
    build: { context: .., dockerfile: deploy/sanitizer.Dockerfile }
    image: nymgate-sanitizer
    environment:
      NYMGATE_SANITIZER_TOKEN: ${NYMGATE_SANITIZER_TOKEN:?set the token that the two services share}
    volumes:
      - ./config:/etc/nymgate:ro
      - sanitizer-state:/state
    networks: [private]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus-data:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    networks: [default, private]

networks:
  # The sanitizer sees the plain values, so it gets no route out.
  private: { internal: true }

volumes:
  gateway-state:
  sanitizer-state:
  prometheus-data:
