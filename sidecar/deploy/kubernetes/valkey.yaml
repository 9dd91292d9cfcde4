# The history that all sidecars share. Create its password first:
#   kubectl create secret generic toollatch-valkey --from-literal=password="$(openssl rand -hex 32)"
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: toollatch-valkey
spec:
  serviceName: toollatch-valkey
  replicas: 1 # one primary; a second pod behind the Service would split the history
  selector:
    matchLabels: {app.kubernetes.io/name: toollatch-valkey}
  template:
    metadata:
      labels: {app.kubernetes.io/name: toollatch-valkey}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: valkey
          image: valkey/valkey:9.1
          command: [valkey-server]
          args: [
            --port, "6379",
            --dir, /data,
            --requirepass, $(VALKEY_PASSWORD),
            --appendonly, "yes",
            --appendfsync, always,
            --maxmemory, 1gb,
            --maxmemory-policy, noeviction,
          ]
          env:
            - name: VALKEY_PASSWORD
              valueFrom:
                secretKeyRef: {name: toollatch-valkey, key: password}
          ports:
            - {name: valkey, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: valkey}
            periodSeconds: 2
          resources: # twice maxmemory, for the fork that rewrites the append-only file
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 8Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: toollatch-valkey
spec:
  selector: {app.kubernetes.io/name: toollatch-valkey}
  ports:
    - {name: valkey, port: 6379, targetPort: valkey}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: toollatch-valkey
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: toollatch-valkey}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {toollatch-client: "true"}
      ports:
        - {port: 6379}
