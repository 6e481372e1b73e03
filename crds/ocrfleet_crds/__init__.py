"""What the operator and the gateway agree on: resource types, the model catalog and the demand report."""
