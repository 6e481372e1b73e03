"""Pure decisions: how many pods each model gets, and how senders share them."""
