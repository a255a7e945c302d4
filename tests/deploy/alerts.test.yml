# For `promtool test rules`. Each test has series that must alert beside series that must not.
rule_files: [../../deploy/alerts.yml]
evaluation_interval: 1m

tests:
  - name: one unsanitized request fires at once, and the alert clears
    interval: 1m
    input_series:
      - { series: 'nymgate_gateway_unsanitized_requests_total{instance="leaky"}', values: 0x19 1x20 }
      - { series: 'nymgate_gateway_unsanitized_requests_total{instance="sound"}', values: 0x40 }
    promql_expr_test:
      - { expr: &leak 'count by (instance) (ALERTS{alertname="NymgateUnsanitizedTraffic", alertstate="firing"})', eval_time: 19m }
      - { expr: *leak, eval_time: 20m, exp_samples: [{ labels: '{instance="leaky"}', value: 1 }] }
      - { expr: *leak, eval_time: 35m }

  - name: a leak before the first scrape fires too
    interval: 1m
    input_series:
      - { series: 'nymgate_gateway_unsanitized_requests_total{instance="new"}', values: _x20 3x20 }
    promql_expr_test:
      - { expr: *leak, eval_time: 21m, exp_samples: [{ labels: '{instance="new"}', value: 1 }] }
      - { expr: *leak, eval_time: 35m }

  - name: behind Rolter, errors that were not blocked are leaks
    interval: 1m
    input_series:
      - { series: 'rolter_pii_sanitizer_errors_total{instance="open"}', values: 0x9 1x5 }
      - { series: 'rolter_pii_sanitizer_blocks_total{instance="open"}', values: 0x15 }
      - { series: 'rolter_pii_sanitizer_errors_total{instance="closed"}', values: 0x9 4x5 }
      - { series: 'rolter_pii_sanitizer_blocks_total{instance="closed"}', values: 0x9 4x5 }
      - { series: 'rolter_pii_sanitizer_errors_total{instance="ours"}', values: 0x9 1x5 }
      - { series: 'rolter_pii_sanitizer_blocks_total{instance="ours"}', values: 0x15 }
      - { series: 'nymgate_gateway_unsanitized_requests_total{instance="ours"}', values: 0x15 }
    promql_expr_test:
      - expr: &firing 'count by (alertname, instance, code) (ALERTS{alertstate="firing", alertname!="NymgateSanitizerDown"})'
        eval_time: 9m
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - { labels: '{alertname="NymgateUnsanitizedTrafficBehindRolter", instance="open"}', value: 1 }
          - { labels: '{alertname="NymgateRequestsRefused", instance="closed"}', value: 1 }

  - name: refusals fire by code, and only when they keep coming
    interval: 1m
    input_series:
      - { series: 'nymgate_sanitizer_refusals_total{instance="a", code="truncated"}', values: 0x15 4x5 }
      - { series: 'nymgate_sanitizer_refusals_total{instance="b", code="truncated"}', values: 0x15 4x5 }
      - { series: 'nymgate_sanitizer_refusals_total{instance="a", code="pii_blocked"}', values: 0x15 2x5 }
    promql_expr_test:
      - { expr: *firing, eval_time: 18m, exp_samples: [{ labels: '{alertname="NymgateContentRefused", code="truncated"}', value: 1 }] }

  - name: a restore error fires, and a restart does not
    interval: 1m
    input_series:
      - { series: 'rolter_pii_restore_errors_total{instance="failing"}', values: 0x9 1x5 }
      - { series: 'rolter_pii_restore_errors_total{instance="restarted"}', values: 7x9 0x5 }
    promql_expr_test:
      - { expr: *firing, eval_time: 11m, exp_samples: [{ labels: '{alertname="NymgateRestoreErrors", instance="failing"}', value: 1 }] }

  - name: slow scans fire after ten minutes, and slow restores do not
    interval: 1m
    input_series:
      - { series: 'nymgate_sanitizer_request_seconds_bucket{instance="slow", endpoint="sanitize", le="1.0"}', values: 0+90x20 }
      - { series: 'nymgate_sanitizer_request_seconds_bucket{instance="slow", endpoint="sanitize", le="2.5"}', values: 0+100x20 }
      - { series: 'nymgate_sanitizer_request_seconds_bucket{instance="slow", endpoint="sanitize", le="+Inf"}', values: 0+100x20 }
      - { series: 'nymgate_sanitizer_request_seconds_bucket{instance="fast", endpoint="sanitize", le="1.0"}', values: 0+99x20 }
      - { series: 'nymgate_sanitizer_request_seconds_bucket{instance="fast", endpoint="sanitize", le="2.5"}', values: 0+100x20 }
      - { series: 'nymgate_sanitizer_request_seconds_bucket{instance="fast", endpoint="sanitize", le="+Inf"}', values: 0+100x20 }
      - { series: 'nymgate_sanitizer_request_seconds_bucket{instance="fast", endpoint="restore", le="1.0"}', values: 0x20 }
      - { series: 'nymgate_sanitizer_request_seconds_bucket{instance="fast", endpoint="restore", le="2.5"}', values: 0+100x20 }
      - { series: 'nymgate_sanitizer_request_seconds_bucket{instance="fast", endpoint="restore", le="+Inf"}', values: 0+100x20 }
    promql_expr_test:
      - { expr: *firing, eval_time: 8m }
      - { expr: *firing, eval_time: 13m, exp_samples: [{ labels: '{alertname="NymgateScanSlow", instance="slow"}', value: 1 }] }

  - name: a queue fires when nearly full, or when it overflowed between scrapes
    interval: 1m
    input_series:
      - { series: 'nymgate_sanitizer_queue_depth{instance="full"}', values: 90x5 }
      - { series: 'nymgate_sanitizer_queue_capacity{instance="full"}', values: 100x5 }
      - { series: 'nymgate_sanitizer_queue_depth{instance="busy"}', values: 50x5 }
      - { series: 'nymgate_sanitizer_queue_capacity{instance="busy"}', values: 100x5 }
      - { series: 'nymgate_sanitizer_queue_depth{instance="queueless"}', values: 0x5 }
      - { series: 'nymgate_sanitizer_queue_capacity{instance="queueless"}', values: 0x5 }
      - { series: 'nymgate_sanitizer_overloads_total{instance="burst"}', values: 0x2 9x3 }
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - { labels: '{alertname="NymgateQueueFull", instance="full"}', value: 1 }
          - { labels: '{alertname="NymgateQueueFull", instance="burst"}', value: 1 }

  - name: a service that stays down fires, and one missed scrape does not
    interval: 1m
    input_series:
      - { series: 'up{job="nymgate-sanitizer", instance="s1"}', values: 1 1 0 1 0 0 }
      - { series: 'up{job="nymgate-sanitizer", instance="s2"}', values: 1x5 }
      - { series: 'up{job="nymgate-gateway", instance="g1"}', values: 1 1 0 1 0 0 }
      - { series: 'up{job="other", instance="o1"}', values: 0x5 }
    promql_expr_test:
      - { expr: &all 'count by (alertname, instance) (ALERTS{alertstate="firing"})', eval_time: 2m }
      - expr: *all
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="NymgateSanitizerDown", instance="s1"}', value: 1 }
          - { labels: '{alertname="NymgateGatewayDown", instance="g1"}', value: 1 }

  - name: a sanitizer that nobody scrapes counts as down
    interval: 1m
    input_series:
      - { series: 'up{job="nymgate-gateway", instance="g1"}', values: 1x5 }
    promql_expr_test:
      - { expr: *all, eval_time: 3m, exp_samples: [{ labels: '{alertname="NymgateSanitizerDown"}', value: 1 }] }

  - name: a config that stays rejected fires
    interval: 1m
    input_series:
      - { series: 'nymgate_config_reload_ok{instance="stuck"}', values: 1 0 0 0 }
      - { series: 'nymgate_config_reload_ok{instance="mended"}', values: 1 0 1 1 }
    promql_expr_test:
      - { expr: *firing, eval_time: 3m, exp_samples: [{ labels: '{alertname="NymgateConfigRejected", instance="stuck"}', value: 1 }] }

  - name: a key that changes over a restart or was lost, and a damaged file
    interval: 1m
    input_series:
      - { series: 'nymgate_sanitizer_placeholder_key{job="changed",fingerprint="a"}', values: 1x5 }
      - { series: 'nymgate_sanitizer_placeholder_key{job="changed",fingerprint="b"}', values: _x30 1x400 }
      - { series: 'nymgate_sanitizer_placeholder_key{job="same",instance="1",fingerprint="a"}', values: 1x430 }
      - { series: 'nymgate_sanitizer_placeholder_key{job="same",instance="2",fingerprint="a"}', values: 1x430 }
      - { series: 'nymgate_sanitizer_placeholder_key_lost{job="same"}', values: 0x430 }
      - { series: 'nymgate_sanitizer_placeholder_key_lost{job="lost"}', values: 1x5 0x425 }
      - { series: 'nymgate_sanitizer_damaged_files{instance="damaged"}', values: 0x5 1x5 }
      - { series: 'nymgate_sanitizer_damaged_files{instance="sound"}', values: 0x10 }
    promql_expr_test:
      - expr: &key 'count by (job) (ALERTS{alertname="NymgatePlaceholderKeyChanged", alertstate="firing"})'
        eval_time: 2m
        exp_samples: [{ labels: '{job="lost"}', value: 1 }]
      - { expr: *key, eval_time: 31m, exp_samples: [{ labels: '{job="changed"}', value: 1 }] }
      - { expr: *key, eval_time: 420m }
      - expr: 'count by (instance) (ALERTS{alertname="NymgateStateDamaged", alertstate="firing"})'
        eval_time: 8m
        exp_samples: [{ labels: '{instance="damaged"}', value: 1 }]
