# A team's service that runs its jobs in its own namespace. docs/kubernetes.md has the steps.
# Set the image below, and make the secret shunter-tls.
apiVersion: v1
kind: Namespace
metadata: {name: shunter}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: shunter, namespace: shunter}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: shunter, namespace: shunter}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, get, list, watch, delete]}
  - {apiGroups: [""], resources: [pods, events], verbs: [list, watch]}
  - {apiGroups: [""], resources: [services], verbs: [create, delete]}
  # Only for pods with no volume: their tickets, and the program that fetches their agent.
  - {apiGroups: [""], resources: [secrets], verbs: [create, delete]}
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  # To read a private image's entry point. List each pull secret that jobs use.
  - {apiGroups: [""], resources: [secrets], resourceNames: [registry], verbs: [get]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [get]}
  # Only where Kueue is installed.
  - {apiGroups: [kueue.x-k8s.io], resources: [localqueues], verbs: [list]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [create, get, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: shunter, namespace: shunter}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: shunter}
subjects: [{kind: ServiceAccount, name: shunter, namespace: shunter}]
---
# To fit requests to the nodes. Without it, jobs ask for the whole of their machine type, and pods
# get no runtime class unless the template names one.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: shunter-nodes}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list]}
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], resourceNames: [nvidia], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: shunter-nodes}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: shunter-nodes}
subjects: [{kind: ServiceAccount, name: shunter, namespace: shunter}]
---
# The database and the tokens. It must be a block device, not a network file system.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: shunter-state, namespace: shunter}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
---
# Buckets and logs, which every job's pods mount too. Name a storage class that can do so.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: shunter-shared, namespace: shunter}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 1Ti}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: shunter, namespace: shunter}
data:
  config.yaml: |
    executor: kubernetes
    shared: /shared
    listen: ":8443"
    # Where pods reach the service, which a network policy must allow.
    advertise: ":8444"
    tls: {certificate: /tls/tls.crt, key: /tls/tls.key}
    kubernetes: {claim: shunter-shared}
    images:
      - {match: host, image: "python:3.12"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shunter, namespace: shunter}
spec:
  # One service owns the database. Jobs go on while it is replaced.
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: shunter}}
  template:
    metadata: {labels: {app: shunter}}
    spec:
      serviceAccountName: shunter
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: shunter
          image: REGISTRY/shunter
          env:
            - {name: SHUNTER_STATE, value: /state/shunter}
            - {name: SHUNTER_CONFIG, value: /config/config.yaml}
          ports:
            - {name: https, containerPort: 8443}
            - {name: replicas, containerPort: 8444}
          readinessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /state}
            - {name: shared, mountPath: /shared}
            - {name: config, mountPath: /config, readOnly: true}
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - {name: state, persistentVolumeClaim: {claimName: shunter-state}}
        - {name: shared, persistentVolumeClaim: {claimName: shunter-shared}}
        - {name: config, configMap: {name: shunter}}
        - {name: tls, secret: {secretName: shunter-tls}}
---
# Expose it as TCP, with a load balancer or a port forward: the service ends TLS itself.
apiVersion: v1
kind: Service
metadata: {name: shunter, namespace: shunter}
spec:
  selector: {app: shunter}
  ports: [{name: https, port: 8443, targetPort: https}]
---
# Pods with no volume find the service by this name, since its own pod's address can change.
apiVersion: v1
kind: Service
metadata: {name: replicas, namespace: shunter}
spec:
  selector: {app: shunter}
  ports: [{name: replicas, port: 8444, targetPort: replicas}]
