# Scrapes three robots that share one computer, each with its own namespace and port. For robots on
# a network, list their addresses, and give each bridge `host: 0.0.0.0`.
global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: rcan_depth
    authorization:
      credentials_file: viewer.token  # holds the value of RCAN_BRIDGE_VIEWER_TOKEN
    static_configs:
      - targets: ['127.0.0.1:8001', '127.0.0.1:8002', '127.0.0.1:8003']
