"""The message-passing networks and their CoS forms. Each file has one network and its layer."""
