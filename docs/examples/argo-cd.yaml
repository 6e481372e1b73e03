# An Argo CD Application for a copy of this repository.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: ocrfleet, namespace: argocd}
spec:
  project: default
  source:
    repoURL: https://git.example.com/ocrfleet.git
    targetRevision: main
    path: charts/ocrfleet
    helm:
      valuesObject:
        image: {repository: registry.example.com/ocrfleet}
        models:
          small: {model: LightOnOCR-3-0.8B, scaling: {maxReplicas: 4}}
  destination: {name: in-cluster, namespace: ocr}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
