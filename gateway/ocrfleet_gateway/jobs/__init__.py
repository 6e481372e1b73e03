"""Durable jobs. Gateways only write our tables (`store`); workers do what those say (`worker`), through DBOS."""
