# A volume for weights, and a pod to copy them in through. See "A closed network" in docs/install.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: weights}
spec:
  # Engines on several nodes read it at once.
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: v1
kind: Pod
metadata: {name: stage-weights}
spec:
  # The engines' user.
  securityContext: {runAsNonRoot: true, runAsUser: 2000, fsGroup: 2000, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: wait
      # Put your registry in front.
      image: ocrfleet:0.1.0
      args: [sleep, infinity]
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: weights, mountPath: /weights}]
  volumes:
    - {name: weights, persistentVolumeClaim: {claimName: weights}}
