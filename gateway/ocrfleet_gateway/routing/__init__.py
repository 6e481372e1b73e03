"""Page facts, a policy and the state of the fleet become a route; readings are audited."""
