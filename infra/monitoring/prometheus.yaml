# Merge this into your Prometheus. Every replica gives the totals, so the service is one target.
rule_files: [alerts.yaml]

scrape_configs:
  - job_name: newsprism
    scrape_interval: 30s
    static_configs:
      - targets: ["newsprism-serve-svc.newsprism.svc:8000"]
