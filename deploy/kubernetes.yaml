# Two gateways on a ClickHouse server. Checked against the schemas of Kubernetes 1.31, and no further tested.
#
# Set the image and the model's address below, and make the secret first:
#
#   kubectl create secret generic trimset \
#     --from-literal=dsn='clickhouse://trimset:PASSWORD@HOST:9440/trimset?secure=true' \
#     --from-literal=secret="$(openssl rand -hex 32)" \
#     --from-literal=admin-key="tsa_$(openssl rand -hex 16)"
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: trimset
spec:
  serviceName: trimset-pods
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app.kubernetes.io/name: trimset }
  template:
    metadata:
      labels: { app.kubernetes.io/name: trimset }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8800" }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: trimset }
      containers:
        - name: trimset
          image: registry.example.com/trimset:VERSION
          env:
            - { name: TRIMSET_UPSTREAM_DEFAULT_URL, value: "http://model:8000" }
            - { name: TRIMSET_CLICKHOUSE_DSN_FILE, value: /etc/trimset/dsn }
            - { name: TRIMSET_SECRET_FILE, value: /etc/trimset/secret }
            - { name: TRIMSET_ADMIN_KEY_FILE, value: /etc/trimset/admin-key }
          ports:
            - { name: http, containerPort: 8800 }
          startupProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /ready, port: http }
            periodSeconds: 5
          livenessProbe:
            httpGet: { path: /health, port: http }
            timeoutSeconds: 5
          lifecycle:
            # The endpoints drop the pod before it stops listening.
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /var/lib/trimset }
            - { name: secrets, mountPath: /etc/trimset, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: secrets
          secret: { secretName: trimset, defaultMode: 0440 }
        - name: tmp
          emptyDir: {}
  # A spool holds decisions that exist nowhere else, so it must outlive its pod.
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 8Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: trimset
spec:
  selector: { app.kubernetes.io/name: trimset }
  ports:
    - { name: http, port: 8800, targetPort: http }
---
apiVersion: v1
kind: Service
metadata:
  name: trimset-pods
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: trimset }
  ports:
    - { name: http, port: 8800, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: trimset
spec:
  maxUnavailable: 50%
  selector:
    matchLabels: { app.kubernetes.io/name: trimset }
