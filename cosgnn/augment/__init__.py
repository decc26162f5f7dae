"""Methods that add to a backbone's input, training or layers."""
