"""Specs that a file and the API server must judge alike. The cluster suite tries them on a real one."""

_BIG = {"model": "LightOnOCR-3-4B"}

EVERY_FIELD = _BIG | {
    "weights": {
        "repository": "acme/invoices",
        "revision": "v2",
        "tokenSecret": {"name": "hub", "key": "token"},
        "mirror": "https://hub.example",
    },
    "cache": {"size": "30Gi", "storageClassName": "fast", "accessMode": "ReadWriteOnce"},
    "gpu": {"resource": "nvidia.com/mig-3g.40gb", "count": 2, "memoryShare": 0.5},
    "scheduling": {
        "nodeSelector": {"pool": "gpu"},
        "tolerations": [{"key": "spot", "operator": "Equal", "value": "yes", "effect": "NoSchedule"}],
        "affinity": {
            "nodeAffinity": {
                "preferredDuringSchedulingIgnoredDuringExecution": [
                    {"weight": 1, "preference": {"matchExpressions": [{"key": "zone", "operator": "Exists"}]}}
                ]
            }
        },
        "priorityClassName": "high",
        "runtimeClassName": "nvidia",
    },
    "resources": {"requests": {"cpu": "0.5", "memory": "1024Mi"}, "limits": {"cpu": 4}},
    "image": "registry.example/vllm:mine",
    "extraArgs": ["--max-num-seqs", "8"],
    "env": [
        {"name": "EMPTY", "value": ""},
        {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
    ],
    "podLabels": {"team": "documents"},
    "podAnnotations": {"note": "x"},
    "quantization": "fp8",
    "speculativeDecoding": {"method": "eagle3", "model": "acme/drafter", "tokens": 4},
    "maxInFlight": 64,
    "startupTimeout": "1h30m",
    "drainTimeout": "1.5m",
    "scaling": {
        "mode": "Auto",
        "minReplicas": 0,
        "maxReplicas": 4,
        "targetWait": "500ms",
        "scaleDownDelay": "0s",
        "idleTimeout": "10m",
    },
    "replicas": 2,
    "profile": [{"resolution": "5mp", "pagesPerSecond": 0.4, "latencySeconds": 9, "accuracy": 88.5}],
}

MISTAKES = [
    # Each spec, with words that its refusal must hold.
    ({"model": "LightOnOCR-3-4b"}, "LightOnOCR-3-4B"),
    (_BIG | {"scaling": {"maxReplica": 3}}, "maxReplica"),
    (_BIG | {"scaling": {"minReplicas": 2}}, "minReplicas must not exceed maxReplicas"),
    (_BIG | {"scaling": {"mode": "external"}}, "External"),
    (_BIG | {"scaling": {"idleTimeout": "5 minutes"}}, "such as 500ms, 90s, 5m or 1h30m"),
    (_BIG | {"scaling": {"idleTimeout": 300}}, "idleTimeout"),
    (_BIG | {"gpu": {"memoryShare": 90}}, "less than or equal to 1"),
    (_BIG | {"gpu": {"memoryShare": 0}}, "greater than 0"),
    (_BIG | {"weights": {"claimName": "models", "repository": "acme/x"}}, "remove repository"),
    (_BIG | {"weights": {"path": "4b"}}, "set claimName too"),
    (_BIG | {"cache": {}}, "set either claimName"),
    (_BIG | {"cache": {"size": "30GB"}}, "size"),
    (_BIG | {"env": [{"name": "A", "value": "1", "valueFrom": {}}]}, "either value or valueFrom"),
    (_BIG | {"extraArgs": ["--port=9000"]}, "remove --host and --port"),
    ({"model": "embedded", "quantization": "fp8"}, "the embedded engine is not vLLM"),
]
