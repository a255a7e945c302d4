# The gateway with the sanitizer as its sidecar, for Kubernetes 1.29 or later.
# It needs the Secret "nymgate" and the two images: see docs/deployment.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: nymgate
data:
  # With no [pii_sanitizer] table, the gateway calls the sanitizer below over loopback.
  config.toml: |
    [server]
    host = "0.0.0.0"
    port = 4000

    [[virtual_keys]]
    name = "default"
    key_env = "NYMGATE_API_KEY"

    [sanitizer]
    # Probes and Prometheus come to the pod's address.
    host = "0.0.0.0"
    port = 4100
    workers = 2
    auth = { bearer = { token_env = "NYMGATE_SANITIZER_TOKEN" } }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nymgate
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: nymgate }
  template:
    metadata:
      labels: { app.kubernetes.io/name: nymgate }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The preStop pause, 30 seconds for open streams, and the sidecar's turn.
      terminationGracePeriodSeconds: 50
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        # This restartPolicy makes a sidecar: up before the gateway starts, and until its last stream ends.
        - name: sanitizer
          restartPolicy: Always
          image: nymgate-sanitizer:0.2.0
          env:
            - name: NYMGATE_SANITIZER_TOKEN
              valueFrom:
                secretKeyRef: { name: nymgate, key: sanitizer-token }
            - name: NYMGATE_PLACEHOLDER_KEY
              valueFrom:
                secretKeyRef: { name: nymgate, key: placeholder-key }
          ports:
            - { name: sanitizer, containerPort: 4100 }
          startupProbe:
            httpGet: { path: /readyz, port: sanitizer }
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: { path: /readyz, port: sanitizer }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: sanitizer }
            timeoutSeconds: 5
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/nymgate, readOnly: true }
            - { name: sanitizer-state, mountPath: /state }
            - { name: sanitizer-tmp, mountPath: /tmp }
      containers:
        - name: gateway
          image: nymgate-gateway:0.2.0
          env:
            - name: NYMGATE_API_KEY
              valueFrom:
                secretKeyRef: { name: nymgate, key: api-key }
            - name: NYMGATE_SANITIZER_TOKEN
              valueFrom:
                secretKeyRef: { name: nymgate, key: sanitizer-token }
          ports:
            - { name: gateway, containerPort: 4000 }
          startupProbe:
            httpGet: { path: /healthz, port: gateway }
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /readyz, port: gateway }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: gateway }
            timeoutSeconds: 5
          lifecycle:
            # The Service sends requests for a moment after the pod is told to stop.
            preStop:
              exec: { command: [sleep, "5"] }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/nymgate, readOnly: true }
            - { name: gateway-state, mountPath: /state }
      volumes:
        - { name: config, configMap: { name: nymgate } }
        - { name: gateway-state, emptyDir: {} }
        - { name: sanitizer-state, emptyDir: {} }
        - { name: sanitizer-tmp, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: nymgate
spec:
  selector: { app.kubernetes.io/name: nymgate }
  ports:
    - { name: http, port: 4000, targetPort: gateway }
