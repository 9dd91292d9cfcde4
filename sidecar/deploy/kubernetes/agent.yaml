# An agent with toollatch as a native sidecar (Kubernetes 1.29 or later). Replace both images.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: agent}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: agent
        toollatch-client: "true" # lets the pod through Valkey's network policy
    spec:
      initContainers:
        - name: toollatch
          image: registry.example.com/toollatch:0.3.0
          restartPolicy: Always # starts before the agent, and stops after it
          args:
            - serve
            - /etc/toollatch/tools.yaml
            - --listen=127.0.0.1:50051
            - --fast-listen=127.0.0.1:50052
            - --operator-token-file=/etc/toollatch-operator/token
            - --memory-limit=128MiB
            - --log-format=json
          env:
            - name: VALKEY_PASSWORD
              valueFrom:
                secretKeyRef: {name: toollatch-valkey, key: password}
            - name: TOOLLATCH_STATE
              value: redis://:$(VALKEY_PASSWORD)@toollatch-valkey:6379/0
            - name: TOOLLATCH_ADDRESS
              value: 127.0.0.1:50052
          # A gRPC probe would dial the pod's IP, where the sidecar does not listen.
          startupProbe:
            exec: {command: [toollatch, health]}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          readinessProbe:
            exec: {command: [toollatch, health]}
            periodSeconds: 10
            timeoutSeconds: 5
          livenessProbe: # passes while the store is down, which a restart would not cure
            exec: {command: [toollatch, health, --live]}
            periodSeconds: 30
            timeoutSeconds: 5
          resources: # no CPU limit: throttling would add to every call's latency
            requests: {cpu: "1", memory: 320Mi}
            limits: {memory: 384Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            # The whole ConfigMap: a subPath mount never sees an update.
            - {name: rules, mountPath: /etc/toollatch, readOnly: true}
            # Only this container has it, so the agent cannot replace rules or delete history.
            - {name: operator, mountPath: /etc/toollatch-operator, readOnly: true}
      containers:
        - name: agent
          image: registry.example.com/agent:1.0.0
          env:
            - name: TOOLLATCH_ADDRESS # for the agent to pass to its client
              value: 127.0.0.1:50051
      volumes:
        - name: rules
          configMap: {name: toollatch-rules}
        - name: operator
          secret: {secretName: toollatch-operator}
