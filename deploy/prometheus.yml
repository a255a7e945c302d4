global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

# The two "down" alerts go by these job names.
scrape_configs:
  - job_name: nymgate-gateway
    static_configs:
      - targets: ["gateway:4000"]
  - job_name: nymgate-sanitizer
    static_configs:
      - targets: ["sanitizer:4100"]
