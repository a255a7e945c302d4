groups:
  - name: nymgate
    rules:
      - alert: NymgateUnsanitizedTraffic
        # increase() misses what was counted before the first scrape; the second half does not.
        expr: |
          increase(nymgate_gateway_unsanitized_requests_total[10m]) > 0
          or
          (nymgate_gateway_unsanitized_requests_total > 0 unless nymgate_gateway_unsanitized_requests_total offset 10m)
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} sent requests to a provider unsanitized"
          action: |
            Sanitizing failed under failure_mode = "fail_open", so personal data has left as it was written.
            Set "fail_closed" to stop it, then find the cause in the gateway's sanitizer_failed log lines.
            Request lines with "unsanitized": true give the trace id, tenant and provider for your incident record.

      - alert: NymgateUnsanitizedTrafficBehindRolter
        # Rolter has no counter for this. A failed call that it did not block went through.
        expr: |
          (increase(rolter_pii_sanitizer_errors_total[10m]) - increase(rolter_pii_sanitizer_blocks_total[10m]) > 0.5)
          unless nymgate_gateway_unsanitized_requests_total
        labels: { severity: critical }
        annotations:
          summary: "Rolter at {{ $labels.instance }} let content through unsanitized"
          action: |
            A request went to a provider under Rolter's default, fail_open, or an answer to a caller unscanned.
            Set failure_mode = "fail_closed" in rolter.toml, then check the sanitizer's log and Rolter's timeout_ms.

      - alert: NymgateRequestsRefused
        expr: increase(rolter_pii_sanitizer_blocks_total[5m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} answers 502 because sanitizing fails"
          action: |
            Nothing leaks, but callers get pii_sanitizer_unavailable. The gateway's sanitizer_failed log lines say why:
            a failed connection (is the sanitizer up?), HTTP 401 (the two sides' tokens differ),
            HTTP 503 (the vault is down) or a time-out (add workers, or raise timeout_ms).

      - alert: NymgateContentRefused
        expr: sum by (job, code) (increase(nymgate_sanitizer_refusals_total[15m])) > 5
        labels: { severity: warning }
        annotations:
          summary: "The sanitizer keeps refusing content: {{ $labels.code }}"
          action: |
            pii_blocked: a block rule matches; the sanitizer's log names the rule and the trace id. Talk to the caller.
            truncated: raise the gateway's pii_sanitizer.max_body_bytes. scan_deadline: add CPU, or raise scan_timeout_ms.
            scan_memory: raise worker_memory_bytes. scan_failed: the log line of that name says where; please report it.
            unknown_entity_type: correct pii_sanitizer.entities. Other codes: a client sends what cannot be sanitized.

      - alert: NymgateRestoreErrors
        expr: increase(rolter_pii_restore_errors_total[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Callers of {{ $labels.instance }} get placeholders in their answers"
          action: |
            Nothing leaks. The gateway's restore_failed log lines say why. HTTP 404 means a token that has expired,
            or replicas that do not share a vault (set vault_url). A lost connection means that the sanitizer stopped
            mid-stream. A time-out on streams alone means that a proxy between the two buffers the request.

      - alert: NymgateScanSlow
        expr: |
          histogram_quantile(0.95,
            sum by (job, instance, le) (rate(nymgate_sanitizer_request_seconds_bucket{endpoint="sanitize"}[5m]))
          ) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "More than 1 scan in 20 at {{ $labels.instance }} takes over a second"
          action: |
            If nymgate_sanitizer_queue_depth is above zero, add workers and CPU, or replicas.
            If not, the bodies are large or the CPU is throttled: compare the rates of
            nymgate_sanitizer_scanned_characters_total and nymgate_sanitizer_cached_characters_total.

      - alert: NymgateQueueFull
        expr: |
          increase(nymgate_sanitizer_overloads_total[5m]) > 0
          or
          nymgate_sanitizer_queue_depth > 0.8 * nymgate_sanitizer_queue_capacity
        labels: { severity: critical }
        annotations:
          summary: "The scan queue at {{ $labels.instance }} is full or nearly so"
          action: |
            Those who wait too long get a 503 to retry. Rolter under fail_open sends their requests unsanitized instead.
            Add workers and CPU, or replicas; a longer max_queue only makes callers wait.
            If nymgate_sanitizer_worker_restarts_total rises too, look for worker_replaced in the log.

      - alert: NymgatePlaceholderKeyChanged
        expr: |
          count by (job) (count by (job, fingerprint) (last_over_time(nymgate_sanitizer_placeholder_key[6h]))) > 1
          or
          max by (job) (nymgate_sanitizer_placeholder_key_lost) > 0
        labels: { severity: critical }
        annotations:
          summary: "A sanitizer has another placeholder key than before, or than its replicas"
          action: |
            Values get other placeholders: stored embeddings no longer match, and restored values are forgotten.
            Unless you rotated the key, put the old placeholder.key or NYMGATE_PLACEHOLDER_KEY back and restart.
            The log has placeholder_key_lost, or placeholder_key_created if the whole state folder was gone.

      - alert: NymgateStateDamaged
        expr: nymgate_sanitizer_damaged_files > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has set a damaged file aside"
          action: |
            It serves again, with an empty file. If that was vault.db, earlier tokens and restored values are forgotten.
            The store_damaged log line names the file. Check the disk, then move or delete the *.damaged-* files.

      - alert: NymgateSanitizerDown
        expr: up{job="nymgate-sanitizer"} == 0 or absent(up{job="nymgate-sanitizer"})
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "A sanitizer is down"
          action: |
            Requests are refused under fail_closed, and go out unsanitized under fail_open.
            Read its last log lines; "nymgate check" shows a bad config. Restart it with the same placeholder key.
            Without an instance label, this alert means that Prometheus has no target in the job nymgate-sanitizer.

      - alert: NymgateGatewayDown
        # Silent without such a job, since Rolter may be the gateway.
        expr: up{job="nymgate-gateway"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The gateway at {{ $labels.instance }} is down"
          action: |
            Callers get no answer, and the alerts on its counters are blind.
            Read its last log lines; "nymgate check" shows a bad config.

      - alert: NymgateConfigRejected
        expr: nymgate_config_reload_ok == 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} rejected its changed config"
          action: |
            The old config is still in force, so a rule that you added protects nothing yet, and a restart will fail.
            The config_rejected log line lists the problems, and so does "nymgate check".
