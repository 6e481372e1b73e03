"""The engines at hand, the queue in front of them and the client that talks to them."""
