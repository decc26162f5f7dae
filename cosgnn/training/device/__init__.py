"""What the loop runs on: data on the device, streams, memory and recorded steps."""
